"""A cache of sentence vectors by their text, in SQLite, shared by all runs and graphs."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import partial

import numpy as np

from knowgraft._support.batching import batched
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cache import cache_folder, digest
from knowgraft._support.report import log
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import EncoderConfig, TextRole

_TEXTS_PER_WRITE = 4096


def cached_vectors(
    encoder: SentenceEncoder,
    texts: Sequence[str],
    max_tokens: int | None = None,
    role: TextRole = "document",
) -> np.ndarray:
    """Return the texts' vectors, encoding only those that the cache lacks.

    If the cache cannot be written, all the texts are encoded.
    """
    conventions = encoder.conventions
    encode = partial(encoder, max_tokens=max_tokens, role=role)
    unusual = [] if conventions == EncoderConfig() else [conventions, conventions.prompt(role)]
    name = digest(encoder.content, max_tokens, *unusual)
    try:
        path = cache_folder("text-vectors") / f"{name}.sqlite"
        with closing(sqlite3.connect(path, timeout=60)) as database:
            return _look_up_or_encode(database, encode, texts)
    except (sqlite3.Error, KnowgraftError) as error:
        log.debug(f"The cache of text vectors is not in use: {error}")
        return encode(texts)


def _look_up_or_encode(
    database: sqlite3.Connection, encode: Callable[[list[str]], np.ndarray], texts: Sequence[str]
) -> np.ndarray:
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    keys = {text: hashlib.blake2b(text.encode(), digest_size=16).digest() for text in texts}
    found = {}
    for text, key in keys.items():
        if row := database.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone():
            found[text] = np.frombuffer(row[0], np.float32)
    missing = sorted(set(keys).difference(found), key=lambda text: (len(text), text))
    if len(missing) > _TEXTS_PER_WRITE:
        log.info(f"Embedding {len(missing):,} texts. They are cached for later runs.")
    for batch in batched(missing, _TEXTS_PER_WRITE):
        found |= zip(batch, encode(batch), strict=True)
        with database:
            rows = [(keys[text], found[text].tobytes()) for text in batch]
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
    return np.array([found[text] for text in texts])
