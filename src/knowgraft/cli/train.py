"""The `demo` and `train` commands."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

import typer

import knowgraft
from knowgraft._support import processes
from knowgraft.cli import flags
from knowgraft.cli.command import command
from knowgraft.cli.flags import Force, Graphs, Json
from knowgraft.cli.output import (
    format_cell,
    print_json,
    print_record,
    print_table,
)
from knowgraft.network.training.options import DEFAULT_ENCODER, GROUPS

Resume = Annotated[
    bool, flags.under("Training", "--resume", help="Continue from the last checkpoint.")
]
SkipMissing = Annotated[
    bool,
    flags.under(
        "Model",
        "--skip-missing",
        help="With --from, go on even if files of the earlier data are missing.",
    ),
]


@command(main="--out --encoder --force --json", example="--out shop")
def demo(
    out: Annotated[
        Path | None, typer.Option(help="Keep the data and the model in this folder.")
    ] = None,
    encoder: Annotated[str, typer.Option(help="The pretrained encoder.")] = DEFAULT_ENCODER,
    force: Force = False,
    json: Json = False,
) -> None:
    """Try knowgraft on a small synthetic shop.

    It finds products in a ticket, and then trains models that route tickets to teams. With --out it
    keeps its files, which the other commands' examples use.
    """
    printers = {} if json else {"on_links": _print_links, "on_first": _print_first_result}
    result = knowgraft.demo(out, encoder=encoder, force=force, **printers)
    if json:
        print_json(result)
        return
    tickets = f"{result['tickets']} synthetic tickets about products unseen in training"
    print(f"\nAccuracy on {tickets}:\n")
    scores = {f"examples, {name}": score for name, score in result["scores"].items()}
    print_table(None, [("the graph alone", result["graph_alone"]["score"]), *scores.items()])
    print(f"\nTicket: {format_cell(result['ticket'])}\n")
    effects = [(f"effect of “{text}”", f"{size:+z.2f}") for text, size in result["effects"].items()]
    facts = [("fact", " → ".join(fact)) for fact in result["facts"]]
    print_table(None, [*result["answers"].items(), *effects, *facts])


def _print_links(result: Mapping[str, Any]) -> None:
    print(f"\nThe catalogue's products in: {format_cell(result['ticket'])}\n")
    rows = [
        (
            *(mention[name] for name in ("text", "id", "name", "match")),
            "negated" if mention["negated"] else "affirmed",
        )
        for mention in result["mentions"]
    ]
    print_table(("mention", "id", "name", "match", "status"), rows)
    decided = ", ".join(f'"{phrase}" is {id}' for phrase, id in result["decisions"].items())
    print(f"\nThat took no model, and one decision: {decided}.\n", flush=True)


def _print_first_result(result: Mapping[str, Any]) -> None:
    print(f"\nFrom the graph alone, with no example: {format_cell(result['ticket'])}\n")
    print_table(None, [(name, result[name]) for name in ("answer", "confidence", "matched")])
    print(
        f"\nIt routes {result['score']:.0f}% of the new tickets rightly. Next the graph is a "
        "catalogue that names no team, so the model must learn the teams from examples.\n",
        flush=True,
    )


@command(
    *GROUPS,
    main="--out --graph --task --text-column --label-column --dev --method --encoder --fast "
    "--epochs --resume --force --json",
    example="tickets.csv --graph catalogue.csv --out router",
)
def train(
    out: Annotated[Path, typer.Option(help="The model folder to write.")],
    data: Annotated[
        list[str] | None,
        typer.Argument(
            help="Files of labelled examples. With none, the model is trained from the graph alone."
        ),
    ] = None,
    dev: flags.Dev = None,
    unlabelled: flags.Unlabelled = None,
    graphs: Graphs = None,
    decisions: flags.Decisions = None,
    recipe: flags.Recipe = None,
    settings: flags.MethodOptions = None,
    resume: Resume = False,
    skip_missing: SkipMissing = False,
    force: Force = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Train a model from labelled examples, a graph, or both.

    The task, the dev set and the settings are chosen from the data, unless you give them.
    """
    options |= flags.method_options(settings) | {"decisions": decisions}
    options |= {"dev": dev, "unlabelled": unlabelled, "graphs": graphs or (), "recipe": recipe}
    model = knowgraft.train(
        data or None, skip_missing=skip_missing, out=out, force=force, resume=resume, **options
    )
    about = model.about
    summary = {"model": str(out), "task": model.task, "method": about["method"]}
    scores: dict[str, object] = {"metric": model.metric, "dev": about["dev"]}
    scores |= {name: about.get(name) for name in ("answers", "held_out") if name in about}
    if not processes.rank():
        print_record(summary | scores, json)
