"""Recipes: TOML files of `train`'s options and graphs, with a table for each method's options."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft._support.files.source import single
from knowgraft.graph.opening import as_graph_list
from knowgraft.network.training.options import GROUPS, Settings, TrainingRules

_FOLDER = Path(__file__).parent
Layer = str | Path | Mapping[str, Any] | None
"""A built-in recipe's name, a recipe's file, or options."""


def recipe_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def read_recipe(recipe: str | Path) -> dict[str, Any]:
    """Return the options in a recipe, which is a built-in one's name or a file."""
    path = _FOLDER / f"{recipe}.toml" if recipe in recipe_names() else Path(recipe)
    if not path.exists() and not path.suffix:
        raise unknown("recipe", str(recipe), recipe_names())
    try:
        values = tomllib.loads(single(path).text())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise KnowgraftError(f"{path}: not valid TOML ({error}).") from None
    return {name.replace("-", "_"): value for name, value in values.items()}


def resolve(*layers: Layer, rules: TrainingRules | None = None) -> Settings:
    """Merge recipes and options into settings, as `resolve_with_graphs` does."""
    return resolve_with_graphs(*layers, rules=rules)[0]


def resolve_with_graphs(
    recipe: Layer, *given: Layer, rules: TrainingRules | None = None
) -> tuple[Settings, list[Any]]:
    """Merge recipes and options into settings and a list of graphs. Later layers override.

    A method's options go under its name, as a dict. An option that is None counts as not given.
    A built-in recipe's graphs are used only where the method would otherwise have none.
    """
    rules = rules or TrainingRules()
    grafts: dict[str, dict[str, Any]] = {}
    flat, graphs, default_graphs = {}, [], []
    for layer in filter(None, (recipe, *given)):
        values = dict(layer) if isinstance(layer, Mapping) else read_recipe(layer)
        if isinstance(layer, str) and layer in recipe_names():
            default_graphs = values.pop("graphs")
            values |= rules.recipe_overrides.get(layer, {})
        for name, value in values.items():
            if value is None:
                continue
            if name == "graphs":
                graphs = as_graph_list(value)
            elif isinstance(value, Mapping):
                grafts[name] = grafts.get(name, {}) | dict(value)
            else:
                flat[name] = value
    names = tuple(sorted([*flat, "recipe"] if recipe else flat))
    model, training, tokens, data = options.split(flat, *GROUPS)
    if not (graphs or model.word_vectors or model.from_model or model.method == "plain"):
        graphs = default_graphs
    return Settings(model, training, tokens, data, grafts, names, rules), graphs
