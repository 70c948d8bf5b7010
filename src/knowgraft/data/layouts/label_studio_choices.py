"""Label Studio's full JSON export, where whole texts were given choices, a taxonomy or a rating."""

from collections.abc import Mapping, Sequence
from typing import Any

from knowgraft._support.errors import unknown
from knowgraft._support.files.table import Table
from knowgraft.data import Data, DataInput, target_spans
from knowgraft.data.layouts import label_studio, labelled, mention_rows
from knowgraft.data.layouts.label_studio import SEVERAL, SUMMARY

_KINDS = ("choices", "taxonomy", "rating", "number")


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
    table, data = given.table, given.table.column("data")
    if label_studio.results_field(given) == "predictions" and given.labelled:
        given.notes["texts whose labels are a model's predictions"] += sum(1 for _ in table)
    is_ours = SUMMARY in given.first("data")
    tasks = [(number, cells, _results(given, cells)) for number, cells in table]
    if given.labelled:
        given.notes["texts that nobody annotated left out"] += sum(own is None for *_, own in tasks)
        tasks = [task for task in tasks if task[2] is not None]
    answers = [_answers(results or []) for *_, results in tasks]
    question = _question([*dict.fromkeys(name for own in answers for name in own)], given)
    labels: list[Any] = [own.get(question, []) for own in answers]
    has_several = given.options.task in ("multilabel", "typing") or (
        is_ours and question == SEVERAL
    )
    if not has_several and all(len(own) <= 1 for own in labels):
        labels = [own[0] if own else None for own in labels]
    fields = [
        *dict.fromkeys(name for _, cells, _ in tasks for name in cells[data] if name != question)
    ]
    if is_ours:  # Label Studio numbers its tasks anew, but keeps their data
        fields.remove(SUMMARY)
        fields = ["id" if name == "document" else name for name in fields]
        tasks = [(number, _with_own_id(cells, data), own) for number, cells, own in tasks]
    id = table.find("id") if "id" not in fields else None
    rows = []
    for (number, cells, _), label in zip(tasks, labels, strict=True):
        if label is None and given.labelled:
            given.notes["texts that nobody annotated left out"] += 1
        else:
            rows.append(
                (
                    number,
                    [*map(cells[data].get, fields), label, *([] if id is None else [cells[id]])],
                )
            )
    columns = [*fields, question, *([] if id is None else ["id"])]
    flat = Table(table.name, columns, rows.__iter__, table.unit)
    flattened = given.with_table(flat, label_columns=(question,))
    is_tagged = is_ours or given.options.task in target_spans.ROLES
    return mention_rows.read_classes(flattened) if is_tagged else labelled.read(flattened)


def _with_own_id(cells: Sequence[Any], data: int) -> list[Any]:
    return [*cells[:data], cells[data] | {"id": cells[data].get("document")}, *cells[data + 1 :]]


def _results(given: DataInput, cells: Sequence[Any]) -> list[Mapping[str, Any]] | None:
    """Those of the first annotation that was not cancelled."""
    column = given.table.find("annotations", "predictions")
    listed = [] if column is None else cells[column] or []
    return next((own["result"] for own in listed if not own.get("was_cancelled")), None)


def _answers(results: list[Mapping[str, Any]]) -> dict[str, list[Any]]:
    """The labels, by the name of the control that gave them."""
    answers = {}
    for result in results:
        value = result.get("value", {})
        if "start" not in value and any(kind in value for kind in _KINDS):
            leaves = [path[-1] for path in value.get("taxonomy", ())]
            numbers = [value[kind] for kind in _KINDS[2:] if kind in value]
            answers[result.get("from_name", "label")] = [
                *value.get("choices", ()),
                *leaves,
                *numbers,
            ]
    return answers


def _question(names: list[str], given: DataInput) -> str:
    wanted = [
        *given.options.label_columns,
        *(n for n in given.remembered.get("label_columns", ()) if n in names),
    ]
    if wanted and given.labelled and wanted[0] not in names:
        raise unknown("label column", wanted[0], names, given.table.name)
    chosen = next(iter([*wanted, *names]), "label")
    given.was_read.update({name: False for name in names if name != chosen})
    return chosen
