"""An automaton over a graph's names, whose states are built as words are met.

Words and states are rows of tables, so that any number of matches advance in one step.
"""

import itertools
from array import array
from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.bloom import UNKNOWN, BloomFilter, checksums
from knowgraft.linking.candidates import CandidateTable, Hits
from knowgraft.linking.memo import GrowingTable
from knowgraft.linking.mentions import LinkOptions
from knowgraft.linking.words import FormTable, WordReader
from knowgraft.text import names
from knowgraft.text.normalising import fold
from knowgraft.text.numerals import is_numeral_after

DEAD, START = 0, 1
"""DEAD is the state after words that neither are a name nor begin one. START is before any word."""
_WORD_BITS = 32
_STEP_SLOTS = 524_287  # a prime
_HASH_FACTOR = 324_011
_MANY_KEYS = 2000


class StateTable(GrowingTable):
    """Where matching stands after some words, a row for each."""

    DTYPES = object, bool, bool, np.int64, np.int64
    surfaces: np.ndarray
    """The words as they are written, each followed by a space."""
    has_content: np.ndarray
    begins_code: np.ndarray
    first_prefixes: np.ndarray
    """Its prefixes are the beginnings of longer keys that its words spell, each as a `Form`."""
    prefix_counts: np.ndarray


class _Spellings(NamedTuple):
    """Ways to spell a state's words and one more, a row for each, as a `Form`."""

    steps: np.ndarray
    """The step, which is a pair of a state and a word, that it belongs to. Steps ascend."""
    texts: np.ndarray
    weights: np.ndarray
    parts_of_speech: np.ndarray
    loose: np.ndarray

    def at(self, rows: np.ndarray) -> "_Spellings":
        return _Spellings(*[column[rows] for column in self])

    def without_repeats(self) -> "_Spellings":
        """Keep the heaviest of the rows that differ only in weight.

        Two forms of a word can have the same text. If both were kept, the number of rows would
        double with each word of a name.
        """
        (shared,) = (np.bincount(self.steps)[self.steps] > 1).nonzero()
        if not len(shared):
            return self
        lightest_first = shared[self.weights[shared].argsort(kind="stable")]
        rows = self.at(lightest_first)
        fields = rows.steps.tolist(), rows.texts, rows.parts_of_speech, rows.loose.tolist()
        heaviest = dict(zip(zip(*fields, strict=True), lightest_first.tolist(), strict=True))
        is_kept = np.ones(len(self.steps), bool)
        is_kept[shared] = False
        is_kept[list(heaviest.values())] = True
        return self.at(is_kept)


class Automaton:
    def __init__(self, graph: KnowledgeGraph, options: LinkOptions) -> None:
        self.graph, self.options = graph, options
        self.reader = WordReader(graph)
        self._candidates = CandidateTable(graph, options.max_candidates)
        self._never_link = frozenset(name + " " for name in graph.about.never_link)
        self._labels_only = options.own_synsets and graph.about.kind == "wordnet"
        self._bloom = BloomFilter(graph.keys, graph.about.fingerprint)
        self._first_steps = array("q")
        self._cached_steps, self._cached_states = np.zeros((2, _STEP_SLOTS), np.int64)
        """A hash table from a later step to its state. An evicted step is computed again."""
        self._states, self._prefixes = StateTable(), FormTable()
        self._states.extend([["", ""], False, False, 0, [0, 1]])
        self._prefixes.extend([[""], 1.0, None, False, 0])

    @property
    def size(self) -> int:
        return 4 * len(self.reader.words) + 3 * len(self._states)

    def candidates(self) -> CandidateTable:
        """Return the candidates of all the states so far, indexed by state."""
        self._candidates.rank(self._states.surfaces[: len(self._states)])
        return self._candidates

    def begin(self, words: np.ndarray) -> np.ndarray:
        """Return the state that each word leads to from START."""
        if len(new := self.reader.read()):
            self._first_steps.frombytes(self._reach(np.full(len(new), START), new).tobytes())
        return np.asarray(self._first_steps)[words]

    def goes_on(self, states: np.ndarray) -> np.ndarray:
        return self._states.prefix_counts[states] > 0

    def advance(self, states: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Return the state that each word leads to from its state."""
        steps = states << _WORD_BITS | words
        slots = (states * _HASH_FACTOR + words) % _STEP_SLOTS
        reached = self._cached_states[slots]
        (unknown,) = (self._cached_steps[slots] != steps).nonzero()
        if len(unknown):
            unknown = unknown[steps[unknown].argsort()]
            new = unknown[ragged.run_starts(steps[unknown])]
            found = self._reach(states[new], words[new])
            reached[unknown] = found[steps[new].searchsorted(steps[unknown])]
            self._cached_steps[slots[new]], self._cached_states[slots[new]] = steps[new], found
        return reached

    def _reach(self, states: np.ndarray, words: np.ndarray) -> np.ndarray:
        """Take steps for the first time, and add the states that they lead to."""
        reached = np.zeros(len(states), np.int64)
        spelled, may_be_key, may_open = self._spell(states, words)
        if not len(spelled.steps):
            return reached
        keys = np.full(len(spelled.steps), -1)
        lookup = map(self.graph.keys.get, spelled.texts[may_be_key], itertools.repeat(-1))
        keys[may_be_key] = list(lookup)
        prefixes = self._continuations(spelled, may_open, words)

        is_alive = np.zeros(len(states), bool)
        is_alive[spelled.steps[keys >= 0]] = is_alive[prefixes.steps] = True
        for step in (is_alive & self.reader.words.hyphenated[words]).nonzero()[0].tolist():
            is_alive[step] = states[step] == START or self._may_follow(states[step], words[step])
        (alive,) = is_alive.nonzero()
        if not len(alive):
            return reached
        reached[alive] = len(self._states) + np.arange(len(alive))
        prefixes = prefixes.at(is_alive[prefixes.steps])
        self._add_states(states[alive], words[alive], alive.searchsorted(prefixes.steps), prefixes)

        (hits,) = ((keys >= 0) & is_alive[spelled.steps]).nonzero()
        hits = hits[self._may_link(reached[spelled.steps[hits]], spelled.texts[hits])]
        steps, _, *form = spelled.at(hits)
        labels_only = (states[steps] == START) & self._labels_only
        self._candidates.add(Hits(reached[steps], keys[hits], labels_only, *form))
        return reached

    def _spell(
        self, states: np.ndarray, words: np.ndarray
    ) -> tuple[_Spellings, np.ndarray, np.ndarray]:
        """Join each prefix of a state to each form of its word, if the Bloom filter allows.

        Also return which of the spellings may be a key, and which the first words of one.
        """
        prefixes, forms = self._prefixes, self.reader.forms
        counts = self._states.prefix_counts[states]
        steps, place = ragged.spread(counts * self._form_counts(states, words))
        form, prefix = np.divmod(place, counts[steps])
        form += self.reader.words.first_forms[words][steps]
        prefix += self._states.first_prefixes[states][steps]
        may_be_key, may_open = self._bloom.sift(prefixes.checksums[prefix], forms.checksums[form])
        (rows,) = (may_be_key | may_open | self.reader.words.hyphenated[words][steps]).nonzero()

        prefix, form = prefix[rows], form[rows]
        earlier = prefixes.parts_of_speech[prefix]
        spelled = _Spellings(
            steps[rows],
            prefixes.texts[prefix] + forms.texts[form],
            prefixes.weights[prefix] * forms.weights[form],
            np.where(earlier, earlier, forms.parts_of_speech[form]),
            prefixes.loose[prefix] | forms.loose[form],
        )
        return spelled, may_be_key[rows], may_open[rows]

    def _form_counts(self, states: np.ndarray, words: np.ndarray) -> np.ndarray:
        table = self.reader.words
        counts, numerals = table.form_counts[words], table.numeral_counts[words]
        for step in (numerals * (states != START)).nonzero()[0].tolist():
            previous = fold(self._states.surfaces[states[step]][:-1]).rpartition(" ")[2]
            if is_numeral_after(previous, fold(table.texts[words[step]])):
                counts[step] += numerals[step]
        return counts - table.clitic_counts[words] * (states != START)

    def _continuations(
        self, spelled: _Spellings, may_open: np.ndarray, words: np.ndarray
    ) -> _Spellings:
        """Return the spellings that begin longer keys: with a space or, at a hyphen, without."""
        is_tied = self.reader.words.hyphenated[words[spelled.steps]]
        rows, is_joined = np.array([may_open, is_tied]).T.nonzero()
        starts = spelled.at(rows)
        starts.texts[is_joined == 0] += " "
        # Without the space, "e-mail" is taken for "email", which is only a guess.
        starts.loose[is_joined == 1] = True
        first_keys = map(next, map(self.graph.keys.iterkeys, starts.texts), itertools.repeat(""))
        is_start = np.fromiter(map(bool, first_keys), bool)
        return starts.at(is_start & self.options.phrases).without_repeats()

    def _may_follow(self, state: int, word: int) -> bool:
        """Tell whether keys continue a state with this whole word, or are too many to check."""
        words, states = self.reader.words, self._states
        count = words.form_counts[word] + words.numeral_counts[word]
        forms = self.reader.forms.texts[words.first_forms[word] :][:count]
        heads = {form.partition(" ")[0] for form in forms}
        prefixes = self._prefixes.texts[states.first_prefixes[state] :]
        keys = self.graph.keys
        return any(
            any(prefix + head in keys or any(keys.iterkeys(f"{prefix}{head} ")) for head in heads)
            or any(itertools.islice(keys.iterkeys(prefix), _MANY_KEYS - 1, None))
            for prefix in prefixes[: states.prefix_counts[state]]
        )

    def _add_states(
        self, before: np.ndarray, words: np.ndarray, owners: np.ndarray, prefixes: _Spellings
    ) -> None:
        """Add the state after each word. `owners` gives the new state of each prefix."""
        states, table = self._states, self.reader.words
        surfaces = states.surfaces[before] + table.texts[words] + " "
        has_content = states.has_content[before] | ~table.is_stop_word[words]
        for state in (states.begins_code[before] & ~has_content).nonzero()[0].tolist():
            has_content[state] = any(map(str.isdigit, fold(surfaces[state])))
        counts = np.bincount(owners, minlength=len(words))
        firsts = len(self._prefixes) + counts.cumsum() - counts
        states.extend([surfaces, has_content, table.begins_code[words], firsts, counts])
        has_space = np.fromiter(map(str.endswith, prefixes.texts, itertools.repeat(" ")), bool)
        codes = np.where(has_space, checksums(prefixes.texts), UNKNOWN)
        self._prefixes.extend([*prefixes[1:], codes])

    def _may_link(self, states: np.ndarray, keys: np.ndarray) -> np.ndarray:
        """Tell whether each state's words may stand for the key that they spell."""
        may_link = self._states.has_content[states] | self.options.stop_words
        may_link[~may_link] = list(map(_is_a_name, keys[~may_link]))
        if self._never_link:
            surfaces = map(fold, self._states.surfaces[states])
            may_link &= ~np.fromiter(map(self._never_link.__contains__, surfaces), bool)
        return may_link


def _is_a_name(key: str) -> bool:
    """Tell whether a key of stop words and signs is a name all the same, as "AS" or "C++" is."""
    return names.is_acronym(key) or (key[0].isalpha() and key[-1] in "+#")
