"""The `explain`, `export` and `serve` commands."""

from pathlib import Path
from typing import Annotated, Any

import typer

import knowgraft
from knowgraft._support.files.atomic import check_output
from knowgraft.cli.command import command
from knowgraft.cli.flags import Decisions, Device, EditedGraphs, Force, Json, ModelFolder
from knowgraft.cli.output import format_cell, print_json, print_record
from knowgraft.serving.options import ServeOptions


@command(
    main="--text --html --graph --device --force --json",
    example='router --text "My Halden 40 rattles."',
)
def explain(
    model: ModelFolder,
    texts: Annotated[
        list[str],
        typer.Option(
            "--text", help="The text to explain. Repeat it for a pair of texts, as for predict."
        ),
    ],
    html: Annotated[
        Path | None, typer.Option(help="Also write the explanation to this HTML file.")
    ] = None,
    graphs: EditedGraphs = None,
    decisions: Decisions = None,
    device: Device = "auto",
    force: Force = False,
    json: Json = False,
) -> None:
    """Show which links and facts led to a prediction."""
    if html:
        check_output(html, force, inputs=[model, *(graphs or ()), *(decisions or ())])
    loaded = knowgraft.load(model, graphs=graphs or (), decisions=decisions, device=device)
    explanation = loaded.explain(tuple(texts))
    if html:
        explanation.save_html(html, force)
    if json:
        print_json(explanation)
    else:
        print("\n".join(map(format_cell, str(explanation).splitlines())))


@command(main="--out --int8 --tabulate --force --json", example="router --out router-onnx")
def export(
    model: ModelFolder,
    out: Annotated[Path, typer.Option(help="The folder to write.")],
    int8: Annotated[
        bool, typer.Option("--int8", help="Quantise to int8, which is faster and less exact.")
    ] = False,
    tabulate: Annotated[
        bool,
        typer.Option(
            "--tabulate",
            help="Store all of a large graph's entity vectors, so that the first predictions "
            "are fast.",
        ),
    ] = False,
    force: Force = False,
    json: Json = False,
) -> None:
    """Write a model as ONNX, which runs without torch.

    The folder includes the model's graphs, and is used like any model folder.
    """
    exported = knowgraft.export(model, out, int8=int8, tabulate=tabulate, force=force)
    print_record({"model": str(out), "precision": exported.about["export"]}, json)


@command(
    ServeOptions,
    main="--graph --host --port --token --allow-origin --approximate --by-meaning --language "
    "--device",
    example="--graph catalogue.csv",
)
def serve(
    model: Annotated[
        Path | None, typer.Argument(help="A model folder. Leave it out to serve a graph alone.")
    ] = None,
    graphs: Annotated[
        list[str] | None,
        typer.Option(
            "--graph",
            help="A graph to serve alone, or an edited graph for the model. Can be repeated.",
        ),
    ] = None,
    device: Device = "auto",
    **options: Any,
) -> None:
    """Serve an HTTP API, and a page in which to correct answers."""
    knowgraft.serve(model, graphs=graphs or (), device=device, **options)
