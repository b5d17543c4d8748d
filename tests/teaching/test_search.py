import json

import numpy as np
import pytest

import fieldsense
from fieldsense.cli.main import main
from fieldsense.errors import InputError, UsageError
from fieldsense.teaching import archive, index
from tests.birdnet_copy import birdnet_copy
from tests.synthetic import audio_bytes, image_bytes, seabed

RATE = 32_000


def recording(notes, seed, seconds=12):
    """Noise, with a trill at each (second, pitch)."""
    samples = 0.003 * np.random.default_rng(seed).standard_normal(seconds * RATE)
    time = np.arange(RATE // 2) / RATE
    for second, pitch in notes:
        trill = np.sin(2 * np.pi * pitch * time + 20 * np.sin(2 * np.pi * 12 * time)) * np.hanning(len(time))
        samples[int(second * RATE) :][: len(time)] += 0.1 * trill
    return audio_bytes(samples.astype(np.float32), rate=RATE)


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (folder / "east").mkdir()
    (folder / "a.wav").write_bytes(recording([(2.2, 5000), (9.2, 2000)], 0))
    (folder / "east" / "b.wav").write_bytes(recording([(7.2, 5000)], 1))
    (folder / "east" / "c.wav").write_bytes(recording([(4.2, 2000)], 2))
    return folder


@pytest.mark.parametrize("model", ["birdsong", "birdnet"])
def test_a_marked_call_finds_its_like_and_not_itself(site, model, monkeypatch):
    if model == "birdnet":
        monkeypatch.setenv("FIELDSENSE_BIRDNET", str(birdnet_copy()))
    for start, file, second in ((2.2, "east/b.wav", 7.45), (9.2, "east/c.wav", 4.45)):
        best = fieldsense.search(model, site / "a.wav", site, start=start, end=start + 0.5)["matches"][0]
        assert best["file"] == file
        assert best["start"] < second < best["end"]


def test_the_command_ranks_from_a_clip_and_names_a_bad_file(site, tmp_path, capsys):
    (tmp_path / "call.wav").write_bytes(recording([(0.2, 5000)], 3, seconds=1))
    (tmp_path / "bad.wav").write_bytes(b"not a recording")
    paths = [str(tmp_path / "call.wav"), str(site), str(tmp_path / "bad.wav")]
    assert main(["search", "birdsong", *paths, "--top", "2", "--json"]) == 2
    printed = capsys.readouterr()
    matches = json.loads(printed.out)["matches"]
    assert sorted(match["file"][-5:] for match in matches) == ["a.wav", "b.wav"]
    assert matches[0]["similarity"] >= matches[1]["similarity"]
    assert "bad.wav" in printed.err


def test_features_are_kept_until_their_file_changes(tmp_path, monkeypatch):
    (tmp_path / "a.wav").write_bytes(recording([(1, 5000)], 0, seconds=4))
    example, read, index_file = recording([(0.2, 5000)], 3, seconds=1), [], index.index_file
    monkeypatch.setattr(index, "index_file", lambda *given: read.append(1) or index_file(*given))
    first = fieldsense.search("birdsong", example, tmp_path)
    assert (fieldsense.search("birdsong", example, tmp_path), len(read)) == (first, 1)
    (tmp_path / "a.wav").write_bytes(recording([(3, 5000)], 0, seconds=5))
    assert (
        fieldsense.search("birdsong", example, tmp_path)["matches"][0]["start"] > first["matches"][0]["start"]
    )


def test_keeping_only_the_likeliest_regions_keeps_the_best_matches(site, monkeypatch):
    example = recording([(0.2, 2000)], 3, seconds=1)
    whole = fieldsense.search("birdsong", example, site, top=2)
    monkeypatch.setattr(archive, "_CANDIDATES", 4)
    assert fieldsense.search("birdsong", example, site, top=2) == whole


def test_a_box_finds_the_tiles_of_its_seabed(tmp_path):
    kinds = [["sand", "ripples"], ["ripples", "rock"]]
    mosaic = np.block(
        [[seabed(kind, 2 * y + x, 192) for x, kind in enumerate(row)] for y, row in enumerate(kinds)]
    )
    (tmp_path / "mosaic.png").write_bytes(image_bytes(mosaic))
    matches = fieldsense.search("sediment", tmp_path / "mosaic.png", tmp_path, box=(192, 0, 384, 192), top=2)
    assert [(match["box"][2] <= 192, match["box"][1] >= 192) for match in matches["matches"]] == [
        (True, True)
    ] * 2


def test_a_tile_finds_the_files_of_its_label(tiles):
    example = next((tiles / "rock").iterdir())
    files = [match["file"] for match in fieldsense.search("sediment", example, tiles, top=5)["matches"]]
    assert [file.split("/")[0] for file in files] == ["rock"] * 5
    assert f"rock/{example.name}" not in files


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        ("wastewater", {}, "cannot search"),
        ("birdsong", {"start": 3, "end": 2}, "not after its start"),
        ("birdsong", {"start": 30}, "the recording ends at 12.0 s"),
        ("birdsong", {"box": (0, 0, 9, 9)}, "a part of a picture"),
        ("sediment", {"box": ("a", 0, 9)}, "four numbers"),
    ],
)
def test_a_search_that_cannot_work_says_why(site, model, options, message):
    with pytest.raises(UsageError, match=message):
        fieldsense.search(model, site / "a.wav", site, **options)


def test_a_silent_example_is_refused(site):
    with pytest.raises(InputError, match="silent"):
        fieldsense.search("birdsong", audio_bytes(np.zeros(RATE, np.float32), rate=RATE), site)
