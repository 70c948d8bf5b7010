"""Turn a function into a command, with a flag for each field of its option groups."""

import dataclasses
import functools
import inspect
import types
import typing
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from knowgraft._support import threads
from knowgraft._support.registry import load_plugin
from knowgraft.cli.help import HelpAll

Command = Callable[..., None]

# A group's heading in `--help-all` is its name without "Options", unless it is listed here.
_HEADINGS = {
    "Train": "Training",
    "Token": "Tokens",
    "Compare": "Comparison",
    "Mention": "Linking",
    "Link": "Linking",
    "Lookup": "Look-up",
    "Fact": "Facts",
    "Embed": "Vectors",
    "Serve": "Server",
}
_Plugins = Annotated[
    list[Path] | None, typer.Option(help="A Python file that registers extensions.")
]
_Threads = Annotated[
    int | None,
    typer.Option(min=1, help="CPU threads. By default, all that the machine or container allows."),
]


def command(*groups: type, main: str, example: str) -> Callable[[Command], Command]:
    """Add `--plugin`, `--threads`, `--help-all` and a flag for each field of the `groups`.

    The function's `**options` receives the fields that the user set. Where it has a parameter of
    a field's name, that parameter defines the flag. `main` lists, in order and separated by spaces,
    the flags that `--help` shows. `example` is a typical call, without the command's name.
    """

    def decorate(function: Command) -> Command:
        parameters = inspect.signature(function).parameters
        declared = [p for p in parameters.values() if p.kind != p.VAR_KEYWORD]
        by_name: dict[str, inspect.Parameter] = {}
        for group in groups:
            for field in dataclasses.fields(group):
                by_name.setdefault(field.name, _parameter(field.name, _annotation(field, group)))
        fields = [field for name, field in by_name.items() if name not in parameters]

        @functools.wraps(function)
        def run(**values: Any) -> None:
            del values["help_all"]
            for path in values.pop("plugin") or ():
                load_plugin(path)
            threads.configure(values.pop("threads"))
            unset = {p.name for p in fields if values[p.name] in (None, [], ())}
            function(**{name: value for name, value in values.items() if name not in unset})

        shared = [
            _parameter("plugin", _Plugins),
            _parameter("threads", _Threads),
            _parameter("help_all", HelpAll, default=False),
        ]
        signature = inspect.Signature([*declared, *fields, *shared])
        run.__annotations__ = {p.name: p.annotation for p in signature.parameters.values()}
        vars(run).update(__signature__=signature, main_flags=main.split(), example=example)
        return run

    return decorate


def _parameter(name: str, annotation: Any, default: Any = None) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(name, kind, default=default, annotation=annotation)


def _annotation(field: dataclasses.Field[Any], group: type) -> Any:
    """Return the annotation from which Typer makes a field's flag, which is None unless set."""
    kind: Any = field.type
    if typing.get_origin(kind) in (types.UnionType, typing.Union):
        kind = typing.get_args(kind)[0]
    metavar = None
    if typing.get_origin(kind) is Literal:
        metavar, kind = "|".join(typing.get_args(kind)), str
    elif typing.get_origin(kind) is tuple:
        kind = list[str]
    help = field.metadata["help"]
    if field.default not in (None, ()) and field.default is not False:
        help += f"  [default: {'on' if field.default is True else field.default}]"
    flags = [field.metadata["flag"]] if field.metadata["flag"] else []
    subject = group.__name__.removesuffix("Options")
    heading = _HEADINGS.get(subject, subject)
    option = typer.Option(
        *flags, help=help, metavar=metavar, show_default=False, rich_help_panel=heading
    )
    return Annotated[kind | None, option]
