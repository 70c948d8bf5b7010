"""A text or a pair in each row, with a class, several classes or a number. GLUE is read here."""

from collections.abc import Iterator, Sequence
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_text
from knowgraft._support.files.table import plain_name
from knowgraft._support.report import log
from knowgraft.data import Data, DataInput, Example, columns
from knowgraft.data.label_cells import with_plain_labels
from knowgraft.data.label_parsers import LabelParser, detect_separator, detect_task, parser_for_task
from knowgraft.data.notes import REJECTED

_MRPC_AND_QQP = [("quality", "1string"), ("isduplicate", "question1")]
_TOTALS = ("total", "sum", "average", "mean")


def detect(given: DataInput) -> bool:
    return True


def read(given: DataInput) -> Data:
    table, options = given.table, given.chosen
    labels: list[int] = []
    if given.labelled:
        labels = columns.find_labels(table, options)
    elif table.named or len(table.columns) > 2:
        labels = columns.find_unwanted_labels(table, options)
    if given.memory and not table.named and not given.labelled:
        texts = [[column] for column in range(len(table.columns))]
    else:
        texts = columns.find_texts(table, options, labels)
        is_guessed = len(texts) == 1 and not (options.text_columns or given.remembered)
        if is_guessed and (arguments := columns.find_arguments(table, [*texts[0], *labels])):
            texts.append(arguments)
        elif is_guessed and given.labelled:
            texts[0][:0] = columns.find_titles(table, texts[0][0], labels)
        _check_texts(given, texts, labels)
    if given.labelled and len(labels) == 1:
        _warn_of_conflicting_labels(given, texts, labels[0])
        if (plain := with_plain_labels(table, labels[0], options.task)) is not table:
            given = given.with_table(plain)

    separator = options.label_separator or detect_separator(given, labels)
    task = options.task or detect_task(given, labels, separator)
    label_names, *text_names = ([table.columns[c] for c in part] for part in (labels, *texts))
    chosen = given.named_columns() | {"label_columns": label_names, "text_columns": text_names[0]}
    if len(texts) > 1:
        chosen["pair_columns"] = text_names[1]
    if task == "multilabel" and separator:
        chosen["label_separator"] = separator
    parse = parser_for_task(given, task, labels, separator) if given.labelled else lambda _: None
    signature = tuple(map(plain_name, [*label_names[:1], text_names[0][0]]))
    is_paraphrase = task == "classification" and signature in _MRPC_AND_QQP
    return Data(task, _rows(given, texts, parse), "accuracy_f1" if is_paraphrase else None, chosen)


def _check_texts(given: DataInput, texts: list[list[int]], labels: list[int]) -> None:
    """Report a guess that skips a column of text, or replaces one that the model was trained on."""
    table, used = given.table, [column for text in texts for column in text]
    trained = [*given.remembered.get("text_columns", ()), *given.remembered.get("pair_columns", ())]
    missing = [name for name in trained if table.find(name) is None]
    if given.options.text_columns or (trained and not missing):
        return
    others = [column for column in range(len(table.columns)) if column not in (*used, *labels)]
    spare = [column for column in others if columns.is_prose(table, column)]
    is_usual = all(columns.is_text_name(table.columns[column]) for column in used)
    # A title may be absent, unless another column of text could be that title under a new name.
    needed = [name for name in trained if spare or not columns.is_title_name(name)]
    if missing and (len(needed) > len(used) or (spare and not is_usual)):
        raise KnowgraftError(
            f"{table.name}: the model was trained on {listing(trained)}, but the columns here are "
            f"{listing(name[:30] for name in table.columns)}. Name the texts with --text-column."
        )
    if spare and len(texts) == 1:
        log.warning(
            f"{table.name}: only {listing(table.columns[c] for c in used)} is read, and not "
            f"{listing(table.columns[c] for c in spare)}. See --text-column and --pair-column."
        )


def _warn_of_conflicting_labels(given: DataInput, texts: list[list[int]], label: int) -> None:
    """Warn if equal texts often have different labels, and an unread column tells them apart."""
    table, used = given.table, [column for text in texts for column in text]
    first: dict[tuple[str, ...], Sequence[Any]] = {}
    pairs = [
        (first.setdefault(tuple(as_text(row[c]) for c in used), row), row) for row in table.sample
    ]
    clashes = [(one, other) for one, other in pairs if one[label] != other[label]]
    others = set(range(len(table.columns))) - {*used, label, columns.find_id(table, given.chosen)}
    deciding = [c for c in sorted(others) if all(one[c] != other[c] for one, other in clashes)]
    if deciding and len(clashes) > len(pairs) / 20:
        log.warning(
            f"{table.name}: equal texts have different labels, and differ in "
            f"{listing(table.columns[c] for c in deciding)}, which no model sees. To add a column "
            "to the input, name it with --pair-column."
        )


def _rows(given: DataInput, texts: list[list[int]], parse: LabelParser) -> Iterator[Example]:
    is_nli = given.has("goldlabel")
    for record in given.records():
        label = parse(record)
        filled = [text.lower() for text in map(as_text, record.cells) if text]
        if isinstance(label, float) and len(filled) == 2 and filled[0] in _TOTALS:
            given.notes["rows of totals left out"] += 1
        elif label is not None and record.is_rejected and record.get("answer") != label:
            given.notes[REJECTED] += 1
        elif is_nli and label == "-":
            given.notes["pairs with no agreed label left out"] += 1
        else:
            yield record.example(*map(record.text, texts), label=label)
