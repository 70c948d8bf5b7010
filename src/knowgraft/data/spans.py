"""Check annotated spans against their text, repair their offsets, and read their concept ids."""

import bisect
import itertools
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any
from urllib.parse import quote as percent_encoded
from urllib.parse import unquote

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_structure, as_text
from knowgraft._support.unicode import normalized
from knowgraft.data.examples import Relation, Span
from knowgraft.text.tokens import inside_word

UNTYPED = "entity"
"""The label of a span whose file gives it no type."""
_QUOTED_ID = "knowgraft:"
"""The prefix of an id that is percent-encoded, because a format cannot hold it as it is."""
_COMPOSITE = re.compile(r"\||(?<=\w)\+(?=\w)")
_ID_KEYS = "id ids kb_id kb_ids concept_id concept_ids entity_id cui cuis identifier".split()
_LONGEST_WORD = 100
_LONGEST_GAP = 100
_NO_ID = ("", "-1", "-", "NIL")

# Other tools count offsets in other units. A width takes a character and the one that follows it.
_Width = Callable[[str, str], int]
_OFFSET_UNITS: dict[str, _Width] = {
    "UTF-16 units": lambda c, _: 1 + (c > "\uffff"),
    "CRLF as one character": lambda c, following: int(c + following != "\r\n"),
    "LF as two characters": lambda c, _: 1 + (c == "\n"),
    "UTF-16 units and CRLF as one": lambda c, f: (c > "\uffff") + (c + f != "\r\n"),
    "UTF-8 bytes": lambda c, _: len(c.encode("utf-8", "replace")),
    "a letter and its accents as one": lambda _, following: not unicodedata.combining(following),
}


def locate(
    text: str, start: Any, end: Any, quote: str | None, where: str, notes: Counter[str]
) -> tuple[int, int]:
    """Return a span's offsets in code points.

    If they match the quote only when they are counted in other units, they are repaired.
    """
    try:
        start, end = int(float(start)), int(float(end))
    except (TypeError, ValueError, OverflowError):
        found = f"as numbers, not {start!r} and {end!r}"
        raise KnowgraftError(f"{where}: a span needs a start and an end {found}.") from None
    if 0 <= start < end <= len(text) and (quote is None or _matches_quote(text[start:end], quote)):
        return trimmed(text, start, end)
    if quote is not None:
        for unit in _OFFSET_UNITS:
            first, last = np.searchsorted(_ends(text, unit), [start, end]).tolist()
            if _matches_quote(text[first:last], quote):
                notes[f"spans repaired (offsets counted {unit})"] += 1
                return trimmed(text, first, last)
    found = f"holds {text[start:end]!r}, not {quote!r}" if quote else "is empty or outside the text"
    raise KnowgraftError(f"{where}: the span from {start} to {end} {found}.")


@lru_cache(len(_OFFSET_UNITS))
def _ends(text: str, unit: str) -> np.ndarray:
    """Return each character's offset in that unit. It is cached for the text's other spans."""
    return np.cumsum([0, *map(_OFFSET_UNITS[unit], text, text[1:] + " ")])


def locate_words(
    text: str, start: Any, end: Any, where: str, notes: Counter[str]
) -> tuple[int, int]:
    """Return the offsets of a span that has no quote.

    A span that cuts a word was counted in UTF-16 units or selected carelessly, and is repaired.
    """

    def cuts(at: int) -> bool:
        return at > 0 and inside_word(text, at) and text[at - 1 : at + 1].isalpha()

    as_given = start, end
    start, end = locate(text, start, end, None, where, notes)
    if not (cuts(start) or cuts(end)):
        return start, end
    first, last = np.searchsorted(_ends(text, "UTF-16 units"), [*map(float, as_given)]).tolist()
    words = text[first:last]
    if first < last and not (cuts(first) or cuts(last)) and words == words.strip():
        notes["spans repaired (offsets counted UTF-16 units)"] += 1
        return first, last
    notes["spans that cut a word repaired (widened to the whole word)"] += 1
    first = next((at for at in range(start, start - _LONGEST_WORD, -1) if not cuts(at)), start)
    last = next((at for at in range(end, end + _LONGEST_WORD) if not cuts(at)), end)
    return first, last


def locate_answer(passage: str, answer: str, start: Any, where: str, notes: Counter[str]) -> Span:
    """Find an answer at its offset or, where that is missing or wrong, nearest to it."""
    if not answer.strip() or answer.strip() not in passage:
        raise KnowgraftError(f"{where}: the answer {answer!r} is not in its passage.")
    if start is not None and passage.startswith(answer, int(start)):
        return Span(*trimmed(passage, int(start), int(start) + len(answer)))
    answer, hint = answer.strip(), int(start or 0)
    notes["answers moved to where their text is"] += start is not None
    places = [match.start() for match in re.finditer(f"(?={re.escape(answer)})", passage)]
    whole = [p for p in places if not any(inside_word(passage, p + n) for n in (0, len(answer)))]
    first = min(whole or places, key=lambda place: abs(place - hint))
    return Span(first, first + len(answer))


def concept_ids(cell: Any) -> tuple[str, ...]:
    """Return the ids in a cell or a list. "D1|D2" and "D1+D2" are two each, and "-1" is none."""
    cells = cell if isinstance(cell, list | tuple) else [cell]
    parts = (part.strip() for one in cells for part in _COMPOSITE.split(as_text(one)))
    return tuple(dict.fromkeys(part for part in parts if part not in _NO_ID))


def id_cell(id: str) -> str:
    """Return a cell that `ids_in_cells` reads back as this id.

    An id such as "X|1" or "NIL" is put in a JSON list.
    """
    return id if ids_in_cells(id) == (id,) else json.dumps([id], ensure_ascii=False)


def ids_in_cells(cells: Any) -> tuple[str, ...]:
    """Return the ids as `concept_ids` does, but take the items of a JSON list literally."""
    found: list[str] = []
    for cell in cells if isinstance(cells, list | tuple) else [cells]:
        listed = as_structure(cell)
        is_literal = isinstance(listed, list) and all(isinstance(id, str) for id in listed)
        found += listed if is_literal else concept_ids(cell)
    return tuple(dict.fromkeys(filter(None, found)))


def quoted_id(id: str, fits: bool) -> str:
    """Return an id for a format that has no lists. One that does not fit it is percent-encoded."""
    if fits and not id.startswith(_QUOTED_ID):
        return id
    return _QUOTED_ID + percent_encoded(id, safe="/:", errors="replace")


def unquoted_id(field: str) -> str:
    return unquote(field.removeprefix(_QUOTED_ID)) if field.startswith(_QUOTED_ID) else field


def ids_in_field(field: str) -> tuple[str, ...]:
    """Return the ids as `concept_ids` does, but take what `quoted_id` wrote as one id."""
    id = unquoted_id(field)
    return concept_ids(field) if id == field else tuple(filter(None, [id]))


def has_id_key(item: Mapping[str, Any]) -> bool:
    return any(key in item for key in _ID_KEYS)


def ids_in(item: Mapping[str, Any]) -> tuple[str, ...]:
    """Return the concept ids of a JSON object, under any of their usual keys."""
    return tuple(dict.fromkeys(id for key in _ID_KEYS for id in ids_in_cells(item.get(key))))


def deduplicate(spans: Iterable[Span], notes: Counter[str]) -> tuple[Span, ...]:
    """Merge repeated spans, with all their ids, and sort them. Nested spans are kept.

    The statuses are those of the first.
    """
    ids: dict[Span, list[str]] = {}
    for span in spans:
        notes["repeated spans counted once"] += span in ids
        ids.setdefault(span, []).extend(span.ids)
    as_listed = tuple(span._replace(ids=dict.fromkeys(span_ids)) for span, span_ids in ids.items())
    by_position = tuple(sorted(as_listed, key=lambda span: span[:2]))
    # When overlapping spans are equally long, `flatten` keeps the first. The file's order stays
    # if sorting would change which one that is.
    return by_position if flatten(by_position) == flatten(as_listed) else as_listed


def build_relations(
    stated: Sequence[Sequence[Any]], by_key: Mapping[Any, Span], notes: Counter[str]
) -> tuple[Relation, ...]:
    """Return relations from rows of (label, head, tail), whose ends are keys of `by_key`."""
    relations = tuple(
        Relation(as_text(label), by_key[head], by_key[tail])
        for label, head, tail in stated
        if head in by_key and tail in by_key
    )
    notes["relations that do not join two spans left out"] += len(stated) - len(relations)
    return relations


def flatten(spans: Iterable[Span], notes: Counter[str] | None = None) -> tuple[Span, ...]:
    """Return spans that do not overlap, for BIO tags. The longer is kept, or else the first."""
    kept: list[Span] = []
    notes = Counter() if notes is None else notes
    for span in sorted(map(as_span, spans), key=lambda span: span.start - span.end):
        place = bisect.bisect(kept, span)
        neighbours = kept[max(place - 1, 0) : place + 1]
        clash = next((s for s in neighbours if s.start < span.end and span.start < s.end), None)
        if clash is None:
            kept.insert(place, span)
        elif clash == span:
            notes["repeated spans counted once"] += 1
        elif clash[:2] == span[:2]:
            notes["spans with a second type left out (the first stands)"] += 1
        else:
            notes["nested or overlapping spans left out (the longer stands)"] += 1
    return tuple(kept)


def from_tags(words: list[str], tags: list[str], where: str) -> tuple[str, tuple[Span, ...]]:
    """Return the words joined by spaces, and the spans of their IOB1, IOB2, BIOES or bare tags."""
    if len(words) != len(tags):
        raise KnowgraftError(f"{where}: {len(words)} tokens, but {len(tags)} tags.")
    spans: list[Span] = []
    position, is_open = 0, False
    for word, tag in zip(words, tags, strict=True):
        prefixed = tag[:2] in ("B-", "I-", "E-", "S-", "L-", "U-", "M-") or tag in ("B", "I")
        prefix, label = (tag[0], tag[2:] or UNTYPED) if prefixed else ("I", tag)
        if tag != "O":
            continues = is_open and prefix in "IMEL" and spans[-1].label == label
            start = spans.pop().start if continues else position
            spans.append(Span(start, position + len(word), label))
        is_open = tag != "O" and prefix in "BIM"
        position += len(word) + 1
    return " ".join(words), tuple(spans)


def gap(size: int, is_first: bool, filler: str) -> str:
    """Return the white space before a passage, which keeps a file's offsets true where it can."""
    return filler * (size if 0 < size <= _LONGEST_GAP else 0 if is_first else 1)


def token_starts(words: Iterable[str]) -> list[int]:
    """Return where each word starts if all are joined by spaces, and where one more would."""
    return [0, *itertools.accumulate(len(word) + 1 for word in words)]


def as_span(span: Sequence[Any]) -> Span:
    return span if isinstance(span, Span) else Span(*span)


def _matches_quote(found: str, quote: str) -> bool:
    """Compare a span with its quote, however a tool wrote line breaks and double quotes."""
    found, quote = (normalized("NFC", text) for text in (found, quote))
    if found == quote:
        return True
    padded = found != found.strip() and quote == quote.strip()
    words, quoted = (text.replace('"', " ").split() for text in (found, quote.replace("\\n", " ")))
    return not padded and bool(words) and words == quoted


def trimmed(text: str, start: int, end: int) -> tuple[int, int]:
    """Return the offsets without the white space at either end of the span."""
    part = text[start:end]
    start += len(part) - len(part.lstrip())
    return start, start + len(part.strip())
