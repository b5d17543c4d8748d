"""The default limits, against a real server that may take only a little more memory than it starts with."""

import io
import struct
import sys
import zipfile
import zlib

import numpy as np
import openpyxl
import psutil
import pytest
import tifffile
import xlwt

from fieldsense.errors import LimitError
from fieldsense.media.audio import decoding as audio
from fieldsense.media.limits import Limits
from fieldsense.media.tables import read_readings
from fieldsense.model.loading import shipped_folder
from tests.service.calling import CALLS, CLIP, TILE, TILES, WASTEWATER, begun, client_of, refusal, reply_on
from tests.serving import running_server
from tests.synthetic import audio_bytes, call, image_bytes, seabed

MEGABYTE = 1 << 20
HEADROOM = 200 * MEGABYTE


@pytest.fixture(scope="module")
def capped(small_models, tmp_path_factory):
    if sys.platform != "linux":
        pytest.skip("only Linux can cap another process's memory")
    folder = tmp_path_factory.mktemp("capped")
    for model in (*small_models.iterdir(), shipped_folder() / "wastewater.safetensors"):
        (folder / model.name).symlink_to(model)
    with running_server("--models", folder, threads=1) as server, client_of(server.url) as client:
        assert (
            client.post(CALLS, content=CLIP).status_code
            == client.post(TILES, content=TILE).status_code
            == 200
        )
        process = psutil.Process(server.process.pid)
        cap = process.memory_info().data + HEADROOM
        process.rlimit(psutil.RLIMIT_DATA, (cap, cap))
        yield client
        assert client.post(CALLS, content=CLIP).status_code == 200


def zeros(megabytes, first=b""):
    yield first
    yield from [bytes(MEGABYTE)] * megabytes


def deflated(chunks):
    deflater = zlib.compressobj(1)
    return b"".join(map(deflater.compress, chunks)) + deflater.flush()


def black_png(side):
    def chunk(kind, content):
        return (
            struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))
        )

    header = chunk(b"IHDR", struct.pack(">IIBBBBB", side, side, 1, 0, 0, 0, 0))
    rows = deflated([bytes(1 + (side + 7) // 8)] * side)
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", rows) + chunk(b"IEND", b"")


def xlsx_repeating(length, rows, once=False):
    """One shared string of this length, in the first row's note or in every row's."""
    book = openpyxl.Workbook()
    book.active.append(["effluent_tp", "note"])
    for row in range(rows):
        book.active.append([0.2, 888 if once and row else 777])
    book.save(plain := io.BytesIO())
    with zipfile.ZipFile(plain) as source, zipfile.ZipFile(file := io.BytesIO(), "w", 8) as copy:
        for name in source.namelist():
            content = source.read(name).replace(b't="n"><v>777<', b't="s"><v>1<')
            copy.writestr(name, content.replace(b't="n"><v>888<', b't="s"><v>0<'))
        copy.writestr("xl/sharedStrings.xml", f"<sst><si><t>ok</t></si><si><t>{'x' * length}</t></si></sst>")
    return file.getvalue()


def test_the_cap_bites(capped):
    assert refusal(capped.post(TILES, content=black_png(10_000))) == (503, "out_of_memory")


def test_a_declared_length_is_refused_before_any_byte_is_sent(capped):
    with begun(str(capped.base_url), CALLS, 256 * MEGABYTE + 1) as connection:
        status, reply = reply_on(connection)
    assert (status, reply["error"]["code"]) == (413, "upload_too_large")
    assert "268,435,456 bytes" in reply["error"]["message"]


@pytest.mark.parametrize("kind", ["body", "form", "compressed"])
def test_bytes_are_counted_when_no_length_is_declared(capped, kind):
    part = b'--b\r\nContent-Disposition: form-data; name="file"\r\n\r\n'
    content, headers = {
        "body": lambda: (zeros(257), {}),
        "form": lambda: (zeros(257, part), {"Content-Type": "multipart/form-data; boundary=b"}),
        "compressed": lambda: (deflated(zeros(257)), {"Content-Encoding": "deflate"}),
    }[kind]()
    assert refusal(capped.post(CALLS, content=content, headers=headers)) == (413, "upload_too_large")


def test_a_form_s_files_do_not_wait_in_memory(capped):
    replies = capped.post(CALLS, files=[("file", bytes(MEGABYTE - 1))] * 100).json()
    assert [each["error"]["code"] for each in replies] == ["unsupported_format"] * 100
    assert refusal(capped.post(CALLS, files=[("file", b"x")] * 101)) == (413, "too_many_parts")


@pytest.mark.parametrize(
    ("path", "make", "code"),
    [
        (CALLS, lambda: audio_bytes(np.zeros(3601_000), "flac", 1000), "audio_too_long"),
        (CALLS, lambda: audio_bytes(np.zeros(3601_000), "wav", 1000), "audio_too_long"),
        (TILES, lambda: black_png(11_000), "image_too_large"),
        (TILES, lambda: black_png(20_000), "image_too_large"),
        (WASTEWATER, lambda: b"effluent_tp\n" + b"1\n" * 2_000_300, "too_large"),
        (WASTEWATER, lambda: b'{"readings": [' + b"{}," * 10**7 + b"{}]}", "too_large"),
        (WASTEWATER, lambda: b"[" * (40 * MEGABYTE), "json_too_deep"),
        (WASTEWATER, lambda: xlsx_repeating(10 * MEGABYTE, 500), "too_large"),
    ],
    ids=["flac", "wav", "pixels", "more pixels", "csv rows", "json rows", "depth", "shared string"],
)
def test_small_files_that_decode_to_too_much_are_refused(capped, path, make, code):
    assert refusal(capped.post(path, content=iter([make()]))) == (413, code)


@pytest.mark.parametrize(
    ("content", "words"),
    [
        (lambda: b"[" * 10**7, "32 levels"),
        (lambda: b'{"inputs": [' + b"[]," * 10**7, "100,000 items"),
        (lambda: zeros(65), "binary data"),
    ],
    ids=["depth", "items", "bytes"],
)
def test_an_inference_request_has_limits_too(capped, content, words):
    response = capped.post("/v2/models/calls/infer", content=content())
    assert response.status_code == 413
    assert words in response.json()["error"]


def test_a_small_tiff_may_not_claim_huge_tiles(client):
    tifffile.imwrite(file := io.BytesIO(), seabed("sand"), tile=(64, 64), compression="zlib")
    file.seek(0)
    with tifffile.TiffFile(file) as tiff:
        for name in ("TileWidth", "TileLength"):
            tiff.pages.first.tags[name].overwrite(32_000)
    assert refusal(client.post(TILES, content=file.getvalue())) == (413, "image_too_large")
    assert client.post(TILES, content=image_bytes(seabed("sand"), "TIFF")).status_code == 200


@pytest.mark.parametrize("kind", ["wav", "ogg", "mp3"])
def test_an_overlong_recording_is_refused_before_its_first_block(kind, monkeypatch):
    monkeypatch.setattr("fieldsense.media.audio.ffmpeg._SHORT_BYTES", 0)
    clip = audio_bytes(call(900, seconds=8), kind)
    with pytest.raises(LimitError):
        next(audio.stream_audio(clip, rate=8000, limits=Limits(max_audio_seconds=6)))
    assert audio.read_audio(clip, rate=8000, limits=Limits(max_audio_seconds=8.2)).duration_s > 7.9


def test_one_long_note_in_a_workbook_is_not_taken_for_a_repeated_one():
    assert len(read_readings(xlsx_repeating(MEGABYTE, 500, once=True))) == 500


def test_an_xls_may_not_repeat_a_long_text_either():
    book, text = xlwt.Workbook(), "x" * 32_000
    sheet = book.add_sheet("Outlet")
    for row in range(8000):
        sheet.write(row, 0, text if row else "effluent_tp")
    book.save(file := io.BytesIO())
    with pytest.raises(LimitError, match="characters of text"):
        read_readings(file.getvalue())
