"""Open a file, a folder or a table in memory, detect its layout, and read it in that layout."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.download import local_path
from knowgraft._support.files.parquet import parquet_files, parquet_folder_table
from knowgraft._support.files.source import Source, expand, single
from knowgraft._support.files.table import Table
from knowgraft._support.files.table_readers import memory_table
from knowgraft._support.report import log
from knowgraft.data import Data, DataInput, Example, target_spans
from knowgraft.data.examples import ColumnChoices, NoLabelsError, data_name
from knowgraft.data.layouts import (
    LAYOUTS,
    annif,
    bioc,
    documents,
    folders,
    lines,
    marked_rows,
    webanno,
)
from knowgraft.data.notes import format_counts
from knowgraft.data.options import DataOptions


def open_input(
    data: Any, options: DataOptions, *, labelled: bool, remembered: ColumnChoices, keep: bool
) -> DataInput:
    """Open a path, a URL or a table in memory as the input of a layout."""
    name = data_name(data)
    if isinstance(data, str | Path):
        sources, table = _open_path(local_path(data), options, labelled)
    else:
        sources, table = [], memory_table(data, name)
    return DataInput(sources, options, labelled, remembered, table, keep=keep, name=name)


def _open_path(
    path: Path, options: DataOptions, labelled: bool
) -> tuple[list[Source], Table | None]:
    """Return the files to read or, for a folder of Parquet files, the table that joins them."""
    sources = expand(path, options.encoding)
    only_parquet = all(source.suffix == ".parquet" or source.name[0] == "_" for source in sources)
    if only_parquet and path.is_dir() and (parts := parquet_files(path)):
        if labelled:
            folders.check_one_split(path, parts)
        return [], parquet_folder_table(path, parts)
    if by_class := folders.class_files(path, sources, options.encoding):
        return by_class, None
    has_brat = any(source.suffix == ".ann" for source in sources)
    if len(sources) > 1 and not has_brat and (files := _corpus_files(sources)):
        return files, None
    are_texts = sum(map(lines.is_text, sources)) > len(sources) / 2
    are_texts &= options.layout in (None, "lines", "text_documents")
    if has_brat or (are_texts and not labelled):
        return sources, None
    if are_texts and len(sources) > 1:
        raise NoLabelsError(
            f"{path}: it holds texts with no labels ({listing(s.name for s in sources)}). Give one "
            "labelled file, or a folder with a subfolder for each class."
        )
    return [single(path, options.encoding)], None


def _corpus_files(sources: list[Source]) -> list[Source]:
    """Return the files of a corpus that fills a folder, or [] if they make none."""
    for layout in (webanno, bioc, annif):
        if files := layout.corpus_files(sources):
            if len(files) < len(sources):
                others = sorted({*sources}.difference(files), key=str)
                log.info(f"These files are not part of the corpus: {listing(others)}.")
            return files
    return []


def detect_layout(given: DataInput) -> str:
    """Return the layout that the options name, or else the first one that accepts the input."""
    return given.options.layout or next(name for name in LAYOUTS if LAYOUTS[name].detect(given))


def read_input(given: DataInput) -> Data:
    """Detect the input's layout, and return examples that are read as they are iterated over."""
    task = given.options.task
    with _as_user_error(given.name, given.options.layout or "labelled", lambda: None):
        layout = detect_layout(given)
        is_guess = given.labelled and layout == "table" and task is None
        if is_guess and not given.options.layout and (likely := marked_rows.likely_task(given)):
            log.info(
                f"{given.name}: the rows mark spans, so the task is {likely}. For labels of whole "
                "texts, pass --task classification."
            )
            layout, data = "marked_rows", marked_rows.read(given, likely)
        elif task in target_spans.ROLES and layout in documents.READERS:
            data = documents.read(given, layout)
        else:
            data = LAYOUTS[layout].read(given)
    if task not in (None, data.task):
        raise KnowgraftError(
            f"{given.name}: expected data for the task {task}, but this is {layout} "
            f"data, for the task {data.task}."
        )
    examples = data.examples
    if roles := target_spans.ROLES.get(data.task):  # a layout of plain texts leaves their tags in
        examples = (target_spans.ensure_marked(example, len(roles)) for example in examples)
    return replace(data, examples=with_report(examples, given, layout), layout=layout)


def with_report(examples: Iterable[Example], given: DataInput, layout: str) -> Iterator[Example]:
    """Yield the examples, and then log the unused columns and what was repaired or left out."""
    last = None
    with _as_user_error(given.name, layout, lambda: last):
        for last in examples:
            yield last
    unused = [column for column, was_read in given.was_read.items() if not was_read]
    if given.labelled and unused:
        log.info(f"{given.name}: these columns are not used: {listing(unused, 30)}.")
    if counts := format_counts(given.notes):
        log.warning(f"{given.name}: {counts}.")


@contextmanager
def _as_user_error(name: str, layout: str, last: Callable[[], Example | None]) -> Iterator[None]:
    """Turn a layout's failure on malformed data into a `KnowgraftError`.

    Nested JSON can be wrong in more ways than are worth checking one by one.
    """
    try:
        yield
    except (LookupError, TypeError, AttributeError, ValueError, OverflowError) as error:
        place = f"at or after {example.where}" if (example := last()) else "in its first records"
        problem = f"the field {error} is missing" if isinstance(error, KeyError) else error
        raise KnowgraftError(f"{name}: not valid {layout} data {place} ({problem}).") from error
