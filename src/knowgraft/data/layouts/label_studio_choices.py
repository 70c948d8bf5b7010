"""Label Studio's full JSON export, where whole texts were given choices, a taxonomy or a rating."""

from collections.abc import Mapping, Sequence
from typing import Any

from knowgraft._support.errors import unknown
from knowgraft._support.files.table import NumberedCells, Table
from knowgraft.data import Data, DataInput, target_spans
from knowgraft.data.layouts import label_studio, labelled_table, mention_rows
from knowgraft.data.layouts.label_studio import MULTILABEL_CONTROL, SUMMARY
from knowgraft.data.notes import UNANNOTATED

_NUMERIC_KINDS = ("rating", "number")
_KINDS = ("choices", "taxonomy", *_NUMERIC_KINDS)


def detect(given: DataInput) -> bool:
    if given.options.task == "tagging" or not label_studio.detect(given):
        return False
    if given.options.task in target_spans.ROLES:  # only tags in the text say which spans are meant
        return target_spans.has_tags(str(given.first("data").get("text")))
    values = [
        result.get("value", {})
        for cells in given.table.sample
        for result in _results(given, cells) or ()
    ]
    has_spans = given.options.task is None and any("start" in value for value in values)
    is_about_texts = any(kind in value for value in values for kind in _KINDS)
    return not has_spans and (is_about_texts or given.options.task is not None)


def read(given: DataInput) -> Data:
    """Flatten the tasks into a table with a column of labels, and read that table."""
    table, task = given.table, given.options.task
    if label_studio.results_field(given) == "predictions" and given.labelled:
        given.notes["texts whose labels are a model's predictions"] += sum(1 for _ in table)
    is_ours = SUMMARY in given.first("data")
    rows, answers = _answered_rows(given)
    control = _label_control([*dict.fromkeys(name for each in answers for name in each)], given)
    labels: list[Any] = [each.get(control, []) for each in answers]
    has_several = task in ("multilabel", "typing") or (is_ours and control == MULTILABEL_CONTROL)
    if not has_several and all(len(each) <= 1 for each in labels):
        labels = [each[0] if each else None for each in labels]
    flat = given.with_table(
        _flatten(given, rows, labels, control, is_ours), label_columns=(control,)
    )
    is_tagged = is_ours or task in target_spans.ROLES
    return mention_rows.read_classes(flat) if is_tagged else labelled_table.read(flat)


def _answered_rows(given: DataInput) -> tuple[list[NumberedCells], list[dict[str, list[Any]]]]:
    """Return the rows and the answers of each. Labelled data loses its unannotated rows."""
    rows, answers = [], []
    for number, cells in given.table:
        results = _results(given, cells)
        if results is None and given.labelled:
            given.notes[UNANNOTATED] += 1
        else:
            rows.append((number, cells))
            answers.append(_answers(results or []))
    return rows, answers


def _flatten(
    given: DataInput, rows: list[NumberedCells], labels: list[Any], control: str, is_ours: bool
) -> Table:
    """Return a table with a column for each field of the tasks' data, the label and the id."""
    table, data = given.table, given.table.column("data")
    fields = [*dict.fromkeys(name for _, cells in rows for name in cells[data] if name != control)]
    if is_ours:  # Label Studio renumbers its tasks, so the id is the `document` in their data
        fields.remove(SUMMARY)
        fields = ["id" if name == "document" else name for name in fields]
    id_column = None if "id" in fields else table.find("id")
    flat_rows = []
    for (number, cells), label in zip(rows, labels, strict=True):
        if label is None and given.labelled:
            given.notes[UNANNOTATED] += 1
            continue
        values = cells[data] | {"id": cells[data].get("document")} if is_ours else cells[data]
        id_cells = [] if id_column is None else [cells[id_column]]
        flat_rows.append((number, [*map(values.get, fields), label, *id_cells]))
    columns = [*fields, control] if id_column is None else [*fields, control, "id"]
    return Table(table.name, columns, flat_rows.__iter__, table.unit)


def _results(given: DataInput, cells: Sequence[Any]) -> list[Mapping[str, Any]] | None:
    """Return the results of the annotation that stands."""
    column = given.table.find("annotations", "predictions")
    listed = [] if column is None else label_studio.ranked(cells[column])
    return listed[0]["result"] if listed else None


def _answers(results: list[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """Return the labels, by the name of the control that gave them."""
    answers = {}
    for result in results:
        value = result.get("value", {})
        if "start" not in value and any(kind in value for kind in _KINDS):
            leaves = [path[-1] for path in value.get("taxonomy", ())]
            numbers = [value[kind] for kind in _NUMERIC_KINDS if kind in value]
            control = result.get("from_name", "label")
            answers[control] = [*value.get("choices", ()), *leaves, *numbers]
    return answers


def _label_control(names: list[str], given: DataInput) -> str:
    remembered = [name for name in given.remembered.get("label_columns", ()) if name in names]
    wanted = [*given.options.label_columns, *remembered]
    if wanted and given.labelled and wanted[0] not in names:
        raise unknown("label column", wanted[0], names, given.table.name)
    chosen = next(iter([*wanted, *names]), "label")
    given.was_read.update({name: False for name in names if name != chosen})
    return chosen
