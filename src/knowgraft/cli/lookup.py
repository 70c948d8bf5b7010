"""`lookup`."""

import sys
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import knowgraft
from knowgraft.cli.flags import (
    Force,
    Json,
    Keep,
    Out,
    Plugins,
    check_destination,
    check_source,
    with_options,
)
from knowgraft.cli.output import print_json, print_table, safe
from knowgraft.data.options import DataOptions
from knowgraft.mapping.options import LookupOptions

if TYPE_CHECKING:
    from knowgraft.mapping.answers import TermAnswer


@with_options(LookupOptions, DataOptions)
def lookup(
    data: Annotated[str | None, typer.Argument(help="A file of terms.")] = None,
    text: Annotated[str | None, typer.Option(help="One term to look up.")] = None,
    graph: Annotated[str | None, typer.Option(help="The graph to look in.")] = None,
    model: Annotated[
        Path | None, typer.Option(help="Or a model, with the names it learnt.")
    ] = None,
    out: Out = None,
    to: Annotated[
        str | None,
        typer.Option(help="Write --out as sssom, label-studio, brat, pubtator or mentions."),
    ] = None,
    keep: Keep = False,
    force: Force = False,
    json: Json = False,
    plugin: Plugins = None,
    **options: Any,
) -> None:
    """Find the id of a term, or of each term in a file."""
    from knowgraft._support.files.download import local_path
    from knowgraft.data.writing.records import json_pieces
    from knowgraft.models.lookup import LookupJob

    check_source(data, text is not None)
    check_destination(out, to, keep)
    terms = text if data is None else local_path(data)
    if out:
        knowgraft.lookup_to(
            out, terms, graph, model=model, to=to, keep=keep, force=force, **options
        )
        if json:
            print_json({"out": str(out)})
        return
    answers = LookupJob(terms, graph, model, options)
    if json:
        sys.stdout.writelines(json_pieces(answers, as_array=True, ascii=True))
    elif data is None:
        _print_candidates(*answers)
    else:
        _print_lines(answers)


def _print_candidates(answer: "TermAnswer") -> None:
    if answer["answer"] is None:
        print("Nothing fits." + " The nearest are:" * bool(answer["candidates"]))
    else:
        print_table(
            None,
            [
                ("answer", answer["answer"]),
                ("label", answer["label"]),
                ("reason", _why(answer)),
                ("confidence", answer["confidence"]),
            ],
        )
    rows = [(c["id"], c["label"], c["score"], _why(c), c["name"]) for c in answer["candidates"]]
    if rows:
        print()
        print_table(["candidate", "label", "score", "reason", "by the name"], rows)


def _print_lines(answers: Iterable["TermAnswer"]) -> None:
    """Not a table, whose columns' widths would have to wait for the last row."""
    for answer in answers:
        found = answer["answer"] or "", answer["label"] or "", answer["confidence"], _why(answer)
        print("\t".join(map(safe, (str(answer["id"]), answer["text"], *found))))


def _why(found: Any) -> str:
    return (found["reason"] or "") + ", broader than the term" * found["broader"]
