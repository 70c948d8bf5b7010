"""A spaCy component, which `nlp.add_pipe("knowgraft")` finds through an entry point.

spaCy imports this module for every pipeline, so it imports the rest of knowgraft lazily.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from spacy.language import Language
from spacy.tokens import Doc, Span, SpanGroup
from spacy.util import filter_spans, minibatch

if TYPE_CHECKING:
    from knowgraft.data.writing import MarkedText
    from knowgraft.integrations.pipeline_annotator import PipelineAnnotator

DEFAULTS: dict[str, Any] = {
    "graph": None,
    "model": None,
    "approximate": None,
    "min_confidence": None,
    "decisions": None,
    "options": {},
    "label": None,
    "spans_key": "knowgraft",
    "overwrite_ents": False,
}


@Language.factory("knowgraft", default_config=DEFAULTS, assigns=["doc.ents", "doc.spans"])
def make_component(
    nlp: Language,
    name: str,
    graph: Any,
    model: str | None,
    approximate: bool | None,
    min_confidence: float | None,
    decisions: Any,
    options: dict[str, Any],
    label: str | None,
    spans_key: str,
    overwrite_ents: bool,
) -> "Component":
    """Make the component. The keywords are the `config` of `nlp.add_pipe("knowgraft")`.

    Give a `graph`, a list of them, or a `model`'s folder. It is opened on first use.
    `approximate` and `min_confidence` are as for `link`, and a model takes only the second.
    `decisions` are a file or several, which a saved pipeline no longer needs.
    `options` holds any other options of `link`, or a model's `top`, `device` and `precision`.

    `label` is the spans' label, by default the graph's name or the model's type. `spans_key` names
    the span group, whose `attrs["scores"]` are the confidences. Entities that are already in
    `doc.ents` stand. With `overwrite_ents`, the new spans replace those that they overlap.
    """
    from knowgraft.integrations.pipeline_annotator import PipelineAnnotator

    chosen = {"approximate": approximate, "min_confidence": min_confidence, "decisions": decisions}
    if model is not None and not approximate:  # pipelines were saved with False beside a model
        del chosen["approximate"]
    settings = options | {name: value for name, value in chosen.items() if value is not None}
    _declare_extensions()
    return Component(PipelineAnnotator(graph, model, settings), label, spans_key, overwrite_ents)


@dataclass(eq=False)
class Component:
    """A graph or a tagger sets `doc.ents` and a span group. A classifier sets `doc.cats`."""

    annotator: "PipelineAnnotator"
    label: str | None
    spans_key: str
    overwrite_ents: bool

    def __call__(self, doc: Doc) -> Doc:
        return next(self.pipe([doc]))

    def pipe(self, docs: Iterable[Doc], *, batch_size: int = 256) -> Iterator[Doc]:
        _declare_extensions()  # in a spawned process, the component comes from a pickle
        for batch in minibatch(docs, batch_size):
            for doc, marked in zip(batch, self.annotator([d.text for d in batch]), strict=True):
                if marked.form.kind == "spans":
                    self._set_spans(doc, marked)
                else:
                    doc.cats.update((one.label, one.confidence) for one in marked.answers)
                yield doc

    def to_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> None:
        """Save a copy of the graph or the model, so that the pipeline needs no other file."""
        self.annotator.save(Path(path))

    def from_disk(self, path: str | Path, *, exclude: Sequence[str] = ()) -> "Component":
        self.annotator = self.annotator.saved_in(Path(path))
        return self

    def to_bytes(self, *, exclude: Sequence[str] = ()) -> bytes:
        """Return all that `to_disk` saves."""
        return self.annotator.to_bytes()

    def from_bytes(self, content: bytes, *, exclude: Sequence[str] = ()) -> "Component":
        self.annotator = self.annotator.from_bytes(content)
        return self

    def _set_spans(self, doc: Doc, marked: "MarkedText") -> None:
        """Set the spans. A mention that starts or ends inside a token expands to cover it."""
        spans, scores = [], []
        for start, end, label, id, confidence, name, statuses, cues in marked.marks:
            span = doc.char_span(start, end, self.label or label, id or "", alignment_mode="expand")
            if span:
                span._.kb_name, span._.kb_confidence = name, confidence
                span._.cues = [dict(cue) for cue in cues]
                for status, holds in statuses.items():
                    span._.set(status, holds)
                spans.append(span)
                scores.append(confidence)
        key = self.spans_key
        doc.spans[key] = SpanGroup(doc, name=key, spans=spans, attrs={"scores": scores})
        outermost = filter_spans(spans)
        preferred, others = (outermost, doc.ents) if self.overwrite_ents else (doc.ents, outermost)
        taken = {token.i for span in preferred for token in span}
        doc.ents = [*preferred, *(s for s in others if taken.isdisjoint(t.i for t in s))]


def _declare_extensions() -> None:
    from knowgraft.text.assertions import STATUSES

    for name in ("kb_name", "kb_confidence", *STATUSES, "cues"):
        if not Span.has_extension(name):
            Span.set_extension(name, getter=partial(_get, name), setter=partial(_set, name))


# spaCy keeps an extension's value by offsets alone, so spans of the same words would share one.
# Ours are kept by id and label too, under a key of the form that spaCy shifts when it joins docs.
def _key(span: Span, name: str = "knowgraft") -> Any:
    return "._.", name, span.start_char, span.end_char


def _get(name: str, span: Span) -> Any:
    stored = span.doc.user_data
    by_label = stored.get(_key(span), {}).get(span.kb_id_, {})
    labels = [span.label_, *(by_label if span.kb_id_ else ())]  # a node may have been relabelled
    values = (by_label[label][name] for label in labels if name in by_label.get(label, ()))
    return next(values, stored.get(_key(span, name)))  # the latter in a doc stored by 0.1.0


def _set(name: str, span: Span, value: Any) -> None:
    by_label = span.doc.user_data.setdefault(_key(span), {}).setdefault(span.kb_id_, {})
    by_label.setdefault(span.label_, {})[name] = value
