"""Tasks to import into Label Studio. Answers are written as predictions, never as annotations."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import check_output
from knowgraft._support.report import log
from knowgraft.data.layouts.label_studio import STATUS_CONTROL, SUMMARY
from knowgraft.data.spans import id_cell
from knowgraft.data.statuses import true_statuses
from knowgraft.data.writing import label_studio_config as config
from knowgraft.data.writing.input_columns import rename_clashing
from knowgraft.data.writing.marked_text import LabelForm, Mark, MarkedText, TextLabel
from knowgraft.data.writing.records import json_pieces, new_text_file

KINDS = ("spans", "class", "classes", "number")
_RESERVED = ("text", "pair", "document", SUMMARY, "id", "label", "labels", STATUS_CONTROL)
"""Names that an input column must not have in a task's data.

An export in CSV puts the task's id and labels in columns beside that data.
"""


def check(path: Path, force: bool, *, inputs: Iterable[object]) -> None:
    check_output(path, force, inputs=inputs)
    if path.suffix.lower() != ".json":
        raise KnowgraftError(f"{path}: Label Studio imports a file whose name ends in .json.")
    config.check_path(config.path_for(path), force)


def write(texts: Iterable[MarkedText], path: Path, force: bool) -> None:
    form, is_paired, used_labels = LabelForm(), False, dict[str, str]()

    def tasks() -> Iterator[dict[str, Any]]:
        nonlocal form, is_paired
        for marked in texts:
            form, is_paired = marked.form, marked.pair is not None
            used_labels.update((mark.label, "") for mark in marked.marks)
            if form.kind != "number":  # an answer may be an ancestor, which the form does not list
                used_labels.update((str(answer.label), answer.name) for answer in marked.answers)
            yield task(marked)

    config_path = config.path_for(path)
    config.check_path(config_path, force)
    with new_text_file(path, force) as stream, new_text_file(config_path, True) as config_file:
        stream.writelines(json_pieces(tasks(), as_array=True))
        config_file.write(config.configuration(form, {**form.labels, **used_labels}, is_paired))
    log.info(f"In Label Studio, paste {config_path} as the labelling interface, and import {path}.")


def task(marked: MarkedText) -> dict[str, Any]:
    id, text, marks = marked
    results = []
    for number, mark in enumerate(marks, 1):
        results.append(region := _region(number, mark, text))
        if statuses := true_statuses(mark.statuses):
            results.append(_status_choices(region, statuses))
    if marked.answers:
        results.append(_answer(marked.form, marked.answers))
    # Label Studio renumbers its tasks, so the id also goes in their data.
    data = {"text": text, "document": id, SUMMARY: _summary(marked)}
    if marked.pair is not None:
        data["pair"] = marked.pair
    if columns := marked.columns:
        data |= zip(rename_clashing(columns, _RESERVED), columns.values(), strict=True)
    prediction = {"model_version": "knowgraft", "score": marked.confidence, "result": results}
    return {"id": id, "data": data, "predictions": [prediction]}


def _summary(marked: MarkedText) -> str:
    """Return the answers with their names, which a reviewer needs to check an id."""
    lines = [
        f"{marked.text[mark.start : mark.end]} → {mark.name or '?'} ({mark.id})"
        + "".join(f", {status}" for status in true_statuses(mark.statuses))
        for mark in marked.marks
        if mark.id is not None
    ]
    lines += [f"{answer.name} ({answer.label})" for answer in marked.answers if answer.name]
    return "\n".join(dict.fromkeys(lines))


def _region(number: int, mark: Mark, text: str) -> dict[str, Any]:
    start, end, label = mark.start, mark.end, config.xml_safe(mark.label)
    region: dict[str, Any] = {
        "id": f"T{number}",
        "from_name": "label",
        "to_name": "text",
        "type": "labels",
        "value": {"start": start, "end": end, "text": text[start:end], "labels": [label]},
        "score": mark.confidence,
    }
    return region if mark.id is None else region | {"meta": {"text": [id_cell(mark.id)]}}


def _status_choices(region: dict[str, Any], statuses: list[str]) -> dict[str, Any]:
    value = {key: region["value"][key] for key in ("start", "end", "text")}
    control = {"from_name": STATUS_CONTROL, "to_name": "text", "type": "choices"}
    return {"id": region["id"], **control, "value": value | {"choices": statuses}}


def _answer(form: LabelForm, answers: Iterable[TextLabel]) -> dict[str, Any]:
    name, kind = config.control(form)
    labels = [answer.label for answer in answers]
    if kind == "number":
        value: Any = labels[0]
    else:
        value = [config.xml_safe(str(label)) for label in labels]
        value = [[label] for label in value] if kind == "taxonomy" else value
    return {"id": "A1", "from_name": name, "to_name": "text", "type": kind, "value": {kind: value}}
