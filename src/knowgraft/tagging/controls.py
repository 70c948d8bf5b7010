"""Hiding or shuffling the graph's features, for `compare`'s controls and for explanations."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from knowgraft._support.files.cache import digest
from knowgraft.tagging.lexicon.span_features import Candidates
from knowgraft.text.tokens import Offsets

Control = Callable[[Candidates], Candidates]


@dataclass(frozen=True)
class Unlinked:
    """Hides the graph from the spans within `regions`, which are sorted and do not overlap."""

    regions: Sequence[Offsets] = ((0, sys.maxsize),)

    def __call__(self, candidates: Candidates) -> Candidates:
        starts, ends = np.array(self.regions).T
        around = np.searchsorted(starts, candidates.spans[:, 0], "right") - 1
        hidden = (around >= 0) & (candidates.spans[:, 1] <= ends[around])
        graph_features = {
            name: column * ~hidden for name, column in candidates.graph_features.items()
        }
        nodes = np.where(hidden, -1, candidates.nodes)
        return replace(candidates, graph_features=graph_features, nodes=nodes, is_hidden=hidden)


@dataclass(frozen=True)
class Shuffled:
    """Shuffles the graph's features and nodes among the candidate spans of a text."""

    seed: int

    def __call__(self, candidates: Candidates) -> Candidates:
        random = np.random.default_rng(int(digest(self.seed, candidates.doc.text), 16))
        order = random.permutation(len(candidates.spans))
        graph_features = {name: column[order] for name, column in candidates.graph_features.items()}
        hidden = np.ones(len(order), bool)
        return replace(
            candidates,
            graph_features=graph_features,
            nodes=candidates.nodes[order],
            is_hidden=hidden,
        )
