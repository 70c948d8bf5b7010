"""Anchors: the outputs that a network learns for labels that are nodes of a graph.

The network's head gives a text's vector and one score for each anchor. A label's logit is `SCALE`
times the cosine of text and label, plus a weighted sum of its anchors' scores. Each label with
examples has an anchor. So has each of its ancestors, for all the nodes under it, old or new.
"""

from collections.abc import Iterable, Sequence

import numpy as np
from scipy.sparse import csr_array

from knowgraft.tasks.labels.scheme import Scheme

SCALE = 20.0
_LABEL, _UNDER, _EVERY = "label:", "under:", "every label"


def anchor_names(scheme: Scheme, trained: Iterable[str]) -> list[str]:
    """Name the anchors that these trained labels need."""
    indices = {label: index for index, label in enumerate(scheme.labels)}
    trained = [label for label in trained if label in indices]
    lineage = scheme.lineage
    is_shared = (lineage.nearness > 0).sum(0) > 1
    above = np.unique(lineage.nearness[[indices[label] for label in trained]].indices)
    ids = scheme.graph.column("id", lineage.nodes[above[is_shared[above]]])
    return [_EVERY, *(_LABEL + label for label in trained), *(_UNDER + id for id in ids)]


def anchor_matrix(scheme: Scheme, anchors: Sequence[str]) -> csr_array:
    """Return (labels, anchors) weights. An anchor whose node has left the graph gets none."""
    columns, count = {name: index for index, name in enumerate(anchors)}, len(scheme.labels)
    lineage = scheme.lineage
    nearness = lineage.nearness.tocoo()
    under = [columns.get(_UNDER + id, -1) for id in scheme.graph.column("id", lineage.nodes)]
    of_label = [columns.get(_LABEL + label, -1) for label in scheme.labels]
    rows = np.concatenate([np.arange(count), np.arange(count), nearness.row])
    indices = np.concatenate(
        [[columns[_EVERY]] * count, of_label, np.array(under, int)[nearness.col]]
    )
    weights = np.concatenate([np.ones(2 * count), nearness.data.clip(max=0.5)]).astype(np.float32)
    kept = indices >= 0
    return csr_array((weights[kept], (rows[kept], indices[kept])), (count, len(anchors)))
