"""Train a project in a process of its own, by giving its export to `fieldsense.train`.

A thread of the service holds the project's lock for as long as it trains. The system frees that lock if the
service is killed, and the process then ends too, so no training is ever left half alive.
"""

import json
import logging
import os
import queue
import shutil
import subprocess
import sys
import threading
import traceback
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, cast

from filelock import BaseFileLock, FileLock, Timeout

import fieldsense
from fieldsense.cancellation import AbandonedError
from fieldsense.errors import FieldsenseError, NotFoundError, UsageError
from fieldsense.projects.exchange import write_export
from fieldsense.projects.project import Project
from fieldsense.projects.records import TrainingProgress, Version
from fieldsense.projects.versions import add_version

_POLL_S = 0.3
_NICENESS = 5
_MOST_WARNINGS = 20


def start_training(project: Project) -> None:
    """Returns at once. `training_state` follows it, in any process."""
    _, annotations = project.contents()
    # To a sound model, "not this" is an example of background.
    taught = {each["label"] if each["present"] else "" for each in annotations}
    adds = project.base_path.exists()
    if project.input != "audio" or (taught == {""} and not adds):
        taught.discard("")
    if len(taught) < (1 if adds else 2):
        more = (
            "a second label, or some sound that is not it" if project.input == "audio" else "a second label"
        )
        raise UsageError(
            f"training needs examples of {more if taught else 'what you want it to name'}", "too_few_labels"
        )
    lock = _lock_of(project)
    try:
        with project.writing() as db:
            if not _acquired(lock):
                raise FieldsenseError("the project is being trained: wait for that, or cancel it", "training")
            db.execute(
                "UPDATE projects SET training = 'running', stage = 'waiting', share = 0, error = NULL "
                "WHERE id = ?",
                (project.id,),
            )
    except BaseException:
        lock.release()
        raise
    threading.Thread(target=_supervise, args=(project, lock), name="train", daemon=True).start()


def cancel_training(project: Project) -> None:
    """The process is stopped within a second. Earlier versions stay."""
    with project.writing() as db:
        db.execute(
            "UPDATE projects SET training = 'cancelled' WHERE id = ? AND training = 'running'", (project.id,)
        )


def training_state(project: Project) -> tuple[TrainingProgress | None, str | None]:
    """The progress of a training that is under way, and why the last one failed if it did."""
    if (state := project.state())["training"]:
        # Within a transaction, so that this look at the lock is never mistaken for a training.
        with project.writing() as db:
            state, lock = project.state(db), _lock_of(project)
            if not _acquired(lock):
                return {"stage": state["stage"], "share": state["share"]}, None
            lock.release()
            if state["training"] == "running":
                return (
                    None,
                    "the training was cut short, as the service stopped or its disk was full: train again",
                )
    return None, state["error"]


def _lock_of(project: Project) -> BaseFileLock:
    return FileLock(project.folder / "training.lock", thread_local=False)


def _acquired(lock: BaseFileLock, wait_s: float = 0) -> bool:
    try:
        lock.acquire(timeout=wait_s)
    except Timeout:
        return False
    return True


def _supervise(project: Project, lock: BaseFileLock) -> None:
    scratch, error = project.folder / "training", None
    # One training at a time in a workspace, since each may take a gigabyte and every core.
    turn = FileLock(project.workspace.folder / "training.lock")
    try:
        while not _acquired(turn, _POLL_S):
            _report(project, None)
        shutil.rmtree(scratch, ignore_errors=True)
        _train(project, scratch)
    except (AbandonedError, NotFoundError):
        pass
    except FieldsenseError as refusal:
        error = str(refusal)
    except OSError as failure:
        error = f"the training could not write its files: {failure.strerror}"
    except Exception:
        logging.getLogger("fieldsense").exception("training failed")
        error = "the training failed; the service's log has the place"
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
        turn.release()
        with suppress(FieldsenseError), project.writing() as db:
            db.execute("UPDATE projects SET training = NULL, error = ? WHERE id = ?", (error, project.id))
            lock.release()
        lock.release()


def _train(project: Project, scratch: Path) -> None:
    annotations = write_export(project, scratch / "data")
    job = {"domain": project.domain, "data": "data", "out": "model.safetensors", **_training_options(project)}
    command = [sys.executable, "-P", "-m", __name__, str(scratch.absolute()), json.dumps(job)]
    lines: queue.SimpleQueue[dict[str, Any]] = queue.SimpleQueue()
    # In its own session, so that a Ctrl-C reaches only the service.
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, start_new_session=True
    ) as process:

        def read() -> None:
            for line in process.stdout or ():
                lines.put(json.loads(line))

        reader = threading.Thread(target=read, daemon=True)
        reader.start()
        try:
            latest: dict[str, Any] = {}
            while reader.is_alive() or not lines.empty():
                reader.join(_POLL_S)
                progress = None
                while not lines.empty():
                    latest = lines.get()
                    progress = latest.get("progress", progress)
                _report(project, progress)
        finally:
            process.kill()
            reader.join()
    if "card" not in latest:
        if "traceback" in latest:
            logging.getLogger("fieldsense").error("training failed", extra={"fields": latest["traceback"]})
        raise UsageError(latest.get("error", "the training was killed, perhaps for lack of memory"))
    summary = {
        **latest["card"],
        "created": datetime.now(UTC).isoformat(timespec="seconds"),
        "annotations": annotations,
    }
    add_version(project, scratch / job["out"], cast(Version, summary))


def _training_options(project: Project) -> dict[str, Any]:
    """The keywords of `fieldsense.train` beside the domain and the export. A model is its name and file."""
    if project.base_path.exists():
        return {"start_from": [project.base, str(project.base_path.absolute())]}
    return {"features": project.base} if project.base else {}


def _report(project: Project, progress: TrainingProgress | None) -> None:
    """Record any progress. Raises AbandonedError if the training is cancelled."""
    if project.state()["training"] != "running":
        raise AbandonedError
    if progress:
        with project.writing() as db:
            db.execute(
                "UPDATE projects SET stage = ?, share = ? WHERE id = ?", (*progress.values(), project.id)
            )


def _main(folder: str, job: str) -> None:
    """The training process. It prints a JSON object a line, and ends if its standard input is closed."""
    output = os.fdopen(os.dup(sys.stdout.fileno()), "w", buffering=1)
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    def send(**message: Any) -> None:
        output.write(f"{json.dumps(message)}\n")

    def follow_service() -> None:
        os.read(sys.stdin.fileno(), 1)
        os._exit(1)

    threading.Thread(target=follow_service, daemon=True).start()
    if sys.platform != "win32":
        os.nice(_NICENESS)
    options = json.loads(job)
    options |= {key: Path(folder, options[key]) for key in ("data", "out")}
    try:
        if "start_from" in options:
            name, path = options["start_from"]
            options["start_from"] = fieldsense.load(path)
            # The new card tells which model it began as, and the copy's file has lost that name.
            options["start_from"].name = name
        model = fieldsense.train(
            **options,
            progress=lambda stage, done, total: send(
                progress={"stage": stage, "share": done / max(total, 1)}
            ),
        )
    except FieldsenseError as error:
        send(error=str(error))
    except MemoryError:
        send(error="the training ran out of memory")
    except OSError as error:
        send(error=f"the training could not write its files: {error.strerror}")
    except Exception as error:  # noqa: BLE001
        place = {
            "exception": type(error).__name__,
            "traceback": "".join(traceback.format_tb(error.__traceback__)),
        }
        send(error="the training failed; the service's log has the place", traceback=place)
    else:
        card = {key: model.card.get(key) for key in ("version", "labels", "held_out", "detection")}
        from fieldsense.datasets.annotations.dataset import PARTIAL_TABLES

        # That is so of every project, whose user never sees a table.
        warnings = [each for each in model.card["warnings"] if PARTIAL_TABLES not in each]
        send(card={**card, "warnings": warnings[:_MOST_WARNINGS]})


if __name__ == "__main__":
    _main(*sys.argv[1:])
