"""Pre-annotation: lay out the model's answer as a draft for a person to correct."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any, TypedDict

from knowgraft._support.errors import LimitError
from knowgraft.models.explaining import wording
from knowgraft.network.predictor import network_outputs
from knowgraft.serving import inputs, nodes
from knowgraft.serving.nodes import NodeSummary
from knowgraft.serving.service import Service
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.encoding.rows import Row
from knowgraft.text.assertions import STATUSES

_MAX_OPTIONS = 5
_NOTHING_FOUND = "No concept was found in this text. Mark any that were missed."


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
    options: list[DraftOption]
    """The answer's labels, and the likeliest others."""
    unread: list[Unread]
    """The parts of a long input that the model had no room for."""
    remarks: list[str]
    """Reasons to doubt the answer, in plain words."""


def empty_draft() -> Draft:
    return {"answer": None, "marks": [], "options": [], "unread": [], "remarks": []}


def make_draft(service: Service, given: inputs.Input) -> Draft:
    texts, max_length = inputs.texts_in(service, given), service.options.max_text_length
    if (length := sum(map(len, texts))) > max_length:
        raise LimitError(
            f"This text has {length:,} characters, and the server reads up to {max_length:,}. "
            "Split it, or serve with more --max-text-length."
        )
    found = empty_draft()
    if not any(map(str.strip, texts)):
        return found | {"remarks": ["The text is empty, so there is no answer."]}
    if model := service.model:
        (example,) = inputs.examples(service, [given], max_length + 1)  # fields may be joined
        texts = [*example.texts] if example.marked else texts  # without any inline tags
        (output,) = network_outputs(model.predictor, [example])
        (prediction,) = model.predictor.predict([example], outputs=[output])
        found["unread"] = [*_unread(texts, output.rows)] if prediction.truncated else []
    else:
        prediction = Prediction(0, service.linked_spans(texts[0]))

    if service.task == "tagging":
        found["marks"] = [make_mark(service, 0, span) for span in prediction.answer]
        return found | {"remarks": [] if found["marks"] else [_NOTHING_FOUND]}
    found["marks"] = [make_mark(service, m["segment"], m) for m in service.mentions(texts)]
    is_linked = bool(found["marks"] or not service.graphs)
    found["remarks"] = wording.doubts(prediction.to_dict(), is_linked)
    if prediction.start is not None:
        place = {"start": prediction.start, "end": prediction.end}
        confidence = prediction.probabilities.get(prediction.answer)
        return found | {"answer": place | {"confidence": confidence}}
    return found | {"answer": prediction.answer, "options": _options(service, prediction)}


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
