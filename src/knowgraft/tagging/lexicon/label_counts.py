"""Counts of how often each name, word and node was labelled, and the features made from them.

Keys are hashes, so that a model holds no part of a training text but the names in its card.
"""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from hashlib import blake2b

import numpy as np
from scipy.special import expit

from knowgraft.data.examples import Span
from knowgraft.graph.hierarchy import ancestors
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.scoring.linear import Columns
from knowgraft.tagging.lexicon.count_table import CountTable
from knowgraft.tagging.lexicon.span_features import Candidates

LabelCounts = dict[str, CountTable]
"""Tables by name. Their columns are (sum, count), except in the tables of types."""

_GRAPH_CUES, _WORD_CUES = ("root", "branch", "parent", "node"), ("last", "name")
"""The keys that predict a span's type, from the most general to the most specific."""
_SPAN_SPECIFIC = re.compile(
    r"(known|proposal|first|last|mean).*|node|outsiders|.*_(first|last|breaks)"
)
_ENDING = 3  # letters
_DEEPEST = 20
_CACHED_HASHES = 50_000


class Keys:
    """The hashes under which the words, names and nodes of candidates are counted."""

    def __init__(self, candidates: Candidates, graph: KnowledgeGraph) -> None:
        self.first, self.last = candidates.word_rows.T
        # The entry after a text's last word stands for the two ends of a text.
        stems = [stem for doc in candidates.docs for stem in (*doc.keys, "")]
        self.words, self.endings = hashed(stems), hashed(stem[-_ENDING:] for stem in stems)
        bounds = zip(self.first.tolist(), self.last.tolist(), strict=True)
        self.names = hashed(" ".join(stems[first : last + 1]) for first, last in bounds)
        lineages = _lineages(graph, candidates.nodes)
        self.roots, self.trunks, self.branches, self.parents, self.nodes = lineages

    def type_cues(self) -> dict[str, np.ndarray]:
        of_graph = self.roots, self.branches, self.parents, self.nodes
        of_words = self.words[self.last], self.names
        return dict(zip(_GRAPH_CUES + _WORD_CUES, of_graph + of_words, strict=True))


def hashed(texts: Iterable[str]) -> np.ndarray:
    return np.frombuffer(b"".join(map(_hash, texts)), "<i8")


@lru_cache(_CACHED_HASHES)
def _hash(text: str) -> bytes:
    return blake2b(text.encode(errors="replace"), digest_size=8).digest()


def _lineages(graph: KnowledgeGraph, nodes: np.ndarray) -> np.ndarray:
    """Return (5, nodes) keys: each node's root, the two levels below that, its parent and itself.

    The keys come from ids, which stay the same when the graph is edited.
    """
    distinct, inverse = np.unique(nodes.clip(min=0), return_inverse=True)
    owners, above, distance = ancestors(graph, distinct, _DEEPEST)
    height = np.zeros(len(distinct), np.int64)
    np.maximum.at(height, owners, distance)
    lineages = np.tile(distinct, (5, 1))
    top = height[owners]
    for lineage, wanted in zip(lineages, (top, top - 1, top - 2, 1), strict=False):
        at = distance == wanted
        lineage[owners[at]] = above[at]
    keys = hashed(graph.column("id", lineages.ravel())).reshape(len(lineages), -1)
    return keys[:, inverse] * (nodes >= 0)


def count_labels(
    candidates: Candidates, keys: Keys, gold: Sequence[Span], labels: Sequence[str]
) -> LabelCounts:
    """Count the outcomes in one labelled document."""
    types = types_of(candidates, gold, labels)
    is_right = are_mentions(candidates, gold)
    proposed = candidates.graph_features["proposed"].astype(bool)
    residuals = (is_right - expit(candidates.prior))[proposed]
    found = {
        "name": _outcomes(keys.names, is_right),
        "proposal": _outcomes(keys.names[proposed], residuals),
        "node": _outcomes(keys.nodes[proposed], residuals),
        "branch": _outcomes(keys.branches[proposed], residuals),
        "trunk": _outcomes(keys.trunks[proposed], residuals),
    }
    for cue, cue_keys in keys.type_cues().items():
        found[f"type_by_{cue}"] = CountTable.of(cue_keys[is_right], types[is_right])
    return found | _count_words(candidates, keys, gold)


def _count_words(candidates: Candidates, keys: Keys, gold: Sequence[Span]) -> LabelCounts:
    begins, ends, leads, trails = np.zeros((4, len(keys.words)), bool)
    spans = np.array([span[:2] for span in gold], np.int64).reshape(-1, 2)
    for first, last in zip(*candidates.doc.words(spans), strict=True):
        begins[first] = ends[last] = leads[first:last] = trails[first + 1 : last + 1] = True
    # A word beside a mention could have been part of it: "familial" before, "gene" after.
    before, after = leads | np.roll(begins, -1), trails | np.roll(ends, 1)
    found = {"inside": _outcomes(keys.words, leads | ends), "ends": _outcomes(keys.words, ends)}
    for kind, word_keys in (("word", keys.words), ("ending", keys.endings)):
        found[f"{kind}_leads"] = _outcomes(word_keys[before], 2.0 * leads[before] - 1)
        found[f"{kind}_trails"] = _outcomes(word_keys[after], 2.0 * trails[after] - 1)
    return found


def types_of(candidates: Candidates, gold: Sequence[Span], labels: Sequence[str]) -> np.ndarray:
    """Return a (spans, labels) table of whether each candidate is a mention of that type."""
    types = np.zeros((len(candidates.spans), len(labels)), bool)
    for row, span in zip(candidates.rows(span[:2] for span in gold), gold, strict=True):
        if row >= 0 and span[2] in labels:
            types[row, labels.index(span[2])] = True
    return types


def are_mentions(candidates: Candidates, gold: Sequence[Span]) -> np.ndarray:
    return np.isin(np.arange(len(candidates.spans)), candidates.rows(span[:2] for span in gold))


def merge(parts: Sequence[LabelCounts]) -> LabelCounts:
    return {kind: CountTable.joined(one[kind] for one in parts) for kind in parts[0]}


def prune(counts: LabelCounts) -> LabelCounts:
    """Drop the phrases that were never a mention, which `count_features` does not use."""
    keys, sums = counts["name"]
    return counts | {"name": CountTable(keys[sums[:, 0] > 0], sums[sums[:, 0] > 0])}


def count_features(
    candidates: Candidates, keys: Keys, counts: LabelCounts, held_out: LabelCounts | None = None
) -> Columns:
    """Return the features that the counts give each span.

    For a training document, `held_out` has its counts, which are subtracted.
    """

    def sums(kind: str, wanted: np.ndarray) -> np.ndarray:
        return (counts[kind].at(wanted) - (held_out[kind].at(wanted) if held_out else 0)).T

    def mean(kind: str, wanted: np.ndarray, smoothing: float = 1.0) -> np.ndarray:
        total, count = sums(kind, wanted)
        return total / (count + smoothing)

    first, last = keys.first, keys.last
    right, count = sums("name", keys.names)
    is_name = right > 0.5
    proposed = candidates.graph_features["proposed"]
    trust = np.maximum(proposed, candidates.graph_features["fit_if_new"])
    inside, is_unseen = mean("inside", keys.words, 0.5), sums("inside", keys.words)[1] < 0.5
    found = {
        "known": is_name,
        "known_rate": is_name * right / (count + 0.5),
        "known_often": np.log1p(right.clip(0)),
        "known_if_new": is_name * (1 - proposed) * right / (count + 0.5),
        "known_code": is_name
        * candidates.text_features["code"]
        * ~candidates.text_features["short_form"],
        "known_short_form": is_name * candidates.text_features["short_form"],
        "proposal": proposed * mean("proposal", keys.names),
        "proposal_often": proposed * mean("proposal", keys.names, 5),
        "node": trust * mean("node", keys.nodes),
        "branch": trust * mean("branch", keys.branches, 3),
        "trunk": trust * mean("trunk", keys.trunks, 3),
        "first_inside": inside[first],
        "last_inside": inside[last],
        "mean_inside": _span_sums(inside, first, last + 1) / (last + 1 - first),
        "outsiders": np.log1p(_span_sums((inside < 0.1) & ~is_unseen, first, last + 1)),
        "first_strange": is_unseen[first],
        "last_strange": is_unseen[last],
        "last_ends": mean("ends", keys.words, 0.5)[last],
    }
    for kind, word_keys in (("word", keys.words), ("ending", keys.endings)):
        leads, trails = mean(f"{kind}_leads", word_keys), mean(f"{kind}_trails", word_keys)
        found |= {
            f"{kind}_before": leads[first - 1],
            f"{kind}_after": trails[last + 1],
            f"{kind}_first": leads[first] * (first < last),
            f"{kind}_last": trails[last] * (first < last),
            f"{kind}_breaks": _span_sums(leads.clip(max=0), first, last),
        }
    return found


def as_if_unseen(features: Columns) -> Columns:
    """Return the features as they would be if each span's words and node had never been counted."""
    reset = [name for name in features if _SPAN_SPECIFIC.fullmatch(name)]
    return features | {
        name: np.full(len(features[name]), name.endswith("strange")) for name in reset
    }


def likely_types(keys: Keys, counts: LabelCounts) -> np.ndarray:
    """Return (spans, labels) probabilities, treating the graph and the words as independent."""
    by_label = counts["type_by_name"].sums.sum(0) + 1
    overall, cues = by_label / by_label.sum(), keys.type_cues()

    def refined(chain: Sequence[str]) -> np.ndarray:
        """Smooth each key's counts towards the estimate of the more general keys before it."""
        estimate = overall
        for cue in chain:
            by_label = counts[f"type_by_{cue}"].at(cues[cue])
            estimate = (by_label + 2 * estimate) / (by_label.sum(1, keepdims=True) + 2)
        return estimate

    both = refined(_GRAPH_CUES) * refined(_WORD_CUES) / overall
    return both / both.sum(1, keepdims=True)


def _outcomes(keys: np.ndarray, outcomes: np.ndarray) -> CountTable:
    return CountTable.of(keys, np.stack([outcomes, np.ones(len(keys))], axis=1))


def _span_sums(values: np.ndarray, first: np.ndarray, end: np.ndarray) -> np.ndarray:
    so_far = np.concatenate([[0], np.cumsum(values, dtype=float)])
    return so_far[end] - so_far[first]
