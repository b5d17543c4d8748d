import json
import subprocess
import sys
from pathlib import Path

import pytest

import fieldsense
from fieldsense.classification.classifier import Classifier
from fieldsense.cli.main import main
from tests.synthetic import image_bytes, seabed, write_set


def run(capsys, *arguments):
    status = main([str(argument) for argument in arguments])
    return status, *capsys.readouterr()


def test_train_prints_one_json_value_and_inspect_repeats_it(capsys, tiles, tmp_path):
    status, out, err = run(capsys, "train", "sediment", tiles, "--out", tmp_path / "m.safetensors", "--json")
    assert status == 0
    assert "reading files: 30/30" in err
    assert json.loads(out) == json.loads(run(capsys, "inspect", tmp_path / "m.safetensors", "--json")[1])
    assert "majority-class baseline is 33.3%" in run(capsys, "inspect", tmp_path / "m.safetensors")[1]


def test_predict_keeps_the_order_and_a_bad_file_spoils_no_other(capsys, small_models, tiles):
    model, files = (
        small_models / "tiles.safetensors",
        [tiles / "rock/0.png", tiles / "gone.png", tiles / "sand/0.png"],
    )
    status, out, err = run(capsys, "predict", model, *files, "--json")
    rock, gone, sand = json.loads(out)
    assert status == 2
    assert "gone.png: there is no such file" in err
    assert (rock["label"], gone["error"]["code"], sand["label"]) == ("rock", "not_found", "sand")
    assert rock == fieldsense.load(model).predict(files[0])


def test_predict_points_a_folder_to_scan(capsys, small_models, calls):
    status, _, err = run(capsys, "predict", small_models / "calls.safetensors", calls)
    assert (status, "fieldsense scan" in err) == (2, True)


def test_evaluate_gives_both_accuracies(capsys, small_models, tiles):
    figures = json.loads(run(capsys, "evaluate", small_models / "tiles.safetensors", tiles, "--json")[1])
    assert figures["accuracy"] == figures["balanced_accuracy"] == 1


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("train whales {tiles} --out {out}", "no domain 'whales'"),
        ("train sediment {tiles}/nowhere --out {out}", "nowhere"),
        ("train sediment {tiles} --out {tiles}", "is a folder"),
        ("train sediment {tiles} --out {tiles}/sand/0.png/m", "cannot be written"),
        ("train sediment {tiles} --out {out} --learner forest", "kelm"),
        ("train sediment {tiles} --out {out} --features mfcc", "texture"),
        ("train sediment {tiles} --out {out} --jobs 0", "jobs"),
        ("train sediment {tiles} --out {out} --seed -1", "seed"),
        ("train birdsong {tiles} --out {out} --recipe paper", "is an image"),
        ("inspect {tiles}/sand/0.png", "not a fieldsense model"),
        ("predict sediment {tiles}/sand/0.png --steps 2", "does not take the option steps"),
    ],
)
def test_a_mistake_exits_2_with_one_message(capsys, tiles, tmp_path, arguments, cause):
    status, out, err = run(
        capsys, *(word.format(tiles=tiles, out=tmp_path / "m") for word in arguments.split())
    )
    assert (status, out) == (2, "")
    assert err.count("error: ") == 1
    assert cause in err


def test_a_label_cannot_send_escape_codes_to_the_terminal(capsys, tmp_path):
    write_set(
        tmp_path / "set", ["\x1b[2J", "rock"], lambda label, seed: image_bytes(seabed(label, seed)), "png", 2
    )
    _, out, err = run(capsys, "train", "sediment", tmp_path / "set", "--out", tmp_path / "m")
    assert "\\x1b[2J" in out
    assert "\x1b" not in out + err


def test_help_loads_no_numerical_library():
    program = (
        "import sys; from fieldsense.cli.main import _parser; _parser([]); print('numpy' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "False\n"


def test_a_file_name_cannot_start_a_line_or_set_the_title(capsys):
    _, _, errors = run(capsys, "predict", "sediment", "a\x1b]0;title\x07\nerror: b.png")
    assert errors.count("\n") == 1
    assert r"a\x1b]0;title\x07\nerror: b.png" in errors


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="the system has no /dev/full")
def test_a_full_disk_is_one_message():
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-m", "fieldsense", "inspect", "sediment", "--json"]
        result = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, text=True)
    assert (result.returncode, result.stderr) == (1, "error: No space left on device\n")


def test_a_file_that_exhausts_memory_spoils_no_other(capsys, monkeypatch, small_models, tiles):
    first, second = sorted((tiles / "sand").iterdir())[:2]
    predict = Classifier.predict

    def short_of_memory(self, request, *rest):
        if request == str(first):
            raise MemoryError
        return predict(self, request, *rest)

    monkeypatch.setattr(Classifier, "predict", short_of_memory)
    status, output, _ = run(capsys, "predict", small_models / "tiles.safetensors", first, second, "--json")
    failed, answered = json.loads(output)
    assert (status, failed["error"]["code"], answered["label"]) == (2, "out_of_memory", "sand")
