"""From a label as a user spells it to the nodes that it names.

Labels are analysed as look-up analyses terms, but no index is built and no encoder is loaded.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from itertools import pairwise

import numpy as np

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.report import log
from knowgraft.graph import ids
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.index import FOLDER, MANIFEST, TermIndex
from knowgraft.mapping.phrases import Phrases
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.name_forms import plain_forms
from knowgraft.text.names import is_acronym, key
from knowgraft.text.spelling import similar_names

_LABELS_SHOWN, _NODES_SHOWN = 8, 3
_PREFIX_LETTERS = 3
_MIN_SUGGESTED_SCORE = 0.05


def value_nodes(graph: KnowledgeGraph) -> np.ndarray:
    """Return attributes' values and categories, which the index of names leaves out."""
    if not graph.about.values:
        return np.zeros(0, np.int64)
    return np.setdiff1d(np.arange(len(graph)), graph.arrays.posting_entities)


def values_by_key(graph: KnowledgeGraph) -> dict[str, list[int]]:
    """Return the nodes of `value_nodes` by the keys of their labels."""
    nodes, found = value_nodes(graph), dict[str, list[int]]()
    for node, label in zip(nodes.tolist(), graph.column("label", nodes), strict=True):
        found.setdefault(key(label), []).append(node)
    return found


def nodes_named(
    graph: KnowledgeGraph, names: Iterable[str], preferred: Collection[int] = ()
) -> dict[str, list[int]]:
    """Find nodes by id, label or alias, or else by another form of the same words.

    Of several nodes, a `preferred` one wins, and then one with that label.
    """
    values = values_by_key(graph)
    matches = {
        name: graph.find(name) or values.get(key(name)) or list(ids.resolve(graph, name))
        for name in names
    }
    if misses := [name for name, found in matches.items() if not found]:
        matches |= _by_analysis(graph, misses)

    def best(name: str, found: list[int]) -> list[int]:
        found = [node for node in found if node in preferred] or found
        by_label = [
            node for node in found if graph.entity(node).label.casefold() == name.casefold()
        ]
        return by_label or found

    return {name: best(name, found) for name, found in matches.items()}


def _by_analysis(graph: KnowledgeGraph, labels: list[str]) -> dict[str, list[int]]:
    """Find the nodes whose label or exact synonym has the stems of a label, in the same order.

    Only nodes with a name that begins as some label does are analysed, to spare a large graph.
    """
    analyzer = Analyzer(graph.about.language)
    wanted = _signatures(labels, analyzer)
    beginnings = {key(label)[:_PREFIX_LETTERS] for label in labels}
    beginnings |= {word[:_PREFIX_LETTERS] for label in labels for word in analyzer.words(label)[:1]}
    keys = (found for beginning in beginnings - {""} for found in graph.keys.iterkeys(beginning))
    nodes = sorted({node for found in keys for node, _, _ in graph.postings(found)})
    rows = zip(nodes, graph.column("label", nodes), graph.column("aliases", nodes), strict=True)
    forms = [
        (node, name, form)
        for node, label, aliases in rows
        for name in (label, *aliases)
        for form in plain_forms(name)
    ]
    matches: dict[tuple, set[int]] = {signature: set() for signature in wanted}
    signatures = _signatures([form for _, _, form in forms], analyzer)
    for (node, name, _), signature in zip(forms, signatures, strict=True):
        if signature and signature in matches and graph.synonym_scope(node, name) == "exact":
            matches[signature].add(node)
    named = {label: sorted(matches[one]) for label, one in zip(labels, wanted, strict=True)}
    if read := [f"{one!r} as {in_words(graph, *at)}" for one, at in named.items() if len(at) == 1]:
        log.info(f"Some labels are read as other forms of names: {listing(read)}.")
    return named


def _signatures(texts: Sequence[str], analyzer: Analyzer) -> list[tuple]:
    """Return each text's stems, with the flags that tell "age > 18" from "age < 18".

    An acronym has none, as "AIDS" is no form of "aid".
    """
    phrases = Phrases.of(["" if is_acronym(text) else text for text in texts], analyzer)
    stems = [phrases.stems[word] for word in phrases.words.tolist()]
    words = list(zip(stems, phrases.flags.tolist(), strict=True))
    return [tuple(words[start:end]) for start, end in pairwise(phrases.offsets.tolist())]


def misses_in_words(graph: KnowledgeGraph, misses: Mapping[str, list[int]]) -> str:
    """Describe labels that name no node or several, each with the nodes that it may mean."""
    spellings = [text.casefold() for text in graph.column("label") + graph.column("id")]
    names = list(misses)
    ranked = _ranked_nodes(graph, names[:_LABELS_SHOWN])

    def described(name: str) -> str:
        nodes, lead = misses[name], "may be"
        if not nodes:
            near = similar_names(name.casefold(), spellings, _NODES_SHOWN)
            nodes = ranked.get(name) or list(dict.fromkeys(at % len(graph) for at in near))
            lead = "is nearest to"
        return f"{name!r} {lead} {listing((in_words(graph, n) for n in nodes), _NODES_SHOWN)}"

    rest = [f"also {listing(names[_LABELS_SHOWN:], 20)}"] if names[_LABELS_SHOWN:] else []
    return "; ".join([*map(described, names[:_LABELS_SHOWN]), *rest])


def _ranked_nodes(graph: KnowledgeGraph, labels: list[str]) -> dict[str, list[int]]:
    """Return look-up's best nodes for each label, if the graph already has an index."""
    for manifest in sorted(graph.path.glob(f"{FOLDER}/[!.]*/{MANIFEST}")):
        with suppress(KnowgraftError):  # a damaged index must not hide the message about labels
            found = TermIndex.read(manifest.parent, graph).search(labels, _NODES_SHOWN)
            rows = zip(labels, found.nodes, found.scores >= _MIN_SUGGESTED_SCORE, strict=True)
            return {label: nodes[is_near].tolist() for label, nodes, is_near in rows}
    return {}


def in_words(graph: KnowledgeGraph, node: int) -> str:
    entity = graph.entity(node)
    return entity.id if entity.id == entity.label else f"{entity.id} ({entity.label})"
