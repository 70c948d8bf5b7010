"""Tell which fields of a file hold a graph's ids, and rewrite the ids in them.

A format's module goes through a file twice, and passes each value to `IdFields.visit`. The first
pass only shows the values. After `choose`, the second one gets them back with their new ids.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from knowgraft._support.errors import KnowgraftError, listing, unknown
from knowgraft._support.files.cells import as_number
from knowgraft._support.files.table import plain_name
from knowgraft.data.columns import ID_NAMES, TEXT_NAMES
from knowgraft.graph.releases import Release, Succession

Field = tuple[str, ...]
"""A column's name, followed by the keys that lead to a value inside its cells."""

_CONCEPT_NAMES = """
    answer label labels goldlabel inputlabel class classes category categories target choices ids
    concept concepts conceptid conceptids code codes cui kbid entityid nodeid subjects objectid
    subjectid decision proposed alternatives parent probabilities cats
""".split()
_OTHER_NAMES = """
    left right phrase term name names title definition cues expanded documenttext inputtext tokens
    words graph subjectlabel objectlabel parentname note notes start end count confidence score
    probability segment decidedby
""".split()
_NAMED_ITEMS = ("decision", "proposed", "alternatives")
"""In these columns an id may stand with its name, as in "ID (name)" or "name (ID)"."""
_NO_IDS = ("yes", "no", "nil", "-", "-1", "sssom:notermfound")
_ITEM = re.compile(r"""[^|;,+\s\[\]'"<>](?:[^|;,+\[\]'"<>]*[^|;,+\s\[\]'"<>])?""")
_WORD = re.compile(r"\S+")
_NAMED_ID = re.compile(r"(?:^|[|;\n])\s*+([^\s|;]+)(?= )|\(([^()\s]+)\)\s*$")
_SAMPLED_VALUES, _LONGEST_CELL, _LONG_NUMBER = 2000, 20_000, 5

_Span = tuple[int, int]


class IdFields:
    def __init__(self, release: Release) -> None:
        self.release = release
        self.chosen: set[Field] | None = None
        self.seen: Counter[str] = Counter()
        """How often each id stands in the chosen fields."""
        self._samples: dict[Field, set[str]] = defaultdict(set)

    def visit(self, field: Field, text: str) -> str:
        """Return a value with its replaced ids rewritten, if it is in a chosen field."""
        if self.chosen is None:
            if len(sample := self._samples[field]) < _SAMPLED_VALUES and text.strip():
                sample.add(text[:_LONGEST_CELL])
            return text
        return self._rewritten(field, text) if field in self.chosen else text

    def succession(self, id: str) -> Succession:
        """Return what became of an id. A short number must be exact: 1 is not taken for X:1."""
        if len(id) < _LONG_NUMBER and id.isdecimal() and not self.release.is_exact(id):
            return Succession("unknown")
        return self.release.succession(id)

    def is_header(self, cells: Sequence[str]) -> bool:
        """Tell whether a table's first row names its columns."""
        usual = {*_CONCEPT_NAMES, *ID_NAMES, *TEXT_NAMES, *_OTHER_NAMES}
        has_usual_name = not usual.isdisjoint(map(plain_name, cells))
        return has_usual_name or not any(self._holds_id(("code",), cell) for cell in cells)

    def choose(self, where: object, columns: Sequence[str] = ()) -> None:
        """Settle the fields to rewrite: those named in `columns`, or else those that hold ids."""
        fields = list(self._samples)
        if columns:
            for name in columns:
                if not any(_is_called(field, name) for field in fields):
                    raise unknown("column", name, map(field_name, fields), str(where))
            self.chosen = {f for f in fields if any(_is_called(f, name) for name in columns)}
            return
        found = {field for field in fields if self._holds_ids(field)}
        self.chosen = {field for field in found if not self._numbers_rows(field)} or found
        if not self.chosen:
            names = f" among {listing(map(field_name, fields))}" if fields else ""
            raise KnowgraftError(
                f"{where}: found no column with ids of {self.release.new.name}{names}. "
                "Check the graph, or name the column with --column."
            )

    def _holds_ids(self, field: Field) -> bool:
        name = _role(field)
        is_region_id = field[-2:] == ("meta", "text")  # in Label Studio
        if not is_region_id and (name in (*TEXT_NAMES, *_OTHER_NAMES) or "examples" in field[:-1]):
            return False
        is_concept_id = name == "id" and not self._numbers_rows(field)
        if is_region_id or is_concept_id or name in _CONCEPT_NAMES:
            return any(self._holds_id(field, value) for value in self._samples[field])
        # Short numbers are everywhere, so they are no evidence.
        values = self._samples[field]
        evidence = (v for v in values if as_number(v) is None or len(v) >= _LONG_NUMBER)
        return 2 * sum(self._lists_only_ids(field, value) for value in evidence) >= len(values) > 0

    def _numbers_rows(self, field: Field) -> bool:
        """Tell whether a field identifies the inputs. Beside a name or a span, `id` is a node's."""
        beside = {_role(other) for other in self._samples if other[:-1] == field[:-1]}
        describes_node = not beside.isdisjoint(["name", "definition", "start", "phrase", "term"])
        is_node_id = _role(field) == "id" and describes_node and "answer" not in beside
        return _role(field) in ID_NAMES and not is_node_id

    def _holds_id(self, field: Field, text: str) -> bool:
        return any(self._is_known(text[start:end]) for start, end in self._items(field, text))

    def _lists_only_ids(self, field: Field, text: str) -> bool:
        items = [text[start:end] for start, end in self._items(field, text)]
        return bool(items) and all(map(self._is_known, items))

    def _is_known(self, item: str) -> bool:
        return self.succession(item).state != "unknown"

    def _items(self, field: Field, text: str) -> Iterator[_Span]:
        """Yield the place of each item in a value, which is one id or a list of ids."""
        bare = text.strip()
        is_word = bare.lower() in ("", *_NO_IDS)
        if is_word and (_role(field) == "decision" or not self.release.is_exact(bare)):
            return
        if self._is_float(bare):
            bare = bare.removesuffix(".0")
        is_plain = _ITEM.fullmatch(bare) is not None and " " not in bare
        if is_plain or self.release.is_exact(bare):
            yield text.index(bare), text.index(bare) + len(bare)
        elif _role(field) in _NAMED_ITEMS:
            spans = (found.span(found.lastindex or 0) for found in _NAMED_ID.finditer(text))
            yield from (span for span in spans if self._is_known(text[slice(*span)]))
        else:
            for item in _ITEM.finditer(text):
                words = list(_WORD.finditer(text, *item.span()))
                is_list = len(words) > 1 and all(self._is_known(word[0]) for word in words)
                yield from (word.span() for word in (words if is_list else [item]))

    def _rewritten(self, field: Field, text: str) -> str:
        pieces, position, listed = [], 0, dict[str, str]()
        for start, end in self._items(field, text):
            old = new = text[start:end]
            self.seen[old] += 1
            if self._is_known(old):
                new = self.release.current_id(old) or old
            gap = text[position:start]
            # Two labels that have merged are one, and the separator between them goes.
            if listed.setdefault(new, old) == old or not is_set(field):
                pieces += [gap, new]
            position = end
        return "".join([*pieces, text[position:]])

    def _is_float(self, text: str) -> bool:
        """Tell whether a value is a numeric id as pandas writes it in a column with gaps."""
        return re.fullmatch(r"\d+\.0", text) is not None and not self.release.is_exact(text)


def is_set(field: Field) -> bool:
    """Tell whether a field's lists are sets. Others run parallel to names or to parts of a span."""
    return _role(field) not in ("id", "ids", *_NAMED_ITEMS)


def field_name(field: Field) -> str:
    return ".".join(field)


@lru_cache(maxsize=4096)
def _role(field: Field) -> str:
    """Return a field's plain name without a rank: "label" for label_2."""
    return plain_name(field[-1] if field else "").rstrip("0123456789")


def _is_called(field: Field, name: str) -> bool:
    return plain_name(name) in (plain_name(field_name(field)), *map(plain_name, field[-1:]))
