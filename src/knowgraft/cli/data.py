"""The `data info` command."""

from typing import Annotated, Any

import typer

import knowgraft
from knowgraft.cli.command import command
from knowgraft.cli.flags import Graphs, Json, Language
from knowgraft.cli.help import group
from knowgraft.cli.output import (
    print_record,
)
from knowgraft.data.options import DataOptions


@command(
    DataOptions,
    main="--graph --task --text-column --label-column --language --json",
    example="tickets.csv --graph catalogue.csv",
)
def info(
    data: Annotated[str, typer.Argument(help="A data file, or a folder of brat files.")],
    graphs: Graphs = None,
    language: Language = None,
    json: Json = False,
    **options: Any,
) -> None:
    """Show a data set's task, size and labels.

    With --graph, it also shows how much of the text the graph links.
    """
    print_record(knowgraft.data_info(data, graphs or (), language=language, **options), json)


app = group("Inspect a data set before you train on it.", info)
