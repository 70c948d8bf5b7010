"""The options for reading a data set."""

from dataclasses import dataclass

from knowgraft._support.files.table import TableOptions
from knowgraft._support.options import option


@dataclass(frozen=True)
class DataOptions(TableOptions):
    task: str | None = option(
        None,
        "classification, regression, multilabel, choice, multiresponse, qa, tagging, typing or "
        "relation.",
    )
    layout: str | None = option(None, "The data's layout, where detection cannot tell.")
    text_columns: tuple[str, ...] = option(
        (), "The text, or the question. Several are joined.", flag="--text-column"
    )
    pair_columns: tuple[str, ...] = option(
        (), "The second text, or the passage. Several are joined.", flag="--pair-column"
    )
    label_columns: tuple[str, ...] = option(
        (), "The label, answer or spans. Several are 0/1 labels.", flag="--label-column"
    )
    choice_columns: tuple[str, ...] = option((), "A choice, or all.", flag="--choice-column")
    id_column: str | None = option(None, "The id that predictions carry.")
    group_column: str | None = option(None, "Rows that share this stay on one side of a split.")
    label_separator: str | None = option(None, "What divides several labels in one cell.")
    decimal_comma: bool | None = option(None, "Whether 1,250 is 1.25 and 1.250 is 1250.")
    span_columns: tuple[str, ...] = option(
        (), "The mention, or the head and then the tail.", flag="--span-column"
    )
    pair_sentences: int | None = option(
        None, "How many sentences a pair of mentions may reach over. By default 1.", low=1
    )
    use_predictions: bool | None = option(
        None, "Take Label Studio tasks that nobody has reviewed as labelled by their predictions."
    )
