"""What a caller may choose about a seabed scan."""

import re
import unicodedata
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

from fieldsense.errors import UsageError
from fieldsense.options import Options, option

Layout: TypeAlias = Literal["two-sided", "one-sided", "port"]

_LONGEST_NAME = 100


def _class_names(texts: Sequence[str]) -> dict[str, str]:
    matches = [(text, re.fullmatch(r"\s*(\d{1,3})\s*[=:](.*)", text, re.DOTALL)) for text in texts]
    if wrong := [text for text, match in matches if not match]:
        raise UsageError(f"the class_name {wrong[0]!r} needs a number and a name, such as 3=sand")
    return {match[1]: match[2] for _, match in matches if match}


@dataclass(frozen=True, kw_only=True)
class SeabedOptions(Options):
    """Sonar."""

    tile: int | None = option(
        None, "the square that the model classifies (default: as trained)", low=1, high=512, metavar="PIXELS"
    )
    step: int | None = option(
        None,
        "give a plain map, with one tile's answer in each cell of this side (default: a finer, smoothed map)",
        low=1,
        high=512,
        metavar="PIXELS",
    )
    pixel_size: float | None = option(
        None,
        "of an XTF file's mosaic, or of an image that has no position",
        low=0.001,
        high=100,
        metavar="METRES",
    )
    classes: Literal["auto", "model", "acoustic"] = option(
        "auto", "the model's classes or clusters of texture (default: clusters if the model knows little)"
    )
    clusters: int = option(8, "how many acoustic classes (default: 8)", low=2, high=24, metavar="N")
    class_names: Mapping[int, str] = option(
        {}, "name an acoustic class, as in 3=sand", name="class_name", metavar="N=NAME", parse=_class_names
    )
    mosaic: bool = option(False, "join all XTF files into one mosaic and one map")
    crs: str | None = option(
        None, "of an XTF file's map, such as EPSG:32633, or none (default: the local UTM zone)", metavar="CRS"
    )
    layback: float | None = option(
        None,
        "from the logged position back to the sonar (default: as logged)",
        low=0,
        high=20_000,
        metavar="METRES",
    )
    waterfall: Layout | None = option(None, "the image is raw side-scan, laid out like this")
    pings: Literal["rows", "columns"] = option("rows", "how pings lie in a waterfall image (default: rows)")
    channel_pair: int = option(1, "which frequency of an XTF file (default: 1)", low=1, metavar="N")
    preview: bool = option(False, "put small pictures of the image and the map into the JSON")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.pings == "columns" and self.waterfall is None:
            raise UsageError("pings describes a waterfall image: give waterfall too")
        if self.crs is not None:
            object.__setattr__(self, "crs", self.crs.strip().lower())
            if self.crs != "none" and not self.epsg:
                raise UsageError(f"crs is {self.crs!r}; it must be a code such as EPSG:32633, or none")
        object.__setattr__(self, "class_names", self._checked_names())
        if self.class_names:
            object.__setattr__(self, "classes", "acoustic")

    @property
    def epsg(self) -> int | None:
        """Only a code is taken, since GDAL would open a name that is a file or a URL."""
        match = re.fullmatch(r"(?:epsg\W*)?([0-9]{4,6})", self.crs or "")
        return int(match[1]) if match else None

    def _checked_names(self) -> dict[int, str]:
        if not isinstance(self.class_names, Mapping):
            raise UsageError("class_names must give names by number, such as {3: 'sand'}")
        if self.class_names and self.classes == "model":
            raise UsageError("class_name names acoustic classes, so classes cannot be 'model'")
        names = {}
        for number, typed in self.class_names.items():
            name = unicodedata.normalize("NFC", " ".join(str(typed).split()))
            if not (str(number).isdecimal() and 1 <= int(number) <= self.clusters):
                raise UsageError(f"there is no acoustic class {number}: they are 1 to {self.clusters}")
            if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()) or name.casefold() == "unknown":
                raise UsageError(
                    f"acoustic class {number} needs a name of 1 to {_LONGEST_NAME} printable characters, "
                    "other than 'unknown'"
                )
            names[int(number)] = name
        return names
