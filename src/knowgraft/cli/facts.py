"""The `facts` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import knowgraft
from knowgraft._support.errors import KnowgraftError
from knowgraft.cli.command import command
from knowgraft.cli.flags import Force, Graphs, Json, Language, check_source
from knowgraft.cli.output import (
    print_json,
    print_json_array,
    print_line,
    print_written,
)
from knowgraft.data.options import DataOptions
from knowgraft.retrieval.records import FactOptions


@command(
    FactOptions,
    DataOptions,
    main="--graph --text --text-column --count --min-score --approximate --language --out --force "
    "--json",
    example='--graph catalogue.csv --text "My Halden 40 rattles."',
)
def facts(
    graphs: Graphs,
    data: Annotated[str | None, typer.Argument(help="A file or a folder of texts.")] = None,
    text: Annotated[
        list[str] | None,
        typer.Option(
            help="One text, in place of a file. Repeat it for an input of several texts, "
            "such as a question and its choices."
        ),
    ] = None,
    approximate: Annotated[
        bool, typer.Option("--approximate", help="Find misspelt and reordered names too.")
    ] = False,
    language: Language = None,
    out: Annotated[
        Path | None, typer.Option(help="The file to write: .jsonl, .json, .csv, .tsv or .parquet.")
    ] = None,
    force: Force = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Write a graph's facts about a text as sentences, for a prompt."""
    check_source(data, bool(text))
    options |= {"approximate": approximate, "language": language}
    if out and text:
        raise KnowgraftError(
            "--out is for a data file. With --text the facts are printed, so leave out --out."
        )
    if out:
        knowgraft.facts_to(out, data, graphs, force=force, **options)
        print_written(out, json)
    elif text:
        found = knowgraft.facts(tuple(text), graphs, **options)
        if json:
            print_json(found)
        else:
            for fact in found:
                print_line(fact["text"])
    elif json:
        print_json_array(knowgraft.facts_data(data, graphs, **options))
    else:
        for example in knowgraft.facts_data(data, graphs, **options):
            for fact in example["facts"]:
                print_line(str(example["id"]), fact["text"])
