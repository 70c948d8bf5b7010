"""Two levels of help: `--help` shows a command's main options, and `--help-all` shows all."""

from collections import defaultdict
from collections.abc import Callable
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

_SHOW_ALL = "knowgraft.help_all"
_OTHER = "Other options"
# A flag's value is called by the flag's last word, as in `--text-column COLUMN`, except for these.
_VALUE_NAMES = {
    "FILE": "--aliases --cues --decisions --exclude --html --never-link --plugin --word-vectors",
    "DATA": "--dev --test --train --unlabelled",
    "PATH": "--from --out",
    "GRAPH": "--old",
    "ID": "--under",
    "URL": "--ask",
    "SETTING": "--set",
}


def _print_all(context: typer.Context, is_set: bool) -> None:
    if is_set:
        context.meta[_SHOW_ALL] = True
        print(context.get_help())
        raise typer.Exit


# It is hidden because the last line of `--help` names it. A group has no more options to show.
HelpAll = Annotated[
    bool, typer.Option("--help-all", callback=_print_all, is_eager=True, hidden=True)
]


class TwoLevelHelp(TyperCommand):
    """The class of every command. The `command` decorator sets its `main_flags` and `example`."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for parameter in self.params:  # by default, Typer shows the value's Python type
            parameter.metavar = parameter.metavar or _value_name(parameter.opts[0])

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        super().format_help_text(ctx, formatter)
        formatter.write(f"\n  $ {ctx.command_path} {vars(self.callback)['example']}\n")

    def format_options(self, ctx: Any, formatter: Any) -> None:
        sections: dict[str, list[Any]] = defaultdict(list, {"Arguments": []})
        options = {}
        for parameter in self.get_params(ctx):
            if parameter.param_type_name == "argument":
                sections["Arguments"].append(parameter)
            elif parameter.opts[0] not in ("--help", "--help-all"):
                options[parameter.opts[0]] = parameter
        sections["Options"] = [options.pop(flag) for flag in vars(self.callback)["main_flags"]]
        if ctx.meta.get(_SHOW_ALL):
            for option in options.values():
                sections[getattr(option, "rich_help_panel", None) or _OTHER].append(option)
            footer = ""
        else:
            more = "1 more option" if len(options) == 1 else f"{len(options)} more options"
            footer = f"Use --help-all to see {more}."

        for heading in sorted(sections, key=lambda heading: heading == _OTHER):
            if records := [_record(parameter, ctx) for parameter in sections[heading]]:
                with formatter.section(heading):
                    formatter.write_dl(records)
        if footer:
            formatter.write_paragraph()
            formatter.write_text(footer)


def _value_name(flag: str) -> str:
    listed = (name for name, flags in _VALUE_NAMES.items() if flag in flags.split())
    return next(listed, flag.rpartition("-")[2].upper())


def _record(parameter: Any, ctx: Any) -> tuple[str, str]:
    """Return a parameter's name and help. An argument is called DATA, as it is in messages."""
    name, help = parameter.get_help_record(ctx)
    return parameter.metavar if parameter.param_type_name == "argument" else name, help


def group(help: str, *commands: Callable[..., None]) -> typer.Typer:
    """Return a command that has subcommands, such as `graph`."""
    app = typer.Typer(no_args_is_help=True, help=help, callback=_accept_help_all)
    for function in commands:
        app.command(cls=TwoLevelHelp)(function)
    return app


def _accept_help_all(help_all: HelpAll = False) -> None:
    pass
