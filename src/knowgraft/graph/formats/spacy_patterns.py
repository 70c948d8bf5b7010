"""The patterns of spaCy's EntityRuler and of Prodigy, as far as they spell out names."""

import itertools
import math
from collections.abc import Sequence
from typing import Any

from knowgraft._support.files.cells import as_key, as_structure
from knowgraft._support.files.table import Table
from knowgraft.graph.builder import GraphBuilder

_TEXT_ATTRIBUTES = ("ORTH", "TEXT", "LOWER", "NORM", "LEMMA")
_MAX_NAMES = 1000


def is_header(names: Sequence[str]) -> bool:
    return {"label", "pattern"} <= set(names) <= {"label", "pattern", "id"}


def read(table: Table, builder: GraphBuilder) -> None:
    label, pattern, id = table.column("label"), table.column("pattern"), table.find("id")
    for number, cells in table:
        names, kind = _names(as_structure(cells[pattern])), as_key(cells[label])
        if not names:
            builder.skip(table.at(number), "the pattern describes words and does not spell them")
            continue
        entity = (id is not None and as_key(cells[id])) or f"{kind}:{names[0]}"
        builder.entity(entity, names[0], aliases=names[1:], types=[kind])
        builder.triple(entity, "category", builder.value(f"category:{kind.casefold()}", kind))


def _names(pattern: Any) -> list[str]:
    """Return every name that a pattern matches, or none if there are too many."""
    choices = [*map(_words, pattern)] if isinstance(pattern, list) else [[as_key(pattern)]]
    if math.prod(map(len, choices)) > _MAX_NAMES:
        return []
    names = (" ".join(filter(None, words)) for words in itertools.product(*choices))
    return [name for name in dict.fromkeys(names) if name]


def _words(token: Any) -> list[str]:
    """Return the words that match one token's pattern. "" means that the token is optional."""
    fields = {key.upper(): value for key, value in token.items()}
    if fields.get("OP") == "!":
        return []
    texts = (fields[name] for name in _TEXT_ATTRIBUTES if fields.get(name))
    text = next(texts, "-" if fields.get("IS_PUNCT") else {})
    alternatives = text.get("IN", []) if isinstance(text, dict) else [text]
    words = [as_key(word) for word in alternatives]
    return [*words, ""] if fields.get("OP") in ("?", "*") else words
