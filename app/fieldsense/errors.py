"""Every failure that a user can cause or mend. The interfaces turn these into exit codes and statuses."""

import sys
from typing import Any, NotRequired

from typing_extensions import TypedDict


class Doubt(TypedDict):
    """What would settle an ambiguous input: an option by its HTTP name, and the values that fit.

    `columns` names those of a table's columns that the option `column` could explain.
    """

    option: str
    choices: NotRequired[list[str]]
    columns: NotRequired[list[str]]


class FieldsenseError(Exception):
    """A message for people and a stable `code` for programs."""

    code = "error"

    def __init__(self, message: str, code: str | None = None, doubt: Doubt | None = None) -> None:
        super().__init__(message)
        self.doubt = doubt
        if code is not None:
            self.code = code

    def reply(self) -> dict[str, Any]:
        fault = {"code": self.code, "message": str(self).encode(errors="replace").decode()}
        return {"error": {**fault, "doubt": self.doubt} if self.doubt else fault}


class UsageError(FieldsenseError):
    """An option, a name or a training set that cannot work as given."""

    code = "invalid_option"


class ReportError(UsageError):
    """A report that cannot be written. The work is done, and `result` is what the call would have given."""

    result: Any = None


class NotFoundError(FieldsenseError):
    """A model or a file that does not exist."""

    code = "not_found"


class InputError(FieldsenseError):
    """A recording, picture or table that cannot be used."""

    code = "invalid_input"


class UnsupportedFormatError(InputError):
    """Input of another kind than the model takes, or in a format that we do not read."""

    code = "unsupported_format"


class LimitError(InputError):
    """Input past one of the stated limits."""

    code = "too_large"


class ModelFileError(FieldsenseError):
    """A model file that is cut, damaged, foreign or from a later release."""

    code = "invalid_model_file"


class UnavailableError(FieldsenseError):
    """A pretrained encoder or an optional package is missing. The message gives the remedy."""

    code = "unavailable"


class NoRoomError(UnavailableError):
    """The machine lacks the memory or disk for this input. A smaller one, or a later try, may work."""

    code = "no_room"


def missing_extra(purpose: str, extra: str) -> UnavailableError:
    # By path, since the name on a package index is not ours; and by this Python's, which may not be on PATH.
    return UnavailableError(
        f"{purpose} needs the extra fieldsense[{extra}]: in its clone, run "
        f"`{sys.executable} -m pip install '.[{extra}]'`",
        "missing_extra",
    )
