"""Features that say whether a phrase names a concept of the graph. None belongs to one word."""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from scipy.special import logit

from knowgraft._support.numeric import unit
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate.meaning import Meanings
from knowgraft.linking.confidence import FeatureExtractor
from knowgraft.reviewing.phrases.candidates import Candidates
from knowgraft.reviewing.phrases.nearest import Nearest
from knowgraft.scoring.linear import Columns
from knowgraft.scoring.vector_cache import cached_vectors
from knowgraft.text import names
from knowgraft.text.normalising import fold, plain_letters

_SAMPLED_LABELS = 20_000
_PREFIX = 5
"""Words that begin with this many of the same letters count as related, in any language."""
_NEARBY_TOKENS = 10
_COMPARED_LINKS = 300


class Usage:
    """How the corpus uses each candidate. Each array has an item for each phrase."""

    def __init__(self, candidates: Candidates, passage_starts: Sequence[int]) -> None:
        self.candidates = c = candidates
        is_linked = c.link >= 0
        self.linked = c.total(is_linked)
        self.unlinked = c.total(~is_linked & ~c.is_inside)
        """The occurrences that are neither a link nor a part of one."""
        priors = np.append(c.links.priors[:, 0], 0)[c.link]
        self.prior = c.total(priors) / self.linked.clip(min=1)
        """The links' mean probability that, among namesakes, the first is meant."""
        confidence = np.append(c.links.confidence, 0)[c.link] / priors.clip(min=1e-6)
        self.confidence = c.total(confidence.clip(max=1)) / self.linked.clip(min=1)
        """Their mean probability that any is."""
        self.agreeing = c.most_alike(np.append(c.links.nodes[:, 0], 0)[c.link], is_linked)
        """The links to the phrase's commonest node."""
        passages = np.searchsorted(passage_starts, c.words.starts[c.firsts], "right")
        is_new = np.diff(c.phrases * (len(passage_starts) + 1) + passages, prepend=-1) != 0
        self.passages = c.total(is_new)

    def share(self, values: np.ndarray) -> np.ndarray:
        """Average a value over each phrase's occurrences outside longer links."""
        total = self.candidates.total(values * ~self.candidates.is_inside)
        return total / (self.linked + self.unlinked).clip(1)


def quick_features(usage: Usage, graph: KnowledgeGraph) -> Columns:
    """Describe every candidate, without the encoder."""
    extractor = FeatureExtractor(graph)
    return {
        **_link_features(usage),
        **_border_features(usage),
        **_spelling_features(usage, extractor),
        **_name_features(usage, graph),
    }


def _link_features(usage: Usage) -> Columns:
    c = usage.candidates
    linked = usage.share(c.link >= 0)
    is_covered = c.link_at >= 0
    trust = np.append(c.links.confidence, 0)[c.link_at]
    nearby = np.convolve(trust, np.ones(2 * _NEARBY_TOKENS + 1))[_NEARBY_TOKENS:-_NEARBY_TOKENS]
    around = nearby[c.firsts] - _sums(trust, c)
    # How often the same words stand in a link, wherever they are.
    stems = c.words.stems
    in_links = (np.bincount(stems, trust) / (np.bincount(stems) + 1))[stems] * ~c.is_stop_word
    words = _sums(c.is_content, c).clip(min=1)
    return {
        "linked": linked,
        "link_log_odds": linked * logit(usage.confidence.clip(0.02, 0.98)),
        "holds_link": usage.share((_sums(is_covered, c) > 0) & (c.link < 0)),
        "inside_link": c.total(c.is_inside) / c.counts,
        "words_in_links": usage.share(_sums(in_links, c) / words),
        "weakest_word_in_links": usage.share(_least(np.where(c.is_content, in_links, 1), c)),
        "links_nearby": np.log(usage.share(around.clip(min=0) / (nearby.mean() + 1e-6)) + 0.3),
        "log_count": np.log(c.counts),
        "repeats_in_passage": np.log(c.counts / usage.passages),
        "in_most_passages": usage.passages / (usage.passages.max(initial=1) + 5),
    }


def _border_features(usage: Usage) -> Columns:
    """Tell a whole phrase from a fragment, and compare its neighbours with those of the links."""
    c, columns = usage.candidates, {}
    stems = c.words.stems
    frequency = np.bincount(stems) / len(stems)
    for side, beside in (("left", c.firsts - 1), ("right", (c.lasts + 1) % len(stems))):
        is_word = c.is_content[beside]
        commonest = c.most_alike(stems[beside], is_word).clip(min=1) - 1
        columns[f"same_word_{side}"] = commonest / c.counts
        columns[f"always_same_word_{side}"] = (
            (commonest + 1 >= 0.9 * c.counts) * (c.counts > 2) * 1.0
        )
        columns[f"word_{side}"] = usage.share(is_word)
        weights = np.append(c.links.confidence, 0)[c.link]
        by_links = np.bincount(stems[beside], weights, len(frequency))[stems[beside]] - weights
        expected = frequency[stems[beside]] * weights.sum()
        columns[f"like_links_{side}"] = usage.share(np.log((by_links + 1) / (expected + 1)))
    rarest = _least(np.where(c.is_content, np.bincount(stems)[stems], len(stems)), c)
    columns["cohesion"] = usage.share(np.log(c.counts[c.phrases] / rarest).clip(max=0))
    return columns


def _spelling_features(usage: Usage, extractor: FeatureExtractor) -> Columns:
    c, words, proper = usage.candidates, usage.candidates.words, extractor.proper_scale
    size = _sums(c.is_content & ~words.runs_on, c).clip(min=1)
    is_capital = words.each(lambda word: word[0].isupper())
    # A capital says little at the start of a sentence.
    is_telling = is_capital & np.roll(c.is_word | words.each(",".__eq__), 1)
    lower = usage.share(_sums(words.each(str.islower) & c.is_content, c) > 0)
    capital = usage.share(is_telling[c.firsts])
    beside = usage.share(is_telling[c.firsts - 1] | is_telling[(c.lasts + 1) % len(words)])
    is_known = words.each(lambda word: extractor.analyzer.is_dictionary_word(word.lower()))
    return {
        "one_word": usage.share(size == 1),
        "log_words": usage.share(np.log(size)),
        "holds_stop_word": usage.share(_sums(c.is_stop_word, c) > 0),
        "holds_digit": usage.share(_sums(words.each(lambda word: word[0].isdigit()), c) > 0),
        "acronym": usage.share(words.each(names.is_acronym)[c.firsts] & (size == 1)),
        "short": usage.share(words.ends[c.lasts] - words.starts[c.firsts] < 4),
        "dictionary_words": usage.share(_sums(is_known & c.is_content, c) / size),
        "capital": capital * (1 - proper),
        "capital_among_proper_names": (capital - 1) * proper,
        "lower_case_among_proper_names": lower * proper,
        "capital_beside_among_proper_names": beside * proper,
    }


def _name_features(usage: Usage, graph: KnowledgeGraph) -> Columns:
    """Compare a phrase's words with those of the graph's names."""
    c = usage.candidates
    labels = graph.sample_labels(_SAMPLED_LABELS)
    in_names = Counter(word for label in labels for word in names.key_words(label))
    prefixes: Counter[str] = Counter()
    for word, count in in_names.items():
        prefixes[_prefix(word)] += count
    counts = c.words.each(lambda word: prefixes[_prefix(word)], float) * c.is_content
    in_corpus = np.bincount(c.words.stems)[c.words.stems] / len(c.words)
    keyness = np.log1p(counts / (in_names.total() + 1) / in_corpus)
    size = _sums(c.is_content, c).clip(min=1)
    return {
        "words_in_names": usage.share(_sums(counts > 0, c) / size),
        "all_words_in_names": usage.share(_sums(counts > 0, c) == size),
        "weakest_word_in_names": usage.share(
            _least(np.where(c.is_content, keyness, 3).clip(max=3), c)
        ),
        "commoner_in_names": usage.share(_sums(keyness, c) / size),
    }


def _prefix(word: str) -> str:
    return plain_letters(fold(word))[:_PREFIX]


def _sums(values: np.ndarray, candidates: Candidates) -> np.ndarray:
    """Add up a value of each token, by occurrence."""
    running = np.append(0, values.cumsum())
    return running[candidates.lasts + 1] - running[candidates.firsts]


def _least(values: np.ndarray, candidates: Candidates) -> np.ndarray:
    """Return the least value of each occurrence's tokens."""
    firsts, lasts = candidates.firsts, candidates.lasts
    least, rows = values[firsts], np.arange(len(firsts))
    for step in range(1, int((lasts - firsts).max(initial=0)) + 1):
        rows = rows[firsts[rows] + step <= lasts[rows]]
        least[rows] = np.minimum(least[rows], values[firsts[rows] + step])
    return least


def meaning_features(
    spellings: Sequence[str], nearest: Sequence[Nearest], trust: np.ndarray, meanings: Meanings
) -> Columns:
    """Describe some phrases by look-up's answers and by the encoder.

    `trust` is the summed confidence of each one's links. They show what the graph's concepts look
    like in this corpus.
    """
    lower = [spelling.lower() for spelling in spellings]
    pairs = [(text, (near.nodes or [0])[0]) for text, near in zip(lower, nearest, strict=True)]
    similarities = meanings.similarities(pairs)
    columns = {
        f"like_{name}": np.array([similarities[pair][name] for pair in pairs])
        for name in ("name", "parents", "graph")
    }
    confidence = np.array([near.confidence for near in nearest])
    columns["lookup_log_odds"] = logit(confidence.clip(0.01, 0.95))
    columns["broader"] = np.array([near.is_broader for near in nearest], float)
    vectors = cached_vectors(meanings.encoder, lower, role="query")
    return columns | _likeness_to_links(unit(vectors - vectors.mean(0)), trust)


def _likeness_to_links(vectors: np.ndarray, trust: np.ndarray) -> Columns:
    """Compare each phrase with the other phrases that are linked most often and most surely."""
    linked = np.argsort(-trust, kind="stable")[: min(_COMPARED_LINKS, np.count_nonzero(trust))]
    cosines = vectors @ vectors[linked].T
    cosines[linked, np.arange(len(linked))] = 0
    weights = np.sqrt(trust[linked])
    nearest = (cosines * (trust[linked] / (trust[linked] + 1))).max(1, initial=0)
    typical = cosines @ weights / (weights.sum() + 1)
    return {"like_a_link": nearest, "like_the_links": typical / (typical.std() + 0.02)}
