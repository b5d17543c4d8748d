"""Download and convert a network once, and record how far that has come for other processes to show."""

import json
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Literal, TypeAlias, TypeVar

from typing_extensions import TypedDict

from fieldsense import __version__
from fieldsense.errors import FieldsenseError, UnavailableError
from fieldsense.storage import cache_folder, replacing

T = TypeVar("T")
State: TypeAlias = Literal["absent", "downloading", "converting", "ready", "failed"]

USER_AGENT = f"fieldsense/{__version__}"
RETRY_WAITS_S: tuple[float, ...] = (1, 2, 4)
_LONGEST_WAIT_S = 30
_RETRIED_STATUSES = frozenset({408, 429, 500, 502, 503, 504})
# By name, since the hub's client has its own copies of these classes. Without a network, a retry is no use.
_BROKEN_TRANSFERS = frozenset({"ReadError", "ReadTimeout", "RemoteProtocolError"})
_CHECKSUM_BYTES = 10


class Activity(TypedDict):
    state: State
    received: int
    error: str | None


class DownloadError(UnavailableError):
    """A download that failed after its retries."""


def encoder_folder() -> Path:
    return cache_folder() / "encoders"


def with_retries(download: Callable[[], T], *, what: str, remedy: str) -> T:
    """Call `download`, and again after a busy server or a broken transfer."""
    waits = list(RETRY_WAITS_S)
    while True:
        try:
            return download()
        except FieldsenseError:
            raise
        except Exception as error:  # The hub passes on the errors of its HTTP client and its Xet extension.
            response = getattr(error, "response", None)
            status = getattr(response, "status_code", None)
            if not waits or not (status in _RETRIED_STATUSES or type(error).__name__ in _BROKEN_TRANSFERS):
                raise DownloadError(f"{what} could not be downloaded ({_cause(error)}). {remedy}") from error
            asked = response.headers.get("retry-after", "") if response is not None else ""
            time.sleep(max(waits.pop(0), min(int(asked), _LONGEST_WAIT_S) if asked.isdecimal() else 0))


def converted(name: str, path: Path, convert: Callable[[], bytes]) -> Path:
    """`path`, an ONNX file that `convert` makes if it is missing or damaged. Else nothing is written."""
    if not _is_intact(path):
        with preparing(name, "converting"):
            if not _is_intact(path):
                graph = convert()
                with replacing(path) as temporary:
                    temporary.write_bytes(graph + _checksum(graph))
    return path


@contextmanager
def preparing(name: str, state: State) -> Iterator[None]:
    """Hold the lock on a network's files, and record a failure for `activity`."""
    from filelock import FileLock

    encoder_folder().mkdir(parents=True, exist_ok=True)
    with FileLock(encoder_folder() / f"{name}.lock"):
        report(name, state)
        try:
            yield
        except Exception as error:
            # Other messages name folders, which the service's callers must not learn.
            cause = str(error) if isinstance(error, DownloadError) else f"{name} could not be installed"
            report(name, "failed", error=cause)
            raise
        _activity_file(name).unlink(missing_ok=True)


def report(name: str, state: State, received: int = 0, error: str | None = None) -> None:
    """Record what is happening to a network. Work goes on even if that cannot be written."""
    with suppress(OSError), replacing(_activity_file(name), durable=False) as temporary:
        temporary.write_text(json.dumps(Activity(state=state, received=received, error=error)))


def activity(name: str) -> Activity | None:
    """What any process is doing to a network, or how that failed. A killed process counts as none."""
    from filelock import FileLock, Timeout

    with suppress(OSError, ValueError):
        recorded: Activity = json.loads(_activity_file(name).read_text())
        try:
            with FileLock(encoder_folder() / f"{name}.lock", timeout=0):
                return recorded if recorded["state"] == "failed" else None
        except Timeout:
            return recorded
    return None


def _activity_file(name: str) -> Path:
    return encoder_folder() / f"{name}.json"


def _cause(error: Exception) -> str:
    if (response := getattr(error, "response", None)) is not None:
        return f"the server answered {response.status_code}"
    if isinstance(error, OSError) and error.strerror:
        return error.strerror
    return {
        "ConnectError": "no connection to the server or the proxy",
        "ConnectTimeout": "no connection to the server or the proxy",
        "ProxyError": "the proxy refused",
        "OfflineModeIsEnabled": "HF_HUB_OFFLINE is set",
        "ValueError": "the address of the server or the proxy is not usable",
        **dict.fromkeys(_BROKEN_TRANSFERS, "the transfer broke off"),
    }.get(type(error).__name__, type(error).__name__)


def _checksum(graph: bytes | memoryview) -> bytes:
    """The model's `doc_string` field, holding a CRC-32. Appended, it leaves a valid ONNX file."""
    return b"\x32\x08%08x" % zlib.crc32(graph)


def _is_intact(path: Path) -> bool:
    content = memoryview(path.read_bytes() if path.is_file() else b"")
    return content[-_CHECKSUM_BYTES:] == _checksum(content[:-_CHECKSUM_BYTES])
