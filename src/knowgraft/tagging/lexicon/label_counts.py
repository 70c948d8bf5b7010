"""What labelled documents show of names, words and nodes: how often each was a mention or in one.

Keys are hashes, so that a model holds no part of a training text but the names in its card.
"""

import re
from collections.abc import Iterable, Sequence
from hashlib import blake2b

import numpy as np
from scipy.special import expit

from knowgraft.data.examples import Span
from knowgraft.graph.hierarchy import ancestors
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.tagging.lexicon.count_table import Tally
from knowgraft.tagging.lexicon.span_features import Columns, Shortlist

Experience = dict[str, Tally]
"""But for those about types, a tally's columns are a sum of outcomes and their count."""

_GRAPH_CUES, _WORD_CUES = ("root", "branch", "parent", "node"), ("last", "name")
"""To a span's type, from the vaguest to the surest."""
_OF_OWN_WORDS = re.compile(
    r"(known|proposal|first|last|mean).*|node|outsiders|.*_(first|last|breaks)"
)
_ENDING = 3  # letters
_DEEPEST = 20


class Keys:
    """The keys of a shortlist's words and spans."""

    def __init__(self, listed: Shortlist, graph: KnowledgeGraph) -> None:
        prose = listed.prose
        self.first, self.last = prose.words(listed.spans)
        # The entry after the last word stands for both ends of the text.
        self.words = hashed([*prose.keys, ""])
        self.endings = hashed([*(key[-_ENDING:] for key in prose.keys), ""])
        self.names = hashed(map(prose.name, self.first.tolist(), self.last.tolist()))
        lineages = _lineages(graph, listed.nodes)
        self.roots, self.trunks, self.branches, self.parents, self.nodes = lineages

    def type_cues(self) -> dict[str, np.ndarray]:
        of_graph = self.roots, self.branches, self.parents, self.nodes
        of_words = self.words[self.last], self.names
        return dict(zip(_GRAPH_CUES + _WORD_CUES, of_graph + of_words, strict=True))


def hashed(texts: Iterable[str]) -> np.ndarray:
    encoded = (text.encode(errors="replace") for text in texts)
    return np.frombuffer(b"".join(blake2b(e, digest_size=8).digest() for e in encoded), "<i8")


def _lineages(graph: KnowledgeGraph, nodes: np.ndarray) -> np.ndarray:
    """(5, nodes): the keys of each node's top ancestor, the two below that, its parent and itself.

    They come from ids, which stay when the graph is edited.
    """
    distinct, places = np.unique(nodes.clip(min=0), return_inverse=True)
    owners, above, distance = ancestors(graph, distinct, _DEEPEST)
    height = np.zeros(len(distinct), np.int64)
    np.maximum.at(height, owners, distance)
    lineages = np.tile(distinct, (5, 1))
    top = height[owners]
    for lineage, wanted in zip(lineages, (top, top - 1, top - 2, 1), strict=False):
        at = distance == wanted
        lineage[owners[at]] = above[at]
    keys = hashed(graph.column("id", lineages.ravel())).reshape(len(lineages), -1)
    return keys[:, places] * (nodes >= 0)


def observe(
    listed: Shortlist, keys: Keys, gold: Sequence[Span], labels: Sequence[str]
) -> Experience:
    """What one labelled document shows."""
    types = types_of(listed, gold, labels)
    is_right = are_mentions(listed, gold)
    proposed = listed.told["proposed"].astype(bool)
    surprise = (is_right - expit(listed.prior))[proposed]
    found = {
        "name": _outcomes(keys.names, is_right),
        "proposal": _outcomes(keys.names[proposed], surprise),
        "node": _outcomes(keys.nodes[proposed], surprise),
        "branch": _outcomes(keys.branches[proposed], surprise),
        "trunk": _outcomes(keys.trunks[proposed], surprise),
    }
    for cue, own in keys.type_cues().items():
        found[f"type_by_{cue}"] = Tally.of(own[is_right], types[is_right])
    return found | _of_words(listed, keys, gold)


def _of_words(listed: Shortlist, keys: Keys, gold: Sequence[Span]) -> Experience:
    begins, ends, leads, trails = np.zeros((4, len(keys.words)), bool)
    spans = np.array([span[:2] for span in gold], np.int64).reshape(-1, 2)
    for first, last in zip(*listed.prose.words(spans), strict=True):
        begins[first] = ends[last] = leads[first:last] = trails[first + 1 : last + 1] = True
    # A word beside a mention could have been part of it: "familial" before, "gene" after.
    before, after = leads | np.roll(begins, -1), trails | np.roll(ends, 1)
    found = {"inside": _outcomes(keys.words, leads | ends), "ends": _outcomes(keys.words, ends)}
    for kind, own in (("word", keys.words), ("ending", keys.endings)):
        found[f"{kind}_leads"] = _outcomes(own[before], 2.0 * leads[before] - 1)
        found[f"{kind}_trails"] = _outcomes(own[after], 2.0 * trails[after] - 1)
    return found


def types_of(listed: Shortlist, gold: Sequence[Span], labels: Sequence[str]) -> np.ndarray:
    """(spans, labels): whether a listed span is a mention of that type."""
    types = np.zeros((len(listed.spans), len(labels)), bool)
    for row, span in zip(listed.rows(span[:2] for span in gold), gold, strict=True):
        if row >= 0 and span[2] in labels:
            types[row, labels.index(span[2])] = True
    return types


def are_mentions(listed: Shortlist, gold: Sequence[Span]) -> np.ndarray:
    return np.isin(np.arange(len(listed.spans)), listed.rows(span[:2] for span in gold))


def pooled(experiences: Sequence[Experience]) -> Experience:
    return {kind: Tally.joined(one[kind] for one in experiences) for kind in experiences[0]}


def pruned(experience: Experience) -> Experience:
    """Without the phrases that were never a mention, which `recall` does not use."""
    keys, sums = experience["name"]
    return experience | {"name": Tally(keys[sums[:, 0] > 0], sums[sums[:, 0] > 0])}


def recall(
    listed: Shortlist, keys: Keys, known: Experience, own: Experience | None = None
) -> Columns:
    """What experience says of each span. A training document is judged without its `own`."""

    def sums(kind: str, asked: np.ndarray) -> np.ndarray:
        return (known[kind].at(asked) - (own[kind].at(asked) if own else 0)).T

    def mean(kind: str, asked: np.ndarray, doubt: float = 1.0) -> np.ndarray:
        total, count = sums(kind, asked)
        return total / (count + doubt)

    first, last = keys.first, keys.last
    right, count = sums("name", keys.names)
    is_name = right > 0.5
    proposed = listed.told["proposed"]
    trust = np.maximum(proposed, listed.told["fit_if_new"])
    inside, is_strange = mean("inside", keys.words, 0.5), sums("inside", keys.words)[1] < 0.5
    found = {
        "known": is_name,
        "known_rate": is_name * right / (count + 0.5),
        "known_often": np.log1p(right.clip(0)),
        "known_if_new": is_name * (1 - proposed) * right / (count + 0.5),
        "known_code": is_name * listed.seen["code"] * ~listed.seen["short_form"],
        "known_short_form": is_name * listed.seen["short_form"],
        "proposal": proposed * mean("proposal", keys.names),
        "proposal_often": proposed * mean("proposal", keys.names, 5),
        "node": trust * mean("node", keys.nodes),
        "branch": trust * mean("branch", keys.branches, 3),
        "trunk": trust * mean("trunk", keys.trunks, 3),
        "first_inside": inside[first],
        "last_inside": inside[last],
        "mean_inside": _span_sums(inside, first, last + 1) / (last + 1 - first),
        "outsiders": np.log1p(_span_sums((inside < 0.1) & ~is_strange, first, last + 1)),
        "first_strange": is_strange[first],
        "last_strange": is_strange[last],
        "last_ends": mean("ends", keys.words, 0.5)[last],
    }
    for kind, own_keys in (("word", keys.words), ("ending", keys.endings)):
        leads, trails = mean(f"{kind}_leads", own_keys), mean(f"{kind}_trails", own_keys)
        found |= {
            f"{kind}_before": leads[first - 1],
            f"{kind}_after": trails[last + 1],
            f"{kind}_first": leads[first] * (first < last),
            f"{kind}_last": trails[last] * (first < last),
            f"{kind}_breaks": _span_sums(leads.clip(max=0), first, last),
        }
    return found


def forgotten(clues: Columns) -> Columns:
    """What `recall` would give, were a span's own words and its node new."""
    own = [name for name in clues if _OF_OWN_WORDS.fullmatch(name)]
    return clues | {name: np.full(len(clues[name]), name.endswith("strange")) for name in own}


def likely_types(keys: Keys, known: Experience) -> np.ndarray:
    """(spans, labels), from the graph and from the words as two independent witnesses."""
    counts = known["type_by_name"].sums.sum(0) + 1
    overall, cues = counts / counts.sum(), keys.type_cues()

    def refined(chain: Sequence[str]) -> np.ndarray:
        """Each cue's counts refine the shares that the vaguer ones gave."""
        shares = overall
        for cue in chain:
            counts = known[f"type_by_{cue}"].at(cues[cue])
            shares = (counts + 2 * shares) / (counts.sum(1, keepdims=True) + 2)
        return shares

    both = refined(_GRAPH_CUES) * refined(_WORD_CUES) / overall
    return both / both.sum(1, keepdims=True)


def _outcomes(keys: np.ndarray, outcomes: np.ndarray) -> Tally:
    return Tally.of(keys, np.stack([outcomes, np.ones(len(keys))], axis=1))


def _span_sums(values: np.ndarray, first: np.ndarray, end: np.ndarray) -> np.ndarray:
    so_far = np.concatenate([[0], np.cumsum(values)])
    return so_far[end] - so_far[first]
