import csv
import gzip
import zlib

import pytest

from tests.service.calling import CALLS, CLIP, CLIP_LABEL, TILE, TILES, WASTEWATER, history, refusal
from tests.synthetic import CODECS, audio_bytes, call, image_bytes, seabed

FORM = {"Content-Type": "multipart/form-data; boundary=b"}
PART = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n'


def parts(*contents):
    return [("file", (f"{number}.bin", content)) for number, content in enumerate(contents)]


def test_several_parts_give_a_list_in_which_a_bad_file_spoils_no_other(client):
    clips = [audio_bytes(call(2900), kind) for kind in CODECS] + [audio_bytes(call(900, seconds=15))]
    replies = client.post(CALLS, files=parts(b"", *clips, TILE, CLIP[:30])).json()
    assert replies[1:-2] == [client.post(CALLS, content=clip).json() for clip in clips]
    codes = [each["error"]["code"] for each in (replies[0], *replies[-2:])]
    assert codes == ["empty_file", "unsupported_format", "undecodable_audio"]


def test_each_picture_of_a_form_is_read_within_its_own_bounds(client):
    kinds = [("JPEG", {}), ("TIFF", {"compression": "tiff_lzw"}), ("TIFF", {}), ("WEBP", {}), ("PNG", {})]
    pictures = [image_bytes(seabed("rock", seed), kind, **how) for seed, (kind, how) in enumerate(kinds)]
    replies = client.post(TILES, files=parts(pictures[0][:-600], *pictures)).json()
    assert replies[0]["error"]["code"] == "undecodable_image"
    assert replies[1:] == [client.post(TILES, content=picture).json() for picture in pictures]


def test_an_option_that_suits_one_file_only_spoils_no_other(client):
    tables = parts(history(40).replace(b"effluent_tp", b"Phos"), history(40))
    first, second = client.post(WASTEWATER, params={"column": "Phos:effluent_tp"}, files=tables).json()
    assert (len(first["forecasts"]), second["error"]["code"]) == (1, "invalid_option")
    assert refusal(client.post(CALLS, params={"steps": 2}, files=parts(CLIP, CLIP))) == (
        400,
        "invalid_option",
    )


def test_a_part_needs_no_file_name(client):
    assert client.post(CALLS, content=PART + CLIP + b"\r\n--b--", headers=FORM).json()["label"] == CLIP_LABEL


@pytest.mark.parametrize(
    ("content", "headers", "code"),
    [
        (PART + CLIP, FORM, "malformed_request"),
        (CLIP, FORM, "malformed_request"),
        (b"", FORM, "malformed_request"),
        (CLIP, {"Content-Type": "multipart/form-data"}, "malformed_request"),
        (CLIP, {"Content-Type": "multipart/form-data; boundary=" + "b" * 999}, "malformed_request"),
        (PART.replace(b"file", b"url") + b"x\r\n--b--", FORM, "missing_file"),
        (gzip.compress(CLIP)[:-9], {"Content-Encoding": "gzip"}, "malformed_request"),
        (gzip.compress(CLIP) + b"x", {"Content-Encoding": "gzip"}, "malformed_request"),
        (gzip.compress(CLIP) + bytes(3 << 20), {"Content-Encoding": "gzip"}, "malformed_request"),
        (CLIP, {"Content-Encoding": "deflate"}, "malformed_request"),
        (CLIP, {"Content-Encoding": "br"}, "unsupported_encoding"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_malformed_body_is_named(client, content, headers, code):
    assert client.post(CALLS, content=content, headers=headers).json()["error"]["code"] == code


@pytest.mark.parametrize(("encoding", "compress"), [("gzip", gzip.compress), ("deflate", zlib.compress)])
def test_a_compressed_body_gets_the_plain_one_s_answer(client, encoding, compress):
    clip = audio_bytes(call(2900, seconds=25))
    reply = client.post(CALLS, content=compress(clip, 1), headers={"Content-Encoding": encoding})
    assert reply.json() == client.post(CALLS, content=clip).json()


def test_each_limit_is_a_setting_and_admits_input_right_at_it(client_with):
    client = client_with(max_upload_bytes=len(CLIP), max_parts=2, max_pixels=64 * 64, max_rows=40)
    assert client.post(CALLS, content=CLIP).status_code == 200
    assert refusal(client.post(CALLS, content=CLIP + b"\0")) == (413, "upload_too_large")
    assert [each["label"] for each in client.post(TILES, files=parts(TILE, TILE)).json()] == ["rock"] * 2
    assert refusal(client.post(TILES, files=parts(TILE, TILE, TILE))) == (413, "too_many_parts")
    assert refusal(client.post(TILES, content=image_bytes(seabed("sand", side=65)))) == (
        413,
        "image_too_large",
    )
    assert client.post(WASTEWATER, content=history(40)).status_code == 200
    assert refusal(client.post(WASTEWATER, content=history(41))) == (413, "too_large")
    assert refusal(client_with(max_audio_seconds=1.4).post(CALLS, content=CLIP)) == (413, "audio_too_long")


@pytest.mark.parametrize("large_from", [1 << 20, 10])
def test_joined_parts_get_the_one_reply_of_the_whole_table(client, monkeypatch, large_from):
    expected = client.post(WASTEWATER, content=history(60)).json()["forecasts"]
    header, *rows = history(60).splitlines(keepends=True)
    halves = [("file", (f"{at}.csv", b"".join([header, *rows[at : at + 30]]))) for at in (30, 0)]
    monkeypatch.setattr("fieldsense.service.routes.predict._LARGE_TABLE_BYTES", large_from)
    assert client.post(WASTEWATER, files=halves, params={"join": True}).json()["forecasts"] == expected


def test_the_forecasts_of_several_parts_come_as_one_csv(client):
    files = [("file", ("plant.csv", history(rows))) for rows in (40, 50)]
    expected = [reply["forecasts"][0]["value"] for reply in client.post(WASTEWATER, files=files).json()]
    table = client.post(WASTEWATER, files=files, params={"format": "csv"}).content.decode("utf-8-sig")
    rows = list(csv.DictReader(table.splitlines()))
    assert [(row["file"], float(row["value"])) for row in rows] == [
        ("plant.csv", expected[0]),
        ("plant.csv (2)", expected[1]),
    ]
    assert refusal(client.post(WASTEWATER, files=[*files, ("file", b"")], params={"format": "csv"})) == (
        422,
        "empty_file",
    )
    assert refusal(client.post(CALLS, content=CLIP, params={"format": "csv"})) == (400, "invalid_option")
