"""Which spellings are one phrase: its inflections, and its cases unless they tell names apart."""

from functools import cached_property, lru_cache

from knowgraft.graph.store import LOOSE, KnowledgeGraph
from knowgraft.text import names
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.lemmas import is_proper_noun, listed_lemma
from knowgraft.text.normalising import fold, normal
from knowgraft.text.tokens import split_words

_OUTER_SIGNS = ' .,;:!?"“”„«»。'
_LONGEST_SYMBOL, _LONGEST_SHORT_WORD = 2, 3
_CACHED = 1 << 16
_PROPER_SHARE = 0.3
"""Of a gazetteer's dictionary words, at least this share are listed with a capital."""
_SMOOTHING = 10


class PhraseKeys:
    """Reduces phrases to keys, in the language of a graph and with the help of its names."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph, self.analyzer = graph, Analyzer(graph.languages[0])
        self.stem = lru_cache(_CACHED)(self._stem)
        self.key = lru_cache(_CACHED)(self._key)

    def _stem(self, word: str) -> str:
        """Return what a token shares with its inflections and its other cases.

        This is a lemma. Look-up's stems would also join "rate" to "rat".
        """
        lemma = self.analyzer.lemma(fold(_without_plural(word)))
        if self.analyzer.language == "en" and lemma.endswith(("ed", "ing")):
            return self.analyzer.lemma(listed_lemma(lemma, "en") or lemma)
        return lemma

    def stems(self, phrase: str) -> tuple[str, ...]:
        """Return the stems of a phrase's tokens, without the punctuation around it."""
        return tuple(map(self.stem, _words(phrase)))

    def _key(self, phrase: str) -> str:
        """Return the key of a phrase: "Tumours" and "tumor" have one, and "US" and "us" two."""
        words = _words(phrase)
        if len(words) == 1 and self._keeps_case(word := normal(_without_plural(words[0]))):
            return word
        if len(words) == 1 and self._is_word_as_name(words[0]):
            return fold(words[0]).capitalize()
        return " ".join(map(self.stem, words))

    def covering_keys(self, phrase: str) -> list[str]:
        """List the keys whose decisions cover a phrase, its own first.

        "TUMMY" may be "tummy" in a heading, but "care" is never the acronym "CARE".
        """
        key = self.key(phrase)
        is_shouted = key.isupper() and len(key) > _LONGEST_SHORT_WORD
        if is_shouted and not self._graph.postings(key) and not self.analyzer.is_stop_word(key):
            return [key, self.key(key.capitalize())]
        if key.istitle() and len(key) > _LONGEST_SYMBOL and not self._graph.postings(key.lower()):
            return [key, self.stem(key)]
        return [key]

    def _is_word_as_name(self, word: str) -> bool:
        """Tell "Reading" from "reading" in a graph of proper names. German capitalises any noun."""
        language, lower = self.analyzer.language, word.lower()
        if not word[0].isupper() or language == "de" or not self._has_proper_names:
            return False
        return self.analyzer.is_dictionary_word(lower) and not is_proper_noun(lower, language)

    @cached_property
    def _has_proper_names(self) -> bool:
        return proper_scale(self._graph, self.analyzer) > 0.5

    def _keeps_case(self, word: str) -> bool:
        """Tell whether a word would mean something else in lower case, as "Mg" and "ALL" would."""
        lower = word.lower()
        if word == lower or not word.isalpha():
            return False
        is_stop_word = lower in self.analyzer.stop_words
        if len(word) <= _LONGEST_SYMBOL:
            return not (is_stop_word and word.istitle() and len(word) > 1)
        if not names.is_acronym(word):
            return False
        is_plain_name = self._graph.postings(lower) and not self._graph.postings(word)
        return is_stop_word or (self.analyzer.is_dictionary_word(lower) and not is_plain_name)

    def are_told_apart(self, one: str, other: str) -> bool:
        """Tell whether the graph gives two spellings to different nodes: "glass" and "glasses"."""
        if one == other:
            return False
        by_case = spelling(one) == spelling(other)
        first, second = self._named(one, by_case), self._named(other, by_case)
        return bool(first and second) and first.isdisjoint(second)

    def _named(self, phrase: str, in_this_case: bool) -> set[int]:
        """Return the nodes that have a name. Many graphs capitalise labels, but not synonyms."""
        postings = self._graph.postings(spelling(phrase)) + self._graph.postings(phrase)
        nodes = {node for node, _, flags in postings if not flags & LOOSE}
        if not in_this_case:
            return nodes
        is_symbol = not phrase.replace(" ", "").isalpha() or len(phrase) <= _LONGEST_SHORT_WORD
        entities = {node: self._graph.entity(node) for node in nodes}
        return {
            node
            for node, entity in entities.items()
            if phrase == entity.label or (is_symbol and phrase in entity.aliases)
        }


def proper_scale(graph: KnowledgeGraph, analyzer: Analyzer) -> float:
    """Tell, from 0 to 1, how surely a graph's names are proper nouns, as a gazetteer's are."""
    words = [word for label in set(graph.sample_labels(1000)) for word in label.split()]
    known = [word for word in words if analyzer.is_dictionary_word(word)]
    proper = sum(word[0].isupper() and is_proper_noun(word, analyzer.language) for word in known)
    share = proper / (len(known) + _SMOOTHING)
    return min(1.0, max(0.0, 2 * share / _PROPER_SHARE - 1))


def spelling(phrase: str) -> str:
    """Return a phrase without its case, its hyphens and the punctuation around it."""
    return " ".join(map(fold, _words(phrase)))


def _words(phrase: str) -> list[str]:
    return split_words(phrase.strip(_OUTER_SIGNS)) or split_words(phrase)


def _without_plural(word: str) -> str:
    """Turn "CTs" into "CT"."""
    return word[:-1] if word.endswith("s") and len(word) > 2 and word[:-1].isupper() else word
