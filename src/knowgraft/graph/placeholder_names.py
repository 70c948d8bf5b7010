"""Recognise text that stands in place of a name: bullets, "N/A" and junk synonyms."""

import re
from collections import Counter
from collections.abc import Iterable

import marisa_trie
import numpy as np

from knowgraft._support.errors import listing
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.store import LOOSE, OWN_LABEL, Arrays

_BULLETS = re.compile(r"^(?:[•◦▪▫‣⁃●○■□►▶➢➤✓✔\uf0a7\uf0b7]\s*|[-–—*·]\s+)+(?=\S)")
_BLANKS = frozenset(
    ["n/a", "#n/a", "n.a.", "\\n", "(none)", "(blank)", "<na>", "-", "--", "–", "—"]
)
# Each of these is a name somewhere: NA is Namibia's code.
_DOUBTFUL = frozenset("na nan null none nil unknown tbd tba todo ? 0 x".split())
_JUNK = """
    included includes other others unknown none null nan misc miscellaneous unspecified various
    nos see formerly obsolete tbd
""".split()
_MOST_SHARING = 50


def without_bullets(names: Iterable[str]) -> list[str]:
    """Strip the bullets from names that were pasted from a list."""
    return [name if name[:1].isalnum() else _BULLETS.sub("", name) for name in names]


def placeholders(cells: Iterable[str]) -> frozenset[str]:
    """Return a synonym column's words for "none", in lower case. A real name does not recur."""
    counts = Counter(cell.casefold() for cell in cells)
    return _BLANKS.union(word for word in _DOUBTFUL if counts[word] > 1)


def warn_of_junk(builder: GraphBuilder, keys: marisa_trie.Trie, arrays: Arrays) -> None:
    """Warn of the aliases that would link everywhere, or to everything."""
    if builder.about.kind != "general" or not len(keys):
        return
    is_alias = arrays.posting_flags & (OWN_LABEL | LOOSE) == 0
    counts = np.add.reduceat(is_alias, arrays.key_postings[:-1], dtype=np.int32)
    suspects = [keys[word] for word in (*_JUNK, "n a", "N A", "NOS", "NULL") if word in keys]
    suspects += np.flatnonzero(counts > _MOST_SHARING).tolist()
    found = sorted({key for key in suspects if counts[key]}, key=lambda key: (-counts[key], key))
    if found:
        names = listing((f"{keys.restore_key(key)!r} ({counts[key]:,})" for key in found), 6)
        builder.warn(
            f"{builder.about.name}: these synonyms, each of so many entities, look like junk and "
            f"link wherever they occur: {names}. To stop that, list them in a file for "
            "`graph build --never-link`."
        )
