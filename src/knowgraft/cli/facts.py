"""`facts`."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

import knowgraft
from knowgraft._support.errors import KnowgraftError
from knowgraft.cli.flags import Force, Json, Language, Plugins, check_source, with_options
from knowgraft.cli.output import print_json, safe
from knowgraft.data.options import DataOptions
from knowgraft.retrieval.records import FactOptions

MAIN_FLAGS = ("--graph", "--text", "--count", "--approximate", "--out")


@with_options(FactOptions, DataOptions)
def facts(
    graphs: Annotated[list[str], typer.Option("--graph", help="A graph to ask. Repeats.")],
    data: Annotated[str | None, typer.Argument(help="A file or a folder of texts.")] = None,
    text: Annotated[
        list[str] | None, typer.Option(help="One text. Repeats, as for a question and its choices.")
    ] = None,
    approximate: Annotated[
        bool, typer.Option("--approximate", help="Find misspelt and reordered names too.")
    ] = False,
    language: Language = "en",
    out: Annotated[
        Path | None, typer.Option(help="A .jsonl, .json, .csv, .tsv or .parquet file.")
    ] = None,
    force: Force = False,
    json: Json = False,
    plugin: Plugins = None,
    **options: Any,
) -> None:
    """Put a graph's facts about a text into words, for a prompt."""
    from knowgraft.data.writing.records import json_pieces

    check_source(data, bool(text))
    options |= {"approximate": approximate, "language": language}
    if out and text:
        raise KnowgraftError("--out is for a data file. The facts of --text are printed.")
    if out:
        knowgraft.facts_to(out, data, graphs, force=force, **options)
        if json:
            print_json({"out": str(out)})
    elif text:
        found = knowgraft.facts(text, graphs, **options)
        if json:
            print_json(found)
        else:
            sys.stdout.writelines(f"{safe(fact['text'])}\n" for fact in found)
    elif json:
        examples = knowgraft.facts_data(data, graphs, **options)
        sys.stdout.writelines(json_pieces(examples, as_array=True, ascii=True))
    else:
        for example in knowgraft.facts_data(data, graphs, **options):
            for fact in example["facts"]:
                print(f"{safe(str(example['id']))}\t{safe(fact['text'])}")
