"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

from knowgraft._support import processes
from knowgraft._support.files.atomic import check_output
from knowgraft.cli.command import command
from knowgraft.cli.flags import Device, EditedGraphs, Force, Json, ModelFolder
from knowgraft.cli.models import Precision, load_model
from knowgraft.cli.output import (
    print_record,
)
from knowgraft.data.options import DataOptions


@command(DataOptions, main="--text-column --label-column --graph --html --device --force --json")
def evaluate(
    model: ModelFolder,
    data: Annotated[str, typer.Argument(help="Labelled data.")],
    graphs: EditedGraphs = None,
    html: Annotated[Path | None, typer.Option(help="Also write a page with plots.")] = None,
    force: Force = False,
    device: Device = "auto",
    precision: Precision = "fp32",
    json: Json = False,
    **options: Any,
) -> None:
    """Score a model on labelled data."""
    if html:
        processes.on_first(lambda: check_output(html, force, inputs=[model, data, *(graphs or ())]))
    scores = load_model(model, graphs, device, precision).evaluate(
        data, html=html, force=force, **options
    )
    if not processes.rank():
        print_record(scores, json)
