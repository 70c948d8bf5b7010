"""The public surface, a line for each thing that a program may rely on.

Run this file to add what is new to surface.txt. A line that is there is never removed.
"""

import ast
import dataclasses
import inspect
import textwrap
from pathlib import Path

import typer

import knowgraft
from knowgraft.cli import app
from knowgraft.comparing.options import CompareOptions
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.vectors.options import EmbedOptions
from knowgraft.network.features.requests import ChannelSpec
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge
from knowgraft.network.training import recipes
from knowgraft.network.training.options import GROUPS
from knowgraft.serving.options import ServeOptions

PINNED = Path(__file__).with_name("surface.txt")
MODEL = Path(__file__).with_name("format-1") / "model"


def surface():
    lines = {*_commands("knowgraft", typer.main.get_command(app)), *_routes()}
    for name in knowgraft.__all__:
        lines |= {f"name {name}", *_described(name, getattr(knowgraft, name))}
    for given_to_hooks in (ChannelSpec, EncoderShape, Inputs, Knowledge):
        lines |= {*_described(given_to_hooks.__name__, given_to_hooks)}
    for registry in ("METHODS", "TASKS", "FORMATS", "LAYOUTS"):
        lines |= {f"{registry} {name}" for name in getattr(knowgraft, registry)}
    groups = [("train", group) for group in GROUPS]
    groups += [("compare", CompareOptions), ("build_graph", GraphOptions)]
    groups += [
        ("embed_graph", EmbedOptions),
        ("serve", ServeOptions),
        ("link", knowgraft.LinkOptions),
    ]
    groups += [(m, knowgraft.METHODS[m].Options) for m in knowgraft.METHODS if m != "plain"]
    lines |= {f"option {of} {f.name}" for of, group in groups for f in dataclasses.fields(group)}
    return lines | {f"recipe {name}" for name in recipes.recipe_names()}


def _described(name, thing):
    if inspect.isfunction(thing):
        yield _call(name, thing)
    elif inspect.isclass(thing):
        if (
            dataclasses.is_dataclass(thing)
            or hasattr(thing, "_fields")
            or "__init__" in vars(thing)
        ):
            yield _call(name, thing)
        for member, value in _members(thing).items():
            value = getattr(value, "__func__", value)
            if not member.startswith("_"):
                own = f"{name}.{member}"
                yield _call(own, value) if inspect.isfunction(value) else f"name {own}"


def _members(kind):
    """With those that have no value on the class: bare annotations, and what `__init__` sets."""
    members = dict.fromkeys(getattr(kind, "_fields", ()))
    for base in reversed(kind.__mro__):
        if base is kind or base.__module__.startswith("knowgraft"):
            members |= dict.fromkeys([*inspect.get_annotations(base), *_set_by_init(base)])
            members |= vars(base)
    return members


def _set_by_init(kind):
    init = vars(kind).get("__init__")
    if not inspect.isfunction(init) or not Path(init.__code__.co_filename).is_file():
        return []  # a dataclass's is generated, and sets only what is annotated
    nodes = ast.walk(ast.parse(textwrap.dedent(inspect.getsource(init))))
    stored = [n for n in nodes if isinstance(n, ast.Attribute) and isinstance(n.ctx, ast.Store)]
    return [node.attr for node in stored if ast.unparse(node.value) == "self"]


def _call(name, function):
    """Such as `call load(path, *graphs=, **options)`: = for a default, * for keywords only."""
    marks = {"KEYWORD_ONLY": "*", "VAR_KEYWORD": "**", "VAR_POSITIONAL": "..."}
    parameters = [
        marks.get(p.kind.name, "") + p.name + "=" * (p.default is not p.empty)
        for p in inspect.signature(function).parameters.values()
    ]
    return f"call {name}({', '.join(parameters)})"


def _commands(path, command):
    arguments = [p for p in command.params if p.param_type_name == "argument"]
    yield f"call {path}({', '.join(p.name + '=' * (not p.required) for p in arguments)})"
    for option in (p for p in command.params if p not in arguments):
        yield from (f"flag {path} {flag}" for flag in (*option.opts, *option.secondary_opts))
    for name, child in getattr(command, "commands", {}).items():
        yield from _commands(f"{path} {name}", child)


def _routes():
    for path, verbs in knowgraft.create_app(knowgraft.load(MODEL)).openapi()["paths"].items():
        yield from (f"route {verb.upper()} {path}" for verb in verbs)


def still_works(old, lines):
    """A call may gain optional parameters: positional ones at the end, keyword ones anywhere."""
    if old in lines or not old.startswith("call "):
        return old in lines
    name, before = _parts(old)
    for after in (parts[1] for parts in map(_parts, lines) if parts[0] == name):
        places = [[p.rstrip("=") for p in side if p[0] != "*"] for side in (before, after)]
        kept = all(p in after or f"{p}=" in after for p in before)
        optional = all(p in before or p.endswith("=") or p.startswith("**") for p in after)
        return kept and optional and places[1][: len(places[0])] == places[0]
    return False


def _parts(line):
    name, _, rest = line.partition("(")
    return name, [parameter for parameter in rest.rstrip(")").split(", ") if parameter]


if __name__ == "__main__":
    known = PINNED.read_text().splitlines() if PINNED.exists() else []
    PINNED.write_text("".join(f"{line}\n" for line in sorted({*known, *surface()})))
