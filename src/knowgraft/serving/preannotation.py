"""Pre-annotation: lay out the model's answer as a draft for a person to correct."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

from knowgraft._support.errors import LimitError, listing
from knowgraft.data.examples import Example
from knowgraft.models.explaining.doubts import doubts
from knowgraft.network.predictor import network_outputs
from knowgraft.serving import deciding, inputs, nodes
from knowgraft.serving.nodes import NodeSummary
from knowgraft.serving.service import Service
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.encoding.rows import Row
from knowgraft.text.assertions import STATUSES

_MAX_OPTIONS = 5
_EMPTY = "The text is empty, so there is no answer."


class DraftMark(TypedDict):
    segment: int
    """Which of the input's texts holds the mark, in the order of the fields."""
    start: int
    end: int
    label: str | None
    """The type of a tagged span."""
    node: NodeSummary | None
    confidence: float | None
    statuses: dict[str, bool | None]
    """Each status, such as `negated`. It is null where it is not known."""
    is_decided: bool
    """Whether a decision on its phrase gave it."""


class DraftOption(TypedDict):
    label: str
    """The label as it is written in training data."""
    name: str
    node: NodeSummary | None
    confidence: float | None


class Unread(TypedDict):
    segment: int
    start: int
    end: int


class Draft(TypedDict):
    answer: Any
    """The answer of /predict, except that spans are in `marks`. It is null for a blank input."""
    marks: list[DraftMark]
    """The answer's spans, or else the graph's mentions."""
    decided: list[deciding.Place]
    """The places of a tagged text that decisions cover, those that are never linked included."""
    options: list[DraftOption]
    """The answer's labels, and the likeliest others."""
    unread: list[Unread]
    """The parts of a long input that the model had no room for."""
    remarks: list[str]
    """Reasons to doubt the answer, in plain words."""


def empty_draft() -> Draft:
    return {"answer": None, "marks": [], "decided": [], "options": [], "unread": [], "remarks": []}


def make_drafts(
    service: Service, given: Sequence[inputs.Input], decisions: deciding.Given
) -> list[Draft]:
    """Predict the inputs in one batch, under a request's decisions."""
    texts = [_checked_texts(service, one) for one in given]
    drafts = [empty_draft() | {"remarks": [_EMPTY]} for _ in given]
    filled = [at for at, parts in enumerate(texts) if any(map(str.strip, parts))]
    decided = deciding.merged(service.decisions, decisions)
    if service.model and filled:
        limit = service.options.max_text_length + 1  # fields may be joined
        examples = inputs.examples(service, [given[at] for at in filled], limit)
        answers = _model_drafts(service, examples, [texts[at] for at in filled], decisions)
    else:
        spans = service.linked_spans([texts[at][0] for at in filled], decided.by_graph)
        answers = [empty_draft() | {"marks": _marks(service, found)} for found in spans]
    for at, draft in zip(filled, answers, strict=True):
        is_about_marks = service.task == "tagging" and service.graphs
        drafts[at] = _with_decided(draft, texts[at][0], decided) if is_about_marks else draft
    return drafts


def _checked_texts(service: Service, given: inputs.Input) -> list[str]:
    texts, max_length = inputs.texts_in(service, given), service.options.max_text_length
    if (length := sum(map(len, texts))) > max_length:
        raise LimitError(
            f"This text has {length:,} characters, and the server reads up to {max_length:,}. "
            "Split it into shorter texts."
        )
    return texts


def _model_drafts(
    service: Service, examples: list[Example], texts: list[list[str]], given: deciding.Given
) -> list[Draft]:
    predictor = service.model_under(given).predictor
    outputs = network_outputs(predictor, examples)
    predictions = predictor.predict(examples, outputs=outputs)
    reads_links = predictor.network and predictor.network.processor.channels
    is_compared = reads_links and service.task != "tagging"
    unlinked = predictor.without_knowledge().predict(examples) if is_compared else None
    decisions = deciding.merged(service.decisions, given).by_graph
    drafts = [empty_draft() for _ in examples]
    for at, (draft, example, said) in enumerate(zip(drafts, examples, predictions, strict=True)):
        parts = [*example.texts] if example.marked else texts[at]  # without any inline tags
        draft["unread"] = [*_unread(parts, outputs[at].rows)] if said.truncated else []
        if service.task == "tagging":
            draft["marks"] = _marks(service, said.answer)
            continue
        draft["marks"] = _marks(service, service.mentions(parts, decisions))
        draft["answer"], draft["options"] = _answer(service, said)
        draft["remarks"] = doubts(
            said.to_dict(),
            unlinked[at].to_dict() if unlinked else None,
            is_linked=bool(draft["marks"] or not service.graphs),
            is_unfamiliar=predictor.info.is_unfamiliar(example),
        )
    return drafts


def _answer(service: Service, prediction: Prediction) -> tuple[Any, list[DraftOption]]:
    if prediction.start is None:
        return prediction.answer, _options(service, prediction)
    confidence = prediction.probabilities.get(prediction.answer)
    return {"start": prediction.start, "end": prediction.end, "confidence": confidence}, []


def _with_decided(draft: Draft, text: str, decided: deciding.Merged) -> Draft:
    """Add the places that decisions cover, and tell which marks they gave."""
    phrases = [one.phrase for decisions in decided.by_graph for one in decisions]
    draft["decided"] = deciding.places(decided.by_graph[0].graph, phrases, text)
    for mark in draft["marks"]:
        found = (one.find(text[mark["start"] : mark["end"]]) for one in decided.by_graph)
        ids = {decision.id for decision in found if decision}
        mark["is_decided"] = mark["node"] is not None and mark["node"]["id"] in ids
    if decided.unknown:
        draft["remarks"].append(
            f"The graph lacks the concepts that you chose for {listing(sorted(decided.unknown))}. "
            "Withdraw those decisions under Phrases."
        )
    return draft


def _marks(service: Service, spans: Sequence[Any]) -> list[DraftMark]:
    return [make_mark(service, span.get("segment", 0), span) for span in spans]


def make_mark(service: Service, segment: int, span: Any) -> DraftMark:
    """Convert a tagger's span or a linker's mention to a mark."""
    return {
        "segment": segment,
        "start": span["start"],
        "end": span["end"],
        "label": span.get("label"),
        "node": _summary(service, span["id"], span.get("graph")),
        "confidence": span.get("confidence"),
        "statuses": {status: span.get(status) for status in STATUSES},
        "is_decided": False,
    }


def make_option(service: Service, label: str, confidence: float | None = None) -> DraftOption:
    scheme, node = service.scheme, None
    if scheme and scheme.by_id:
        node = _summary(service, label, scheme.graph.name)
    elif scheme and label in scheme.labels:
        node = _summary(service, scheme.ids[scheme.labels.index(label)], scheme.graph.name)
    name = node["name"] if node else label
    return {"label": label, "name": name, "node": node, "confidence": confidence}


def _summary(service: Service, id: str | None, graph_name: str | None) -> NodeSummary | None:
    found = None if id is None else service.node(id, graph_name)
    return nodes.summary(*found) if found else None


def _options(service: Service, prediction: Prediction) -> list[DraftOption]:
    probabilities, answer = prediction.probabilities, prediction.answer
    labels = [*probabilities]
    if prediction.index is None:  # a multiple-choice question shows all its choices, in order
        ranked = sorted(labels, key=probabilities.__getitem__, reverse=True)
        chosen = {*answer} if isinstance(answer, list) else {answer}
        labels = [label for i, label in enumerate(ranked) if i < _MAX_OPTIONS or label in chosen]
    return [make_option(service, label, probabilities[label]) for label in labels]


def _unread(texts: Sequence[str], rows: Sequence[Row]) -> Iterator[Unread]:
    """Yield the gaps between the tokens that the model read, if they hold a letter or digit."""
    read: dict[str, set[tuple[int, int]]] = defaultdict(set)
    for row in rows:
        for segment, text in enumerate(row.texts, 1):
            read[text].update(map(tuple, row.offsets[row.words(segment)].tolist()))
    for segment, text in enumerate(texts):
        position = 0
        for start, end in [*sorted(read[text]), (len(text), 0)] if text in read else ():
            if any(map(str.isalnum, text[position:start])):
                yield {"segment": segment, "start": position, "end": start}
            position = max(position, end)
