"""What the manual promises to programs: a line for each name, signature, option, flag and route.

Run this file to add what is new to surface.txt. A line that is there is never removed.
"""

import dataclasses
import inspect
import re
from pathlib import Path

import griffe
import typer

import knowgraft
from knowgraft.cli import make_app
from knowgraft.comparing.options import CompareOptions
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.vectors.options import EmbedOptions
from knowgraft.network.training import recipes
from knowgraft.network.training.options import GROUPS
from knowgraft.serving.options import ServeOptions

PINNED = Path(__file__).with_name("surface.txt")
MODEL = Path(__file__).with_name("format-1") / "model"
REFERENCE = Path(__file__).parents[2] / "docs" / "python.md"
# Users call these classes themselves. The others come from functions such as `load`.
MADE_BY_USERS = """
    ApproximateLinker BatchMapper Example Graft Head Lesson Linked Linker LinkOptions Mention
    Prediction Relation Request Span Task
""".split()


def surface():
    lines = {*_commands("knowgraft", typer.main.get_command(make_app())), *_routes()}
    lines |= {f"name {name}" for name in knowgraft.__all__}
    for name, members in _reference():
        lines |= {*_described(name, members)}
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


def _reference():
    """Yield each name in the Python reference, with the members that its page shows."""
    package = griffe.load("knowgraft", search_paths=[Path(knowgraft.__file__).parents[1]])
    page = REFERENCE.read_text("utf-8")
    for name, listed in re.findall(r"(?m)^::: knowgraft\.(\w+)$(?:\n +options: .*\[(.*)\])?", page):
        members = package[name].final_target.members.values()
        yield name, listed.split(", ") if listed else [m.name for m in members if _is_shown(m)]


def _is_shown(member):
    return not member.name.startswith("_") and member.docstring


def _described(name, members):
    thing = getattr(knowgraft, name)
    if inspect.isfunction(thing) or name in MADE_BY_USERS:
        yield _call(name, thing)
    for member in members:
        value = getattr(thing, member, None)
        value, path = getattr(value, "__func__", value), f"{name}.{member}"
        yield _call(path, value) if inspect.isfunction(value) else f"name {path}"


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
    rest = re.sub(r"\*\*\w+", "**", rest)  # no caller can see this name
    return name, [parameter for parameter in rest.rstrip(")").split(", ") if parameter]


if __name__ == "__main__":
    known = PINNED.read_text().splitlines() if PINNED.exists() else []
    PINNED.write_text("".join(f"{line}\n" for line in sorted({*known, *surface()})))
