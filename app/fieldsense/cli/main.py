"""The `fieldsense` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from fieldsense import __version__
from fieldsense.cli.output import USER_MISTAKE, complain
from fieldsense.errors import FieldsenseError

COMMANDS = ("serve", "train", "predict", "evaluate", "compare", "scan", "search", "inspect", "fetch")
_MACHINE_FAULT = 1
_INTERRUPTED = 130
_PIPE_CLOSED = 141


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # Labels are any text, and not every terminal can show them.
            stream.reconfigure(errors="backslashreplace")
    argv = sys.argv[1:] if argv is None else argv
    arguments = _parser(argv).parse_args(argv)
    try:
        status: int = arguments.run(arguments) or 0
        sys.stdout.flush()
    except FieldsenseError as error:
        complain(str(error))
        return USER_MISTAKE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except MemoryError:
        complain("there is not enough memory: close other programs, or run again with fewer --jobs")
        return _MACHINE_FAULT
    except OSError as error:
        _drop_unwritable_output()
        if isinstance(error, BrokenPipeError):
            return _PIPE_CLOSED
        complain(": ".join(str(each) for each in (error.filename, error.strerror or error) if each))
        return _MACHINE_FAULT
    return status


def _drop_unwritable_output() -> None:
    """Python flushes once more at exit, which would fail again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _parser(argv: Sequence[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="fieldsense", description="Train and serve models for sounds, sonar, photos and plant readings."
    )
    parser.add_argument("--version", action="version", version=f"fieldsense {__version__}")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # Importing every command would slow the one that is asked for.
    for name in [name for name in COMMANDS if name in argv[:1]] or COMMANDS:
        module = import_module(f"fieldsense.cli.{name}")
        command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    return parser
