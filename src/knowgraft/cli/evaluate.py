"""The `evaluate` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import knowgraft
from knowgraft._support import processes
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import check_output
from knowgraft.cli.command import command
from knowgraft.cli.flags import Device, EditedGraphs, Force, Json
from knowgraft.cli.models import load_model
from knowgraft.cli.output import print_json, print_record
from knowgraft.data.options import DataOptions
from knowgraft.linking.mentions import LinkOptions, MentionOptions
from knowgraft.mapping.options import LookupOptions

Precisions = Annotated[
    list[str] | None,
    typer.Option(
        "--precision",
        metavar="P",
        help="Find the --min-confidence at which this share of the answers is right, such as "
        "0.95. The value bf16 instead runs a network faster and less exactly.",
    ),
]
_NUMBER_FORMATS = ("fp32", "bf16")


@command(
    MentionOptions,
    LinkOptions,
    LookupOptions,
    DataOptions,
    main="--precision --text-column --label-column --graph --under --decisions --html --device "
    "--force --json",
    example="router new_tickets.csv",
)
def evaluate(
    model: Annotated[
        str, typer.Argument(help="A model folder. Give a graph instead to score link or lookup.")
    ],
    data: Annotated[str, typer.Argument(help="Labelled data.")],
    precisions: Precisions = None,
    graphs: EditedGraphs = None,
    html: Annotated[
        Path | None, typer.Option(help="Also write the scores and their plots to this HTML file.")
    ] = None,
    force: Force = False,
    device: Device = "auto",
    json: Json = False,
    **options: Any,
) -> None:
    """Score a model or a graph on labelled data.

    With --precision, it also finds the confidence above which you can accept answers unchecked.
    """
    from knowgraft.models.evaluate import is_model_folder
    from knowgraft.models.evaluating.confidence import check_precision, verdict

    precision, number_format = _parse(precisions or [])
    check_precision(precision)
    if html:
        processes.on_first(lambda: check_output(html, force, inputs=[model, data, *(graphs or ())]))
    subject: Any = model
    if is_model_folder(model):
        subject = load_model(Path(model), graphs, device, number_format)
    elif graphs:
        raise KnowgraftError(f"--graph replaces a model's graph, but {model} is no model folder.")
    options |= {"precision": precision, "html": html, "force": force}
    scores = knowgraft.evaluate(subject, data, **options)
    if processes.rank():
        return
    if json:
        print_json(scores)
        return
    in_words = ("at_precision", "rows_needed")
    print_record({name: value for name, value in scores.items() if name not in in_words}, False)
    if precision is not None:
        print(f"\n{verdict(scores, precision)}")


def _parse(values: list[str]) -> tuple[Any, str]:
    """Return the wanted precision, if any, and the network's number format."""
    formats = [value for value in values if value in _NUMBER_FORMATS] or ["fp32"]
    wanted = next((value for value in reversed(values) if value not in _NUMBER_FORMATS), None)
    try:
        return wanted and float(wanted), formats[-1]
    except ValueError:
        return wanted, formats[-1]
