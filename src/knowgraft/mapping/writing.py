"""Write look-up's answers as JSON, as tables, and as marked texts for annotation tools."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import pyarrow as pa

from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft._support.files.atomic import check_output
from knowgraft.data.examples import Example
from knowgraft.data.results import Pairs, ResultWriter, Row
from knowgraft.data.spans import UNTYPED
from knowgraft.data.writing import WRITERS, LabelForm, Mark, MarkedText
from knowgraft.data.writing.input_columns import other_cells
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.answers import TermAnswer
from knowgraft.mapping.sssom import write_sssom

_CANDIDATE = {
    **dict.fromkeys(["id", "label", "name", "reason"], pa.string()),
    "score": pa.float64(),
    "broader": pa.bool_(),
}
_COLUMNS = {
    **dict.fromkeys(["text", "answer", "label"], pa.string()),
    "confidence": pa.float64(),
    "reason": pa.string(),
    "broader": pa.bool_(),
    "negated": pa.bool_(),
    "expanded": pa.string(),
    **dict.fromkeys(["start", "end"], pa.int64()),
    "candidates": pa.list_(pa.struct(_CANDIDATE)),
}


@dataclass(frozen=True)
class AnswerWriter(ResultWriter[TermAnswer]):
    """Writes the usual formats, and also SSSOM."""

    columns = _COLUMNS
    graph: KnowledgeGraph | None = None
    """SSSOM needs it for the scopes of synonyms."""

    @classmethod
    def check(
        cls, path: Path, to: str | None, force: bool, keep: bool, inputs: Iterable[object]
    ) -> str | None:
        if to not in (None, "sssom", *WRITERS):
            raise unknown("format", str(to), ["sssom", *WRITERS])
        if to != "sssom":
            return super().check(path, to, force, keep, inputs)
        if keep:
            raise KnowgraftError("SSSOM has fixed columns. Leave out --keep.")
        check_output(path, force, inputs=inputs)
        return to

    def write(
        self, pairs: Pairs[TermAnswer], path: Path, to: str | None, force: bool, keep: bool
    ) -> None:
        if to == "sssom":
            assert self.graph is not None
            write_sssom((answer for _, answer in pairs), self.graph, path, force)
        else:
            super().write(pairs, path, to, force, keep)

    def record(self, example: Example, result: TermAnswer) -> Row:
        return result

    def table_row(self, example: Example, result: TermAnswer) -> Row:
        return {name: result.get(name) for name in ("id", *_COLUMNS)}

    def marked_texts(self, pairs: Pairs[TermAnswer], keep: bool) -> Iterator[MarkedText]:
        """Yield each document with a mark for each term. A term with no answer has no id."""
        (graph,) = self.graph_names
        form = LabelForm(labels={graph: ""})
        for (id, text), group in itertools.groupby(pairs, _document):
            terms = list(group)
            marks = [
                _mark(example, answer, graph) for example, answer in terms if answer["text"].strip()
            ]
            first_example, _ = terms[0]
            columns = other_cells(first_example) if keep else None
            yield MarkedText(id, text, marks).with_fields(form=form, columns=columns)


def _document(pair: tuple[Example, TermAnswer]) -> tuple[str | int, str]:
    example, _ = pair
    return example.id, example.texts[0]


def _mark(example: Example, answer: TermAnswer, graph: str) -> Mark:
    """Mark a term without its outer spaces. The label is its annotated type, or else `graph`."""
    term = answer["text"]
    start = example.marked[0][0] + len(term) - len(term.lstrip())
    end = start + len(term.strip())
    label = next((span.label for span in example.label or () if span.label != UNTYPED), graph)
    return Mark(start, end, label, answer["answer"], answer["confidence"], answer["label"] or "")
