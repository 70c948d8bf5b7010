"""The location of the cache. It is apart from `cache.py` because locks and checksums need it."""

import os
from pathlib import Path

from platformdirs import user_cache_path

from knowgraft._support.errors import KnowgraftError


def cache_home() -> Path:
    """Return KNOWGRAFT_CACHE, or else the platform's usual place: ~/.cache/knowgraft on Linux."""
    return Path(os.environ.get("KNOWGRAFT_CACHE") or user_cache_path("knowgraft", appauthor=False))


def cache_folder(kind: str) -> Path:
    """Return the folder that holds the cache's entries of one kind, creating it if necessary."""
    folder = cache_home() / kind
    try:
        folder.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise KnowgraftError(
            f"{folder}: {error.strerror}. Set KNOWGRAFT_CACHE to a folder that can be written."
        ) from None
    return folder
