"""What a column's name says: the quantity, the side of the plant and the unit."""

import re
import unicodedata
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cache, lru_cache

from fieldsense.media.tables.aliases import (
    COMPOUNDS,
    FLAG_WORDS,
    QUANTITIES,
    ROLES,
    UNITS,
    WORDS,
    Quantity,
    Unit,
)
from fieldsense.media.tables.options import Side

SIDES: tuple[Side, Side] = ("influent", "effluent")
_REFUSALS = ("a permit limit", "a load", "not a plain measurement")
_LONGEST_NAME = 200
_GAP = r"[\s_.,:+-]*"
_BRACKETS = re.compile(r"[(\[【][^)\]】]*[)\]】]?")
_FLAG = re.compile(
    rf"(?:(?<![a-z])(?:data|value|result|dmr|opc|qa|数据)[ _/]?)*(?:{FLAG_WORDS})(?:[ _]?(?:code|flag))?$"
)
# As in "as NH4", "mg/l NH4" and "mg NH4/l", but not "mg/l NH4-N".
_COMPOUND = re.compile(
    rf"(?:(?<![a-z])as[ _]|(?<=/l)[ _]|(?<=/m3)[ _]|(?<=ppm)[ _]|(?<=[mμu]g)[ -]?)"
    rf"({'|'.join(COMPOUNDS)})\+?(?![ _-]*(?:as )?[np]\b|\w)"
)
_KINDS = {
    alias: kind
    for kind, aliases in ({name: q.aliases for name, q in QUANTITIES.items()} | WORDS).items()
    for alias in aliases.split("|")
}
_KIND_BY_LETTERS = {alias.replace(" ", ""): kind for alias, kind in _KINDS.items()}
_ROLE_BY_LETTERS = {name.replace(" ", ""): role for role, names in ROLES.items() for name in names.split("|")}


@dataclass(frozen=True)
class Meaning:
    quantity: str | None = None
    side: str | None = None
    unit: Unit | None = None
    unit_text: str = ""
    is_time: bool = False
    refusal: str | None = None  # What the column holds, if it is not a measurement.
    unknown: tuple[str, ...] = ()  # Words that may make it another thing than `quantity`.


def fold(text: str) -> str:
    """The text without differences of case, width or spacing."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def role_of(name: str) -> str | None:
    """What a column of this name does for the others, if it holds no readings of its own."""
    text = fold(name[:_LONGEST_NAME])
    if (rest := without_flag_word(text)) != text and (not rest or meaning_of(rest).quantity):
        return "flag"
    return _ROLE_BY_LETTERS.get(re.sub(r"[\W_]", "", text))


def without_flag_word(name: str) -> str:
    return _FLAG.sub("", fold(name[:_LONGEST_NAME])).strip(" _-.")


def target_name(name: str) -> str | None:
    """The canonical name that another spelling stands for, such as effluent_ss for `Final Eff TSS`."""
    meaning = meaning_of(name)
    if not meaning.quantity or meaning.unknown or meaning.refusal:
        return None
    return canonical_name(meaning.quantity, meaning.side)


def canonical_name(quantity: str, side: str | None) -> str | None:
    """None when the side is needed and not known."""
    sampled = QUANTITIES[quantity].sampled
    if side is None:
        return None if sampled == "either side" else quantity
    return quantity if side == sampled else f"{side}_{quantity}"


CANONICAL: dict[str, Quantity] = {
    canonical: quantity
    for name, quantity in QUANTITIES.items()
    for side in (None, *SIDES)
    if (canonical := canonical_name(name, side))
}


def meaning_of(label: str, context: tuple[str, ...] = ()) -> Meaning:
    """Read a column's own label strictly, and take what it leaves open from the header rows around it."""
    return _meaning(label[:_LONGEST_NAME], tuple(text[:_LONGEST_NAME] for text in context))


@lru_cache(maxsize=4096)
def _meaning(label: str, context: tuple[str, ...]) -> Meaning:
    text, unit, unit_text = _without_unit(label)
    kinds, unknown = _words(_BRACKETS.sub(" ", text))
    remarks, _ = _words(" ; ".join(_BRACKETS.findall(text)))
    if not kinds & QUANTITIES.keys() and remarks & QUANTITIES.keys():
        unknown = []  # A name in any language, with its abbreviation in brackets.
    kinds |= remarks
    side = _side(kinds)
    quantities = sorted(kinds & QUANTITIES.keys())
    for cell in context:
        around, other_unit, other_text = _without_unit(cell)
        found, _ = _words(around)
        kinds |= found & {*_REFUSALS, "tank"}
        side = side or _side(found)
        if unit is None:
            unit, unit_text = other_unit, other_text
    quantity = quantities[0] if quantities else None
    unknown += quantities[1:]
    if side is None and kinds & {*SIDES, "short influent", "short effluent", "no side"}:
        unknown.append("both sides")
    if quantity and "time" in kinds:
        unknown.append("time")
    if quantity and "tank" in kinds and QUANTITIES[quantity].sampled == "either side":
        unknown.append("tank")
    refusal = next((kind for kind in _REFUSALS if kind in kinds), None)
    return Meaning(quantity, side, unit, unit_text, "time" in kinds and not quantity, refusal, tuple(unknown))


def side_in_title(title: str) -> Side | None:
    """The side that a title names, if it names one only."""
    kinds, _ = _words(fold(title[: 10 * _LONGEST_NAME]))
    return None if "no side" in kinds else _side(kinds & set(SIDES))


def unit_in_title(title: str) -> tuple[Unit | None, str]:
    """The unit that a title gives for all concentrations, if it gives one only. 5 mg/L gives none."""
    text = fold(title[: 10 * _LONGEST_NAME])
    stated = {
        UNITS[match.lastindex - 1]: match[match.lastindex]
        for match in _unit_pattern().finditer(text)
        if match.lastindex
        and UNITS[match.lastindex - 1].dimension in ("concentration", "mass")
        and (match[0].startswith("in ") or text[: match.start()].rstrip().endswith(("(", "[", ":")))
    }
    return next(iter(stated.items())) if len(stated) == 1 else (None, "")


def count_known_words(text: str) -> int:
    """How many of our words and symbols beyond ASCII the text has: none when it is wrongly decoded."""
    return sum(
        text.count(word) for word in (*_KINDS, "°C", "°F", "℃", "µg", "μg", "m³") if not word.isascii()
    )


def _side(kinds: set[str]) -> Side | None:
    for prefix in ("", "short "):
        if named := [side for side in SIDES if prefix + side in kinds]:
            return named[0] if len(named) == 1 else None
    return None


def _without_unit(label: str) -> tuple[str, Unit | None, str]:
    spaced = re.sub(r"(?<=[a-z]{2})(?=[A-Z])|(?<=[A-Z]{2})(?=[A-Z][a-z]{3})", " ", label)  # EffluentTP
    text = fold(spaced.replace("º", "°"))
    unit, unit_text = None, ""
    if compound := _COMPOUND.search(text):
        text = text[: compound.start()] + text[compound.end() :]
    if (match := _unit_pattern().search(text)) and match.lastindex:
        unit, unit_text = UNITS[match.lastindex - 1], match[match.lastindex]
        text = f"{text[: match.start()]} {text[match.end() :]}"
    if compound:
        (share, words), unit = COMPOUNDS[compound[1]], unit or UNITS[0]
        unit, unit_text = (
            unit._replace(scale=unit.scale * share),
            f"{unit_text or 'mg/l'} as {compound[1].upper()}",
        )
        # "Nitrate" alone is no name of ours, since it leaves open what is weighed. Here the unit says.
        text = f"{text.replace('nitrate', ' ') if compound[1] == 'no3' else text} {words}"
    return text, unit, unit_text


def _words(text: str) -> tuple[set[str], list[str]]:
    """The kinds of the words that we know, and the other words."""
    kinds, unknown = set(), []
    for known, other in _word_pattern().findall(text):
        if known:
            kinds.add(_KIND_BY_LETTERS[re.sub(_GAP, "", known)])
        elif len(other) >= 10 and (close := get_close_matches(other, _KIND_BY_LETTERS, 1, 0.95)):
            kinds.add(_KIND_BY_LETTERS[close[0]])  # One slip in a long word.
        elif not other.isdigit():  # The number of a line or a probe.
            unknown.append(other)
    return kinds, unknown


@cache
def _word_pattern() -> re.Pattern[str]:
    longest_first = sorted(_KINDS, key=len, reverse=True)
    latin = "|".join(alias.replace(" ", _GAP) for alias in longest_first if alias.isascii())
    chinese = "|".join(alias for alias in longest_first if not alias.isascii())
    return re.compile(rf"((?:{latin})(?![a-zà-ÿ])|{chinese})|([a-zà-ÿ]+|\d+|[^\W_])")


@cache
def _unit_pattern() -> re.Pattern[str]:
    units = "|".join(f"({unit.pattern})" for unit in UNITS)
    return re.compile(rf"(?:\bin )?(?:(?<![a-z])|(?=[%°]))(?:{units})(?![a-z/])")
