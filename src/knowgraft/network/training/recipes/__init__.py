"""Recipes: TOML files of `train`'s options, with a table for each method's options."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft._support.files.source import single
from knowgraft.network.training.options import GROUPS, Settings, TrainingRules

_FOLDER = Path(__file__).parent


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


def resolve(
    recipe: str | Path | None, *given: Mapping[str, Any], rules: TrainingRules | None = None
) -> Settings:
    """Merge a recipe and layers of options into settings. Later options override earlier ones.

    A method's options go under its name, as a dict. An option that is None counts as not given.
    """
    rules = rules or TrainingRules()
    values = read_recipe(recipe) if recipe else {}
    if isinstance(recipe, str):
        values |= rules.recipe_overrides.get(recipe, {})
    grafts: dict[str, dict[str, Any]] = {}
    flat = {}
    for layer in (values, *given):
        for name, value in layer.items():
            if isinstance(value, Mapping):
                grafts[name] = grafts.get(name, {}) | dict(value)
            elif value is not None:
                flat[name] = value
    names = tuple(sorted([*flat, "recipe"] if recipe else flat))
    model, training, tokens, data = options.split(flat, *GROUPS)
    return Settings(model, training, tokens, data, grafts, names, rules)
