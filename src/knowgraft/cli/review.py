"""The `review` command."""

from typing import Annotated, Any

import typer

import knowgraft
from knowgraft.cli import flags
from knowgraft.cli.command import command
from knowgraft.cli.flags import Device, Force, Json, Keep, ModelFolder, Out, To, Workers
from knowgraft.cli.models import answer_cells
from knowgraft.cli.output import print_json, print_line
from knowgraft.data.options import DataOptions


@command(
    DataOptions,
    main="--count --exclude --random --text-column --out --to --keep --workers --force --json",
    example="router new_tickets.csv --count 20 --out round-1.xlsx",
)
def review(
    model: ModelFolder,
    data: Annotated[str, typer.Argument(help="Texts that have no labels yet.")],
    count: Annotated[int, typer.Option(min=1, help="How many texts to choose.")] = 50,
    exclude: Annotated[
        list[str] | None,
        typer.Option(
            help="A file of texts to skip, such as those already labelled. Can be repeated."
        ),
    ] = None,
    random: Annotated[
        bool,
        typer.Option(
            "--random", help="Draw a random sample instead, to check and then give to evaluate."
        ),
    ] = False,
    out: Out = None,
    to: To = None,
    keep: Keep = False,
    workers: Workers = None,
    device: Device = "auto",
    force: Force = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Choose the texts most worth labelling next.

    The file holds the model's answers. Correct them, and give the file to `train --from`.
    """
    from knowgraft._support.files.download import local_path
    from knowgraft._support.files.ownership import protect_inputs

    flags.check_destination(out, to, keep)
    inputs = local_path(data)
    loaded = knowgraft.load(model, device=device, lazy=True)
    excluded = [local_path(path) for path in exclude or ()]
    options |= {"count": count, "exclude": excluded, "random": random, "workers": workers or 1}
    if out:
        protect_inputs(out, [model])
        queries = knowgraft.review_to(out, loaded, inputs, to=to, keep=keep, force=force, **options)
        if json:
            print_json({"out": str(out), "count": len(queries)})
    elif json:
        print_json([query.to_dict() for query in knowgraft.review(loaded, inputs, **options)])
    else:
        for example, prediction, doubt in knowgraft.review(loaded, inputs, **options):
            cells = str(example.id), doubt, *example.texts, *answer_cells(prediction, loaded.task)
            print_line(*cells)
