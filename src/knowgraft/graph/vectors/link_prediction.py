"""Scoring DistMult vectors on link prediction, and reading the test triples for that."""

import numpy as np

from knowgraft._support import ragged
from knowgraft._support.batching import slices
from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.source import single
from knowgraft._support.report import log
from knowgraft.graph.formats import tabular, triple_columns, triples
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.store import KnowledgeGraph

_SCORES_PER_BATCH = 1 << 24


def filtered_ranking(
    entities: np.ndarray, relations: np.ndarray, test: np.ndarray, known: np.ndarray
) -> dict[str, float]:
    """Compute MRR and Hits@k over both ends of each test triple, ignoring other true answers.

    An answer that ties with others takes their mean rank.
    """
    queries, query_keys = _queries(test, len(relations))
    true, true_keys = _queries(np.concatenate([known, test]), len(relations))
    query_rows, true_rows = ragged.join(query_keys, true_keys)
    ranks = np.empty(len(queries))
    for batch in slices(len(queries), max(1, _SCORES_PER_BATCH // len(entities))):
        anchors, kinds, answers = queries[batch].T
        scores = (entities[anchors] * relations[kinds]) @ entities.T
        gold = scores[np.arange(len(answers)), answers][:, None]
        pairs = slice(*np.searchsorted(query_rows, [batch.start, batch.stop]))
        scores[query_rows[pairs] - batch.start, true[true_rows[pairs], 2]] = -np.inf
        ranks[batch] = 1 + (scores > gold).sum(1) + (scores == gold).sum(1) / 2
    hits = {f"hits@{k}": float(np.mean(ranks <= k)) for k in (1, 3, 10)}
    return {"mrr": float(np.mean(1 / ranks)), **hits}


def _queries(triples: np.ndarray, relations: int) -> tuple[np.ndarray, np.ndarray]:
    """Return rows of (anchor, relation, answer) for both ends, and a key for each query.

    DistMult scores (h, r, ?) and (?, r, h) alike, but they have different true answers.
    """
    rows = np.concatenate([triples, triples[:, ::-1]]).astype(np.int64)
    backwards = np.repeat([0, 1], len(triples))
    return rows, 2 * (rows[:, 0] * relations + rows[:, 1]) + backwards


def other_splits(test: str) -> list[str]:
    """Find the validation split beside a test file. Published scores filter its triples too."""
    source = single(test)
    beside = source.neighbours() if source.stem == "test" and not source.member else []
    found = [str(other) for other in beside if other.stem in ("valid", "dev")]
    if found:
        log.info(f"Also filtering the true triples of {listing(found)}.")
    return found


def read_triples(path: str, graph: KnowledgeGraph) -> np.ndarray:
    """Read a file's triples as the graph's numbers, without those that the graph lacks ids for."""
    table = tabular.open_graph_table(single(path), GraphOptions())
    columns = triple_columns.find_columns(table, GraphOptions(format="triples"))
    if columns is None:
        raise KnowgraftError(f"{path}: expected three columns: head, relation and tail.")
    heads, relations, tails = zip(*triples.rows(table, columns), strict=True)
    numbers = {name: index for index, name in enumerate(graph.about.relations)}
    kinds = [numbers.get(r, numbers.get(r.removeprefix("concept:"), -1)) for r in relations]
    found = np.stack([graph.indices(heads), np.array(kinds), graph.indices(tails)], axis=1)
    usable = (found >= 0).all(1)
    if not usable.any():
        raise KnowgraftError(f"{path}: none of its triples uses the ids of {graph.name}.")
    if not usable.all():
        log.warning(f"{path}: {(~usable).sum():,} triples with ids not in the graph are left out.")
    return found[usable]
