"""The options for reading a data set."""

from dataclasses import dataclass

from knowgraft._support.files.table import TableOptions
from knowgraft._support.options import option


@dataclass(frozen=True)
class DataOptions(TableOptions):
    task: str | None = option(
        None,
        "The task: classification, regression, multilabel, choice, multiresponse, qa, tagging, "
        "typing or relation. By default it is detected.",
    )
    layout: str | None = option(
        None, "The data's layout, such as conll or brat. By default it is detected."
    )
    text_columns: tuple[str, ...] = option(
        (),
        "The column of the text or question. Repeat it to join several columns.",
        flag="--text-column",
    )
    pair_columns: tuple[str, ...] = option(
        (),
        "The column of the second text or passage. Repeat it to join several columns.",
        flag="--pair-column",
    )
    label_columns: tuple[str, ...] = option(
        (),
        "The column of the label, answer or spans. Repeat it if each label has a column of 0 and "
        "1.",
        flag="--label-column",
    )
    choice_columns: tuple[str, ...] = option(
        (),
        "The column that lists a question's choices. Repeat it if each choice has a column.",
        flag="--choice-column",
    )
    id_column: str | None = option(None, "The column of row ids, which are copied to the results.")
    group_column: str | None = option(
        None,
        "A column, such as a patient's id, whose equal values keep rows on one side of a split.",
    )
    label_separator: str | None = option(None, "The character between several labels in one cell.")
    decimal_comma: bool | None = option(
        None, "Whether numbers have a decimal comma, so that 1,25 means 1.25."
    )
    span_columns: tuple[str, ...] = option(
        (),
        "For typing, the column of the mention. For relations, give it twice: the head, then the "
        "tail.",
        flag="--span-column",
    )
    pair_sentences: int | None = option(
        None, "For relations, how many sentences a pair of mentions may span. By default, 1.", low=1
    )
    use_predictions: bool | None = option(
        None, "In Label Studio tasks that nobody has reviewed, take the predictions as labels."
    )
