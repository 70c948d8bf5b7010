"""From a file, a folder or a table in memory to examples."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.download import local_path
from knowgraft._support.files.parquet import parquet_files, parquet_folder_table
from knowgraft._support.files.source import expand, single
from knowgraft._support.files.tables import memory_table
from knowgraft._support.report import log
from knowgraft.data import Data, DataInput, Example, target_spans
from knowgraft.data.examples import ColumnChoices
from knowgraft.data.label_cells import merge_spellings
from knowgraft.data.layouts import LAYOUTS, documents, folders, marked_rows
from knowgraft.data.options import DataOptions


def read_data(data: Any, options: DataOptions, remembered: ColumnChoices | None = None) -> Data:
    """Labelled examples, as a list."""
    found = open_data(data, options, labelled=True, remembered=remembered)
    examples = list(found.examples)
    if not examples:
        raise KnowgraftError(f"{_name(data)}: there are no examples.")
    for example in examples:
        if example.label is None:
            raise KnowgraftError(
                f"{example.where or example.id}: the label is missing. Fill it in or remove the "
                "row; unlabelled data is for `predict`."
            )
    has_classes = found.task in ("classification", "multilabel", *target_spans.ROLES)
    if has_classes and found.layout not in ("", "examples"):
        merge_spellings(examples, _name(data))
    if blank := [e for e in examples if not all(text.strip() for text in e.texts)]:
        log.warning(f"{len(blank):,} examples have an empty text, the first at {blank[0].where}.")
    return replace(found, examples=examples)


def read_texts(data: Any, options: DataOptions | None = None) -> list[str]:
    """The distinct texts of any data set, or of a folder of .txt files. Labels are not read."""
    options = options or DataOptions()
    if isinstance(data, str | Path):
        data = local_path(data)
        sources = expand(data)
        if len(sources) > 1 and any(source.suffix == ".ann" for source in sources):
            options = replace(options, layout="lines")  # texts that nobody annotated count too
    elif isinstance(data, list | tuple) and data and isinstance(data[0], Example):
        data = Data("", data)
    examples = open_data(data, options, labelled=False).examples
    texts = dict.fromkeys(text for example in examples for text in example.texts if text.strip())
    if not texts:
        raise KnowgraftError(f"{_name(data)}: there are no texts.")
    return list(texts)


def open_data(
    data: Any,
    options: DataOptions,
    *,
    labelled: bool,
    remembered: ColumnChoices | None = None,
    keep: bool = False,
) -> Data:
    """Examples that are read as they are iterated over. With `keep`, each has its `row`."""
    if isinstance(data, Data):
        return data
    if options.span_columns and options.task not in target_spans.ROLES:
        raise KnowgraftError("--span-column goes with --task typing or --task relation.")
    if isinstance(data, list | tuple) and data and isinstance(data[0], Example):
        if options.task is None:
            raise KnowgraftError("Name the task of these examples, as in task='classification'.")
        if roles := target_spans.ROLES.get(options.task):
            data = [target_spans.with_marks(example, len(roles)) for example in data]
        return Data(options.task, data, layout="examples")
    given = open_given(data, options, labelled, remembered or {})
    given.keeps = keep
    with _as_users_error(data, options.layout or "labelled", lambda: None):
        layout = options.layout or detect_layout(given)
        is_derived = options.task in target_spans.ROLES and layout in documents.READERS
        found = documents.read(given, layout) if is_derived else LAYOUTS[layout].read(given)
    if options.task not in (None, found.task):
        raise KnowgraftError(
            f"{_name(data)}: expected data for the task {options.task}, but this is {layout} "
            f"data, for the task {found.task}."
        )
    is_guess = labelled and layout == "table" and options.task is None
    if is_guess and (likely := marked_rows.likely_task(given)):
        log.warning(
            f"{_name(data)}: the rows mark spans, but are read as whole texts for {found.task}. "
            f"For labels that are the spans', pass --task {likely}."
        )
    if roles := target_spans.ROLES.get(found.task):  # a layout of bare texts has left their tags in
        found.examples = (
            target_spans.with_marks(example, len(roles)) for example in found.examples
        )
    examples = reported(found.examples, given, data, layout)
    return replace(found, examples=examples, layout=layout)


def open_given(
    data: Any, options: DataOptions, labelled: bool, remembered: ColumnChoices
) -> DataInput:
    if not isinstance(data, str | Path):
        return DataInput([], options, labelled, remembered, memory_table(data, "the data"))
    path = local_path(data)
    sources = expand(path, options.encoding)
    is_bare = all(source.suffix == ".parquet" or source.name[0] == "_" for source in sources)
    if is_bare and path.is_dir() and (parts := parquet_files(path)):
        if labelled:
            folders.check_one_split(path, parts)
        return DataInput([], options, labelled, remembered, parquet_folder_table(path, parts))
    if by_class := folders.class_files(path, sources, options.encoding):
        return DataInput(by_class, options, labelled, remembered)
    suffixes = Counter(source.suffix for source in sources)
    are_texts = suffixes[".txt"] > len(sources) / 2 and options.layout in (None, "lines")
    if not suffixes[".ann"] and (labelled or not are_texts):
        sources = [single(path, options.encoding)]
    return DataInput(sources, options, labelled, remembered)


def detect_layout(given: DataInput) -> str:
    return next(name for name in LAYOUTS if LAYOUTS[name].detect(given))


def reported(
    examples: Iterable[Example], given: DataInput, data: Any, layout: str
) -> Iterator[Example]:
    """The examples. A malformed one is the user's error, and the notes are given at the end."""
    last, name = None, _name(data)
    with _as_users_error(data, layout, lambda: last):
        for last in examples:
            yield last
    if given.labelled and (
        unused := [own for own, is_read in given.was_read.items() if not is_read]
    ):
        log.info(f"{name}: these columns are not used: {listing(unused, 30)}.")
    if notes := [f"{count:,} {what}" for what, count in given.notes.items() if count]:
        log.warning(f"{name}: {listing(notes)}.")


@contextmanager
def _as_users_error(data: Any, layout: str, last: Callable[[], Example | None]) -> Iterator[None]:
    """Nested JSON can be wrong in more ways than are worth checking one by one."""
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        place = f"at or after {example.where}" if (example := last()) else "in its first records"
        problem = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise KnowgraftError(
            f"{_name(data)}: not valid {layout} data {place} ({problem})."
        ) from error


def _name(data: Any) -> str:
    return str(data) if isinstance(data, str | Path) else "the data"
