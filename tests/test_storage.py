import subprocess
import sys

from fieldsense import storage

WRITE = """
import os, sys
from pathlib import Path
from fieldsense.storage import replacing
with replacing(Path(sys.argv[1])) as temporary:
    temporary.write_text("new")
    if sys.argv[2] == "die":
        os._exit(1)
"""


def write_in_another_process(path, ending):
    subprocess.run([sys.executable, "-c", WRITE, path, ending], check=ending != "die")


def test_the_next_run_clears_what_a_killed_one_left(tmp_path):
    (tmp_path / "model").write_text("old")
    (tmp_path / ".notes.partial").write_text("the user's own")
    write_in_another_process(tmp_path / "model", "die")
    assert len(list(tmp_path.glob(".*.partial"))) == 2
    assert (tmp_path / "model").read_text() == "old"
    write_in_another_process(tmp_path / "other", "finish")
    assert sorted(path.name for path in tmp_path.iterdir()) == [".notes.partial", "model", "other"]


def test_a_file_that_is_still_being_written_is_left_alone(tmp_path):
    with storage.replacing(tmp_path / "slow") as temporary:
        temporary.write_text("whole")
        write_in_another_process(tmp_path / "quick", "finish")
    assert (tmp_path / "slow").read_text() == "whole"
