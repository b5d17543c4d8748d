"""BirdNET's labels in each language, and the label that a typed name means."""

import difflib
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import cache, cached_property
from pathlib import Path

from fieldsense.birdnet.files import ENGLISH, languages, read_labels
from fieldsense.errors import UsageError

# Checklists disagree on these words, as in Common, Eurasian or European Blackbird.
_QUALIFIER = re.compile(r"^(common|eurasian|european|northern)\s+", re.IGNORECASE)
# Genera between which checklists have moved species. The epithet stays, but for its gender.
_RELATED_GENERA = (
    "accipiter astur tachyspiza aerospiza lophospiza",
    "acrocephalus hippolais iduna arundinax",
    "anas mareca spatula sibirionetta",
    "anser chen",
    "apus tachymarptis",
    "aquila clanga hieraaetus",
    "ardea bubulcus casmerodius egretta mesophoyx",
    "botaurus ixobrychus",
    "calidris philomachus limicola tryngites",
    "carduelis acanthis chloris linaria spinus serinus crithagra",
    "charadrius anarhynchus thinornis eudromias",
    "corvus coloeus",
    "dendrocopos dendrocoptes dryobates picoides leuconotopicus yungipicus",
    "emberiza miliaria",
    "grus antigone anthropoides",
    "haemorhous carpodacus",
    "hirundo cecropis ptyonoprogne petrochelidon",
    "larus chroicocephalus ichthyaetus leucophaeus hydrocoloeus",
    "locustella helopsaltes",
    "parus cyanistes lophophanes periparus poecile baeolophus sittiparus",
    "phalacrocorax gulosus microcarbo nannopterum urile",
    "pipilo melozone",
    "porzana zapornia",
    "regulus corthylio",
    "setophaga dendroica parula wilsonia cardellina vermivora oreothlypis leiothlypis",
    "sterna sternula thalasseus hydroprogne gelochelidon onychoprion",
    "streptopelia spilopelia",
    "sylvia curruca",
    "tetrao lyrurus bonasa tetrastes",
)
_GENUS_GROUPS = {genus: group.split()[0] for group in _RELATED_GENERA for genus in group.split()}
_ENGLISH_CODES = {"en": ENGLISH, "en_gb": "en_uk"}
_COLUMN_TITLE = re.compile(
    r"species|label|((scientific|latin|common|english|species)[ _]?)?name", re.IGNORECASE
)
_MAX_LIST_BYTES = 2_000_000
_MOST_NAMED = 20


class Names:
    """The 6,522 labels of the files in a folder."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self.scientific = tuple(line.partition("_")[0] for line in read_labels(folder))
        self._common: dict[str, tuple[str, ...]] = {}

    def common(self, language: str | None = None) -> tuple[str, ...]:
        """The labels in a language such as `de`, all different: a shared name gains the scientific one."""
        code = (language or ENGLISH).strip().lower().replace("-", "_")
        code = _ENGLISH_CODES.get(code, code)
        if code not in self._common:
            names = [line.partition("_")[2] for line in read_labels(self._folder, code)]
            counts = Counter(names)
            self._common[code] = tuple(
                name if counts[name] == 1 else f"{name} ({scientific})"
                for name, scientific in zip(names, self.scientific, strict=True)
            )
        return self._common[code]

    def find(self, name: str) -> int | None:
        """The label of a scientific name, a common name in any language, or a line of a species list."""
        # A line of BirdNET-Analyzer's lists may have its common name in a language that we lack.
        for spelling in (name, name.partition("_")[0]):
            if (index := self._exact.get(_normalised(spelling))) is not None:
                return index
        for key in (_related_key(name.partition("_")[0]), _unqualified_key(name)):
            if key in self._alternatives:
                return self._alternatives[key]
        # Some checklists qualify a name that BirdNET's leaves plain, as in European Crested Tit.
        plain = self._plain.get(_plain_key(name), self._plain.get(_plain_key(_QUALIFIER.sub("", name))))
        return self._translated.get(_normalised(name), plain)

    def index(self, name: str) -> int:
        """As `find`, but an unknown name raises a UsageError that suggests the closest."""
        if (index := self.find(name)) is not None:
            return index
        raise self._unknown(name)

    def chosen(self, species: Sequence[str | Path]) -> tuple[list[int], list[str]]:
        """The labels of texts, which may join several names by commas, and of the lists in any paths.

        Most checklists have species that BirdNET lacks, so a list's unknown names only give a warning.
        """
        labels, warnings = [], []
        for each in species:
            if isinstance(each, str):
                labels += [self.index(name.strip()) for name in each.split(",") if name.strip()]
                continue
            found = {name: self.find(name) for name in _read_species_list(each)}
            labels += [index for index in found.values() if index is not None]
            if len(lacking := [name for name, index in found.items() if index is None]) == len(found):
                raise self._unknown(lacking[0], f", nor any other name in {each}")
            if lacking:
                more = f" and {len(lacking) - _MOST_NAMED} more" * (len(lacking) > _MOST_NAMED)
                warnings.append(
                    f"BirdNET lacks {len(lacking)} of the {len(found)} names in {each.name}, or spells them "
                    f"otherwise, so they cannot be found: {', '.join(lacking[:_MOST_NAMED])}{more}"
                )
        return labels, warnings

    def _unknown(self, name: str, where: str = "") -> UsageError:
        close = [self._exact[key] for key in difflib.get_close_matches(_normalised(name), self._exact, n=1)]
        hint = "".join(f"; the closest is {self.common()[at]} ({self.scientific[at]})" for at in close)
        return UsageError(f"BirdNET has no species named {name!r}{where}{hint}", "unknown_species")

    @cached_property
    def _exact(self) -> dict[str, int]:
        return _unambiguous(map(_normalised, names) for names in (self.common(), self.scientific))

    @cached_property
    def _alternatives(self) -> dict[str, int]:
        return _unambiguous([map(_related_key, self.scientific), map(_unqualified_key, self.common())])

    @cached_property
    def _plain(self) -> dict[str, int]:
        return _unambiguous([map(_plain_key, self.common())])

    @cached_property
    def _translated(self) -> dict[str, int]:
        return _unambiguous(map(_normalised, self.common(code)) for code in languages(self._folder))


@cache
def names_in(folder: Path) -> Names:
    return Names(folder)


def _read_species_list(path: Path) -> list[str]:
    """The names on each line, or a table's column of names. Lines that start with # are comments."""
    from fieldsense.datasets.typed_rows import text_of

    if path.is_file() and path.stat().st_size > _MAX_LIST_BYTES:
        raise UsageError(f"{path} is over {_MAX_LIST_BYTES // 1_000_000} MB, too large for a species list")
    lines = [line for line in (text_of(path) or "").splitlines() if not line.lstrip().startswith("#")]
    rows = [[cell.strip().strip('"') for cell in re.split("[,;\t]", line)] for line in lines]
    titles = [
        (line, at)
        for line, row in enumerate(rows)
        for at, cell in enumerate(row)
        if _COLUMN_TITLE.fullmatch(cell)
    ]
    if titles:
        header, column = titles[0]
        names = [row[column] for row in rows[header + 1 :] if len(row) > column]
    else:
        names = [cell for row in rows for cell in row if any(map(str.isalpha, cell))]
    if not (names := [name.strip() for name in names if name.strip()]):
        raise UsageError(f"the species list {path} holds no names")
    return names


def _unambiguous(key_lists: Iterable[Iterable[str]]) -> dict[str, int]:
    """From lists with a key for each label, the keys that mean only one."""
    pairs = {(key, index) for keys in key_lists for index, key in enumerate(keys) if key}
    counts = Counter(key for key, _ in pairs)
    return {key: index for key, index in pairs if counts[key] == 1}


def _related_key(scientific: str) -> str:
    """The same for one species in related genera, and for its subspecies."""
    genus, epithet, *_ = (*scientific.casefold().split(), "", "")
    return epithet and f"{_GENUS_GROUPS.get(genus, genus)} {re.sub('(us|um|a|is|e)$', '', epithet)}"


def _unqualified_key(common: str) -> str:
    """Empty for a name without a qualifier: "Robin" may be the American one, which has another."""
    return _normalised(_QUALIFIER.sub("", common)) if _QUALIFIER.match(common) else ""


def _plain_key(common: str) -> str:
    """The same for "Thekla's Lark" and "Thekla Lark"."""
    return _normalised(re.sub(r"['\u2019]s\b", "", common))


def _normalised(name: str) -> str:
    """Without case, accents, spaces or punctuation, which people type in many ways, and in US spelling."""
    letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name).casefold()))
    return letters.replace("grey", "gray").replace("colour", "color").replace("moustach", "mustach")
