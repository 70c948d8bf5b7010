"""The flags and arguments that several commands share, and the checks on them."""

import tomllib
from pathlib import Path
from typing import Annotated, Any

import typer

from knowgraft._support.errors import KnowgraftError
from knowgraft.graph.options import DECISIONS_HELP, LANGUAGE_HELP


def under(heading: str, *flags: str, help: str) -> Any:
    """Return an option that `--help-all` lists under this heading."""
    return typer.Option(*flags, help=help, rich_help_panel=heading)


Json = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
Force = Annotated[bool, typer.Option("--force", help="Replace an existing output.")]
Graph = Annotated[
    str, typer.Argument(help='The graph: a source file, a built folder, a URL or "wordnet".')
]
Graphs = Annotated[
    list[str] | None,
    typer.Option(
        "--graph",
        help='The graph: a source file, a built folder, a URL or "wordnet". Can be repeated.',
    ),
]
Language = Annotated[
    list[str] | None,
    typer.Option(help=LANGUAGE_HELP),
]
Out = Annotated[
    Path | None,
    typer.Option(
        help="The file to write: .jsonl, .json, .csv, .tsv, .xlsx or .parquet. For other "
        "formats, see --to."
    ),
]
To = Annotated[
    str | None,
    typer.Option(
        metavar="FORMAT", help="The format of --out: label-studio, brat, pubtator or mentions."
    ),
]
MentionsTo = Annotated[
    str | None,
    typer.Option(
        "--to",
        metavar="FORMAT",
        help="The format of --out: documents (a row for each text), summary (an HTML page), "
        "mentions, label-studio, brat or pubtator.",
    ),
]
RollUp = Annotated[
    str | None,
    typer.Option(
        metavar="ID",
        help="With --to documents or summary, add up the mentions under each child of this "
        "concept.",
    ),
]
Under = Annotated[
    list[str] | None,
    typer.Option(
        metavar="ID",
        help="Keep only this concept and those below it, by id or name. Can be repeated.",
    ),
]
Decisions = Annotated[
    list[str] | None, typer.Option(metavar="FILE", help=DECISIONS_HELP, rich_help_panel="Data")
]
Keep = Annotated[
    bool, typer.Option("--keep", help="Copy the input's text and columns into the output.")
]
Sample = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="N",
        help="Write only a random sample of N rows, to check and then give to evaluate.",
        rich_help_panel="Data",
    ),
]
Workers = Annotated[int | None, typer.Option(min=1, help="How many processes share the work.")]
Ray = Annotated[
    str | None,
    typer.Option(
        metavar="ADDRESS", help='For Parquet data, the address of a running Ray cluster, or "auto".'
    ),
]
ModelFolder = Annotated[Path, typer.Argument(help="A model folder.")]
EditedGraphs = Annotated[
    list[str] | None,
    typer.Option("--graph", help="An edited graph to use in place of the model's own."),
]
Device = Annotated[str, typer.Option(help="Where the model runs: auto, cpu, cuda or mps.")]
Dev = Annotated[
    str | None,
    under("Data", help="The dev set, for early stopping. By default, part of the training data."),
]
Unlabelled = Annotated[
    str | None, under("Data", help="Unlabelled texts to learn from too, with the graph's help.")
]
Recipe = Annotated[
    str | None,
    under(
        "Training",
        help="A paper's settings, such as kelm-squad or tdlr-glue, or a TOML file of options.",
    ),
]
MethodOptions = Annotated[
    list[str] | None,
    under(
        "Model", "--set", help="Set a method's option, as in kelm.scorer=bilinear. Can be repeated."
    ),
]


def check_source(data: str | None, has_text: bool) -> None:
    """Require exactly one of a data file and `--text`."""
    if (data is not None) == has_text:
        raise KnowgraftError("Give either a data file or --text.")


def check_destination(
    out: Path | None, to: str | None, keep: bool, roll_up: str | None = None
) -> None:
    """Refuse `--to` and `--keep` without `--out`, and `--roll-up` without a place for it."""
    if roll_up is not None:
        from knowgraft.linking.documents import check_roll_up  # slow to import

        check_roll_up(roll_up, out, to)
    if to and not out:
        raise KnowgraftError(f"--to {to} needs a file to write. Name one with --out.")
    if keep and not out:
        raise KnowgraftError(
            "--keep copies the input's columns into an output file. Name one with --out."
        )


def check_sample(sample: int | None, data: str | None, out: Path | None) -> None:
    if sample and not (data and out):
        raise KnowgraftError(
            "--sample draws rows from a data file and writes them to another. Give both a data "
            "file and --out."
        )


def method_options(settings: list[str] | None) -> dict[str, dict[str, Any]]:
    """Parse settings such as `kelm.hops=2`. A value is read as TOML, or else kept as text."""
    found: dict[str, dict[str, Any]] = {}
    for setting in settings or ():
        name, equals, text = setting.partition("=")
        method, dot, option = name.partition(".")
        if not (equals and dot):
            raise KnowgraftError(f"Expected --set METHOD.OPTION=VALUE, not {setting!r}.")
        try:
            value = tomllib.loads(f"value = {text}")["value"]
        except tomllib.TOMLDecodeError:
            value = text
        found.setdefault(method, {})[option.replace("-", "_")] = value
    return found
