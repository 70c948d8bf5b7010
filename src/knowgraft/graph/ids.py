"""Resolve an id, as a data file spells it, to a graph's nodes, and list a node's ids."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple
from weakref import WeakKeyDictionary

import marisa_trie
import pyarrow.compute as pc

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.text_columns import strings
from knowgraft.graph.store import OTHER_IDS, XREFS, KnowledgeGraph

_URI = re.compile(r"<?\w+://(?P<namespace>.*)[/#](?P<name>[^/#>]+)/?>?")
_PREFIXED = re.compile(r"(?:.*:)?([^:]+):\s*([^:]+)|([a-z]+(?:_[a-z]+(?=_\d))?)_([a-z]*\d[\w.]*)")
_DOTTED_CODE = re.compile(r"(?:\w+:)?[A-Za-z]{1,3}\d[A-Za-z\d.]{1,9}")
_INDEXES: WeakKeyDictionary[KnowledgeGraph, marisa_trie.RecordTrie] = WeakKeyDictionary()


class IdParts(NamedTuple):
    """An id's parts, in lower case. A URI's prefix is all between its scheme and its code."""

    prefix: str
    code: str


def resolve(graph: KnowledgeGraph, id: str) -> tuple[int, ...]:
    """Return the node with this id, or else those that have it as an alternative or old id.

    A missing or extra prefix, case, and a URI's form do not matter, unless they leave a choice.
    """
    if (exact := graph.index(id)) is not None:
        return (exact,)
    wanted = id_parts(id)
    # The nodes that have the id, keyed by how well it matches and then by its spelling.
    matches: dict[tuple[bool, ...], dict[str, set[int]]] = defaultdict(lambda: defaultdict(set))
    for (node,) in _index(graph).get(wanted.code, ()):
        for place, known in enumerate(known_as(graph, node)):
            prefix, code = id_parts(known)
            if code == wanted.code and _may_be_same(prefix, wanted.prefix):
                is_alternative = place > 0
                matches[known != id, prefix != wanted.prefix, is_alternative][known].add(node)
    readings = {frozenset(nodes) for nodes in matches[min(matches)].values()} if matches else set()
    return tuple(sorted(readings.pop())) if len(readings) == 1 else ()


def resolve_code(graph: KnowledgeGraph, code: str) -> tuple[int, ...]:
    """Resolve an id, letting a code with a letter lack or add its dot: E119 is E11.9.

    Without a letter the dot counts, as 112 is not 1.12.
    """
    if (nodes := resolve(graph, code)) or not _DOTTED_CODE.fullmatch(code):
        return nodes
    dotted = [f"{code[:cut]}.{code[cut:]}" for cut in range(2, len(code))]
    spellings = [code.replace(".", "")] if "." in code else dotted
    readings = {found for spelling in spellings if (found := resolve(graph, spelling))}
    return readings.pop() if len(readings) == 1 else ()


def known_as(graph: KnowledgeGraph, node: int) -> tuple[str, ...]:
    """Return a node's id, then its alternative ids and those of the terms that it replaced."""
    table, node = graph.table, int(node)
    others = table[OTHER_IDS][node].as_py() if OTHER_IDS in table.column_names else ()
    return (table["id"][node].as_py(), *others)


def referring_to(graph: KnowledgeGraph, id: str) -> list[int]:
    """Return the nodes that have this id among their cross-references."""
    if XREFS not in graph.table.column_names:
        return []
    lists = graph.table[XREFS]
    is_wanted = pc.equal(pc.utf8_lower(pc.list_flatten(lists)), id.lower())
    return pc.list_parent_indices(lists).filter(is_wanted).to_pylist()


def xrefs(graph: KnowledgeGraph, node: int) -> list[str]:
    return graph.table[XREFS][int(node)].as_py() if XREFS in graph.table.column_names else []


def is_spelling_of(id: str, known: str) -> bool:
    """Tell whether two ids differ at most in case, in a missing prefix or in a URI's form."""
    one, other = id_parts(id), id_parts(known)
    return one.code == other.code and _may_be_same(one.prefix, other.prefix)


def id_parts(id: str) -> IdParts:
    namespace, name = "", id.strip().casefold().encode(errors="replace").decode()
    if uri := _URI.fullmatch(name):
        namespace, name = uri["namespace"] + "/", uri["name"]
    if prefixed := _PREFIXED.fullmatch(name):
        return IdParts(prefixed[1] or prefixed[3], prefixed[2] or prefixed[4])
    return IdParts(namespace, name)


def _may_be_same(one: str, other: str) -> bool:
    """Compare prefixes: OMIM:1 is not HP:1, but MESH:D1 may be D1, or a URI with /mesh/D1."""
    short, long = sorted([one, other], key=len)
    return short in ("", long) or ("/" in long and short in re.split(r"\W", long))


def _index(graph: KnowledgeGraph) -> marisa_trie.RecordTrie:
    """Index the nodes by the codes of all their ids, the first time that an id fails to match."""
    if graph not in _INDEXES:
        records = ((id_parts(id).code, (node,)) for node, id in _all_ids(graph))
        _INDEXES[graph] = marisa_trie.RecordTrie("<I", records)
    return _INDEXES[graph]


def _all_ids(graph: KnowledgeGraph) -> Iterator[tuple[int, str]]:
    yield from enumerate(strings(graph.table["id"]))
    if OTHER_IDS in graph.table.column_names:
        lists = graph.table[OTHER_IDS]
        owners = pc.list_parent_indices(lists).to_numpy().tolist()
        yield from zip(owners, strings(pc.list_flatten(lists)), strict=True)


def find_one(graphs: Sequence[KnowledgeGraph], name: str, flag: str) -> tuple[KnowledgeGraph, str]:
    """Find the one node with this id, or else with this label, or else with this synonym.

    Return its graph and its id. `flag` is the option that gave `name`, for an error.
    """
    if not graphs:
        raise KnowgraftError(f"{flag} needs a graph, and these answers have none.")
    with_id = [(g, g.entity(node)) for g in graphs for node in resolve_code(g, name)]
    named = [(g, g.entity(node)) for g in graphs for node in g.find(name)]
    labelled = [(g, entity) for g, entity in named if entity.label.casefold() == name.casefold()]
    found = with_id or labelled or named
    if len(found) == 1:
        return found[0][0], found[0][1].id
    if found:
        choices = listing(f"{entity.id} ({entity.label}, in {g.name})" for g, entity in found)
        raise KnowgraftError(f"{flag} {name}: that stands for several nodes: {choices}.")
    searched = listing(graph.name for graph in graphs)
    raise KnowgraftError(f"{flag} {name}: no node of {searched} has that id or name.")
