"""Options that are declared once, as a dataclass's fields, for the library, the command line and HTTP."""

import dataclasses
import difflib
import math
import re
import types
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from numbers import Integral, Real
from typing import Any, Literal, Self, Union, get_args, get_origin

from fieldsense.errors import UsageError

_YES_OR_NO = {"true": True, "yes": True, "on": True, "1": True, "": True} | dict.fromkeys(
    ("false", "no", "off", "0"), False
)


@dataclass(frozen=True, kw_only=True)
class Option:
    """One option, as the interfaces see it."""

    keyword: str
    """Its name in Python."""
    name: str
    """Its name in a query. A flag has the same name, with hyphens."""
    help: str
    default: Any
    kinds: tuple[Any, ...]
    """The types that one value may have."""
    choices: tuple[Any, ...]
    """The further values that it may have."""
    repeatable: bool
    metavar: str | None = None
    alias: str | None = None
    low: float = -math.inf
    high: float = math.inf
    parse: Callable[[Sequence[str]], Any] | None = None

    def from_texts(self, texts: Sequence[str]) -> Any:
        """The value of the texts that were typed. Unless the option is repeatable, the last one counts."""
        if self.parse:
            return self.parse(texts)
        return [self._from_text(text) for text in texts] if self.repeatable else self._from_text(texts[-1])

    def checked(self, value: Any) -> Any:
        if value is None or self.parse:
            return value
        if self.repeatable:
            values = value if isinstance(value, Iterable) and not isinstance(value, str) else [value]
            return tuple(map(self._checked_one, values))
        return self._checked_one(value)

    def _from_text(self, text: str) -> Any:
        typed = text.strip().lower()
        if typed in self.choices:
            return typed
        if bool in self.kinds:
            return self._checked_one(_YES_OR_NO.get(typed, text))
        for kind in self.kinds:
            try:
                return self._checked_one(kind(text))
            except ValueError:
                continue
        return self._checked_one(text)

    def _checked_one(self, value: Any) -> Any:
        if isinstance(value, Real) and not isinstance(value, bool):
            fits = float in self.kinds or (int in self.kinds and isinstance(value, Integral))
            fits = fits and abs(value) < math.inf and self.low <= value <= self.high  # type: ignore[operator]
        else:
            others = tuple(kind for kind in self.kinds if kind not in (int, float))
            fits = isinstance(value, others) or (isinstance(value, str) and value in self.choices)
        if not fits:
            raise UsageError(f"{self.name} is {value!r}; it must be {self._wanted()}")
        return value

    def _wanted(self) -> str:
        bounds = ""
        if math.isfinite(self.low):
            bounds = f" from {self.low:.12g}" + (
                f" to {self.high:.12g}" if math.isfinite(self.high) else " up"
            )
        words = {
            int: f"a whole number{bounds}",
            float: f"a number{bounds}",
            bool: "true or false",
            str: "text",
        }
        kinds = [words.get(kind) or f"a {kind.__name__}" for kind in self.kinds]
        return " or ".join([*kinds, *map(repr, self.choices)])


def option(default: Any, help: str, **details: Any) -> Any:
    """Declare a field of an `Options` class. Its annotation says what values it takes.

    Args:
        default: the value when the option is not given.
        help: a lower-case phrase, for `--help` and the API's page.
        **details: `low` and `high` bound a number. `name` is the typed name, where it differs from the
            field's, `alias` a second flag, and `metavar` the value's name in `--help`. `parse` turns the
            texts that were typed into the value, which the class must then check itself.
    """
    return dataclasses.field(default_factory=lambda: default, metadata={"help": help, **details})


@dataclass(frozen=True)
class Options:
    """The base of a set of options. A field made without `option` is for Python alone."""

    def __post_init__(self) -> None:
        for each in self.declared():
            object.__setattr__(self, each.keyword, each.checked(getattr(self, each.keyword)))

    @classmethod
    def of(cls, keywords: Mapping[str, Any], taker: str) -> Self:
        """From keyword arguments, of which None means not given. `taker` is named if one is unknown."""
        given = {keyword: value for keyword, value in keywords.items() if value is not None}
        if not given:
            return cls._default()
        _refuse_unknown(given, [field.name for field in dataclasses.fields(cls)], taker)
        return cls(**given)

    @classmethod
    def taken_from(cls, keywords: dict[str, Any]) -> Self:
        """As `of`, from the keywords that are this class's. They are removed, and the rest stay."""
        return cls.of({field.name: keywords.pop(field.name, None) for field in dataclasses.fields(cls)}, "")

    @classmethod
    @cache
    def declared(cls) -> tuple[Option, ...]:
        return tuple(_option_of(field) for field in dataclasses.fields(cls) if field.metadata)

    @classmethod
    @cache
    def _default(cls) -> Self:
        return cls()


def declared(*kinds: type[Options]) -> tuple[Option, ...]:
    """The options of these classes, in order. Of two that share a keyword, the first counts."""
    found: dict[str, Option] = {}
    for each in (each for kind in kinds for each in kind.declared()):
        found.setdefault(each.keyword, each)
    return tuple(found.values())


def read_options(options: Sequence[Option], texts: Mapping[str, Sequence[str]]) -> dict[str, Any]:
    """Keyword arguments, from the texts that a command line or a query gives for each option's name."""
    by_name = {each.name: each for each in options}
    _refuse_unknown(texts, list(by_name), "this request")
    return {by_name[name].keyword: by_name[name].from_texts(typed) for name, typed in texts.items()}


def pairs(option: str, texts: Iterable[str], example: str) -> dict[str, str]:
    """`NAME:VALUE` or `NAME=VALUE`, split at the last sign, since column names hold colons too."""
    found = {}
    for text in texts:
        if not (match := re.fullmatch(r"(.+)[:=]([^:=]+)", text, re.DOTALL)):
            raise UsageError(f"the {option} {text!r} needs a name and a value, such as {example}")
        found[match[1].strip()] = match[2].strip()
    return found


def _option_of(field: dataclasses.Field[Any]) -> Option:
    members = _members(field.type)
    repeatable = any(get_origin(member) in (Sequence, Mapping) for member in members)
    if repeatable:
        members = _members(get_args(members[0])[-1])
    literals = [member for member in members if get_origin(member) is Literal]
    assert callable(field.default_factory)
    return Option(
        **{"name": field.name, **field.metadata},
        keyword=field.name,
        default=field.default_factory(),
        kinds=tuple(member for member in members if member not in literals),
        choices=tuple(choice for literal in literals for choice in get_args(literal)),
        repeatable=repeatable,
    )


def _members(annotation: Any) -> list[Any]:
    members = get_args(annotation) if get_origin(annotation) in (Union, types.UnionType) else [annotation]
    return [member for member in members if member is not types.NoneType]


def _refuse_unknown(given: Iterable[str], known: Sequence[str], taker: str) -> None:
    for name in given:
        if name not in known:
            close = difflib.get_close_matches(name, known, n=1, cutoff=0.75)
            remedy = f"did you mean {close[0]}?" if close else f"it takes {', '.join(known) or 'none'}"
            raise UsageError(f"{taker} does not take the option {name}; {remedy}")
