"""Read an uploaded file into inputs, as the command line would read it."""

import logging
import os
import re
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypedDict

from pydantic import BaseModel, Field

from knowgraft._support.errors import KnowgraftError, LimitError
from knowgraft._support.files import limits
from knowgraft._support.files.source import expand
from knowgraft._support.report import log
from knowgraft.data.examples import ColumnChoices, Example
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data
from knowgraft.graph import ids
from knowgraft.serving import inputs
from knowgraft.serving.middleware import file_too_large
from knowgraft.serving.preannotation import Draft, DraftMark, empty_draft, make_mark, make_option
from knowgraft.serving.service import Service

_MAX_NAME_LENGTH = 60


class UploadQuery(BaseModel):
    name: str = Field(description="The file's name, whose suffix gives its format.")
    whole: bool = Field(False, description="A .txt file is one text, and not one on each line.")
    labelled: bool = Field(False, description="Read the file's labels too.")
    text_column: str | None = Field(None, description="As --text-column.")
    pair_column: str | None = Field(None, description="As --pair-column.")
    label_column: str | None = Field(None, description="As --label-column.")
    sheet: str | None = Field(None, description="As --sheet.")
    separator: str | None = Field(None, description="As --separator.")
    encoding: str | None = Field(None, description="As --encoding.")


class UploadedText(TypedDict):
    id: str | int
    input: dict[str, Any]
    labels: Draft | None


class Upload(TypedDict):
    texts: list[UploadedText]
    notes: list[str]
    """What was guessed, repaired or left out."""


def safe_filename(name: str) -> str:
    """Return a file name that keeps the suffix and cannot point outside its folder."""
    return re.sub(r"[^\w.-]+", "_", name)[-_MAX_NAME_LENGTH:].strip(".") or "upload"


def read_upload(service: Service, path: Path, query: UploadQuery) -> Upload:
    def without_folder(message: object) -> str:
        return str(message).replace(f"{path.parent}{os.sep}", "")

    limit = service.options.max_upload_bytes
    try:
        with _capture_log() as notes, limits.expansion_limit(limit, file_too_large(limit)):
            _check_unpacked_size(path, limit)
            texts = [*_within_limits(service, _examples(service, path, query))]
    except KnowgraftError as error:
        raise type(error)(without_folder(error)) from None
    if not texts:
        raise KnowgraftError(f"{path.name}: there are no texts.")
    return {"texts": texts, "notes": [*dict.fromkeys(map(without_folder, notes))]}


def _check_unpacked_size(path: Path, limit: int) -> None:
    size = 0
    for source in expand(path):
        for chunk in source.chunks():
            if (size := size + len(chunk)) > limit:
                raise LimitError(file_too_large(limit))


def _examples(service: Service, path: Path, query: UploadQuery) -> Iterable[Example]:
    if query.whole and all(file.suffix == ".txt" for file in expand(path)):
        return [Example(file.title, (file.text(),)) for file in expand(path, query.encoding)]
    options = DataOptions(
        task=service.task,
        text_columns=(query.text_column,) if query.text_column else (),
        pair_columns=(query.pair_column,) if query.pair_column else (),
        label_columns=(query.label_column,) if query.label_column else (),
        **query.model_dump(include={"sheet", "separator", "encoding"}),
    )
    columns = service.model.info.columns if service.model else ColumnChoices()
    return open_data(path, options, labelled=query.labelled, remembered=columns).examples


def _within_limits(service: Service, examples: Iterable[Example]) -> Iterator[UploadedText]:
    """Yield the inputs. Their total length is limited too, as a file may store a text only once."""
    maximum, limit, size = service.options.max_upload_texts, service.options.max_upload_bytes, 0
    for count, example in enumerate(examples, 1):
        if count > maximum:
            raise LimitError(
                f"The file has over {maximum:,} texts. Split it, or serve with more "
                "--max-upload-texts."
            )
        if (size := size + sum(map(len, (*example.texts, *example.choices)))) > limit:
            raise LimitError(file_too_large(limit))
        labels = None if example.label is None else _labels(service, example)
        yield {"id": example.id, "input": inputs.as_input(service, example), "labels": labels}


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
            mark = make_mark(service, 0, fields | {"id": _canonical_id(service, id)})
            if id and not mark["node"]:
                mark["node"] = {"graph": "", "id": id, "name": id, "definition": ""}
            yield mark


def _canonical_id(service: Service, id: str | None) -> str | None:
    for graph in service.graphs:
        if id and len(nodes := ids.resolve(graph, id)) == 1:
            return graph.entity(nodes[0]).id
    return None


@contextmanager
def _capture_log() -> Iterator[list[str]]:
    """Collect this thread's log messages for the sender, as they may quote the file."""
    notes, thread = list[str](), threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if is_this_thread := threading.get_ident() == thread:
            notes.append(record.getMessage())
        return not is_this_thread

    log.addFilter(keep)
    try:
        yield notes
    finally:
        log.removeFilter(keep)
