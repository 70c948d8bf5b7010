"""`data info`."""

from typing import Annotated, Any

import typer

import knowgraft
from knowgraft.cli.flags import Graphs, Json, Language, Plugins, with_options
from knowgraft.cli.output import print_record
from knowgraft.data.options import DataOptions

app = typer.Typer(no_args_is_help=True, help="Inspect data sets.")


@app.command()
@with_options(DataOptions)
def info(
    data: Annotated[str, typer.Argument(help="A data file, or a folder of brat files.")],
    graphs: Graphs = None,
    language: Language = "en",
    json: Json = False,
    plugin: Plugins = None,
    **options: Any,
) -> None:
    """Show a data set's task, size and labels, and how much links."""
    print_record(knowgraft.data_info(data, graphs or (), language=language, **options), json)
