"""The encoder rows, which need torch and so run in its environment."""

import json
import subprocess
from collections.abc import Iterator

from sklearn.datasets import load_sample_image

from benchmarks.speed import environments, inputs
from benchmarks.speed.timing import Race
from tests.synthetic import image_bytes


def run(rounds: int) -> Iterator[Race]:
    """These are quick, and always take seven rounds."""
    speech = inputs.kept("speech.wav", lambda: inputs.speech(2, 0, 3.5))
    photo = inputs.kept("flower.png", lambda: image_bytes(load_sample_image("flower.jpg")))
    command = [environments.program("torch"), "-m", "benchmarks.speed.check_encoders", speech, photo]
    variables = environments.variables_with_source()
    for line in subprocess.check_output(command, env=variables, text=True).splitlines():
        yield Race(**json.loads(line))
