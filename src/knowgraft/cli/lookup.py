"""The `lookup` command."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import knowgraft
from knowgraft.cli.command import command
from knowgraft.cli.flags import (
    Force,
    Json,
    Keep,
    Out,
    Sample,
    check_destination,
    check_sample,
    check_source,
)
from knowgraft.cli.output import (
    print_json_array,
    print_line,
    print_table,
    print_written,
)
from knowgraft.data.options import DataOptions
from knowgraft.mapping.options import LookupOptions

if TYPE_CHECKING:
    from knowgraft.mapping.answers import TermAnswer


@command(
    LookupOptions,
    DataOptions,
    main="--graph --model --text --text-column --min-confidence --candidates --under "
    "--decisions --language --out --to --force --json",
    example="--graph catalogue.csv --text halden40",
)
def lookup(
    data: Annotated[str | None, typer.Argument(help="A file of terms.")] = None,
    text: Annotated[
        list[str] | None,
        typer.Option(help="A term to look up, in place of a file. Repeat for several."),
    ] = None,
    graph: Annotated[
        str | None,
        typer.Option(help='The graph: a source file, a built folder, a URL or "wordnet".'),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(
            help="A model to use in place of --graph. The names that it learnt from labels "
            "are found too."
        ),
    ] = None,
    out: Out = None,
    to: Annotated[
        str | None,
        typer.Option(
            metavar="FORMAT",
            help="The format of --out: sssom, label-studio, brat, pubtator or mentions.",
        ),
    ] = None,
    keep: Keep = False,
    sample: Sample = None,
    force: Force = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Find the id of a term, or of each term in a file.

    A term is a name on its own, such as a cell of a table. To find names inside a text, use `link`.
    """
    from knowgraft._support.files.download import local_path
    from knowgraft.models.lookup import stream_answers

    check_source(data, bool(text))
    check_destination(out, to, keep)
    check_sample(sample, data, out)
    terms = text if data is None else local_path(data)
    if out:
        knowgraft.lookup_to(
            out, terms, graph, model=model, to=to, keep=keep, force=force, sample=sample, **options
        )
        print_written(out, json)
        return
    answers = stream_answers(terms, graph, model, options).records()
    if json:
        print_json_array(answers)
    elif text and len(text) == 1:
        _print_candidates(*answers)
    else:
        _print_lines(answers)


def _print_candidates(answer: "TermAnswer") -> None:
    if answer["answer"] is None and answer["reason"]:
        print("Your decisions say that this term has no answer.")
    elif answer["answer"] is None:
        print("Nothing fits. The nearest are:" if answer["candidates"] else "Nothing fits.")
    else:
        print_table(
            None,
            [
                ("answer", answer["answer"]),
                ("label", answer["label"]),
                ("reason", _reason(answer)),
                ("confidence", answer["confidence"]),
            ],
        )
    rows = [(c["id"], c["label"], c["score"], _reason(c), c["name"]) for c in answer["candidates"]]
    if rows:
        print()
        print_table(["candidate", "label", "score", "reason", "by the name"], rows)


def _print_lines(answers: Iterable["TermAnswer"]) -> None:
    for answer in answers:
        found = answer["answer"] or "", answer["label"] or "", answer["confidence"], _reason(answer)
        print_line(str(answer["id"]), answer["text"], *found)


def _reason(found: Any) -> str:
    notes = [found["reason"], found["broader"] and "broader than the term"]
    return ", ".join(filter(None, [*notes, found.get("negated") and "negated"]))
