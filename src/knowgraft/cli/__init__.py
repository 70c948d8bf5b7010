"""The command line: a thin layer over the Python API."""

import atexit
import errno
import gc
import importlib
import io
import os
import sys
from collections.abc import Iterable

import typer

from knowgraft._support import threads
from knowgraft._support.errors import KnowgraftError
from knowgraft.cli.help import HelpAll, TwoLevelHelp
from knowgraft.version import __version__

# Each command's module. It has a function of that name or, for a group of commands, an `app`.
_MODULES = {
    "demo": "train",
    "link": "link",
    "lookup": "lookup",
    "phrases": "phrases",
    "evaluate": "evaluate",
    "train": "train",
    "predict": "models",
    "review": "review",
    "serve": "deploy",
    "compare": "compare",
    "explain": "deploy",
    "export": "deploy",
    "facts": "facts",
    "extract": "extract",
    "graph": "graph",
    "data": "data",
}
_GC_THRESHOLD = 50_000
"""With Python's default of 700, the garbage collector runs again and again during imports."""


def make_app(commands: Iterable[str] = _MODULES) -> typer.Typer:
    """Build the application. Only the modules of these `commands` are imported, as that is slow."""
    app = typer.Typer(
        callback=_before_command,
        epilog="Start with `knowgraft demo`. After a command, --help shows its main options and "
        "an example, and --help-all shows every option.",
        no_args_is_help=True,
        add_completion=False,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,  # rich's tables cut long flags short at 80 columns
    )
    for name in commands:
        module = importlib.import_module(f"{__name__}.{_MODULES[name]}")
        if hasattr(module, "app"):
            app.add_typer(module.app, name=name)
        else:
            app.command(cls=TwoLevelHelp)(getattr(module, name))
    return app


def _print_version(is_set: bool) -> None:
    if is_set:
        print(f"knowgraft {__version__}")
        raise typer.Exit


def _before_command(
    context: typer.Context,
    version: bool = typer.Option(
        False, "--version", callback=_print_version, is_eager=True, help="Show the version."
    ),
    help_all: HelpAll = False,
) -> None:
    """Find an ontology's concepts in text, and map terms and whole texts to them.

    It needs no labels to start, and learns from your corrections. It also puts a graph into an
    encoder as KELM, TDLR and other papers do, and tests whether the graph is the cause of a gain.
    """
    if context.invoked_subcommand in ("demo", "train", "compare"):
        from knowgraft._support.processes import keep_freed_memory

        keep_freed_memory()


def main(arguments: list[str] | None = None) -> None:
    """Run a command and exit. By default, the arguments are those of the process."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # a console may lack some of the text's letters
            stream.reconfigure(errors="backslashreplace")
    threads.configure()
    if arguments is None:  # no other program shares the process, so it may be tuned
        gc.set_threshold(_GC_THRESHOLD)
        atexit.register(gc.freeze)  # otherwise exiting takes a fifth of a short command's time
    words = sys.argv[1:] if arguments is None else arguments
    try:
        app = make_app(words[:1]) if words and words[0] in _MODULES else make_app()
        try:
            app(arguments, prog_name="knowgraft")
        finally:
            sys.stdout.flush()
    except KnowgraftError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
    except BrokenPipeError:  # as under `| head`
        _discard_output()
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        print(f"error: the output could not be written ({error.strerror}).", file=sys.stderr)
        _discard_output()
        sys.exit(2)


def _discard_output() -> None:
    """Keep Python from failing again on what is left in the buffer of stdout, as it exits."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
