"""Describe the columns of an uploaded table, and propose what to read each of them as."""

from pathlib import Path
from statistics import mean
from typing import Any, Literal, TypedDict

from pydantic import BaseModel, Field

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_text
from knowgraft._support.files.json_files import is_json
from knowgraft._support.files.table import Table
from knowgraft.data import DataInput, columns
from knowgraft.data.detection import detect_layout, open_input
from knowgraft.data.examples import ColumnChoices
from knowgraft.data.layouts import TEXT_LAYOUTS
from knowgraft.data.options import DataOptions
from knowgraft.data.terms import TERM_COLUMNS, TERM_HEADERS
from knowgraft.serving import files, inputs
from knowgraft.serving.service import Service

Role = Literal["id", "text", "pair", "label", ""]
_SAMPLES, _MAX_SAMPLE_LENGTH, _WORDS_OF_A_TEXT = 3, 100, 4
_PLAIN_LAYOUTS = ("table", "annotations")
_ANSWER_FIELDS = {"spans", "label", "labels", "answer", "answers", "score"}


class FormatQuery(BaseModel):
    name: str = Field(description="The file's name, whose suffix gives its format.")
    whole: bool = Field(False, description="A .txt file is one text, and not one on each line.")
    terms: bool = Field(False, description="Read terms, as `lookup` does, in place of inputs.")
    header: bool | None = Field(None, description="Whether the first row names the columns.")
    sheet: str | None = Field(None, description="As --sheet.")
    separator: str | None = Field(None, description="As --separator.")
    encoding: str | None = Field(None, description="As --encoding.")


class UploadedColumn(TypedDict):
    name: str
    samples: list[str]
    role: Role
    """What it is proposed as. An empty role leaves it out, or to a layout that reads it by name."""
    is_prose: bool


class UploadedTable(TypedDict):
    columns: list[UploadedColumn]
    is_grid: bool
    """Whether its first row could be a header or a record, as in CSV."""
    has_header: bool
    is_plain: bool
    """Whether the roles alone say what is read."""


class UploadedColumns(TypedDict):
    table: UploadedTable | None
    is_download: bool
    """Whether the file has just the fields of the page's download, and so holds corrections."""


def open_upload(service: Service, path: Path, query: FormatQuery, **chosen: Any) -> DataInput:
    """Open a file as `predict` would, with the data options in `chosen`."""
    settings = query.model_dump(include={"header", "sheet", "separator", "encoding"}) | chosen
    options = DataOptions(task=None if query.terms else service.task, **settings)
    model = None if query.terms else service.model
    remembered = model.info.columns.copy() if model else ColumnChoices()
    given = open_input(path, options, labelled=False, remembered=remembered, keep=False)
    given.headers = TERM_HEADERS if query.terms else ()
    return given


def table_of(given: DataInput) -> Table | None:
    return None if detect_layout(given) in TEXT_LAYOUTS else given.table


def describe_columns(service: Service, path: Path, query: FormatQuery) -> UploadedColumns:
    with files.reading(path, service.options.max_upload_bytes):
        given = open_upload(service, path, query)
        if query.whole or (table := table_of(given)) is None:
            return {"table": None, "is_download": False}
        is_plain = detect_layout(given) in _PLAIN_LAYOUTS
        roles = _roles(service, given, query.terms) if is_plain else {}
        if (id := columns.find_id(table, given.chosen)) is not None:
            roles.setdefault(id, "id")
    own = {"id", *inputs.fields(service)}
    others = [name for name in table.columns if name not in own]
    has_fields = own <= {*table.columns} and len(others) == 1 and others[0] in _ANSWER_FIELDS
    is_complete = all(cell is not None for cells in table.sample for cell in cells)
    is_download = has_fields and is_complete and path.suffix == ".jsonl"
    described: UploadedTable = {
        "columns": [_column(table, at, roles.get(at, "")) for at in range(len(table.columns))],
        "is_grid": _is_grid(given),
        "has_header": table.named,
        "is_plain": is_plain,
    }
    return {"table": described, "is_download": is_download}


def _is_grid(given: DataInput) -> bool:
    return any(not is_json(one) and not one.magic.startswith(b"PAR1") for one in given.sources)


def _column(table: Table, column: int, role: Role) -> UploadedColumn:
    samples = [as_text(cell)[:_MAX_SAMPLE_LENGTH] for cell in table.values(column)[:_SAMPLES]]
    is_prose = _holds_sentences(table, column)
    return {"name": table.columns[column], "samples": samples, "role": role, "is_prose": is_prose}


def _roles(service: Service, given: DataInput, are_terms: bool) -> dict[int, Role]:
    """Propose the readers' choices. Where they would drop a column of text, it is joined on."""
    table, options = given.table, given.chosen
    if are_terms and (term := table.find(*TERM_COLUMNS)) is not None:
        return {term: "text"}
    label = None if are_terms else table.find(*options.label_columns, *sorted(_ANSWER_FIELDS))
    roles: dict[int, Role] = {} if label is None else {label: "label"}
    id = columns.find_id(table, options) if are_terms else None
    try:
        first, *second = columns.find_texts(table, options, [*roles] if id is None else [id])
    except KnowgraftError:
        return roles  # the person chooses
    others = [c for c in range(len(table.columns)) if c not in (*roles, *first)]
    spare = second[0] if second else [c for c in others if _holds_sentences(table, c)]
    roles |= dict.fromkeys(first, "text")
    if not are_terms and len(inputs.fields(service)) > 1:
        return roles | dict.fromkeys(spare if second else spare[:1], "pair")
    has_offsets = service.task == "tagging" and label is not None
    is_settled = are_terms or options.text_columns or has_offsets
    return roles if is_settled else roles | dict.fromkeys(spare, "text")


def _holds_sentences(table: Table, column: int) -> bool:
    """Tell a column of texts from one of people's names or of dates."""
    if not columns.is_prose(table, column):
        return False
    texts = [as_text(cell) for cell in table.values(column)]
    is_long = mean(max(len(text.split()), len(text) / 8) for text in texts) >= _WORDS_OF_A_TEXT
    return is_long or columns.is_text_name(table.columns[column])
