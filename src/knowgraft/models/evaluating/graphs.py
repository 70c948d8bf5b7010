"""Score a graph with no model: as `link` on texts with spans, and as `lookup` on terms."""

import heapq
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.options import names, split
from knowgraft._support.report import log
from knowgraft.data.examples import Data, Example
from knowgraft.data.layouts.mention_rows import CONTEXT
from knowgraft.data.options import DataOptions
from knowgraft.graph.opening import open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate.linker import LIKELY
from knowgraft.linking.link import link
from knowgraft.linking.mentions import LinkOptions, MentionOptions
from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.options import LookupOptions
from knowgraft.models.evaluating.answers import check_spans, document_of
from knowgraft.models.evaluating.confidence import CheckedAnswers
from knowgraft.models.evaluating.gold import read_gold
from knowgraft.models.lookup import lookup
from knowgraft.scoring.thresholds import Answer
from knowgraft.tagging.evaluation import has_ids, spans_of
from knowgraft.tasks.base import Scores
from knowgraft.tasks.metrics import f_scores, id_scores

_RANKS, _WRONG = (1, 5, 10), 50
_OF_LINK = {*names(MentionOptions), *names(LinkOptions)}
_OF_LOOKUP = {*names(LookupOptions)}
GRAPH_OPTIONS = _OF_LINK | _OF_LOOKUP


def score_graph(
    source: Any, data: Any, precision: float | None, options: Mapping[str, Any]
) -> Scores:
    """Score a graph or its look-up index. `options` are those of the data, `link` and `lookup`."""
    settings = {name: value for name, value in options.items() if name in GRAPH_OPTIONS}
    (reading,) = split({k: v for k, v in options.items() if k not in settings}, DataOptions)
    if precision is not None and settings.get("min_confidence"):
        raise KnowgraftError(
            "--precision finds the --min-confidence to use, so give only one of them."
        )
    is_index = isinstance(source, TermIndex)
    graph = source.graph if is_index else _open(source, settings.get("language"))
    examples, are_terms = read_gold(data, reading, graph)
    kind, job, known = ("terms", "lookup", _OF_LOOKUP) if are_terms else ("spans", "link", _OF_LINK)
    for name in sorted(settings.keys() - known):
        flag = name.replace("_", "-")
        raise KnowgraftError(
            f"The data has {kind}, so `{job}` is scored, which has no --{flag}. Leave it out."
        )
    if are_terms:
        scores, checked = _score_lookup(source if is_index else graph, graph, examples, settings)
    elif has_ids(examples) or precision is None:
        scores, checked = _score_link(graph, examples, settings)
    elif any(map(spans_of, examples)):
        raise KnowgraftError("The data's spans have no ids, so no link can be checked. Add them.")
    else:
        raise KnowgraftError(
            "The data has no right mention, so no threshold reaches a precision. Check more texts."
        )
    head = {"score": scores[scores["metric"]], "metric": scores["metric"], "scored_as": job}
    head["examples"] = len(examples)
    return head | scores | (checked.scores(precision) if has_ids(examples) else {})


def _open(source: Any, language: Any) -> KnowledgeGraph:
    try:
        return open_graph(source, language=language)
    except KnowgraftError as error:
        if isinstance(source, str | Path) and not Path(source).is_file():
            raise KnowgraftError(
                f"{source} is not a model folder, and cannot be read as a graph either. {error}"
            ) from error
        raise


def _score_link(
    graph: KnowledgeGraph, examples: Sequence[Example], settings: Mapping[str, Any]
) -> tuple[Scores, CheckedAnswers]:
    found = link([e.texts[0] for e in examples], graph, **{"assertions": False, **settings})
    gold = [spans_of(example) for example in examples]
    wanted = {(n, span.start, span.end) for n, spans in enumerate(gold) for span in spans}
    linked = [(n, mention) for n, mentions in enumerate(found) for mention in mentions]
    places = {(n, mention["start"], mention["end"]) for n, mention in linked}
    scores: Scores = {"metric": "f1", **f_scores(len(wanted & places), len(places), len(wanted))}
    answers = check_spans(examples, gold, found)
    # Under its default, the approximate linker's threshold also proposes mentions, never checked.
    lowest = LIKELY if any("match" in mention for _, mention in linked) else 0
    checked = CheckedAnswers(answers, len(examples), lowest=lowest)
    if not has_ids(examples):
        log.warning("The data's spans have no ids, so only their positions are scored.")
        return scores, checked
    nested = [a.is_right for a, (_, m) in zip(answers, linked, strict=True) if m.get("nested")]
    if nested and not any(nested):
        log.info(
            f"All {len(nested):,} mentions that lie inside other mentions are wrong in this data. "
            "Try --no-nested."
        )

    def mistake(example: Example, mention: Mapping[str, Any]) -> dict[str, Any]:
        text, start, end = example.texts[0], mention["start"], mention["end"]
        right = [id for span in spans_of(example) if span[:2] == (start, end) for id in span.ids]
        shown = f"{text[:start][-CONTEXT // 2 :]}[{text[start:end]}]{text[end:][: CONTEXT // 2]}"
        return _mistake(graph, example, shown, right, mention["id"], mention["confidence"])

    wrong = (pair for pair, answer in zip(linked, answers, strict=True) if not answer.is_right)
    surest = heapq.nlargest(_WRONG, wrong, key=lambda pair: pair[1]["confidence"])
    scores |= {"metric": "id_f1", **id_scores(gold, found)}
    return scores | {"wrong": [mistake(examples[n], mention) for n, mention in surest]}, checked


def _score_lookup(
    source: Any, graph: KnowledgeGraph, terms: Sequence[Example], settings: Mapping[str, Any]
) -> tuple[Scores, CheckedAnswers]:
    unlabelled = [Example(t.id, t.texts, marked=t.marked, where=t.where) for t in terms]
    found = lookup(Data("", unlabelled), source, **settings)
    rows = list(zip(terms, (term.label[0].ids for term in terms), found, strict=True))
    answered = {
        n: Answer(one["confidence"], one["answer"] in right, document_of(term, n), one["answer"])
        for n, (term, right, one) in enumerate(rows)
        if one["answer"]
    }
    wrong = [row for row in rows if row[2]["answer"] not in (row[1] or [None])]
    scores: Scores = {"metric": "accuracy", "accuracy": 100 * (1 - len(wrong) / len(rows))}
    ranked = [(right, [c["id"] for c in one["candidates"]]) for _, right, one in rows if right]
    for k in _RANKS:
        if k <= settings.get("candidates", LookupOptions.candidates):
            hits = sum(not set(right).isdisjoint(listed[:k]) for right, listed in ranked)
            scores[f"recall_at_{k}"] = 100 * hits / len(ranked)
    surest = heapq.nlargest(_WRONG, wrong, key=lambda row: row[2]["confidence"])
    scores["wrong"] = [
        _mistake(graph, term, one["text"], right, one["answer"], one["confidence"])
        for term, right, one in surest
    ]
    return scores, CheckedAnswers([*answered.values()], len(terms), [*answered])


def _mistake(
    graph: KnowledgeGraph,
    example: Example,
    text: str,
    right: Iterable[str],
    answer: str | None,
    confidence: float,
) -> dict[str, Any]:
    def describe(id: str) -> str:
        return f"{id} ({graph[id].label})" if id in graph else id

    return {
        "id": example.id,
        "text": text,
        "label": ", ".join(map(describe, right)),
        "answer": describe(answer) if answer else "",
        "confidence": round(confidence, 2),
    }
