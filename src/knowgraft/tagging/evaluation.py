"""Concept ids in labelled data, and the scores of a tagger that rest on them."""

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


def with_own_ids(examples: Sequence[Example], graph: KnowledgeGraph) -> list[Example]:
    """The examples with each id as the graph spells it. Ids that it lacks stay, and are named."""
    lacking: Counter[str] = Counter()

    @cache
    def resolved(id: str) -> list[str]:
        return graph.column("id", ids.resolve(graph, id))

    def own(span: Span) -> Span:
        lacking.update(id for id in span.ids if not resolved(id))
        return span._replace(ids=dict.fromkeys(o for id in span.ids for o in resolved(id) or [id]))

    examples = [replace(e, label=tuple(map(own, spans_of(e)))) for e in examples]
    if lacking:
        log.warning(
            f"{graph.name} lacks {len(lacking):,} ids, used {lacking.total():,} times in the "
            f"labels: {listing(id for id, _ in lacking.most_common())}. No answer can match them."
        )
    return examples


def concept_scores(
    tagger: Tagger, examples: Sequence[Example], predictions: Sequence[Prediction]
) -> Scores:
    """The accuracy of ids on the gold spans, and the scores on concepts that training lacked."""
    graph, index = tagger.graph, tagger.id_assigner.index
    seen = set(graph.column("id", [node for _, node in index.learnt_names]))
    gold = [[span for span in tagger.task.gold(e) if span.ids] for e in examples]
    asked = [(e.texts[0], [s[:2] for s in own]) for e, own in zip(examples, gold, strict=True)]
    found, spans = index.search_spans(asked, 1), [span for own in gold for span in own]
    answers = zip(found.fits, graph.column("id", found.nodes[:, 0].clip(min=0)), spans, strict=True)
    is_right = np.array([fits and id in span.ids for fits, id, span in answers], bool)
    is_new = np.array([seen.isdisjoint(span.ids) for span in spans], bool)

    new_gold = [[span for span in own if seen.isdisjoint(span.ids)] for own in gold]
    new_said = [[s for s in p.answer if s["id"] and s["id"] not in seen] for p in predictions]
    unseen: Scores = {"spans": int(is_new.sum())}
    if is_new.any():
        unseen["id_f1"] = id_scores(new_gold, new_said)["id_f1"]
        unseen["id_accuracy"] = 100 * float(is_right[is_new].mean())
    return {"id_accuracy": 100 * float(is_right.mean()), "unseen": unseen}


def baseline_scores(
    tagger: Tagger, examples: Sequence[Example], predictions: Sequence[Prediction]
) -> Scores:
    """Score the linker alone, and with its corrected lexicon. `predictions` are the tagger's."""
    return {
        name: headline(
            tagger.task.score(
                examples, predictions if name == tagger.source else baseline(examples)
            )
        )
        for name, baseline in tagger.baselines().items()
    }


def headline(scores: Scores) -> dict[str, float]:
    return {name: scores[name] for name in ("f1", "macro_f1", "id_f1") if name in scores}
