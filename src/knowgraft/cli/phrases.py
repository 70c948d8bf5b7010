"""The `phrases` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import knowgraft
from knowgraft.cli.command import command
from knowgraft.cli.flags import Force, Json, Workers
from knowgraft.cli.output import print_json, print_table
from knowgraft.data.options import DataOptions
from knowgraft.reviewing.phrases.options import PhraseOptions


@command(
    PhraseOptions,
    DataOptions,
    main="--graph --out --count --decisions --text-column --terms --language --ask --ask-model "
    "--force --json",
    example="tickets.csv --graph catalogue.csv --out phrases.xlsx",
)
def phrases(
    data: Annotated[str, typer.Argument(help="A file or a folder of texts, or a file of terms.")],
    graph: Annotated[str, typer.Option(help="The graph: a source file, a built folder or a URL.")],
    out: Annotated[
        Path | None,
        typer.Option(help="The sheet to write: .xlsx, which has drop-down lists, or .csv."),
    ] = None,
    workers: Workers = None,
    force: Force = False,
    json: Json = False,
    **options: Any,
) -> None:
    """List the phrases of a corpus that are most worth checking.

    These are frequent phrases whose link is doubtful or missing. In the sheet's column `decision`,
    write yes, no or the right id. Then give the sheet to `link` or `lookup` as --decisions.
    """
    options["workers"] = workers or 1
    if out:
        rows = knowgraft.phrases_to(out, data, graph, force=force, **options)
        if json:
            print_json({"out": str(out), "count": len(rows)})
    elif json:
        print_json(knowgraft.phrases(data, graph, **options))
    else:
        last = "decision" if options.get("ask") else "parent_name"
        header = "phrase", "count", "proposed", "name", last
        table = [dict(row) for row in knowgraft.phrases(data, graph, **options)]
        print_table(header, [[row[column] or "" for column in header] for row in table])
