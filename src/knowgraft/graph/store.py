"""KnowledgeGraph: a graph folder, mapped into memory."""

import os
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import marisa_trie
import numpy as np
import pyarrow as pa

from knowgraft._support import ragged
from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.arrays import load_array
from knowgraft._support.files.atomic import read_manifest, reading, write_manifest
from knowgraft._support.migrations import migrate_graph
from knowgraft._support.reuse import Immutable
from knowgraft.graph.relations import INVERSE, direction, in_words
from knowgraft.text import names
from knowgraft.text.language import base_languages

if TYPE_CHECKING:
    from knowgraft.graph.decisions import Decisions

MANIFEST = "graph.json"
FORMAT_VERSION = 3
# The format: the keys of the manifest, and the .npy files in the order of the fingerprint.
_STORED_KEYS = """
    name kind language licences relations relation_labels mirrors never_link exceptions left_out
    triples values fingerprint link_rules warnings
""".split()
_STORED_IF_SET = ["listed", "decisions", "build_options"]
EDGE_ARRAYS = ["entity_runs", "run_types", "run_edges", "neighbours"]
ID_ARRAYS = ["id_entities"]
POSTING_ARRAYS = ["key_postings", "posting_entities", "posting_weights", "posting_flags"]
STORED_ARRAYS = [*EDGE_ARRAYS, *ID_ARRAYS, *POSTING_ARRAYS]
_TABLE, IDS, KEYS = "entities.arrow", "ids.trie", "keys.trie"
OTHER_IDS = "other_ids"
"""A column of the table, where a graph has alternative ids. The fingerprint does not cover it."""
XREFS = "xrefs"
"""Likewise, for references to related entries of other vocabularies."""
ALIAS_SCOPES = "alias_scopes"
"""Likewise, where some synonyms are not exact: the place in `SCOPES` of each alias's scope."""
SCOPES = ("exact", "narrow", "broad", "related")
SPELLINGS = "spellings.trie"
"""The table of `spellings`, where a graph has any. The fingerprint does not cover it either."""
RETIRED = "retired.arrow"
"""The retired ids in order, where there are any, with each one's `name` and ids to `consider`."""
# Windows cannot replace a mapped file, and a model must be able to overwrite its own folder.
CAN_REPLACE_MAPPED = os.name != "nt"

StoredDecision = list[Any]
"""A phrase, its id or None for "never link", and who decided."""

OWN_LABEL, LOOSE = 1, 2
"""Flags of a posting: the key is the entity's label; the key is a looser spelling of a name."""


class LinkRules(NamedTuple):
    """The exact linker's rules. A graph keeps those that it was built with.

    A stored network was trained on the mentions that they give, and must go on getting the same.
    """

    respellings: bool = True
    """Greek and stroked letters, numerals, inflected names and codes such as "HER2" link."""
    short_form_first: bool = True
    """"WD (Wilson disease)" defines an abbreviation."""
    unknown_long_forms: bool = True
    """An abbreviation may keep its link where its long form names nothing in the graph."""
    strict_definitions: bool = False
    """Only Schwartz and Hearst's algorithm finds a long form, and the last definition counts."""
    cleans_text: bool = True
    """HTML and hyphenation are mended, and no name crosses a list item or a form field."""
    script_variants: bool = True
    """Arabic links whatever its hamzas, vowel marks and clitics, and Russian without ё."""
    prefers_same_case: bool = True
    """Of names that differ only by case, the one that the text spells comes first."""
    shared_dictionaries: bool = True
    """Inflections link in "no", "bs", "hr" and "sr", whose dictionaries have other codes."""


LINK_RULES = LinkRules()
"""The rules that new graphs take."""


class UnknownIdError(KnowgraftError, KeyError):
    """An id stands for no entity of a graph, or for several."""

    __str__ = Exception.__str__  # KeyError would put the message in quotes


@dataclass
class GraphMetadata:
    """What a graph records about itself."""

    name: str
    kind: str = "general"
    """wordnet, nell, words (a vector file) or general. Linking adapts to it."""
    language: str = "en"
    """A language tag, or several with commas between them and the main one first."""
    licences: list[str] = field(default_factory=list)
    relations: list[str] = field(default_factory=list)
    relation_labels: dict[str, str] = field(default_factory=dict)
    mirrors: dict[str, str] = field(default_factory=dict)
    """For a relation, the one that states the same facts backwards."""
    never_link: list[str] = field(default_factory=list)
    """The keys that an older build left out. A new one has its rejected terms in `listed`."""
    listed: list[StoredDecision] = field(default_factory=list)
    """The aliases and the rejected terms that it was built with."""
    decisions: list[StoredDecision] = field(default_factory=list)
    """The decisions that it was given later, as a model's graph is. They win over `listed`."""
    build_options: dict[str, Any] = field(default_factory=dict)
    """The options that a new version of its sources is built with."""
    exceptions: dict[str, dict[str, list[str]]] = field(default_factory=dict)
    """WordNet's irregular forms: part of speech, then form, then lemmas."""
    left_out: dict[str, int] = field(default_factory=dict)
    triples: int = 0
    values: int = 0
    """How many of the nodes are attributes' values or categories, which no text is linked to."""
    fingerprint: str = ""
    link_rules: LinkRules = LINK_RULES
    warnings: list[str] = field(default_factory=list)
    """What looked wrong in the sources."""

    @property
    def languages(self) -> tuple[str, ...]:
        return base_languages(self.language)

    @property
    def is_lexicon(self) -> bool:
        """Whether nearly every word is a name, as in WordNet or a file of word vectors."""
        return self.kind in ("wordnet", "words")


@dataclass
class Arrays:
    """Edges are sorted into runs that share an entity and an edge type.

    Of R relations, edge type r is relation r, and R + r is the same followed backwards.
    """

    entity_runs: np.ndarray
    run_types: np.ndarray
    run_edges: np.ndarray
    neighbours: np.ndarray
    id_entities: np.ndarray
    key_postings: np.ndarray
    posting_entities: np.ndarray
    posting_weights: np.ndarray
    posting_flags: np.ndarray


class Entity(NamedTuple):
    id: str
    label: str
    definition: str
    type: str
    aliases: list[str]


class Edges(NamedTuple):
    origins: np.ndarray
    """Positions in the array of entities that was asked about."""
    types: np.ndarray
    neighbours: np.ndarray


class KnowledgeGraph(Immutable):
    """A built graph, as `open_graph` gives it. Opening reads almost nothing.

    `graph[id]` is an `Entity`, `id in graph` tells whether there is one, and iteration yields the
    ids. An alternative or replaced id stands for its current entity. The methods for many entities
    take their numbers, which count from 0 in the order of the ids.
    """

    source_files: Sequence[Path] = ()
    """For a graph that was opened from its source: the files that it depends on."""

    def __init__(self, path: str | Path, mapped: bool = True) -> None:
        self.path, self._mapped = Path(path).absolute(), mapped
        manifest = read_manifest(self.path / MANIFEST, FORMAT_VERSION, "graph")
        with reading(self.path, "graph"):
            manifest = migrate_graph(manifest)
            manifest["link_rules"] = LinkRules(**manifest["link_rules"])
            self.about = GraphMetadata(**manifest)
            self.arrays, self.table = read_arrays(self.path, mapped), read_table(self.path, mapped)
            self._ids, self.keys = self._trie(IDS), self._trie(KEYS)
            has_spellings = (self.path / SPELLINGS).exists()
            self.spellings = self._trie(SPELLINGS) if has_spellings else None
            has_retired = (self.path / RETIRED).exists()
            self.retired = read_table(self.path, mapped, RETIRED) if has_retired else None
        self._columns = dict(zip(self.table.column_names, self.table.columns, strict=True))
        self._known_positions: dict[tuple[str, ...], np.ndarray] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        """Pickle the folder's path, and the metadata, which `with_metadata` may have changed."""
        return KnowledgeGraph, (self.path, self._mapped), {"about": self.about}

    def __len__(self) -> int:
        return self.table.num_rows

    def __iter__(self) -> Iterator[str]:
        return iter(self.column("id"))

    def __contains__(self, id: object) -> bool:
        return len(self._resolve(id)) == 1

    def __getitem__(self, id: str) -> Entity:
        return self.entity(self._number(id))

    def __repr__(self) -> str:
        sizes = f"{len(self):,} entities, {self.about.triples:,} triples"
        return f"<KnowledgeGraph {self.name}: {sizes}>"

    @property
    def name(self) -> str:
        return self.about.name

    @property
    def languages(self) -> tuple[str, ...]:
        """The languages of the names, without regions and with the main one first."""
        return self.about.languages

    def with_link_rules(self, overrides: Mapping[str, bool]) -> "KnowledgeGraph":
        """Return the graph with some of its `LinkRules` changed. Its folder stays as it is."""
        return self.with_metadata(link_rules=self.about.link_rules._replace(**overrides))

    def with_decisions(self, decisions: Any) -> "KnowledgeGraph":
        """Return the graph with decisions, as `link` takes them. Its folder stays as it is."""
        from knowgraft.graph.decisions import with_decisions  # that module imports this one

        return with_decisions([self], decisions)[0]

    def with_metadata(self, **changes: Any) -> "KnowledgeGraph":
        """Return a graph that shares this one's arrays, with some fields of `about` changed."""
        about = replace(self.about, **changes)
        if about == self.about:
            return self
        graph = object.__new__(KnowledgeGraph)
        vars(graph).update(vars(self), about=about)
        vars(graph).pop("decisions", None)
        return graph

    def without_decisions(self) -> "KnowledgeGraph":
        return self.with_metadata(listed=[], decisions=[])

    def shares_nodes_with(self, other: "KnowledgeGraph") -> bool:
        """Tell whether two graphs differ at most in their metadata, such as their decisions."""
        return self.table is other.table

    @cached_property
    def decisions(self) -> "Decisions":
        """The decisions that the graph carries: from its build, or from `with_decisions`."""
        from knowgraft.graph.decisions import carried_decisions

        return carried_decisions(self)

    @property
    def has_decisions(self) -> bool:
        return bool(self.about.listed or self.about.decisions)

    def index(self, id: str) -> int | None:
        """Return the number of the entity with exactly this id, or None."""
        found = self._ids.get(id)
        return None if found is None else int(self.arrays.id_entities[found])

    def indices(self, ids: Iterable[str]) -> np.ndarray:
        """Return the number of each id's entity, or -1 for an id that is not in the graph."""
        found = np.fromiter((self._ids.get(id, -1) for id in ids), np.int64)
        return np.where(found < 0, -1, self.arrays.id_entities[found])

    def entity(self, index: int | str) -> Entity:
        """Return the fields of the entity with this number, or this id."""
        number = self._number(index) if isinstance(index, str) else int(index)
        return Entity(*(self._columns[name][number].as_py() for name in Entity._fields))

    def ancestors(self, id: str) -> list[str]:
        """Return the ids of the entities above this one, each once and the nearest first."""
        return self._reachable(id, self.parent_types)

    def descendants(self, id: str) -> list[str]:
        """Return the ids of the entities below this one, each once and the nearest first."""
        return self._reachable(id, self.child_types)

    def synonym_scope(self, entity: int | str, name: str) -> str:
        """Return "narrow", "broad" or "related" if the source marks an entity's name so.

        Any other name is "exact". A broad synonym means more than the entity does.
        """
        if ALIAS_SCOPES not in self._columns:
            return "exact"
        number = self._number(entity) if isinstance(entity, str) else int(entity)
        found, key = self.entity(number), names.key(name)
        places = [0, *self._columns[ALIAS_SCOPES][number].as_py()]
        scopes = dict(zip([found.label, *found.aliases], places, strict=True))
        similar = (place for text, place in scopes.items() if names.key(text) == key)
        return SCOPES[scopes.get(name, min(similar, default=0))]

    def _resolve(self, id: object) -> tuple[int, ...]:
        from knowgraft.graph.ids import resolve  # that module imports this one

        return resolve(self, str(id)) if isinstance(id, str | int | np.integer) else ()

    def _number(self, id: str) -> int:
        found = self._resolve(id)
        if len(found) == 1:
            return found[0]
        if found:
            ids = listing(self.column("id", found))
            raise UnknownIdError(f"{self.name}: the id {id!r} stands for several entities: {ids}.")
        named = self.column("id", self.find(str(id)))
        hint = f" That is a name of {listing(named)}." if named else ""
        raise UnknownIdError(f"{self.name}: no entity has the id {id!r}.{hint}")

    def _reachable(self, id: str, types: list[str]) -> list[str]:
        """Walk breadth first along these edge types. The start is left out, even in a cycle."""
        level = [self._number(id)]
        seen = dict.fromkeys(level)
        while level:
            reached = np.unique(self.edges(np.array(level), types).neighbours).tolist()
            level = [entity for entity in reached if entity not in seen]
            seen |= dict.fromkeys(level)
        return self.column("id", list(seen)[1:])

    def type(self, index: int) -> str:
        return self._columns["type"][index].as_py()

    def column(self, name: str, entities: Sequence[int] | np.ndarray | None = None) -> list[Any]:
        """Return one field of `Entity` for some entities, or all."""
        column = self._columns[name]
        if entities is not None:
            # pyarrow's own way from numpy imports pandas, which takes a third of a second.
            rows = np.ascontiguousarray(entities, np.int64)
            column = column.take(
                pa.Array.from_buffers(pa.int64(), len(rows), [None, pa.py_buffer(rows)])
            )
        return column.to_pylist()

    def sample_labels(self, count: int) -> list[str]:
        """Return the labels of at most `count` evenly spaced entities."""
        return self.column("label", range(0, len(self), len(self) // count + 1))

    def postings(self, key: str) -> list[tuple[int, float, int]]:
        """Return the entities under a look-up key, heaviest first, with their weights and flags."""
        found, (offsets, entities, weights, flags) = self.keys.get(key), self._postings
        if found is None:
            return []
        start, end = offsets[found], offsets[found + 1]
        return list(zip(entities[start:end], weights[start:end], flags[start:end], strict=True))

    @cached_property
    def _postings(self) -> list[Any]:
        """The posting arrays as memory views, which give Python's numbers several times faster."""
        return [getattr(self.arrays, name).data for name in POSTING_ARRAYS]

    def find(self, term: str) -> list[int]:
        """Return the entities with this id or name, in any case, likeliest first."""
        if (index := self.index(term)) is not None:
            return [index]
        keys = {names.key(term), *names.name_keys(term)[:1], *names.name_keys(term.upper())[:1]}
        keys.add(term)  # the key of a symbol such as "mM"
        postings = [posting for key in keys for posting in self.postings(key)]
        postings.sort(key=lambda posting: (posting[2] & LOOSE, -posting[1], posting[0]))
        return list(dict.fromkeys(entity for entity, _, _ in postings))

    @cached_property
    def edge_types(self) -> list[str]:
        return [*self.about.relations, *(INVERSE + name for name in self.about.relations)]

    def both_ways(self, relations: Sequence[str] | None = None) -> list[str]:
        """Return these relations' edge types, and the inverse of each whose mirror is not one."""
        chosen = [name for name in self.about.relations if relations is None or name in relations]
        return chosen + [INVERSE + r for r in chosen if self.about.mirrors.get(r) not in chosen]

    @cached_property
    def parent_types(self) -> list[str]:
        """The edge types that lead from an entity to its parents."""
        directions = {name: direction(name) for name in self.about.relations}
        return [r if d > 0 else INVERSE + r for r, d in directions.items() if d]

    @cached_property
    def child_types(self) -> list[str]:
        """The edge types that lead from an entity to its children."""
        directions = {name: direction(name) for name in self.about.relations}
        return [r if d < 0 else INVERSE + r for r, d in directions.items() if d]

    def edges(
        self, entities: np.ndarray, types: Sequence[str] | None = None, cap: int | None = None
    ) -> Edges:
        """Return the edges that leave these entities. With `types`, edge types index that list.

        `cap` keeps that many evenly spaced neighbours of each type, always the same ones.
        """
        arrays = self.arrays
        first = arrays.entity_runs[entities]
        origins, place = ragged.spread(arrays.entity_runs[entities + 1] - first)
        runs = first[origins] + place
        kinds = arrays.run_types[runs]
        if types is not None:
            kinds = self._positions(tuple(types))[kinds]
            origins, runs, kinds = origins[kinds >= 0], runs[kinds >= 0], kinds[kinds >= 0]
        start = arrays.run_edges[runs]
        size = arrays.run_edges[runs + 1] - start
        taken = size if cap is None else np.minimum(size, cap)
        run, place = ragged.spread(taken)
        neighbours = arrays.neighbours[start[run] + place * size[run] // taken[run]]
        return Edges(origins[run], kinds[run], neighbours.astype(np.int64))

    def _positions(self, types: tuple[str, ...]) -> np.ndarray:
        """Return each edge type's place among `types`, or -1."""
        if types not in self._known_positions:
            place = {name: index for index, name in enumerate(types)}
            places = [place.get(name, -1) for name in self.edge_types]
            self._known_positions[types] = np.array(places, int)
        return self._known_positions[types]

    def degrees(self, entities: np.ndarray) -> np.ndarray:
        """Return how many triples each entity is in."""
        first, end = self.arrays.entity_runs[entities], self.arrays.entity_runs[entities + 1]
        return self.arrays.run_edges[end] - self.arrays.run_edges[first]

    def triples(self, heads: np.ndarray | None = None, cap: int | None = None) -> np.ndarray:
        """Return rows of (head, relation, tail), for some heads or all."""
        heads = np.arange(len(self)) if heads is None else heads
        origins, relations, tails = self.edges(heads, self.about.relations, cap)
        return np.stack([heads[origins], relations, tails], axis=1)

    def relation_label(self, relation: str) -> str:
        return self.about.relation_labels.get(relation) or in_words(relation)

    def facts(self, entity: int, most: int | None = None) -> list[tuple[str, str, str]]:
        """Return an entity's facts in words: its parents first, then each relation in turn."""
        return self.facts_of(np.array([entity]), most)[0]

    def facts_of(
        self, entities: np.ndarray, most: int | None = None
    ) -> list[list[tuple[str, str, str]]]:
        """Return the `facts` of many entities at once."""
        types = self._parents_first
        origins, kinds, neighbours = self.edges(entities, types, most)
        _, turn = ragged.spread(np.diff(ragged.run_starts(origins, kinds), append=len(kinds)))
        order = np.lexsort((kinds, turn, origins))
        order = order[(neighbours != entities[origins])[order]]
        if most is not None:
            order = order[ragged.spread(np.bincount(origins[order]))[1] < most]
        relations = {
            kind: self.relation_label(types[kind].removeprefix(INVERSE))
            for kind in set(kinds[order].tolist())
        }
        labels, others = self.column("label", entities), self.column("label", neighbours[order])
        found: list[list[tuple[str, str, str]]] = [[] for _ in labels]
        each = zip(origins[order].tolist(), kinds[order].tolist(), others, strict=True)
        for origin, kind, other in each:
            fact = labels[origin], relations[kind], other
            found[origin].append(fact[::-1] if types[kind].startswith(INVERSE) else fact)
        return found

    @cached_property
    def _parents_first(self) -> list[str]:
        types = self.both_ways()
        return list(dict.fromkeys([*(name for name in self.parent_types if name in types), *types]))

    def write(self, folder: Path) -> None:
        """Write the graph, without its vectors, into an empty folder."""
        write_graph(folder, self.about, self.arrays, self.table, self._ids, self.keys)
        if self.spellings is not None:
            write_trie(folder / SPELLINGS, self.spellings)
        if self.retired is not None:
            write_table(folder, self.retired, RETIRED)

    def _trie(self, name: str) -> marisa_trie.Trie:
        trie = marisa_trie.Trie()
        # marisa opens files by a narrow path, which fails for some names on Windows.
        if self._mapped and (CAN_REPLACE_MAPPED or str(self.path).isascii()):
            trie.mmap(str(self.path / name))
        else:
            trie.frombytes((self.path / name).read_bytes())
        return trie


def read_arrays(folder: Path, mapped: bool) -> Arrays:
    return Arrays(**{name: load_array(folder / f"{name}.npy", mapped) for name in STORED_ARRAYS})


def read_table(folder: Path, mapped: bool, name: str = _TABLE) -> pa.Table:
    path = folder / name
    content = pa.memory_map(str(path)) if mapped else pa.py_buffer(path.read_bytes())
    return pa.ipc.open_file(content).read_all()


def write_graph(
    folder: Path,
    about: GraphMetadata,
    arrays: Arrays,
    table: pa.Table,
    ids: marisa_trie.Trie,
    keys: marisa_trie.Trie,
) -> None:
    write_arrays(folder, STORED_ARRAYS, [getattr(arrays, name) for name in STORED_ARRAYS])
    write_table(folder, table)
    write_trie(folder / IDS, ids)
    write_trie(folder / KEYS, keys)
    write_about(folder, about)


def write_arrays(folder: Path, names: Sequence[str], arrays: Sequence[np.ndarray]) -> None:
    for name, values in zip(names, arrays, strict=True):
        np.save(folder / f"{name}.npy", values)


def write_table(folder: Path, table: pa.Table, name: str = _TABLE) -> None:
    with pa.ipc.new_file(str(folder / name), table.schema) as writer:
        writer.write_table(table)


def write_trie(path: Path, trie: marisa_trie.Trie) -> None:
    path.write_bytes(trie.tobytes())


def write_about(folder: Path, about: GraphMetadata) -> None:
    content = {key: getattr(about, key) for key in _STORED_KEYS}
    content |= {key: getattr(about, key) for key in _STORED_IF_SET if getattr(about, key)}
    content["link_rules"] = about.link_rules._asdict()
    write_manifest(folder / MANIFEST, FORMAT_VERSION, content)
