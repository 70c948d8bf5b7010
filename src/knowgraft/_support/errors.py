"""The exceptions that a user's mistake raises, and helpers for their messages."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class KnowgraftError(Exception):
    """A problem that the user can fix. The message says where it is and what to do."""


class LimitError(KnowgraftError):
    """Input is past a limit on size, line length or nesting."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Join items for a message, cutting a long list short."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def unknown(kind: str, name: str, known: Iterable[str], where: str = "") -> KnowgraftError:
    """Return the error for an unknown name, with the known names and the closest of them."""
    known = list(known)
    close = difflib.get_close_matches(name, known, n=1)
    guess = f" Did you mean {close[0]!r}?" if close else ""
    place = f"{where}: " if where else ""
    return KnowgraftError(
        f"{place}unknown {kind} {name!r}; expected one of: {listing(known) or '(none)'}.{guess}"
    )


def require(module: str, extra: str) -> ModuleType:
    """Import an optional dependency, or say how to install it."""
    try:
        return importlib.import_module(module)
    except ImportError:
        raise KnowgraftError(
            f"This needs knowgraft's `{extra}` extra. Install it with: "
            f"pip install {_requirements(extra) or module}"
        ) from None


def _requirements(extra: str) -> str:
    """Return an extra's packages, which pip can install however knowgraft was installed."""
    from importlib import metadata

    try:
        listed = [line.partition(";") for line in metadata.requires("knowgraft") or ()]
    except metadata.PackageNotFoundError:
        return ""
    return " ".join(f'"{name.strip()}"' for name, _, marker in listed if extra in marker)
