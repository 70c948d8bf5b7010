"""The `compare` command."""

from pathlib import Path
from typing import Annotated, Any

import typer

import knowgraft
from knowgraft._support.errors import KnowgraftError
from knowgraft.cli import flags
from knowgraft.cli.command import command
from knowgraft.cli.flags import Graphs, Json
from knowgraft.cli.output import format_cell, print_json, print_table
from knowgraft.comparing.options import CompareOptions
from knowgraft.comparing.table import arm_table
from knowgraft.network.training.options import GROUPS

Arms = Annotated[
    list[str] | None,
    flags.under(
        "Comparison", "--arm", help="One more variant to compare, as NAME=RECIPE. Can be repeated."
    ),
]


@command(
    CompareOptions,
    *GROUPS,
    main="--out --graph --test --methods --seeds --sizes --task --text-column --label-column "
    "--encoder --force --json",
    example="tickets.csv --graph catalogue.csv --out comparison",
)
def compare(
    data: Annotated[str, typer.Argument(help="The training data.")],
    out: Annotated[
        Path, typer.Option(help="The folder for the report. Give the same one to resume.")
    ],
    test: Annotated[
        str | None, typer.Option(help="The test data. Without it, cross-validation is used.")
    ] = None,
    dev: flags.Dev = None,
    unlabelled: flags.Unlabelled = None,
    graphs: Graphs = None,
    arms: Arms = None,
    recipe: flags.Recipe = None,
    settings: flags.MethodOptions = None,
    force: Annotated[bool, typer.Option("--force", help="Discard the finished runs.")] = False,
    json: Json = False,
    **options: Any,
) -> None:
    """Test whether a graph improves a model.

    Each method is trained with several seeds, and compared with the plain encoder and with controls
    whose facts are shuffled or whose links are removed.
    """
    for arm in arms or ():
        if "=" not in arm:
            raise KnowgraftError(f"Expected --arm NAME=RECIPE, not {arm!r}.")
    options |= flags.method_options(settings)
    options |= {"test": test, "dev": dev, "graphs": graphs or (), "recipe": recipe}
    options["unlabelled"] = unlabelled
    recipes = dict(arm.split("=", 1) for arm in arms or ())
    summary = knowgraft.compare(data, out=out, arms=recipes, force=force, **options)
    if json:
        print_json(summary)
        return
    print_table(*arm_table(summary))
    if curve := summary["curve"]:
        print()
        rows = [[arm, *(point["arms"][arm]["mean"] for point in curve)] for arm in summary["arms"]]
        print_table(["examples", *(f"{point['size']:,}" for point in curve)], rows)
    for name, found in summary["verdicts"].items():
        print(f"\n{format_cell(name)}: {found['verdict']}. {found['why']}")
    for warning in summary["warnings"]:
        print(f"\n{warning}")
