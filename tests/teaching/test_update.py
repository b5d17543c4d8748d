import shutil

import numpy as np
import pytest
from sklearn.kernel_ridge import KernelRidge

import fieldsense
from fieldsense.cli.main import main
from fieldsense.errors import UsageError
from fieldsense.scorers import Kernel
from fieldsense.scorers.expansion import expansion
from fieldsense.teaching.correction import Correction, with_outputs
from tests.model.test_released import RELEASED, REQUESTS
from tests.synthetic import PITCHES_HZ, audio_bytes, call, image_bytes, seabed, write_set


@pytest.mark.parametrize("name", ["rbf", "linear"])
def test_a_correction_equals_the_fit_to_old_and_new_rows_together(name):
    rng = np.random.default_rng(0)
    rows, labels = rng.standard_normal((50, 6), np.float32), np.append(np.arange(40) % 2, [2] * 8 + [0, 1])
    targets, weights = np.eye(3)[labels], np.append(np.ones(40), np.full(10, 4))
    ridge, kernel = KernelRidge(alpha=0.5, kernel=name, gamma=0.2), Kernel(name=name, gamma=0.2)
    old = expansion(kernel, rows[:40], ridge.fit(rows[:40], targets[:40, :2]).dual_coef_, np.zeros(2))
    old = with_outputs(old, at=2, count=1)
    correction, residuals = (
        Correction(kernel, 0.5, rows[:40], rows[40:], weights[40:]),
        targets[40:] - old.scores(rows[40:]),
    )
    chosen = np.arange(10) < 7
    expected = ridge.fit(rows[:47], targets[:47], weights[:47]).predict(rows)
    np.testing.assert_allclose(correction.applied(old, residuals, chosen).scores(rows), expected, atol=1e-3)
    np.testing.assert_allclose(
        old.scores(rows[47:]) + correction.held_out(residuals, chosen), expected[47:], atol=1e-3
    )


def tile_set(folder, kinds, count=6):
    """`kinds` gives each label's texture."""
    return write_set(
        folder, kinds, lambda label, seed: image_bytes(seabed(kinds[label], 100 + seed)), "png", count
    )


def test_the_command_adds_a_label_and_keeps_the_others(tmp_path, tiles, capsys):
    for label in ("sand", "rock"):
        shutil.copytree(tiles / label, tmp_path / "old" / label)
    base, out = tmp_path / "base.safetensors", tmp_path / "more.safetensors"
    version = fieldsense.train("sediment", tmp_path / "old", out=base).version
    new = tile_set(tmp_path / "new", {"ripples": "ripples", "Sand_": "sand"})
    report = ["--report", str(tmp_path / "report.html")]
    assert main(["train", "sediment", str(new), "--from", str(base), "--out", str(out), *report]) == 0
    assert "'Sand_' is taken as the model's 'sand'" in capsys.readouterr().err
    model = fieldsense.load(out)
    assert model.card["labels"] == ["rock", "sand", "ripples"]
    assert model.card["started_from"] == {"model": "base", "version": version}
    assert model.card["held_out"]["files"] == 12
    for kind in ("sand", "rock", "ripples"):
        assert model.predict(image_bytes(seabed(kind, 999)))["label"] == kind


def test_a_new_bird_is_named_and_detected_beside_the_old_ones(tmp_path, calls):
    def bird(pitch, seed):
        return audio_bytes(call(pitch, seed))

    base = fieldsense.train("birdsong", calls, features="mfcc-statistics")
    pitch = 2 * max(PITCHES_HZ.values())
    new = write_set(tmp_path, ["piper"], lambda _, seed: bird(pitch, seed), "wav", 6)
    model = fieldsense.train("birdsong", new, start_from=base)
    for label, hertz in {**PITCHES_HZ, "piper": pitch}.items():
        reply = model.predict(bird(hertz, 99))
        assert (reply["label"], [each["label"] for each in reply["heard"]]) == (label, [label])
    assert any("what they lose is not measured" in each for each in model.card["warnings"])


@pytest.mark.parametrize(
    ("domain", "options", "message"),
    [
        ("mangrove", {"start_from": "sediment"}, "a model of sediment"),
        ("wastewater", {"start_from": "wastewater"}, "cannot be added to"),
        ("sediment", {"start_from": "sediment", "learner": "svm"}, "learner cannot be chosen"),
    ],
)
def test_what_cannot_be_added_to_is_refused(tiles, domain, options, message):
    with pytest.raises(UsageError, match=message):
        fieldsense.train(domain, tiles, **options)


def test_the_first_model_is_never_overwritten(tmp_path, tiles, small_models):
    base = shutil.copy(small_models / "tiles.safetensors", tmp_path)
    with pytest.raises(UsageError, match="will not be overwritten"):
        fieldsense.train("sediment", tiles, start_from=base, out=base)


@pytest.mark.parametrize("domain", ["birdsong", "sediment"])
def test_a_file_of_format_1_gains_a_label_and_keeps_its_answer(tmp_path, domain):
    def new(seed):
        if domain == "birdsong":
            return audio_bytes(call(7000, seed))
        return image_bytes(
            np.random.default_rng(seed).choice(np.uint8([30, 220]), (16, 16)).repeat(4, 0).repeat(4, 1)
        )

    base = fieldsense.load(RELEASED / "format-1" / f"{domain}-best.safetensors")
    data = write_set(
        tmp_path, ["new"], lambda _, seed: new(seed), "wav" if domain == "birdsong" else "png", 4
    )
    model, old = fieldsense.train(domain, data, start_from=base), REQUESTS[domain]()
    assert model.predict(new(99))["label"] == "new"
    assert next(iter(model.predict(old)["scores"])) == next(iter(base.predict(old)["scores"]))


def test_a_denied_bird_is_refused_and_not_called_background(real_data, tmp_path):
    base, pigeon = fieldsense.load("birdsong"), tmp_path / "pigeon.mp3"
    pigeon.write_bytes((real_data / "field-audio/860386.mp3").read_bytes())
    wrong = fieldsense.scan(base, pigeon, threshold=0.05)["detections"]
    rows = [f"{each['start']},{each['end']},{each['label']},no" for each in wrong]
    pigeon.with_suffix(".csv").write_text("\n".join(["start,end,label,Present", *rows]), "utf-8")
    model = fieldsense.train("birdsong", tmp_path, start_from=base)
    reply = model.predict(pigeon)
    assert wrong
    assert (reply["label"], reply["heard"]) == (None, [])
    assert model.card["labels"] == base.card["labels"]
    assert "detection" not in model.card
