"""A sketch of the words in some training texts, which tells whether another text is unlike them."""

import base64
import itertools
from collections import Counter
from collections.abc import Callable, Iterable
from typing import TypedDict
from zlib import crc32

import numpy as np

from knowgraft.text.tokens import split_words

_MOST_TEXTS, _FEWEST_TEXTS, _CHARACTERS_READ = 20_000, 50, 2000
_STEM_LENGTH, _BYTES_PER_WORD = 6, 2
_FALSE_ALARMS = 0.02
_HIGHEST_BOUND = 0.6
"""Templated training texts share all their words, but a text in other words may still be fine."""


class Vocabulary(TypedDict):
    """It holds no words, only a bit for the hash of each."""

    bits: str
    least_known: float
    """The share of a text's letters that are in known words, below which the text is unfamiliar."""


def learn_vocabulary(texts: Iterable[str]) -> Vocabulary | None:
    """Sketch the texts' words. The bound is one that 98% of them reach with the others' words."""
    stems = [*map(_stems, dict.fromkeys(itertools.islice(texts, _MOST_TEXTS)))]
    if len(stems) < _FEWEST_TEXTS:
        return None
    counts = Counter(stem for one in stems for stem in set(one))
    shares = [_known_share(one, lambda stem: counts[stem] > 1) for one in stems]
    bits = bytearray(_BYTES_PER_WORD * len(counts) + 1)
    for stem in counts:
        place, bit = _slot(stem, len(bits))
        bits[place] |= bit
    bound = min(float(np.quantile(shares, _FALSE_ALARMS)), _HIGHEST_BOUND)
    return {"bits": base64.b64encode(bits).decode(), "least_known": round(bound, 3)}


def is_unfamiliar(text: str, vocabulary: Vocabulary | None) -> bool:
    """Tell whether a text has too few of the training texts' words."""
    if vocabulary is None:
        return False
    bits = base64.b64decode(vocabulary["bits"])

    def is_known(stem: str) -> bool:
        place, bit = _slot(stem, len(bits))
        return bool(bits[place] & bit)

    return _known_share(_stems(text), is_known) < vocabulary["least_known"]


def _stems(text: str) -> list[str]:
    words = split_words(text[:_CHARACTERS_READ].casefold())
    return [word[:_STEM_LENGTH] for word in words if word[0].isalpha()]


def _known_share(stems: list[str], is_known: Callable[[str], bool]) -> float:
    """Weigh the words by their length, so that function words count little in any language."""
    return sum(map(len, filter(is_known, stems))) / sum(map(len, stems)) if stems else 1.0


def _slot(stem: str, size: int) -> tuple[int, int]:
    code = crc32(stem.encode(errors="replace"))
    return (code >> 3) % size, 1 << (code & 7)
