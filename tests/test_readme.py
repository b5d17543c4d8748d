import json
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.serving import running_server

ROOT = Path(__file__).parents[1]
README = (ROOT / "README.md").read_text(encoding="utf-8")


def blocks(language):
    return re.findall(rf"```{language}\n(.*?)```", README, re.DOTALL)


@pytest.mark.skipif(not shutil.which("curl"), reason="the README's examples need curl")
def test_every_example_runs_and_answers(tmp_path):
    def output_of(*command):
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert result.returncode == 0, result.stderr
        return result.stdout

    serve, *commands = "".join(blocks("sh")).splitlines()
    assert serve == "python scripts/run.py serve"
    with running_server() as server:
        here = {
            "python scripts/run.py": f"'{sys.executable}' -m fieldsense",
            "python scripts/": f"'{sys.executable}' '{ROOT}'/scripts/",
            "http://127.0.0.1:8000": server.url,
        }
        pattern = "|".join(map(re.escape, here))
        outputs = [
            output_of("sh", "-c", re.sub(pattern, lambda match: here[match[0]], each)) for each in commands
        ]
    _, seabed, history, reading, trained, predicted, scanned = outputs
    assert json.loads(seabed)["label"] == "rock"
    assert 0 < json.loads(history)["forecasts"][0]["chance_of_exceeding"] < 1
    assert len(json.loads(reading)["forecasts"]) == 2
    assert "saved" in trained
    assert "rising" in predicted
    assert re.findall("rising|falling|flat", scanned) == ["rising", "falling"]
    [program] = blocks("python")
    assert "rising" in output_of(sys.executable, "-c", program)


def test_every_link_between_the_docs_leads_to_a_file():
    for page in [ROOT / "README.md", *ROOT.glob("docs/**/*.md")]:
        for target in re.findall(r"\]\((?!https?:)([^)#]+)", page.read_text(encoding="utf-8")):
            assert (page.parent / target).exists(), f"{page.name} links to {target}"
