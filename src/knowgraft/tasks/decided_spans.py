"""Let a graph's decisions overrule the spans and ids that a model predicts."""

from collections.abc import Callable, Sequence

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.decided import ScoredMention, decided_phrases
from knowgraft.linking.mentions import Mention
from knowgraft.tasks.tagging import FoundSpan, Tagging, found_span
from knowgraft.text.tokens import Offsets

_PREDICTED = "predicted"


def overrule_spans(
    task: Tagging,
    graph: KnowledgeGraph,
    text: str,
    spans: list[FoundSpan],
    types_of: Callable[[list[Offsets]], Sequence[str]] | None = None,
) -> list[FoundSpan]:
    """Return one text's spans under the decisions.

    A decided phrase that was not predicted takes the type of a span that it overlaps, or else
    the one that `types_of` gives it.
    """
    predicted = {(span["start"], span["end"]): span for span in spans}
    nodes = graph.indices(span["id"] or "" for span in predicted.values()).tolist()
    found = [
        ScoredMention(Mention(*at, (node,), (1.0,)), span["confidence"], _PREDICTED)
        for (at, span), node in zip(predicted.items(), nodes, strict=True)
    ]
    ruled = decided_phrases(graph.decisions).overrule(text, found, near=True)
    ruled = [one for one in ruled if task.layers > 1 or not one.nested]
    kept = {one.mention[:2] for one in ruled if one.match == _PREDICTED}
    decided = [one for one in ruled if one.match != _PREDICTED]
    types = {one.mention[:2]: _overlapped_type(one.mention, spans) for one in decided}
    untyped = [at for at, name in types.items() if name is None]
    if untyped and types_of and len(task.labels) > 1:
        types |= zip(untyped, types_of(untyped), strict=True)
    result = [span for span in spans if (span["start"], span["end"]) in kept]
    for (start, end, (node,), _), confidence, _, _ in decided:
        span = found_span(text, start, end, types[start, end] or task.labels[0], confidence)
        result.append(span | {"id": graph.entity(node).id})
    return sorted(result, key=lambda span: (span["start"], -span["end"]))


def _overlapped_type(mention: Mention, spans: list[FoundSpan]) -> str | None:
    def shared(span: FoundSpan) -> int:
        return min(span["end"], mention.end) - max(span["start"], mention.start)

    nearest = max(spans, key=shared, default=None)
    return nearest["label"] if nearest and shared(nearest) > 0 else None
