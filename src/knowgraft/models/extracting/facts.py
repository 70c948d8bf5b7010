"""A fact that was found in text, and whether a graph already has it."""

from typing import TypedDict, get_type_hints

import numpy as np
import pyarrow as pa

from knowgraft._support.files.table import plain_name
from knowgraft.graph.relations import INVERSE
from knowgraft.graph.store import KnowledgeGraph


class ExtractedFact(TypedDict):
    """A row for `graph build`. The fields from `confidence` on describe the surest mention pair."""

    head: str
    relation: str
    tail: str
    head_name: str
    tail_name: str
    known: bool
    count: int
    """How many pairs of mentions state it."""
    confidence: float
    """The product of `probability` and the confidences of the two links."""
    probability: float
    document: str
    evidence: str
    """The sentence, with the head in <e1> and the tail in <e2>."""
    head_start: int
    head_end: int
    tail_start: int
    tail_end: int
    """These four are offsets in the document."""


_TYPES = {str: pa.string(), bool: pa.bool_(), int: pa.int64(), float: pa.float64()}
SCHEMA = pa.schema({name: _TYPES[kind] for name, kind in get_type_hints(ExtractedFact).items()})


def has_fact(graph: KnowledgeGraph, head: str, relation: str, tail: str) -> bool:
    """Return whether the graph has an edge. The relation may be its label, or in another case."""
    wanted, mirrors = plain_name(relation), graph.about.mirrors
    same = [
        name
        for name in graph.about.relations
        if wanted in (plain_name(name), plain_name(graph.relation_label(name)))
    ]
    types = [*same, *(INVERSE + mirrors[name] for name in same if name in mirrors)]
    start, end = graph.indices([head, tail])
    return bool(types) and bool((graph.edges(np.array([start]), types).neighbours == end).any())
