"""Flags that commands share, and flags made from the fields of option groups."""

import dataclasses
import functools
import inspect
import tomllib
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer.core import TyperCommand

from knowgraft._support import threads
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.registry import load_plugin

# A group's flags go under its name without "Options", unless that has a better form here.
_GROUP_HEADINGS = {
    "Train": "Training",
    "Token": "RowEncoder",
    "Compare": "Comparison",
    "Mention": "Mentions",
}


def under(heading: str, *flags: str, help: str) -> Any:
    return typer.Option(*flags, help=help, rich_help_panel=heading)


def _load_plugins(paths: list[Path] | None) -> None:
    for path in paths or ():
        load_plugin(path)


Json = Annotated[bool, typer.Option("--json", help="Print one JSON value and nothing else.")]
Force = Annotated[bool, typer.Option("--force", help="Replace what is there.")]
Graph = Annotated[str, typer.Argument(help="wordnet, a graph folder, a source file or a URL.")]
Graphs = Annotated[
    list[str] | None,
    typer.Option("--graph", help="wordnet, a graph folder, a source file or a URL. Repeats."),
]
Language = Annotated[str, typer.Option(help="The language of graphs built from their sources.")]
Out = Annotated[
    Path | None,
    typer.Option(help="A .jsonl, .json, .csv, .tsv, .xlsx or .parquet file, or what --to writes."),
]
To = Annotated[
    str | None, typer.Option(help="Write --out as label-studio, brat, pubtator or mentions.")
]
Keep = Annotated[bool, typer.Option("--keep", help="Write the input's text and columns too.")]
Workers = Annotated[int | None, typer.Option(min=1, help="How many processes share the work.")]
Ray = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Ray cluster to run on, or auto. For Parquet."),
]
Plugins = Annotated[
    list[Path] | None,
    typer.Option("--plugin", callback=_load_plugins, help="A Python file that registers parts."),
]
Dev = Annotated[str | None, under("Data", help="Data to stop early on. Else a split.")]
Unlabelled = Annotated[str | None, under("Data", help="Raw text for the graph to label.")]
Recipe = Annotated[
    str | None, under("Training", help="A recipe's name, or a TOML file of options.")
]
MethodOptions = Annotated[
    list[str] | None,
    under("Model", "--set", help="A method's own option, as in kelm.scorer=bilinear. Repeats."),
]


def check_source(data: str | None, has_text: bool) -> None:
    if (data is not None) == has_text:
        raise KnowgraftError("Give either a data file or --text.")


def check_destination(out: Path | None, to: str | None, keep: bool) -> None:
    if to and not out:
        raise KnowgraftError(f"Say with --out where to write the {to} format.")
    if keep and not out:
        raise KnowgraftError("--keep is for a file. Name one with --out.")


def with_headings(main: tuple[str, ...]) -> type[TyperCommand]:
    """A command whose help shows the `main` flags first, and the rest under their headings."""

    class Command(TyperCommand):
        def format_options(self, ctx: Any, formatter: Any) -> None:
            sections: dict[str, list[Any]] = {"Arguments": [], "Main options": [], "Data": []}
            for parameter in self.get_params(ctx):
                heading = getattr(parameter, "rich_help_panel", None) or "Other options"
                if parameter.param_type_name == "argument":
                    heading = "Arguments"
                elif parameter.opts[0] in main:
                    heading = "Main options"
                sections.setdefault(heading, []).append(parameter.get_help_record(ctx))
            for heading in sorted(sections, key=lambda heading: heading == "Other options"):
                with formatter.section(heading):
                    formatter.write_dl(filter(None, sections[heading]))

    return Command


def with_threads(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command `--threads`."""
    about = typer.Option(
        min=1, help="CPU threads. By default, all that the machine or container allows."
    )
    kind = inspect.Parameter.KEYWORD_ONLY
    added = inspect.Parameter(
        "threads", kind, default=None, annotation=Annotated[int | None, about]
    )

    @functools.wraps(command)
    def run(**values: Any) -> None:
        threads.configure(values.pop("threads"))
        command(**values)

    parameters = [*inspect.signature(command).parameters.values(), added]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in parameters}
    return run


def with_options(*groups: type) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Give a command a flag for each field. Its `**options` receives those that the user set."""

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        own = [p for p in inspect.signature(command).parameters.values() if p.kind != p.VAR_KEYWORD]
        added = [
            _parameter(field, group) for group in groups for field in dataclasses.fields(group)
        ]

        @functools.wraps(command)
        def run(**values: Any) -> None:
            unset = {p.name for p in added if values[p.name] in (None, [], ())}
            command(**{name: value for name, value in values.items() if name not in unset})

        run.__signature__ = inspect.Signature([*own, *added])  # type: ignore[attr-defined]
        run.__annotations__ = {p.name: p.annotation for p in (*own, *added)}
        return run

    return decorate


def _parameter(field: dataclasses.Field[Any], group: type) -> inspect.Parameter:
    subject = group.__name__.removesuffix("Options")
    kind: Any = field.type
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        kind = typing.get_args(kind)[0]
    metavar = None
    if typing.get_origin(kind) is Literal:
        metavar, kind = "|".join(typing.get_args(kind)), str
    elif typing.get_origin(kind) is tuple:
        kind = list[str]
    flags = [field.metadata["flag"]] if field.metadata["flag"] else []
    shown = field.default not in (None, ()) and field.default is not False
    about = typer.Option(
        *flags,
        help=field.metadata["help"],
        metavar=metavar,
        show_default=str(field.default) if shown else False,
        rich_help_panel=_GROUP_HEADINGS.get(subject, subject),
    )
    annotation = Annotated[kind | None, about]
    return inspect.Parameter(
        field.name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def method_options(settings: list[str] | None) -> dict[str, dict[str, Any]]:
    """Read `--set kelm.hops=2`. A value is TOML; a bare word is text."""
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
