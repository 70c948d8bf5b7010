"""Training and scoring the choice of senses."""

from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import check_output
from knowgraft.graph.opening import open_graph
from knowgraft.graph.vectors import storage
from knowgraft.linking.senses.scorer import MANIFEST, SenseScorer
from knowgraft.linking.senses.semcor import read_labels
from knowgraft.linking.senses.training import score_senses, train_scorer
from knowgraft.scoring.encoder import SentenceEncoder


def graph_senses(
    graph: Any,
    *,
    train: str | Path | None = None,
    test: str | Path | None = None,
    encoder: str | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Train the scorer of `link(..., disambiguate=True)` and keep it with the graph, or test it."""
    if not train and not test:
        raise KnowgraftError("Give sense labels to learn from (--train) or to score on (--test).")
    opened = open_graph(graph)
    scorer = SenseScorer.open(opened)
    if train:
        check_output(storage.set_folder(opened, "senses"), force, MANIFEST)
    if train or encoder:
        scorer = SenseScorer(opened, SentenceEncoder(encoder) if encoder else scorer.encoder)
    labels, tested = (read_labels(path, opened) if path else None for path in (train, test))
    if labels:
        scorer = train_scorer(scorer, labels)
        scorer.store(force)
    about = {"encoder": scorer.encoder.source, "trained": scorer.examples is not None}
    return about | (score_senses(scorer, tested) if tested else {})
