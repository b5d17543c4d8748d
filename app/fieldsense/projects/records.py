"""What a project holds, as the API gives it, and the checks on what users type."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from typing import Any, NotRequired, cast

from typing_extensions import TypedDict

from fieldsense.errors import UsageError

MAX_LABEL_LENGTH = 100
MAX_POLYGON_POINTS = 20_000
GEOMETRY = ("start", "end", "box", "polygon", "holes")

# The one name that reaches the disk, as a published model's. It must be a plain name on every system.
_PROJECT_NAME = re.compile(r"(?!(con|prn|aux|nul|com\d|lpt\d)$)\w([\w -]{0,58}\w)?", re.IGNORECASE)
# A codec's padding, and times that were rounded.
_LENGTH_SLACK_S = 0.5


class Region(TypedDict):
    """A whole file; or seconds of a recording; or pixels of an upright image, as a box or a polygon."""

    file: int
    start: NotRequired[float]
    end: NotRequired[float]
    box: NotRequired[tuple[float, float, float, float]]
    polygon: NotRequired[list[tuple[float, float]]]
    holes: NotRequired[list[list[tuple[float, float]]]]


class Answer(Region):
    label: str
    present: NotRequired[bool]


class Annotation(Region):
    id: int
    label: str
    present: bool


class File(TypedDict):
    id: int
    name: str
    bytes: int
    duration: NotRequired[float]
    width: NotRequired[int]
    height: NotRequired[int]
    group: NotRequired[str]
    """From an imported manifest, as is `source`. Files of one group are held out together."""
    source: NotRequired[str]
    labels: list[str]
    warnings: NotRequired[list[str]]
    """When it is added: what its decoder had to say, such as that its end is missing."""


class LabelCount(TypedDict):
    label: str
    count: int
    files: int


class Version(TypedDict):
    version: str
    created: str
    labels: list[str]
    annotations: int
    held_out: dict[str, Any] | None
    detection: NotRequired[dict[str, Any] | None]
    warnings: list[str]


class TrainingProgress(TypedDict):
    stage: str
    share: float


def checked_name(name: str) -> str:
    """A project's name, which is also that of its published model."""
    name = unicodedata.normalize("NFC", name)
    # The vowel signs of scripts such as Devanagari are no letters to a regular expression.
    letters = "".join("a" if unicodedata.category(each).startswith("M") else each for each in name)
    if not _PROJECT_NAME.fullmatch(letters):
        raise UsageError(
            f"a project cannot be named {name[:80]!r}: use up to 60 letters, digits, spaces, - and _",
            "invalid_name",
        )
    return name


def checked_label(label: str) -> str:
    """The label with its spaces and accents in one form."""
    label = unicodedata.normalize("NFC", " ".join(label.split()))
    if not 0 < len(label) <= MAX_LABEL_LENGTH or any(
        unicodedata.category(each) in ("Cc", "Cs") for each in label
    ):
        raise UsageError(
            f"a label needs 1 to {MAX_LABEL_LENGTH} characters, and no control characters", "invalid_label"
        )
    return label


def geometry_of(region: Mapping[str, Any]) -> dict[str, Any]:
    """Empty for a whole file."""
    return {key: region[key] for key in GEOMETRY if key in region}


def checked_region(region: Region, file: File) -> Region:
    """The region cut to the file, and rounded so that the same place always reads the same."""
    given = geometry_of(region)
    shapes = [{"start", "end"}] if "duration" in file else [{"box"}, {"polygon"}, {"polygon", "holes"}]
    if given and given.keys() not in shapes:
        wanted = "start and end, or neither" if "duration" in file else "a box, a polygon or neither"
        raise _bad_region(f"a region of {file['name']} takes {wanted}")
    if "start" in given:
        start, end, lasts = round(given["start"], 3), round(given["end"], 3), file["duration"]
        if not 0 <= start < min(end, lasts + _LENGTH_SLACK_S):
            raise _bad_region(
                f"{file['name']} lasts {lasts:g} s, so it has no stretch from {start:g} to {end:g} s"
            )
        given = {"start": float(min(start, max(0, round(lasts - 0.001, 3)))), "end": float(min(end, lasts))}
    elif given:
        if sum(map(len, rings := rings_of(region, file))) > MAX_POLYGON_POINTS or min(map(len, rings)) < 3:
            raise _bad_region(f"a polygon needs 3 to {MAX_POLYGON_POINTS:,} points")
        left, top, right, bottom = box = bounds_of(region, file)
        if left >= right or top >= bottom:
            raise _bad_region(f"the area is empty, or outside the {file['width']} x {file['height']} pixels")
        given = {"box": box} if "box" in given else given
    return cast(Region, {"file": file["id"], **given})


def rings_of(region: Region, file: File) -> list[list[tuple[float, float]]]:
    """The outline of a region of an image, and then its holes."""
    if "polygon" in region:
        return [region["polygon"], *region.get("holes", [])]
    left, top, right, bottom = region.get("box") or (0, 0, file["width"], file["height"])
    return [[(left, top), (right, top), (right, bottom), (left, bottom)]]


def bounds_of(region: Region, file: File) -> tuple[int, int, int, int]:
    """Left, top, right and bottom of a region of an image, in whole pixels within the image."""
    xs, ys = zip(*rings_of(region, file)[0], strict=True)
    return (
        max(0, round(min(xs))),
        max(0, round(min(ys))),
        min(file["width"], round(max(xs))),
        min(file["height"], round(max(ys))),
    )


def in_force(rows: Iterable[Mapping[str, Any]], *, one_label: bool) -> list[Mapping[str, Any]]:
    """Of annotations in order, the newest about each region and label. The older ones remain for an undo.

    With `one_label`, naming a region also takes back its earlier name.
    """
    answers: dict[tuple[int, str], dict[str, Mapping[str, Any]]] = {}
    for row in rows:
        own = answers.setdefault(place := (row["file"], row["region"]), {})
        if one_label and row["present"]:
            own = answers[place] = {label: each for label, each in own.items() if not each["present"]}
        own[row["label"]] = row
    return sorted((row for own in answers.values() for row in own.values()), key=lambda row: row["id"])


def _bad_region(message: str) -> UsageError:
    return UsageError(message, "invalid_region")
