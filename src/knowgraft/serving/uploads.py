"""Read an uploaded file into inputs, as the command line would read it."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any, TypedDict

from pydantic import Field

from knowgraft._support.errors import KnowgraftError, LimitError
from knowgraft._support.files.source import expand
from knowgraft.data import DataInput
from knowgraft.data.columns import find_id
from knowgraft.data.detection import read_input
from knowgraft.data.examples import Example
from knowgraft.data.terms import read_terms
from knowgraft.serving import files, inputs
from knowgraft.serving.middleware import file_too_large
from knowgraft.serving.nodes import current_id
from knowgraft.serving.preannotation import Draft, DraftMark, empty_draft, make_mark, make_option
from knowgraft.serving.service import Service
from knowgraft.serving.upload_columns import FormatQuery, open_upload, table_of


class UploadQuery(FormatQuery):
    labelled: bool = Field(False, description="Read the file's labels too.")
    id_column: str | None = Field(None, description="As --id-column.")
    numbered: bool = Field(False, description="Take no column as the id.")
    text_column: list[str] = Field([], description="As --text-column. Repeats.")
    pair_column: list[str] = Field([], description="As --pair-column. Repeats.")
    label_column: list[str] = Field([], description="As --label-column. Repeats.")


class UploadedText(TypedDict):
    id: str | int
    has_id: bool
    """Whether the id is the file's own, and not the text's position."""
    input: dict[str, Any]
    labels: Draft | None


class Upload(TypedDict):
    texts: list[UploadedText]
    unused: list[str]
    """The columns that were not read."""
    notes: list[str]
    """What was guessed, repaired or left out."""


def read_upload(service: Service, path: Path, query: UploadQuery) -> Upload:
    with files.reading(path, service.options.max_upload_bytes) as notes:
        given = open_upload(
            service,
            path,
            query,
            id_column=query.id_column,
            text_columns=tuple(query.text_column),
            pair_columns=tuple(query.pair_column),
            label_columns=tuple(query.label_column),
        )
        given.labelled = query.labelled
        examples = [*_within_limits(service, _examples(given, path, query))]
        if not examples:
            raise KnowgraftError(f"{path.name}: there are no texts.")
        has_numbers = _has_numbers_as_ids(given)
        texts = [_uploaded(service, example, query, has_numbers) for example in examples]
    unused = [name for name, was_read in given.was_read.items() if not was_read]
    return {"texts": texts, "unused": unused, "notes": notes}


def _examples(given: DataInput, path: Path, query: UploadQuery) -> Iterable[Example]:
    if query.terms:
        return read_terms(path, given.options)
    if query.whole and all(file.suffix == ".txt" for file in expand(path)):
        return [Example(file.title, (file.text(),)) for file in expand(path, query.encoding)]
    return read_input(given).examples


def _within_limits(service: Service, examples: Iterable[Example]) -> Iterator[Example]:
    """Yield the examples. Their total length is limited, as a file may store a text only once."""
    maximum, limit, size = service.options.max_upload_texts, service.options.max_upload_bytes, 0
    for count, example in enumerate(examples, 1):
        if count > maximum:
            raise LimitError(f"The file has over {maximum:,} texts, this server's limit. Split it.")
        if (size := size + sum(map(len, example.segments))) > limit:
            raise LimitError(file_too_large(limit))
        yield example


def _has_numbers_as_ids(given: DataInput) -> bool:
    """Tell whether an id that is an integer comes from the file. Otherwise it is a position."""
    table = table_of(given) if given.was_read else None
    column = find_id(table, given.chosen) if table else None
    return bool(table) and column is not None and int in map(type, given.table.values(column))


def _uploaded(
    service: Service, example: Example, query: UploadQuery, has_numbers: bool
) -> UploadedText:
    has_id = not query.numbered and (has_numbers or isinstance(example.id, str))
    if query.terms:
        term = example.texts[0][slice(*example.marked[0])]
        return {"id": example.id, "has_id": has_id, "input": {"text": term}, "labels": None}
    return {
        "id": example.id,
        "has_id": has_id,
        "input": inputs.as_input(service, example),
        "labels": None if example.label is None else _labels(service, example),
    }


def _labels(service: Service, example: Example) -> Draft:
    label = example.label
    found = empty_draft()
    if service.task == "tagging":
        return found | {"marks": [*_marks(service, example)]}
    if service.task == "qa":
        return found | {"answer": {"start": label[0].start, "end": label[0].end} if label else None}
    if service.task == "regression":
        return found | {"answer": label}
    if service.task == "choice":
        options = [make_option(service, choice) for choice in example.choices]
        return found | {"answer": example.choices[label], "options": options}
    names = [label] if isinstance(label, str) else label
    return found | {"answer": label, "options": [make_option(service, name) for name in names]}


def _marks(service: Service, example: Example) -> Iterator[DraftMark]:
    """Yield a mark for each id of each span. An id that the graph lacks is kept as it is."""
    for span in example.label:
        fields = {**span._asdict(), **span.statuses}
        for id in span.ids or [None]:
            mark = make_mark(service, 0, fields | {"id": current_id(service.graphs, id)})
            if id and not mark["node"]:
                mark["node"] = {"graph": "", "id": id, "name": id, "definition": ""}
            yield mark
