"""Each peer that runs as a program has an environment of its own, made on first use."""

import os
import subprocess
import sys
import venv
from importlib.metadata import version
from pathlib import Path

from fieldsense.storage import cache_folder

ROOT = Path(__file__).resolve().parents[2]
FOLDER = cache_folder() / "speed"
ONE_THREAD = {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}


def _as_ours(*packages: str) -> list[str]:
    """The same releases as the product runs on. A pickled model opens only under the one that wrote it."""
    return [f"{package}=={version(package.partition('[')[0])}" for package in packages]


_MODELS = _as_ours("numpy", "scipy", "scikit-learn")
_REQUIREMENTS = {
    "fastapi": [
        *_MODELS,
        *_as_ours("fastapi", "uvicorn[standard]", "python-multipart", "pywavelets", "pillow", "soxr"),
        "librosa==0.11.0",
        "scikit-image==0.26.0",
    ],
    # Its workers fail to start on a later uvloop.
    "mlserver": [
        *_MODELS,
        "mlserver==1.7.1",
        "mlserver-sklearn==1.7.1",
        "uvloop==0.21.0",
        "httptools",
        "opentelemetry-instrumentation-fastapi==0.67b1",
        "opentelemetry-exporter-otlp-proto-grpc==1.46.1",
    ],
    "bentoml": [*_MODELS, "bentoml==1.4.40", *_as_ours("uvicorn[standard]")],
    "birdnet": ["birdnet==1.3.1", *_as_ours("ai-edge-litert", "numpy")],
    "torch": [
        "torch==2.13.0",
        "transformers==5.27.1",
        "opensmile==2.6.0",
        *_as_ours("numpy", "av", "soxr", "pillow", "pillow-heif", "onnx", "onnxruntime", "platformdirs"),
    ],
}


def program(peer: str, name: str = "python") -> Path:
    """The path of a command in the peer's environment."""
    home, wanted = FOLDER / "peers" / peer, "\n".join(_REQUIREMENTS[peer])
    receipt = home / "requirements.txt"
    if not receipt.exists() or receipt.read_text() != wanted:
        print(f"Installing {peer} into {home}, once.", file=sys.stderr)
        venv.create(home, clear=True, symlinks=True)
        pip = [sys.executable, "-m", "pip", "--python", home / "bin" / "python"]
        subprocess.run([*pip, "install", "--quiet", *_REQUIREMENTS[peer]], check=True)
        receipt.write_text(wanted)
    return home / "bin" / name


def variables(**more: object) -> dict[str, str]:
    """For a peer's process: one thread, which costs it the least CPU, and no usage reports."""
    quiet = {"BENTOML_DO_NOT_TRACK": "true", "HF_HUB_DISABLE_TELEMETRY": "1", "PYTHONPATH": str(ROOT)}
    return {**os.environ, **ONE_THREAD, **quiet, **{name: str(value) for name, value in more.items()}}


def variables_with_source() -> dict[str, str]:
    """For a peer's process that also imports the product."""
    search_path = os.pathsep.join(map(str, (ROOT, ROOT / "app")))
    return variables(PYTHONPATH=search_path, HF_HUB_DISABLE_PROGRESS_BARS=1)
