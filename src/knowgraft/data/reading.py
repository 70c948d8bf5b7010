"""Read examples from a file, a folder, a table or a list of texts."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import is_empty
from knowgraft._support.files.download import local_path
from knowgraft._support.files.source import expand
from knowgraft._support.report import log
from knowgraft.data import target_spans
from knowgraft.data.examples import ColumnChoices, Data, Example, data_name
from knowgraft.data.label_cells import merge_spellings
from knowgraft.data.options import DataOptions

_SINGLE_TEXT_TASKS = ("classification", "multilabel", "regression", "tagging", *target_spans.ROLES)


def read_data(
    data: Any,
    options: DataOptions,
    remembered: ColumnChoices | None = None,
    known: Sequence[str] = (),
) -> Data:
    """Read labelled examples into a list, and check that each has its label.

    `known` are a model's labels, whose case the examples' labels take.
    """
    name = data_name(data)
    opened = open_data(data, options, labelled=True, remembered=remembered)
    examples = list(opened.examples)
    if not examples:
        raise KnowgraftError(f"{name}: there are no examples.")
    for example in examples:
        if example.label is None:
            raise KnowgraftError(
                f"{example.where or example.id}: the label is missing. Fill it in or remove the "
                "row; unlabelled data is for `predict`."
            )
    has_classes = opened.task in ("classification", "multilabel", *target_spans.ROLES)
    if has_classes and opened.layout not in ("", "examples"):
        examples = merge_spellings(examples, name, known)
    blank = [e for e in examples if not all(text.strip() for text in e.texts)]
    if blank and not isinstance(data, Data):  # that has been read, and reported on, before
        log.warning(f"{len(blank):,} examples have an empty text, the first at {blank[0].where}.")
    return replace(opened, examples=examples)


def read_texts(data: Any, options: DataOptions | None = None) -> list[str]:
    """Return the distinct texts of any data set or folder of .txt files, and ignore its labels."""
    options = options or DataOptions()
    if isinstance(data, str | Path):
        data = local_path(data)
        sources = expand(data)
        if len(sources) > 1 and any(source.suffix == ".ann" for source in sources):
            options = replace(options, layout="lines")  # texts that nobody annotated count too
    elif _is_example_list(data):
        data = Data("", data)
    examples = open_data(data, options, labelled=False).examples
    texts = dict.fromkeys(text for example in examples for text in example.texts if text.strip())
    if not texts:
        raise KnowgraftError(f"{data_name(data)}: there are no texts.")
    return list(texts)


def open_data(
    data: Any,
    options: DataOptions,
    *,
    labelled: bool,
    remembered: ColumnChoices | None = None,
    keep: bool = False,
) -> Data:
    """Open data whose examples are read as they are iterated over.

    `remembered` names the columns that a model was trained on. With `keep`, an example from a
    table has its `row`.
    """
    remembered = (remembered or ColumnChoices()).copy()
    if isinstance(data, Data):
        return data
    if options.span_columns and options.task not in target_spans.ROLES:
        raise KnowgraftError("--span-column goes with --task typing or --task relation.")
    if _is_example_list(data):
        if options.task is None:
            raise KnowgraftError("Name the task of these examples, as in task='classification'.")
        if roles := target_spans.ROLES.get(options.task):
            data = [target_spans.ensure_marked(example, len(roles)) for example in data]
        return Data(options.task, data, layout="examples")
    task = options.task or "classification"
    if not labelled and task in _SINGLE_TEXT_TASKS and _are_plain_texts(data, options):
        return Data(task, _text_examples(list(data), task), layout="texts")
    if not labelled and isinstance(data, list) and data and isinstance(data[0], str | tuple):
        # These hold only texts, in columns "1" and "2". Training may have had its ids in one.
        remembered.pop("id_column", None)

    from knowgraft.data import detection  # imports every layout and every file reader

    given = detection.open_input(data, options, labelled=labelled, remembered=remembered, keep=keep)
    return detection.read_input(given)


def _is_example_list(data: Any) -> bool:
    return isinstance(data, list | tuple) and bool(data) and isinstance(data[0], Example)


def _are_plain_texts(data: Any, options: DataOptions) -> bool:
    """Return whether the data is a list or a column of strings that no setting bears on."""
    is_column = isinstance(data, list | tuple) or getattr(data, "ndim", None) == 1
    if not is_column or options != DataOptions(task=options.task):
        return False
    return len(data) > 0 and all(isinstance(text, str) or is_empty(text) for text in data)


def _text_examples(texts: list[Any], task: str) -> Iterator[Example]:
    """Yield the examples that a table of these texts would give. A missing text is empty."""
    roles = target_spans.ROLES.get(task)
    for index, value in enumerate(texts):
        text = str(value) if isinstance(value, str) else ""
        where = f"{data_name(texts)}, row {index + 1}"
        text, marked = target_spans.require_tags(text, roles, where) if roles else (text, ())
        yield Example(index, (text,), marked=marked, where=where)
