"""The ids in labelled data, and a tagger's scores on them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import cache

import numpy as np

from knowgraft._support.errors import listing
from knowgraft._support.report import log
from knowgraft.data.examples import Example, Span
from knowgraft.graph import ids
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.tagging.tagger import Tagger
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.metrics import id_scores


def spans_of(example: Example) -> list[Span]:
    return [span if isinstance(span, Span) else Span(*span) for span in example.label]


def has_ids(examples: Sequence[Example]) -> bool:
    return any(span.ids for example in examples for span in spans_of(example))


def with_graph_ids(examples: Sequence[Example], graph: KnowledgeGraph) -> list[Example]:
    """Respell each id as the graph does. Ids that the graph lacks are kept, with a warning."""
    lacking: Counter[str] = Counter()

    @cache
    def resolved(id: str) -> list[str]:
        return graph.column("id", ids.resolve(graph, id))

    def respelt(span: Span) -> Span:
        lacking.update(id for id in span.ids if not resolved(id))
        return span._replace(ids=dict.fromkeys(o for id in span.ids for o in resolved(id) or [id]))

    examples = [replace(e, label=tuple(map(respelt, spans_of(e)))) for e in examples]
    if lacking:
        log.warning(
            f"{graph.name} lacks {len(lacking):,} of the labels' ids, which {lacking.total():,} of "
            f"the spans use: {listing(id for id, _ in lacking.most_common())}. No answer can match "
            "them."
        )
    return examples


def concept_scores(
    tagger: Tagger, examples: Sequence[Example], predictions: Sequence[Prediction]
) -> Scores:
    """Score the ids given to the gold spans, and separately the concepts that training lacked."""
    graph, index = tagger.graph, tagger.id_assigner.index
    learnt_ids = set(graph.column("id", [node for _, node in index.learnt_names]))
    gold = [[span for span in tagger.task.gold(e) if span.ids] for e in examples]
    queries = [(e.texts[0], [s[:2] for s in row]) for e, row in zip(examples, gold, strict=True)]
    found, spans = index.search_spans(queries, 1), [span for row in gold for span in row]
    answers = zip(found.fits, graph.column("id", found.nodes[:, 0].clip(min=0)), spans, strict=True)
    is_right = np.array([fits and id in span.ids for fits, id, span in answers], bool)
    is_new = np.array([learnt_ids.isdisjoint(span.ids) for span in spans], bool)

    new_gold = [[span for span in row if learnt_ids.isdisjoint(span.ids)] for row in gold]
    new_predicted = [
        [s for s in p.answer if s["id"] and s["id"] not in learnt_ids] for p in predictions
    ]
    unseen: Scores = {"spans": int(is_new.sum())}
    if is_new.any():
        unseen["id_f1"] = id_scores(new_gold, new_predicted)["id_f1"]
        unseen["id_accuracy"] = 100 * float(is_right[is_new].mean())
    return {"id_accuracy": 100 * float(is_right.mean()), "unseen": unseen}


def baseline_scores(
    tagger: Tagger, examples: Sequence[Example], predictions: Sequence[Prediction]
) -> Scores:
    """Score the linker alone, and with its lexicon. `predictions` are the tagger's."""
    scores = {}
    for source, baseline in tagger.baselines().items():
        predicted = predictions if source == tagger.source else baseline(examples)
        scores[str(source)] = main_scores(tagger.task.score(examples, predicted))
    return scores


def main_scores(scores: Scores) -> dict[str, float]:
    return {name: scores[name] for name in ("f1", "macro_f1", "id_f1") if name in scores}
