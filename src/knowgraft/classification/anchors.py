"""Anchors: what a network with the graph's labels learns for them, beyond their vectors.

Its head gives the text's vector and one number for each anchor. A label's logit is `SCALE` times
the cosine of text and label, plus its anchors' numbers. A label with examples has an anchor of
its own, and shares those of its ancestors with all the nodes under them, old or new.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_array

from knowgraft.tasks.labels.scheme import Scheme

SCALE = 20.0
_OWN, _UNDER, _EVERY = "label:", "under:", "every label"


def anchor_names(scheme: Scheme, taught: Iterable[str]) -> list[str]:
    places = {label: place for place, label in enumerate(scheme.labels)}
    taught = [label for label in taught if label in places]
    lineage = scheme.lineage
    is_shared = (lineage.nearness > 0).sum(0) > 1
    above = np.unique(lineage.nearness[[places[label] for label in taught]].indices)
    ids = scheme.graph.column("id", lineage.nodes[above[is_shared[above]]])
    return [_EVERY, *(_OWN + label for label in taught), *(_UNDER + id for id in ids)]


def anchor_shares(scheme: Scheme, anchors: Sequence[str]) -> csr_array:
    """(labels, anchors). An anchor whose label or node has left the graph counts for nothing."""
    columns, count = {name: place for place, name in enumerate(anchors)}, len(scheme.labels)
    lineage = scheme.lineage
    nearness = lineage.nearness.tocoo()
    under = [columns.get(_UNDER + id, -1) for id in scheme.graph.column("id", lineage.nodes)]
    own = [columns.get(_OWN + label, -1) for label in scheme.labels]
    rows = np.concatenate([np.arange(count), np.arange(count), nearness.row])
    places = np.concatenate([[columns[_EVERY]] * count, own, np.array(under, int)[nearness.col]])
    shares = np.concatenate([np.ones(2 * count), nearness.data.clip(max=0.5)]).astype(np.float32)
    kept = places >= 0
    return csr_array((shares[kept], (rows[kept], places[kept])), (count, len(anchors)))
