"""Recipes: TOML files of `train`'s options, with a table for each method's own."""

import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft._support.files.source import single
from knowgraft.network.training.options import GROUPS, RULES, Settings

_FOLDER = Path(__file__).parent
_FORMER = _FOLDER / "former"
"""The recipes that read otherwise under rules 1 and 2, for the runs that began under those."""


def recipe_names() -> list[str]:
    return sorted(path.stem for path in _FOLDER.glob("*.toml"))


def read_recipe(recipe: str | Path, rules: int = RULES) -> dict[str, Any]:
    path = Path(recipe)
    if recipe in recipe_names():
        former = _FORMER / f"{recipe}.toml"
        path = former if rules < 3 and former.exists() else _FOLDER / former.name
    if not path.exists() and not path.suffix:
        raise unknown("recipe", str(recipe), recipe_names())
    try:
        values = tomllib.loads(single(path).text())
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise KnowgraftError(f"{path}: not valid TOML ({error}).") from None
    return {name.replace("-", "_"): value for name, value in values.items()}


def resolve(recipe: str | Path | None, *given: Mapping[str, Any], rules: int = RULES) -> Settings:
    """Later options override earlier ones. A method's options go under its name, as a dict."""
    values = read_recipe(recipe, rules) if recipe else {}
    grafts: dict[str, dict[str, Any]] = {}
    flat = {}
    for name, value in (item for layer in (values, *given) for item in layer.items()):
        if isinstance(value, Mapping):
            grafts[name] = grafts.get(name, {}) | dict(value)
        elif value is not None:
            flat[name] = value
    named = sorted([*flat, "recipe"] if recipe else flat)
    return Settings(*options.split(flat, *GROUPS), grafts=grafts, given=tuple(named), rules=rules)  # type: ignore[misc]
