"""Where the BirdNET V2.4 network and its labels are, and their download from its makers."""

import hashlib
import os
import tempfile
import zipfile
import zlib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from fieldsense.errors import UnavailableError
from fieldsense.progress import Progress, no_progress
from fieldsense.storage import cache_folder, replacing

LICENCE_NOTICE = (
    "BirdNET V2.4 is by the K. Lisa Yang Center for Conservation Bioacoustics (Cornell Lab of Ornithology) "
    "and Chemnitz University of Technology. Its licence is CC BY-NC-SA 4.0: non-commercial use only, with "
    "credit, and on the same terms for what you build on it. Its makers count research and teaching as "
    "non-commercial."
)
ARCHIVE_URL = "https://zenodo.org/records/15050749/files/BirdNET_v2.4_tflite.zip"
LABEL_COUNT = 6522

_FOLDER_VARIABLE = "FIELDSENSE_BIRDNET"
_ARCHIVE_BYTES = 76_822_925
_NETWORK_SHA256 = "55f3e4055b1a13bfa9a2452731d0d34f6a02d6b775a334362665892794165e4c"
# As the archive names them, and as BirdNET-Analyzer does.
_NETWORK_NAMES = ("audio-model.tflite", "BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite")
_LABELS_NAMES = ("labels/en_us.txt", "BirdNET_GLOBAL_6K_V2.4_Labels.txt")
_MAX_BYTES = 200_000_000
_TIMEOUT_S = 30
_REMEDY = (
    "Run `fieldsense fetch birdnet` (77 MB, for non-commercial use), "
    f"or unzip {ARCHIVE_URL} into a folder and set {_FOLDER_VARIABLE} to that folder"
)


@dataclass(frozen=True)
class BirdnetFiles:
    network: bytes
    labels: tuple[str, ...]
    """`Scientific name_Common name`, in the order of the network's outputs."""


def birdnet_folder() -> Path:
    return Path(os.environ.get(_FOLDER_VARIABLE) or cache_folder() / "birdnet-v2.4").expanduser()


def read_birdnet(folder: Path) -> BirdnetFiles:
    """The checked files. This never downloads."""
    try:
        return _checked(_read(folder, _NETWORK_NAMES), _read(folder, _LABELS_NAMES), origin=str(folder))
    except OSError as error:
        raise UnavailableError(f"BirdNET cannot be read from {folder}: {error.strerror}. {_REMEDY}") from None


def fetch_birdnet(progress: Progress = no_progress) -> Path:
    """Download into `birdnet_folder()`, unless sound files are there. Show LICENCE_NOTICE first."""
    folder = birdnet_folder()
    with suppress(UnavailableError):
        read_birdnet(folder)
        return folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryFile(dir=folder) as archive:
            _download(ARCHIVE_URL, archive, progress)
            network, labels = _unzip(archive, ARCHIVE_URL)
        _checked(network, labels, origin=ARCHIVE_URL)
        for name, content in ((_LABELS_NAMES[0], labels), (_NETWORK_NAMES[0], network)):
            with replacing(folder / name) as temporary:
                temporary.write_bytes(content)
    except OSError as error:
        raise UnavailableError(
            f"BirdNET cannot be stored in {folder}: {error.strerror}. "
            f"Set {_FOLDER_VARIABLE} to a folder that can be written"
        ) from None
    return folder


def _read(folder: Path, names: tuple[str, ...]) -> bytes:
    for name in names:
        if (folder / name).is_file():
            return (folder / name).read_bytes()
    raise UnavailableError(f"BirdNET is not in {folder}: there is no {' or '.join(names)}. {_REMEDY}")


def _checked(network: bytes, labels: bytes, *, origin: str) -> BirdnetFiles:
    # Another network would load, and models trained on its embedding would be wrong without a sign.
    if hashlib.sha256(network).hexdigest() != _NETWORK_SHA256:
        raise UnavailableError(f"the network in {origin} is damaged, or is not BirdNET V2.4 FP32. {_REMEDY}")
    lines = tuple(labels.decode("utf-8-sig", errors="replace").strip().splitlines())
    if len(lines) != LABEL_COUNT or not all("_" in line for line in lines):
        raise UnavailableError(
            f"the labels in {origin} are not {LABEL_COUNT} lines of `Scientific name_Common name`. {_REMEDY}"
        )
    return BirdnetFiles(network, lines)


def _download(url: str, file: IO[bytes], progress: Progress) -> None:
    import httpx

    try:
        with httpx.stream("GET", url, follow_redirects=True, timeout=_TIMEOUT_S) as response:
            response.raise_for_status()
            total = int(response.headers.get("content-length", _ARCHIVE_BYTES))
            for block in response.iter_bytes(1 << 20):
                file.write(block)
                if file.tell() > _MAX_BYTES:
                    raise UnavailableError(f"{url} is far larger than BirdNET's archive. {_REMEDY}")
                progress("downloading BirdNET", file.tell(), total)
    except httpx.HTTPError as error:
        cause = (
            error.response.status_code if isinstance(error, httpx.HTTPStatusError) else type(error).__name__
        )
        raise UnavailableError(f"BirdNET could not be downloaded ({cause}). {_REMEDY}") from None


def _unzip(file: IO[bytes], url: str) -> tuple[bytes, bytes]:
    """Reads two members of known name, so the archive has no say in what is written or where."""
    try:
        with (
            zipfile.ZipFile(file) as archive,
            archive.open(_NETWORK_NAMES[0]) as network,
            archive.open(_LABELS_NAMES[0]) as labels,
        ):
            return network.read(_MAX_BYTES), labels.read(_MAX_BYTES)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError):
        raise UnavailableError(f"{url} is damaged, or is not BirdNET's archive. {_REMEDY}") from None
