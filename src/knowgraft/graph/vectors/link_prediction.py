"""Link-prediction scores of DistMult vectors."""

import numpy as np

from knowgraft._support import ragged

_SCORES_AT_ONCE = 1 << 24


def filtered_ranking(
    entities: np.ndarray, relations: np.ndarray, test: np.ndarray, known: np.ndarray
) -> dict[str, float]:
    """MRR and Hits@k over both ends of each test triple, passing over other true answers.

    An answer that ties with others takes their mean rank.
    """
    queries, asked = _both_ends(test, len(relations))
    true, answered = _both_ends(np.concatenate([known, test]), len(relations))
    asker, fact = ragged.join(asked, answered)
    ranks = np.empty(len(queries))
    step = max(1, _SCORES_AT_ONCE // len(entities))
    for start in range(0, len(queries), step):
        anchors, kinds, answers = queries[start : start + step].T
        scores = (entities[anchors] * relations[kinds]) @ entities.T
        own = scores[np.arange(len(answers)), answers][:, None]
        here = slice(*np.searchsorted(asker, [start, start + step]))
        scores[asker[here] - start, true[fact[here], 2]] = -np.inf
        ranks[start : start + step] = 1 + (scores > own).sum(1) + (scores == own).sum(1) / 2
    hits = {f"hits@{k}": float(np.mean(ranks <= k)) for k in (1, 3, 10)}
    return {"mrr": float(np.mean(1 / ranks)), **hits}


def _both_ends(triples: np.ndarray, relations: int) -> tuple[np.ndarray, np.ndarray]:
    """Rows of (anchor, relation, answer), and a key for each question.

    DistMult scores (h, r, ?) and (?, r, h) alike, but they have different true answers.
    """
    rows = np.concatenate([triples, triples[:, ::-1]]).astype(np.int64)
    backwards = np.repeat([0, 1], len(triples))
    return rows, 2 * (rows[:, 0] * relations + rows[:, 1]) + backwards
