"""The types that every layout is read into: examples, their spans and their relations."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from types import MappingProxyType
from typing import Any, NamedTuple, Self, TypedDict

from knowgraft._support.errors import KnowgraftError


class NoLabelsError(KnowgraftError):
    """Labels are needed, but the data holds only texts."""


class _SpanFields(NamedTuple):
    start: int
    end: int
    label: str = ""


class Span(_SpanFields):
    """Characters of an example's last text, end exclusive: an answer, or a tagged entity.

    It unpacks to, and equals, `(start, end, label)`. Its other attributes are no part of the tuple.
    """

    ids: tuple[str, ...] = ()
    """The ids of the concepts that the span names, as the file spells them."""
    statuses: Mapping[str, bool] = MappingProxyType({})
    """What the text asserts, such as `{"negated": True}`. It has only those that the file gives."""

    def __new__(
        cls,
        start: int,
        end: int,
        label: str = "",
        ids: Iterable[str] = (),
        statuses: Mapping[str, bool] | None = None,
    ) -> Self:
        span = super().__new__(cls, start, end, label)
        if ids:
            span.ids = (ids,) if isinstance(ids, str) else tuple(ids)
        if statuses:
            span.statuses = dict(statuses)
        return span

    def _asdict(self) -> dict[str, Any]:
        return super()._asdict() | vars(self)

    def _replace(self, **changes: Any) -> Self:
        return type(self)(**self._asdict() | changes)

    __replace__ = _replace


class Relation(NamedTuple):
    """A fact that a text states. Each end is a span of the text, or a concept's id."""

    label: str
    head: Span | str
    tail: Span | str


class SourceRow(NamedTuple):
    """The table row that an example came from, for an output that keeps the input's columns."""

    cells: dict[str, Any]
    texts: tuple[str, ...]
    """The columns whose cells are the example's texts, unchanged."""


@dataclass(slots=True)
class Example:
    """One input of a task, with its label if it has one. Every layout is read into these."""

    id: str | int
    texts: tuple[str, ...]
    """A text, a pair, or a question and its passage."""
    label: Any = None
    """A class, a number, a tuple of classes, a choice's index or a tuple of `Span`s, by task."""
    choices: tuple[str, ...] = ()
    marked: tuple[tuple[int, int], ...] = ()
    """The start and end of each span of the last text that the file marks as input."""
    group: str | None = None
    """Examples of one group stay on one side of a split."""
    question: str | None = None
    """In a multiple-response task, the question that this answer belongs to."""
    mentions: list[dict[str, Any]] | None = None
    """Mentions from another linker, used in place of linking."""
    where: str = ""
    """The file and line, for messages."""
    relations: tuple[Relation, ...] = ()
    marked_ids: tuple[tuple[str, ...], ...] = ()
    """The concept ids of each marked span, if the file gives any. The span is linked to them."""
    row: SourceRow | None = field(default=None, compare=False, repr=False)
    """The whole row of the input. It is set only if the data was opened with `keep`."""

    @property
    def segments(self) -> tuple[str, ...]:
        """The texts and then the choices. A mention's `segment` is an index into these."""
        return (*self.texts, *self.choices)


class ColumnChoices(TypedDict, total=False):
    """How a model's data was read, as its folder stores it. Most are fields of `DataOptions`."""

    text_columns: Sequence[str]
    pair_columns: Sequence[str]
    label_columns: Sequence[str]
    choice_columns: Sequence[str]
    span_columns: Sequence[str]
    pair_sentences: int
    id_column: str
    label_separator: str
    decimal_comma: bool
    inclusive_ends: bool
    """Whether a TACRED span's end is its last token. This is detected, and is not an option."""


def column_names(choices: Mapping[str, Any]) -> list[str]:
    """Return the names of all the columns that some `ColumnChoices` mention."""
    names: list[str] = []
    for option, value in choices.items():
        if option.endswith("_columns"):
            names += value
        elif option.endswith("_column"):
            names.append(value)
    return names


@dataclass
class Data:
    """A data set: its task, its examples, and how they were read."""

    task: str
    examples: Iterable[Example]
    metric: str | None = None
    """The official metric, where the layout is that of a known benchmark."""
    columns: ColumnChoices = field(default_factory=ColumnChoices)
    layout: str = ""


def data_name(data: Any) -> str:
    """Return what messages call the data that a user passed."""
    return str(data) if isinstance(data, str | Path) else "the data"
