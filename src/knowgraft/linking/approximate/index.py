"""WordIndex: a graph's names by their words, built once and mapped from the cache."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, fields
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import NamedTuple

import marisa_trie
import numpy as np

from knowgraft._support import ragged
from knowgraft._support.files.arrays import load_array
from knowgraft._support.files.atomic import read_manifest, reading, write_manifest
from knowgraft._support.files.cache import cached_folder, digest
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate.stem_bags import (
    ACRONYM,
    INVERTED,
    LABEL,
    MAX_WORDS,
    Bags,
    read_bags,
)
from knowgraft.linking.approximate.synonym_rules import SynonymRules
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.hashing import HashTable
from knowgraft.text.spelling import SpellingCorrector, is_correctable, spelling_table

MANIFEST = "words.json"
_VERSION = 6
"""Part of the cache's key: raise it when the analyzer or the arrays change."""
_WEAKEST_DROP = 0.3
_MOST_USES_ALONE = 10
_MOST_NAMESAKES = 200
_ALIAS_WEIGHT = 0.5


@dataclass
class _Arrays:
    # By code, in sorted order: a name, and the stem that is dropped from it, or -1.
    bag_codes: np.ndarray
    bag_names: np.ndarray
    bag_drops: np.ndarray
    # By name, and by the words of names.
    name_entities: np.ndarray
    name_weights: np.ndarray
    name_flags: np.ndarray
    name_starts: np.ndarray
    word_stems: np.ndarray
    word_lemmas: np.ndarray
    # By stem.
    stem_codes: np.ndarray
    stem_is_number: np.ndarray
    stem_uses: np.ndarray
    stem_endings: np.ndarray
    stem_drops: np.ndarray
    stem_narrowings: np.ndarray
    stem_has_partners: np.ndarray
    partners: np.ndarray
    """Each pair of stems that share a name, as one number, in sorted order."""
    swap_starts: np.ndarray
    swap_stems: np.ndarray
    swap_weights: np.ndarray
    # The spelling corrector's table.
    spelling_keys: np.ndarray
    spelling_rows: np.ndarray


class Name(NamedTuple):
    entity: int
    weight: float
    flags: int
    stems: list[int]
    lemmas: list[int]
    dropped: int
    """The stem that the bag lacks, or -1."""


class Usage(NamedTuple):
    """How the graph's names use a stem."""

    entities: int
    """How many entities have it in a name of several words."""
    endings: int
    """How many of those entities have a name of several words that ends with it."""
    drop: float
    """The chance that a name means the same without it."""
    narrowings: int
    """How many entities are named by adding it to another entity's name."""


class WordIndex:
    def __init__(self, graph: KnowledgeGraph, shortened: bool = True) -> None:
        """With `shortened`, names lose the marks that catalogues add, such as ", NOS"."""
        about = graph.about
        self.analyzer = Analyzer(about.language, stemmer="derivational")
        source = about.fingerprint, about.language, about.never_link
        key = digest(_VERSION, version("simplemma"), *source, shortened)
        folder = cached_folder("words", key, partial(_write, graph, self.analyzer, shortened))
        read_manifest(folder / MANIFEST, _VERSION, "word index")
        with reading(folder, "word index"):
            # Memory views give Python's numbers several times faster than arrays do.
            views = [load_array(folder / f"{f.name}.npy", True).data for f in fields(_Arrays)]
            self._arrays = _Arrays(*views)  # type: ignore[arg-type]
            self.stems, self.spellings = _trie(folder / "stems.trie"), _trie(folder / "words.trie")
        self.codes, self.is_number = self._arrays.stem_codes, self._arrays.stem_is_number
        table = HashTable(
            *map(np.asarray, (self._arrays.spelling_keys, self._arrays.spelling_rows))
        )
        self.corrector = SpellingCorrector(
            table, partial(_words_at, self.spellings), self.analyzer, spares_coinages=shortened
        )

    def are_bags(self, codes: np.ndarray) -> np.ndarray:
        return ragged.among(codes, np.asarray(self._arrays.bag_codes))

    def names(self, code: int) -> Iterator[Name]:
        arrays = self._arrays
        first = bisect_left(arrays.bag_codes, code)
        end = bisect_left(arrays.bag_codes, code + 1, first)
        for place in range(first, min(end, first + _MOST_NAMESAKES)):
            name = arrays.bag_names[place]
            words = slice(arrays.name_starts[name], arrays.name_starts[name + 1])
            yield Name(
                arrays.name_entities[name],
                arrays.name_weights[name],
                arrays.name_flags[name],
                arrays.word_stems[words].tolist(),
                arrays.word_lemmas[words].tolist(),
                arrays.bag_drops[place],
            )

    def are_partners(self, stems: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Tell whether each stem shares a name with the other."""
        return ragged.among(stems * len(self.stems) + others, np.asarray(self._arrays.partners))

    def has_partners(self, stem: int) -> bool:
        return self._arrays.stem_has_partners[stem]

    def swaps(self, stem: int) -> list[tuple[int, float]]:
        """List the stems that this one may stand for, with the chance that the meaning holds."""
        arrays = self._arrays
        rows = slice(arrays.swap_starts[stem], arrays.swap_starts[stem + 1])
        return list(zip(arrays.swap_stems[rows], arrays.swap_weights[rows], strict=True))

    def usage(self, stem: int) -> Usage:
        arrays = self._arrays
        return Usage(
            arrays.stem_uses[stem],
            arrays.stem_endings[stem],
            arrays.stem_drops[stem],
            arrays.stem_narrowings[stem],
        )


def _trie(path: Path) -> marisa_trie.Trie:
    trie = marisa_trie.Trie()
    trie.frombytes(path.read_bytes())
    return trie


def _words_at(words: marisa_trie.Trie, rows: Iterable[int]) -> list[str]:
    return list(map(words.restore_key, rows))


def _write(graph: KnowledgeGraph, analyzer: Analyzer, shortened: bool, folder: Path) -> None:
    bags = read_bags(graph, analyzer, shortened)
    words = marisa_trie.Trie(filter(is_correctable, bags.spellings))
    arrays = _arrays(graph, bags, spelling_table(_words_at(words, range(len(words)))))
    for field in fields(arrays):
        np.save(folder / f"{field.name}.npy", getattr(arrays, field.name))
    (folder / "stems.trie").write_bytes(bags.vocabulary.tobytes())
    (folder / "words.trie").write_bytes(words.tobytes())
    write_manifest(folder / MANIFEST, _VERSION, {"graph": graph.name})


def _arrays(graph: KnowledgeGraph, bags: Bags, spellings: HashTable) -> _Arrays:
    rules, size = SynonymRules(bags), len(bags.vocabulary)
    swaps, (drops, narrowings) = rules.swaps(), rules.drops()
    priors = np.zeros(len(graph), np.float32)
    np.maximum.at(priors, graph.arrays.posting_entities, graph.arrays.posting_weights)
    weights = priors[bags.entities] * np.where(bags.flags & LABEL, 1, _ALIAS_WEIGHT)
    is_phrase = (np.diff(bags.starts) > 1) & (bags.flags & (INVERTED | ACRONYM) == 0)
    return _Arrays(
        *_postings(bags, drops, rules.uses, weights),
        bags.entities,
        weights.astype(np.float32),
        bags.flags,
        bags.starts,
        bags.stems,
        bags.lemmas,
        bags.stem_codes,
        np.array([bags.vocabulary.restore_key(stem)[0].isdigit() for stem in range(size)], bool),
        _entities_using(bags, np.flatnonzero(is_phrase[bags.owners])),
        _entities_using(bags, bags.starts[1:][is_phrase] - 1),
        drops,
        narrowings,
        *_partners(bags),
        ragged.offsets(swaps.stems, size),
        swaps.others.astype(np.int32),
        swaps.weights,
        spellings.keys,
        spellings.rows,
    )


def _postings(
    bags: Bags, drops: np.ndarray, uses: np.ndarray, weights: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """List each name under its code, and under its code without an optional word.

    The shorter form is left out where it is a name itself.
    """
    is_spelled_out = bags.flags & ACRONYM == 0
    whole = np.flatnonzero(is_spelled_out)
    can_go = (drops[bags.stems] >= _WEAKEST_DROP) & is_spelled_out[bags.owners]
    spare = np.flatnonzero(can_go & (bags.remainders != 0))
    # A word that many names use points to none of them: "breast" is not "breast disease".
    vague = np.sort(bags.stem_codes[(uses > _MOST_USES_ALONE) | ~bags.is_word])
    spare = spare[~ragged.among(bags.remainders[spare], vague)]
    spare = spare[~ragged.among(bags.remainders[spare], np.sort(bags.codes[whole]))]
    codes = np.concatenate([bags.codes[whole], bags.remainders[spare]])
    names = np.concatenate([whole, bags.owners[spare]]).astype(np.int32)
    dropped = np.concatenate([np.full(len(whole), -1, np.int32), bags.stems[spare]])
    order = np.lexsort((-weights[names], codes))
    return codes[order], names[order], dropped[order]


def _entities_using(bags: Bags, words: np.ndarray) -> np.ndarray:
    rows = np.stack([bags.stems[words], bags.entities[bags.owners[words]]], axis=1)
    stems = ragged.distinct_rows(rows)[:, 0]
    return np.bincount(stems, minlength=len(bags.vocabulary)).astype(np.int32)


def _partners(bags: Bags) -> tuple[np.ndarray, np.ndarray]:
    size, pairs = len(bags.vocabulary), []
    for gap in range(1, MAX_WORDS):
        here = np.flatnonzero(bags.owners[gap:] == bags.owners[:-gap])
        one, other = bags.stems[here].astype(np.int64), bags.stems[here + gap].astype(np.int64)
        pairs += [one * size + other, other * size + one]
    ordered = np.sort(np.concatenate(pairs))
    distinct = ordered[ragged.run_starts(ordered)]
    return np.bincount(distinct // max(size, 1), minlength=size) > 0, distinct
