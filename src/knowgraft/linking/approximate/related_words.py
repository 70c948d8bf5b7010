"""Single words that may stand for a name of one word, such as "cardiac" or "Linienbusfahrer".

Most of these are wrong, so they are proposed only where an encoder can check them.
"""

from collections.abc import Collection, Iterator, Sequence

from knowgraft.linking.approximate.proposals import Match
from knowgraft.linking.approximate.search import NameMatch, Search
from knowgraft.linking.approximate.vocabulary import StemOption, WordToken, WordType
from knowgraft.text.analyzer import Role
from knowgraft.text.compounds import denies_first_part, split_compounds
from knowgraft.text.tokens import inside_word

_SHORTEST_WORD = 4
_SHORTEST_ROOT = 5
_LONGEST_ENDING = 4


class RelatedWords:
    def __init__(self, search: Search) -> None:
        self._search, self._vocabulary = search, search.vocabulary
        self._known: dict[WordType, NameMatch | None] = {}

    def matches(self, text: str, tokens: Sequence[WordToken]) -> Iterator[Match]:
        known = self._known
        for start, end, word, _ in tokens:
            if word not in known:
                known[word] = self._name_match(word)
            if (found := known[word]) and not (inside_word(text, start) or inside_word(text, end)):
                yield Match(start, end, *found[:3], dict(found.features))

    def _name_match(self, word: WordType) -> NameMatch | None:
        if word.role is not Role.CONTENT or len(word.text) < _SHORTEST_WORD:
            return None
        if denies_first_part(word.folded, self._vocabulary.analyzer.language):
            return None
        swaps = sorted((o for o in word.options if o.swap < 1), key=lambda o: -o.swap)
        if any(self._named_by(o) for o in word.options if o.swap == 1 and not o.edits):
            return None
        for other in self._with_same_root(word.folded):
            if (option := self._vocabulary.option_of(other)) and (found := self._named_by(option)):
                is_longer = len(word.folded) > len(other)
                return found._replace(
                    features={"derived_word": 1, "other_ending": 1, "longer": is_longer}
                )
        return next(filter(None, map(self._named_by, swaps)), None) or self._in_compound(word)

    def _in_compound(self, word: WordType) -> NameMatch | None:
        """Find a name that is a part of a closed compound. The last part says what a thing is."""
        names: dict[str, NameMatch] = {}

        def known_among(parts: list[str]) -> Collection[str]:
            for part in parts:
                if (option := self._vocabulary.option_of(part)) and (one := self._named_by(option)):
                    names[part] = one
            return names

        language = self._vocabulary.analyzer.language
        for first, last in split_compounds([word.folded], language, known_among).values():
            features = {"derived_word": 1, "other_ending": 1, "longer": float(last in names)}
            return (names.get(last) or names[first])._replace(kind="compound", features=features)
        return None

    def _named_by(self, option: StemOption) -> NameMatch | None:
        found = self._search.name_match((option,), has_fillers=False)
        return found if found and "drop" not in found.features else None

    def _with_same_root(self, word: str) -> list[str]:
        """List the graph's words that differ from this one only in their endings, nearest first."""
        ranks = {}
        root = word[: max(_SHORTEST_ROOT, len(word) - _LONGEST_ENDING)]
        for other in self._vocabulary.index.spellings.iterkeys(root):
            shared = max(n for n in range(len(word) + 1) if other.startswith(word[:n]))
            if len(other) - shared <= _LONGEST_ENDING:
                ranks[other] = len(word) + len(other) - 2 * shared, other
        return sorted(ranks, key=ranks.__getitem__)
