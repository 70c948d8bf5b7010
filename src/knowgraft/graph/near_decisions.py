"""The decisions that a phrase is near to: those that it misspells, or says in another order."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from knowgraft.graph.decisions import Decision, Decisions
from knowgraft.text.analyzer import Role
from knowgraft.text.normalising import fold
from knowgraft.text.spelling import SpellingCorrector, spelling_table
from knowgraft.text.tokens import split_words

_SHORTEST_CORRECTED = 5
_MOST_REMEMBERED = 100_000

Bag = tuple[str, ...]
"""The stems of a phrase's words, sorted and without fillers."""


class NearDecisions:
    def __init__(self, decisions: Decisions) -> None:
        self._keys, self._analyzer = decisions.keys, decisions.keys.analyzer
        self._by_bag: dict[Bag, list[Decision]] = {}
        words: set[str] = set()
        for decision in decisions:
            tokens = split_words(decision.phrase)
            # "of the heart" is rejected for its extent, which says nothing about "hearts".
            if tokens and not (self.is_filler(tokens[0]) or self.is_filler(tokens[-1])):
                self._by_bag.setdefault(self._bag(tokens, {}), []).append(decision)
                words.update(map(fold, tokens))
        self._words = sorted(words)
        self.stems = frozenset(stem for bag in self._by_bag for stem in bag)
        self.longest = max(map(len, self._by_bag), default=0)
        self._corrected: dict[str, str] = {}

    def is_filler(self, word: str) -> bool:
        return self._analyzer.role(word) is Role.FILLER

    def corrected_stems(self, words: Iterable[str]) -> dict[str, str]:
        """Return each word's stem, or that of the decided word which it misspells."""
        known = self._corrected if len(self._corrected) < _MOST_REMEMBERED else {}
        words = set(words)
        stems = {word: self._keys.stem(word) for word in words.difference(known)}
        if unknown := [word for word, stem in stems.items() if self._may_be_misspelt(word, stem)]:
            for at, found in self._corrector.corrections(list(map(fold, unknown))).items():
                stems[unknown[at]] = self._keys.stem(found[0].word)
        known |= stems
        self._corrected = known
        return {word: known[word] for word in words}

    def with_stems(self, stems: Iterable[str], phrase: str) -> Decision | None:
        """Return the decision with these stems in any order, if `phrase` is another wording of it.

        A phrase that differs only by case or inflection is covered, or else is another name.
        """
        found = self._by_bag.get(tuple(sorted(stems)), [])
        if len({decision.id for decision in found}) != 1:
            return None
        own = self._keys.stems(phrase)
        return None if any(self._keys.stems(one.phrase) == own for one in found) else found[0]

    def find(self, phrase: str) -> Decision | None:
        """Return the decision that a phrase is near to, or None."""
        words = split_words(phrase)
        return self.with_stems(self._bag(words, self.corrected_stems(words)), phrase)

    def _bag(self, words: Sequence[str], stems: dict[str, str]) -> Bag:
        kept = (word for word in words if word != "," and not self.is_filler(word))
        return tuple(sorted(stems.get(word) or self._keys.stem(word) for word in kept))

    def _may_be_misspelt(self, word: str, stem: str) -> bool:
        if len(word) < _SHORTEST_CORRECTED or stem in self.stems or not self._words:
            return False
        return not self._analyzer.is_dictionary_word(word)

    @cached_property
    def _corrector(self) -> SpellingCorrector:
        def words_at(rows: list[int]) -> list[str]:
            return [self._words[row] for row in rows]

        return SpellingCorrector(spelling_table(self._words), words_at, self._analyzer)
