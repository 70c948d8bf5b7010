"""`link`."""

import sys
from collections.abc import Iterable
from typing import Annotated, Any

import typer

import knowgraft
from knowgraft._support.report import in_brief
from knowgraft.cli import corpus
from knowgraft.cli.flags import (
    Force,
    Json,
    Keep,
    Out,
    Plugins,
    Ray,
    To,
    Workers,
    check_destination,
    check_source,
    with_options,
)
from knowgraft.cli.output import print_json, print_table, safe
from knowgraft.data.options import DataOptions
from knowgraft.linking.mentions import LinkedExample, LinkOptions, MentionOptions, MentionRecord

MAIN_FLAGS = ("--graph", "--text", "--approximate", "--out", "--to")


@with_options(MentionOptions, LinkOptions, DataOptions)
def link(
    graphs: Annotated[list[str], typer.Option("--graph", help="A graph to link to. Repeats.")],
    data: Annotated[str | None, typer.Argument(help="A file or a folder of texts.")] = None,
    text: Annotated[str | None, typer.Option(help="One text to link.")] = None,
    out: Out = None,
    to: To = None,
    keep: Keep = False,
    workers: Workers = None,
    ray: Ray = None,
    force: Force = False,
    json: Json = False,
    plugin: Plugins = None,
    **options: Any,
) -> None:
    """Find a graph's entities in a text or a corpus."""
    check_source(data, text is not None)
    check_destination(out, to, keep and not json)
    if corpus.is_wanted(data, out, to, ray):
        sharing = {"ray": ray, "workers": workers, "keep": keep, "force": force}
        corpus.run(out, data, graphs, json, **sharing, **options)
        return
    if text is not None and not out:
        (print_json if json else _print_candidates)(knowgraft.link(text, graphs, **options))
        return
    options |= {"keep": keep, "workers": workers or 1}
    if out:
        knowgraft.link_to(
            out, [text] if data is None else data, graphs, to=to, force=force, **options
        )
        if json:
            print_json({"out": str(out)})
    elif json:
        from knowgraft.data.writing.records import json_pieces

        examples = knowgraft.link_data(data, graphs, **options)
        sys.stdout.writelines(json_pieces(examples, as_array=True, ascii=True))
    else:
        _print_mentions(knowgraft.link_data(data, graphs, **options))


def _print_candidates(mentions: list[MentionRecord]) -> None:
    rows = []
    for mention in mentions:
        about = [mention["text"], _place(mention), mention["graph"], mention["confidence"]]
        for found in mention["candidates"]:
            meaning = in_brief(found["definition"] or found["label"], 70)
            rows.append([*about, found["id"], found["score"], meaning])
            about = [""] * len(about)
    print_table(["mention", "at", "graph", "confidence", "entity", "score", "meaning"], rows)


def _print_mentions(examples: Iterable[LinkedExample]) -> None:
    """Lines and not a table, whose columns' widths would have to wait for the last row."""
    for example in examples:
        for mention in example["mentions"]:
            found = mention["id"], mention["name"], mention["confidence"]
            cells = str(example["id"]), _place(mention), mention["text"], *found
            print("\t".join(map(safe, cells)))


def _place(mention: MentionRecord) -> str:
    return f"{mention['start']}-{mention['end']}"
