"""The input of every writer: a text with its spans or its labels."""

from collections.abc import Mapping, Sequence
from statistics import fmean
from types import MappingProxyType
from typing import Any, Literal, NamedTuple, Self

from knowgraft.text.assertions import STATUSES, Cue


class Mark(NamedTuple):
    """A labelled span. Its offsets count code points, end exclusive."""

    start: int
    end: int
    label: str
    id: str | None = None
    """The concept that the span names."""
    confidence: float = 1.0
    name: str = ""
    """The concept's name, so that people can check the id."""
    statuses: Mapping[str, bool | None] = MappingProxyType({})
    """What the text asserts of the span. A value is None if the language has no cues."""
    cues: Sequence[Cue] = ()
    """The words that give it those statuses."""

    def with_assertion(self, mention: Mapping[str, Any]) -> "Mark":
        """Return the mark with the statuses and the cues of a mention's record, if it has any."""
        statuses = {status: mention[status] for status in STATUSES if status in mention}
        return self._replace(statuses=statuses, cues=mention.get("cues", ()))

    @property
    def cue_words(self) -> str:
        return "; ".join(dict.fromkeys(cue["text"] for cue in self.cues))


class TextLabel(NamedTuple):
    """A class or a number for a whole text, or for the spans that it has in <e1> and <e2> tags."""

    label: str | float
    name: str = ""
    confidence: float | None = None


class LabelForm(NamedTuple):
    """The kind of label that a reviewer gives each text, and the labels to choose from."""

    kind: Literal["spans", "class", "classes", "number"] = "spans"
    labels: Mapping[str, str] = MappingProxyType({})
    """Every possible label, even if no text has it, with its name or ""."""
    has_statuses: bool = False
    """Whether each span also has statuses, such as `negated`."""


class _MarkedTextFields(NamedTuple):
    id: str | int
    text: str
    marks: Sequence[Mark]


class MarkedText(_MarkedTextFields):
    """A text to write. It unpacks to `(id, text, marks)`, and has the rest as attributes."""

    form: LabelForm = LabelForm()
    answers: Sequence[TextLabel] = ()
    pair: str | None = None
    columns: Mapping[str, Any] | None = None
    """The other cells of the input's row. It is None unless the user asked to keep the input."""

    @property
    def confidence(self) -> float | None:
        """The mean confidence of the marks if the form asks for spans, or else of the answers."""
        scored = self.marks if self.form.kind == "spans" else self.answers
        known = [item.confidence for item in scored if item.confidence is not None]
        return fmean(known) if known else None

    def with_fields(self, **fields: Any) -> Self:
        """Return a copy with some of `form`, `answers`, `pair` and `columns` set."""
        copy = type(self)(*self)
        vars(copy).update(vars(self), **fields)
        return copy
