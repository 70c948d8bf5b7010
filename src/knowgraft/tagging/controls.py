"""Taking the graph's word out of a shortlist: for `compare`'s controls, and for explanations."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from knowgraft._support.files.cache import digest
from knowgraft.tagging.lexicon.span_features import Shortlist
from knowgraft.text.tokens import Offsets

Control = Callable[[Shortlist], Shortlist]


@dataclass(frozen=True)
class Unlinked:
    """The graph says nothing of the spans inside these places, which are in order and apart."""

    places: Sequence[Offsets] = ((0, sys.maxsize),)

    def __call__(self, listed: Shortlist) -> Shortlist:
        starts, ends = np.array(self.places).T
        around = np.searchsorted(starts, listed.spans[:, 0], "right") - 1
        hidden = (around >= 0) & (listed.spans[:, 1] <= ends[around])
        told = {name: column * ~hidden for name, column in listed.told.items()}
        nodes = np.where(hidden, -1, listed.nodes)
        return replace(listed, told=told, nodes=nodes, is_hidden=hidden)


@dataclass(frozen=True)
class Shuffled:
    """The graph says all the same things, each of another span of the text."""

    seed: int

    def __call__(self, listed: Shortlist) -> Shortlist:
        random = np.random.default_rng(int(digest(self.seed, listed.prose.text), 16))
        order = random.permutation(len(listed.spans))
        told = {name: column[order] for name, column in listed.told.items()}
        hidden = np.ones(len(order), bool)
        return replace(listed, told=told, nodes=listed.nodes[order], is_hidden=hidden)
