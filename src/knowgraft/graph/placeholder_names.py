"""Recognise text that stands in place of a name: bullets, "N/A" and junk synonyms."""

import re
from collections import Counter
from collections.abc import Iterable

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from knowgraft._support.errors import listing
from knowgraft._support.report import log
from knowgraft.graph.builder import GraphBuilder

_BULLETS = re.compile(r"^(?:[•◦▪▫‣⁃●○■□►▶➢➤✓✔\uf0a7\uf0b7]\s*|[-–—*·]+\s+)+(?=\S)")
_BLANKS = frozenset(
    ["n/a", "#n/a", "n.a.", "\\n", "(none)", "(blank)", "<na>", "-", "--", "–", "—"]
)
# Each of these is a name somewhere: NA is Namibia's code.
_DOUBTFUL = frozenset("na nan null none nil unknown tbd tba todo ? 0 x".split())
_JUNK = """
    included includes other others unknown none null misc miscellaneous unspecified various
    formerly obsolete n/a
""".split()
_JUNK_IF_SHARED = ("nos", "see", "nan", "tbd")  # NOS is also an enzyme
_FEW_SHARING, _MOST_SHARING = 5, 50


def without_bullets(names: Iterable[str]) -> list[str]:
    """Strip the bullets from names that were pasted from a list."""
    return [name if name[:1].isalnum() else _BULLETS.sub("", name) for name in names]


def placeholders(cells: Iterable[str]) -> frozenset[str]:
    """Return a synonym column's words for "none", in lower case. A real name does not recur."""
    counts = Counter(cell.casefold() for cell in cells)
    return _BLANKS.union(word for word in _DOUBTFUL if counts[word] > 1)


def junk_aliases(
    builder: GraphBuilder, texts: pa.Array, owners: np.ndarray, labels: pa.ChunkedArray
) -> np.ndarray:
    """Mark and count the aliases that would link everywhere, or to everything.

    Those are words such as "included", and texts that many entities share but none as its label.
    """
    if builder.about.kind != "general" or not len(texts):
        return np.zeros(len(texts), bool)
    encoded = pc.utf8_lower(texts).dictionary_encode()
    words, places = encoded.dictionary, encoded.indices.to_numpy()

    def among(some: Iterable[str]) -> np.ndarray:
        return np.array(pc.is_in(words, pa.array(some, words.type)), bool)

    recurs = (np.bincount(places) > _FEW_SHARING)[places]
    pairs = np.unique(places[recurs].astype(np.int64) << 32 | owners[recurs])
    sharing = np.bincount(pairs >> 32, minlength=len(words))
    common = sharing > _MOST_SHARING
    if common.any():
        lowered = pc.utf8_lower(labels).cast(words.type)
        common &= ~among(lowered.filter(pc.is_in(lowered, words.filter(common))).to_pylist())
    is_junk = common | among(_JUNK) | (among(_JUNK_IF_SHARED) & (sharing > _FEW_SHARING))
    if is_junk.any():
        found = listing(map(repr, words.filter(is_junk).to_pylist()), 6)
        log.info(
            f"{builder.about.name}: these synonyms are placeholders and not names, so they are "
            f"left out: {found}."
        )
        builder.left_out["junk synonyms"] += int(is_junk[places].sum())
    return is_junk[places]
