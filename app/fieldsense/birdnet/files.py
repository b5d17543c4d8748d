"""Where the files of BirdNET V2.4 are, and their download from its makers."""

import hashlib
import os
import re
import tempfile
import zipfile
import zlib
from contextlib import suppress
from pathlib import Path
from typing import IO

from fieldsense.errors import UnavailableError, UsageError
from fieldsense.features.backbones.cache import USER_AGENT, DownloadError, preparing, report, with_retries
from fieldsense.progress import Progress, no_progress
from fieldsense.storage import cache_folder, replacing

NAME = "birdnet"
LICENCE_NOTICE = (
    "BirdNET V2.4 is by the K. Lisa Yang Center for Conservation Bioacoustics (Cornell Lab of Ornithology) "
    "and Chemnitz University of Technology. Its licence is CC BY-NC-SA 4.0: non-commercial use only, with "
    "credit, and on the same terms for what you build on it. Its makers count research and teaching as "
    "non-commercial."
)
FEATURES_OFFER = (
    "BirdNET is on this machine, and its features usually learn birds better: add `--features birdnet`, and "
    "compare the held-out figures. Such a model is for non-commercial use only (CC BY-NC-SA 4.0), and each "
    "machine that runs it needs `fieldsense fetch birdnet`."
)
ARCHIVE_URL = "https://zenodo.org/records/15050749/files/BirdNET_v2.4_tflite.zip"
ARCHIVE_BYTES = 76_822_925
NETWORK_SHA256 = "55f3e4055b1a13bfa9a2452731d0d34f6a02d6b775a334362665892794165e4c"
LABEL_COUNT = 6522
ENGLISH = "en_us"

_FOLDER_VARIABLE = "FIELDSENSE_BIRDNET"
# As the archive names them, and as BirdNET-Analyzer does.
_NETWORK_NAMES = ("audio-model.tflite", "BirdNET_GLOBAL_6K_V2.4_Model_FP32.tflite")
_RANGE_NAMES = ("meta-model.tflite", "BirdNET_GLOBAL_6K_V2.4_MData_Model_V2_FP16.tflite")
_LABELS_NAMES = (f"labels/{ENGLISH}.txt", "BirdNET_GLOBAL_6K_V2.4_Labels.txt")
_ANALYZER_PREFIX = "BirdNET_GLOBAL_6K_V2.4_Labels_"
_MAX_BYTES = 200_000_000
_TIMEOUT_S = 30
_REMEDY = (
    "Run `fieldsense fetch birdnet` (77 MB, for non-commercial use), "
    f"or unzip {ARCHIVE_URL} into a folder and set {_FOLDER_VARIABLE} to that folder"
)


def birdnet_folder() -> Path:
    return Path(os.environ.get(_FOLDER_VARIABLE) or cache_folder() / "birdnet-v2.4").expanduser()


def is_fetched() -> bool:
    """Whether the network's file is in `birdnet_folder()`. A download writes it last."""
    return any((birdnet_folder() / name).is_file() for name in _NETWORK_NAMES)


def has_range_model(folder: Path) -> bool:
    return any((folder / name).is_file() for name in _RANGE_NAMES)


def read_network(folder: Path) -> bytes:
    """The network's TFLite file, checked against its hash."""
    return _checked_network(_read(folder, _NETWORK_NAMES), origin=str(folder))


def read_range_model(folder: Path) -> bytes:
    return _read(folder, _RANGE_NAMES, "BirdNET's range model")


def languages(folder: Path) -> list[str]:
    """The codes of the languages whose labels are in the folder."""
    return sorted({ENGLISH, *_translations(folder)})


def read_labels(folder: Path, language: str = ENGLISH) -> tuple[str, ...]:
    """Lines of `Scientific name_Common name`, in the order of the network's outputs."""
    if language == ENGLISH:
        return _checked_labels(_read(folder, _LABELS_NAMES), origin=str(folder))
    if not (path := _translations(folder).get(language)):
        raise UsageError(
            f"BirdNET's files have no names in {language!r}: choose from {', '.join(languages(folder))}"
        )
    return _checked_labels(_read(path.parent, (path.name,)), origin=str(path))


def fetch_birdnet(progress: Progress = no_progress) -> Path:
    """Download into `birdnet_folder()`, unless sound files are there. Show LICENCE_NOTICE first."""
    folder = birdnet_folder()
    if _is_complete(folder):
        return folder
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with preparing(NAME, "downloading"), tempfile.TemporaryFile(dir=folder) as archive:
            if not _is_complete(folder):
                with_retries(lambda: _download(archive, progress), what="BirdNET", remedy=_REMEDY)
                for name, content in _unzip(archive).items():
                    with replacing(folder / name) as temporary:
                        temporary.write_bytes(content)
    except OSError as error:
        raise UnavailableError(
            f"BirdNET cannot be stored in {folder}: {error.strerror}. "
            f"Set FIELDSENSE_CACHE or {_FOLDER_VARIABLE} to a folder that can be written"
        ) from None
    return folder


def _is_complete(folder: Path) -> bool:
    with suppress(UnavailableError):
        read_network(folder)
        read_labels(folder)
        # A folder that the user has filled is left as it is.
        return has_range_model(folder) or bool(os.environ.get(_FOLDER_VARIABLE))
    return False


def _translations(folder: Path) -> dict[str, Path]:
    paths = (*folder.glob("labels/[a-z]*.txt"), *folder.rglob(f"{_ANALYZER_PREFIX}*.txt"))
    return {path.stem.removeprefix(_ANALYZER_PREFIX).lower(): path for path in paths}


def _read(folder: Path, names: tuple[str, ...], what: str = "BirdNET") -> bytes:
    try:
        for name in names:
            if (folder / name).is_file():
                return (folder / name).read_bytes()
    except OSError as error:
        raise UnavailableError(f"{what} cannot be read from {folder}: {error.strerror}. {_REMEDY}") from None
    raise UnavailableError(f"{what} is not in {folder}: there is no {' or '.join(names)}. {_REMEDY}")


def _checked_network(network: bytes, *, origin: str) -> bytes:
    # Another network would load, and models trained on its embedding would be wrong without a sign.
    if hashlib.sha256(network).hexdigest() != NETWORK_SHA256:
        raise UnavailableError(f"the network in {origin} is damaged, or is not BirdNET V2.4 FP32. {_REMEDY}")
    return network


def _checked_labels(labels: bytes, *, origin: str) -> tuple[str, ...]:
    lines = tuple(labels.decode("utf-8-sig", errors="replace").strip().splitlines())
    if len(lines) != LABEL_COUNT or not all("_" in line for line in lines):
        raise UnavailableError(
            f"the labels in {origin} are not {LABEL_COUNT} lines of `Scientific name_Common name`. {_REMEDY}"
        )
    return lines


def _download(file: IO[bytes], progress: Progress) -> None:
    import httpx

    file.seek(0)
    file.truncate()
    headers = {"User-Agent": USER_AGENT}
    with httpx.stream(
        "GET", ARCHIVE_URL, headers=headers, follow_redirects=True, timeout=_TIMEOUT_S
    ) as reply:
        total = int(reply.raise_for_status().headers.get("content-length", ARCHIVE_BYTES))
        for block in reply.iter_bytes(1 << 20):
            file.write(block)
            if file.tell() > _MAX_BYTES:
                raise DownloadError(f"{ARCHIVE_URL} is far larger than BirdNET's archive. {_REMEDY}")
            progress("downloading BirdNET", file.tell(), total)
            report(NAME, "downloading", file.tell())


def _unzip(file: IO[bytes]) -> dict[str, bytes]:
    """The members that we use, the network last. The archive has no say in where they are written."""
    try:
        with zipfile.ZipFile(file) as archive:
            labels = [
                name for name in archive.namelist() if re.fullmatch(r"labels/[a-zA-Z_-]{2,8}\.txt", name)
            ]
            members = {}
            for name in (*labels, _LABELS_NAMES[0], _RANGE_NAMES[0], _NETWORK_NAMES[0]):
                if name != _RANGE_NAMES[0] or name in archive.namelist():
                    with archive.open(name) as member:
                        members[name] = member.read(_MAX_BYTES)
        _checked_network(members[_NETWORK_NAMES[0]], origin=ARCHIVE_URL)
        _checked_labels(members[_LABELS_NAMES[0]], origin=ARCHIVE_URL)
    except (zipfile.BadZipFile, zlib.error, EOFError, KeyError):
        raise DownloadError(f"{ARCHIVE_URL} is damaged, or is not BirdNET's archive. {_REMEDY}") from None
    except UnavailableError as error:
        raise DownloadError(str(error)) from None
    return members
