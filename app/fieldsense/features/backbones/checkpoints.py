"""The pretrained weights that we use, and where they come from."""

import hashlib
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from fieldsense.errors import UnavailableError
from fieldsense.features.backbones.cache import USER_AGENT, report, with_retries

_FILE = "model.safetensors"
_FOLDER_VARIABLE = "FIELDSENSE_ENCODERS"
_TIMEOUT_S = 10


@dataclass(frozen=True)
class Checkpoint:
    name: str
    repository: str
    revision: str
    sha256: str
    megabytes: int
    licence: str

    @property
    def relative_path(self) -> Path:
        """Its place in a folder of encoders."""
        return Path(self.repository.partition("/")[2], _FILE)


WHISPER = Checkpoint(
    name="whisper",
    repository="openai/whisper-base",
    revision="e37978b90ca9030d5170a5c07aadb050351a65bb",
    sha256="07cadb9f25677c8d50df603e66a98fbd842cce45047139baeb16e6219a1e807b",
    megabytes=290,
    licence="Apache-2.0",
)
DINOV2 = Checkpoint(
    name="dinov2",
    repository="facebook/dinov2-small",
    revision="ed25f3a31f01632728cabb09d1542f84ab7b0056",
    sha256="ae1e99fcefd534ed978cdeb8326f08030c96e28b7a81ffcbc98a857c84d14be1",
    megabytes=88,
    licence="Apache-2.0",
)


def weights_file(checkpoint: Checkpoint) -> Path:
    """The checked file: from the user's folder if one is named, and else from Hugging Face or its cache."""
    folder = os.environ.get(_FOLDER_VARIABLE)
    path = Path(folder).expanduser() / checkpoint.relative_path if folder else _download(checkpoint)
    if _holds(path, checkpoint):
        return path
    if folder or not _holds(path := _download(checkpoint, again=True), checkpoint):
        # Other weights would load, and a trained model would then give wrong answers without a sign.
        raise UnavailableError(
            f"{path} is damaged, or is not the {checkpoint.name} encoder that the models were trained on. "
            f"Replace it with {_address(checkpoint)}"
        )
    return path


def _download(checkpoint: Checkpoint, *, again: bool = False) -> Path:
    import huggingface_hub as hub
    from huggingface_hub.utils.tqdm import tqdm

    class ReportedBar(tqdm):
        received = 0

        def update(self, n: float | None = 1) -> Any:
            self.received += int(n or 0)
            report(checkpoint.name, "downloading", self.received)
            return super().update(n)

    def download() -> str:
        report(checkpoint.name, "downloading")
        # One try tells whether there is a network. The download alone would retry for half a minute.
        url = hub.hf_hub_url(checkpoint.repository, _FILE, revision=checkpoint.revision)
        hub.get_hf_file_metadata(url, timeout=_TIMEOUT_S, user_agent=USER_AGENT)
        return hub.hf_hub_download(
            checkpoint.repository,
            _FILE,
            revision=checkpoint.revision,
            user_agent=USER_AGENT,
            force_download=again,
            tqdm_class=ReportedBar,
        )

    path = hub.try_to_load_from_cache(checkpoint.repository, _FILE, revision=checkpoint.revision)
    if again or not isinstance(path, str):
        path = with_retries(
            download,
            what=f"the {checkpoint.name} encoder ({checkpoint.megabytes} MB)",
            remedy=f"Run `fieldsense fetch {checkpoint.name}` with a network, or save {_address(checkpoint)} "
            f"as FOLDER/{checkpoint.relative_path.as_posix()} and set {_FOLDER_VARIABLE}=FOLDER",
        )
        report(checkpoint.name, "converting")
    return Path(path)


def _holds(path: Path, checkpoint: Checkpoint) -> bool:
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest() == checkpoint.sha256
    except OSError as error:
        raise UnavailableError(
            f"the {checkpoint.name} encoder cannot be read from {path}: {error.strerror}. "
            f"Save {_address(checkpoint)} there, or unset {_FOLDER_VARIABLE} to have it downloaded"
        ) from None


def _address(checkpoint: Checkpoint) -> str:
    return f"https://huggingface.co/{checkpoint.repository}/resolve/{checkpoint.revision}/{_FILE}"
