"""From an uploaded file to inputs, read as the command line reads it."""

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
from knowgraft.serving import drafts, inputs
from knowgraft.serving.drafts import Draft, DraftMark
from knowgraft.serving.guard import too_large_a_file
from knowgraft.serving.service import Service

_LONGEST_NAME = 60


class UploadQuery(BaseModel):
    name: str = Field(description="The file's name, whose suffix tells its format.")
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


def harmless_name(name: str) -> str:
    """One that stays in its folder, and keeps its suffix."""
    return re.sub(r"[^\w.-]+", "_", name)[-_LONGEST_NAME:].strip(".") or "upload"


def read_upload(service: Service, path: Path, asked: UploadQuery) -> Upload:
    def without_folder(message: object) -> str:
        return str(message).replace(f"{path.parent}{os.sep}", "")

    limit = service.options.max_upload_bytes
    try:
        with _notes_kept() as notes, limits.expansion_limit(limit, too_large_a_file(limit)):
            _check_unpacked_size(path, limit)
            texts = [*_within_limits(service, _examples(service, path, asked))]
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
                raise LimitError(too_large_a_file(limit))


def _examples(service: Service, path: Path, asked: UploadQuery) -> Iterable[Example]:
    if asked.whole and all(file.suffix == ".txt" for file in expand(path)):
        return [Example(file.title, (file.text(),)) for file in expand(path, asked.encoding)]
    options = DataOptions(
        task=service.task,
        text_columns=(asked.text_column,) if asked.text_column else (),
        pair_columns=(asked.pair_column,) if asked.pair_column else (),
        label_columns=(asked.label_column,) if asked.label_column else (),
        **asked.model_dump(include={"sheet", "separator", "encoding"}),
    )
    columns = service.model.info.columns if service.model else ColumnChoices()
    return open_data(path, options, labelled=asked.labelled, remembered=columns).examples


def _within_limits(service: Service, examples: Iterable[Example]) -> Iterator[UploadedText]:
    """Several examples may share a text that the file holds once, so each is counted too."""
    most, limit, size = service.options.max_upload_texts, service.options.max_upload_bytes, 0
    for count, example in enumerate(examples, 1):
        if count > most:
            raise LimitError(
                f"The file has over {most:,} texts. Split it, or serve with more "
                "--max-upload-texts."
            )
        if (size := size + sum(map(len, (*example.texts, *example.choices)))) > limit:
            raise LimitError(too_large_a_file(limit))
        labels = None if example.label is None else _labels(service, example)
        yield {"id": example.id, "input": inputs.as_input(service, example), "labels": labels}


def _labels(service: Service, example: Example) -> Draft:
    label = example.label
    found: Draft = {"answer": label, "marks": [], "options": [], "unread": [], "remarks": []}
    if service.task == "tagging":
        return found | {"answer": None, "marks": [*_marks(service, example)]}
    if service.task == "qa":
        return found | {"answer": {"start": label[0].start, "end": label[0].end} if label else None}
    if service.task == "regression":
        return found
    if service.task == "choice":
        options = [drafts.option(service, choice) for choice in example.choices]
        return found | {"answer": example.choices[label], "options": options}
    names = [label] if isinstance(label, str) else label
    return found | {"options": [drafts.option(service, name) for name in names]}


def _marks(service: Service, example: Example) -> Iterator[DraftMark]:
    """One for each id of each span. An id that the graph lacks is kept as it is."""
    for span in example.label:
        for id in span.ids or [None]:
            mark = drafts.mark(service, 0, span._asdict() | {"id": _own_id(service, id)})
            if id and not mark["node"]:
                mark["node"] = {"graph": "", "id": id, "name": id, "definition": ""}
            yield mark


def _own_id(service: Service, id: str | None) -> str | None:
    for graph in service.graphs:
        if id and len(nodes := ids.resolve(graph, id)) == 1:
            return graph.entity(nodes[0]).id
    return None


@contextmanager
def _notes_kept() -> Iterator[list[str]]:
    """This thread's notes may quote the file, so they go to its sender and not to the log."""
    notes, thread = list[str](), threading.get_ident()

    def keep(record: logging.LogRecord) -> bool:
        if is_own := threading.get_ident() == thread:
            notes.append(record.getMessage())
        return not is_own

    log.addFilter(keep)
    try:
        yield notes
    finally:
        log.removeFilter(keep)
