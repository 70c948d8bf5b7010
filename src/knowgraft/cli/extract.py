"""The `extract` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import knowgraft
from knowgraft._support.files.atomic import check_output
from knowgraft.cli.command import command
from knowgraft.cli.flags import Device, Force, Json, ModelFolder, check_source
from knowgraft.cli.output import print_json, print_table, print_written
from knowgraft.data.options import DataOptions
from knowgraft.models.extracting.options import ExtractOptions

_COLUMNS = ("head_name", "relation", "tail_name", "confidence", "count", "evidence")


@command(
    ExtractOptions,
    DataOptions,
    main="--text --text-column --graph --min-confidence --approximate --known --out --force --json",
    example="relations release_notes.txt --graph catalogue.csv",
)
def extract(
    model: ModelFolder,
    data: Annotated[str | None, typer.Argument(help="A file or a folder of texts.")] = None,
    text: Annotated[str | None, typer.Option(help="One text to read.")] = None,
    graph: Annotated[
        str | None, typer.Option(help="The graph to link to. By default the model's.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(help="The file to write: .jsonl, .json, .csv, .tsv or .parquet.")
    ] = None,
    device: Device = "auto",
    force: Force = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Find new facts in raw text, with a relation model.

    Train that model first, with `train --task relation`.
    """
    from knowgraft._support.files.download import local_path

    check_source(data, text is not None)
    if out:
        check_output(out, force, inputs=[model, data, graph])
    inputs = [text] if data is None else local_path(data)
    loaded = knowgraft.load(model, device=device)
    if out:
        knowgraft.extract_to(out, loaded, inputs, graph, force=force, **options)
        print_written(out, json)
        return
    facts: list[Any] = knowgraft.extract(loaded, inputs, graph, **options)
    if json:
        print_json(facts)
    else:
        header = [name.removesuffix("_name") for name in _COLUMNS]
        print_table(header, ([fact[name] for name in _COLUMNS] for fact in facts))
