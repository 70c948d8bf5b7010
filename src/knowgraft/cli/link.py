"""The `link` command."""

from collections.abc import Iterable
from typing import Annotated, Any

import typer

import knowgraft
from knowgraft._support.options import names
from knowgraft._support.report import shorten
from knowgraft.cli import parquet
from knowgraft.cli.command import command
from knowgraft.cli.flags import (
    Force,
    Graphs,
    Json,
    Keep,
    MentionsTo,
    Out,
    Ray,
    RollUp,
    Sample,
    Workers,
    check_destination,
    check_sample,
    check_source,
    under,
)
from knowgraft.cli.output import (
    print_json,
    print_json_array,
    print_line,
    print_table,
    print_written,
)
from knowgraft.data.options import DataOptions
from knowgraft.data.statuses import true_statuses
from knowgraft.linking.mentions import LinkedExample, LinkOptions, MentionOptions, MentionRecord


@command(
    MentionOptions,
    LinkOptions,
    DataOptions,
    main="--graph --text --text-column --approximate --min-confidence --language --under "
    "--decisions --out --to --keep --force --json",
    example='--graph catalogue.csv --text "My Haldne 40 rattles."',
)
def link(
    graphs: Graphs,
    data: Annotated[str | None, typer.Argument(help="A file or a folder of texts.")] = None,
    text: Annotated[
        list[str] | None,
        typer.Option(help="A text to link, in place of a file. Repeat for several."),
    ] = None,
    out: Out = None,
    to: MentionsTo = None,
    roll_up: RollUp = None,
    keep: Keep = False,
    sample: Sample = None,
    workers: Workers = None,
    ray: Ray = None,
    force: Force = False,
    json: Json = False,
    max_candidates: Annotated[
        int | None, under("Linking", help="The most candidates for a mention. By default, all.")
    ] = None,
    **options: Any,
) -> None:
    """Find a graph's concepts in a text or a corpus.

    Each mention gets an id, a confidence, and statuses such as negated. No training is needed.
    """
    check_source(data, bool(text))
    check_destination(out, to, keep and not json, roll_up)
    check_sample(sample, data, out)
    options["max_candidates"] = max_candidates
    source = text or data
    if not sample and parquet.writes_folder(data, out, to, ray):
        options |= {"ray": ray, "workers": workers, "keep": keep, "force": force}
        parquet.run(out, data, graphs, json, **options)
    elif out:
        options |= {"to": to, "force": force, "keep": keep, "workers": workers or 1}
        knowgraft.link_to(out, source, graphs, roll_up=roll_up, sample=sample, **options)
        print_written(out, json)
    elif text and len(text) == 1:
        print_text = print_json if json else _print_candidates
        of_files = names(DataOptions)
        linking = {name: value for name, value in options.items() if name not in of_files}
        print_text(knowgraft.link(text[0], graphs, **linking))
    else:
        print_corpus = print_json_array if json else _print_mentions
        print_corpus(
            knowgraft.link_data(source, graphs, keep=keep, workers=workers or 1, **options)
        )


def _print_candidates(mentions: list[MentionRecord]) -> None:
    """Print a row for each candidate. The first row of a mention also describes the mention."""
    header, rows = ["mention", "at", "graph", "confidence"], []
    if has_status := any(map(true_statuses, mentions)):
        header.append("status")
    for mention in mentions:
        cells = [mention["text"], _offsets(mention), mention["graph"], mention["confidence"]]
        cells += [_status(mention)] if has_status else []
        for candidate in mention["candidates"]:
            meaning = ": ".join(filter(None, [candidate["label"], candidate["definition"]]))
            rows.append([*cells, candidate["id"], candidate["score"], shorten(meaning, 70)])
            cells = [""] * len(cells)
    print_table([*header, "entity", "score", "meaning"], rows)


def _print_mentions(examples: Iterable[LinkedExample]) -> None:
    for example in examples:
        for mention in example["mentions"]:
            entity = mention["id"], mention["name"], mention["confidence"]
            status = [_status(mention)] if true_statuses(mention) else []
            print_line(str(example["id"]), _offsets(mention), mention["text"], *entity, *status)


def _status(mention: MentionRecord) -> str:
    """Return the statuses that hold, with their cues, as in `negated (no)`."""
    cues = ", ".join(dict.fromkeys(cue["text"] for cue in mention["cues"]))
    return ", ".join(true_statuses(mention)) + (f" ({cues})" if cues else "")


def _offsets(mention: MentionRecord) -> str:
    return f"{mention['start']}-{mention['end']}"
