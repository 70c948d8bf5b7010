"""The known word that an unknown one is a slip for (Garbe's symmetric deletion)."""

from collections.abc import Sequence

import numpy as np
import pyarrow as pa
from rapidfuzz.distance import OSA
from rapidfuzz.process import cpdist

from knowgraft.text.hashing import Characters, HashTable
from knowgraft.text.spelling import are_opposites

_SHORTEST, _LONGEST = 4, 40
_TWO_SLIPS_FROM = 9
_MOST_ALIKE = 16

NumberedWords = list[tuple[int, str]]


def spelling_table(vocabulary: Sequence[str]) -> HashTable:
    return HashTable.of(*_near_hashes(_spelt_words(vocabulary)))


def corrections(
    words: Sequence[str], table: HashTable, vocabulary: pa.Array, uses: np.ndarray
) -> dict[int, str]:
    """By position in `words`, the known word with the fewest slips, and of those the commonest."""

    def within(most_slips: int, forms: NumberedWords) -> dict[int, str]:
        hashes, owners = _near_hashes(forms)
        asked, known = table.find(hashes, _MOST_ALIKE)
        owners, known = np.divmod(np.unique(owners[asked] * len(uses) + known), len(uses))
        places, meant = owners.tolist(), vocabulary.take(known).to_pylist()
        slips = cpdist([words[place] for place in places], meant, scorer=OSA.distance)
        worst_first = np.lexsort((-uses[known], slips))[::-1].tolist()
        near = [(places[pair], meant[pair]) for pair in worst_first if slips[pair] <= most_slips]
        return {place: word for place, word in near if _is_slip(words[place], word)}

    forms = _spelt_words(words)
    found = within(1, forms)
    long = [(p, word) for p, word in forms if len(word) >= _TWO_SLIPS_FROM and p not in found]
    shorter = [(p, word[:cut] + word[cut + 1 :]) for p, word in long for cut in range(len(word))]
    return found | within(2, shorter)


def _is_slip(given: str, meant: str) -> bool:
    """ "Hypothermia" is no slip for "hyperthermia". Opposites differ in their first letters."""
    return given[:5] == meant[:5] or not are_opposites(given, meant)


def _spelt_words(words: Sequence[str]) -> NumberedWords:
    return [(p, w) for p, w in enumerate(words) if _SHORTEST <= len(w) <= _LONGEST and w.isalpha()]


def _near_hashes(forms: NumberedWords) -> tuple[np.ndarray, np.ndarray]:
    """The hashes of the forms, whole and less any one letter, with the position of each."""
    places = np.array([place for place, _ in forms], np.int64)
    characters = Characters.of([form for _, form in forms])
    hashes = np.concatenate([characters.hashes(), characters.deletions()])
    return hashes, np.concatenate([places, places[characters.owners]])
