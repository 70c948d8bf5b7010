"""A cache of sentence vectors by their text, in SQLite, shared by all runs and graphs."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from functools import partial

import numpy as np

from knowgraft._support.batching import batched
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import cache_size
from knowgraft._support.files.cache import cache_folder, digest
from knowgraft._support.report import log
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import TextRole

_TEXTS_PER_WRITE = 4096
_KEYS_PER_QUERY = 999
"""Older builds of SQLite take no more parameters."""


def cached_vectors(
    encoder: SentenceEncoder,
    texts: Sequence[str],
    max_tokens: int | None = None,
    role: TextRole = "document",
) -> np.ndarray:
    """Return the texts' vectors, encoding only those that the cache lacks.

    If the cache cannot be written, all the texts are encoded.
    """
    config = encoder.config
    encode = partial(encoder, max_tokens=max_tokens, role=role)
    name = digest(encoder.key, max_tokens or config.max_tokens, config.prompt(role))
    try:
        path = cache_folder("text-vectors") / f"{name}.sqlite"
        cache_size.use(path)
        with closing(sqlite3.connect(path, timeout=60)) as database:
            return _look_up_or_encode(database, encode, texts) if len(texts) else encode([])
    except (sqlite3.Error, KnowgraftError) as error:
        log.debug(f"The cache of text vectors is not in use: {error}")
        if type(error) is sqlite3.DatabaseError:  # it is damaged, and the next call starts anew
            with suppress(OSError):
                path.unlink()
        return encode(texts)


def _look_up_or_encode(
    database: sqlite3.Connection, encode: Callable[[list[str]], np.ndarray], texts: Sequence[str]
) -> np.ndarray:
    database.execute("CREATE TABLE IF NOT EXISTS vectors (key BLOB PRIMARY KEY, vector BLOB)")
    keys = [hashlib.blake2b(t.encode(errors="replace"), digest_size=16).digest() for t in texts]
    text_of = dict(zip(keys, texts, strict=True))
    found: dict[bytes, bytes] = {}
    for batch in batched(text_of, _KEYS_PER_QUERY):
        marks = ",".join("?" * len(batch))
        found.update(database.execute(f"SELECT * FROM vectors WHERE key IN ({marks})", batch))
    # Texts of similar length make full batches.
    missing = sorted((key for key in text_of if key not in found), key=lambda k: len(text_of[k]))
    if len(missing) > _TEXTS_PER_WRITE:
        log.info(f"Embedding {len(missing):,} texts. They are cached for later runs.")
    for batch in batched(missing, _TEXTS_PER_WRITE):
        vectors = encode([text_of[key] for key in batch])
        rows = [(key, vector.tobytes()) for key, vector in zip(batch, vectors, strict=True)]
        found.update(rows)
        with database:
            database.executemany("INSERT OR IGNORE INTO vectors VALUES (?, ?)", rows)
    content = bytearray().join(found[key] for key in keys)
    return np.frombuffer(content, np.float32).reshape(len(texts), -1)
