"""Sense labels in SemCor's layout: NAME.data.xml, with its keys in NAME.gold.key.txt beside it."""

from functools import cache, partial
from pathlib import Path
from typing import NamedTuple

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.source import single
from knowgraft._support.files.xml_files import xml_elements
from knowgraft._support.report import log
from knowgraft.graph.formats import wndb
from knowgraft.graph.store import LOOSE, KnowledgeGraph
from knowgraft.linking.mentions import Mention, ranked
from knowgraft.linking.senses.scorer import Passage
from knowgraft.text import names

_PARTS = {"NOUN": "n", "VERB": "v", "ADJ": "a", "ADV": "r"}


class Labelled(NamedTuple):
    documents: list[list[Passage]]
    gold: list[set[int]]
    """The right entities of each mention, in order."""
    unmatched: int
    """Labelled words whose lemma is not in the graph."""


def read_labels(path: str | Path, graph: KnowledgeGraph) -> Labelled:
    """Read labels that are WordNet sense keys or ids. Candidates come from the given lemma."""
    source = single(path)
    wanted = source.name.replace(".data.xml", ".gold.key.txt")
    beside = [other for other in source.neighbours() if other.name == wanted != source.name]
    if not beside:
        raise KnowgraftError(f"{source}: expected NAME.data.xml, with NAME.gold.key.txt beside it.")
    keys = {line.split()[0]: line.split()[1:] for _, line in beside[0].numbered()}
    uses_sense_keys = any("%" in key for labels in keys.values() for key in labels)
    synsets = wndb.synsets_by_sense_key(wndb.installed_wordnet()) if uses_sense_keys else {}

    documents, gold, unmatched = [], [], 0
    candidates = cache(partial(_candidates, graph))
    for document in xml_elements(source, "text"):
        passages = []
        for sentence in document.iter("sentence"):
            text, mentions = "", []
            for word in sentence:
                start, text = len(text), f"{text}{word.text or ''} "
                if (id := word.get("id")) in keys:
                    weights = candidates(word.get("lemma") or word.text or "", word.get("pos", ""))
                    if weights:
                        mentions.append(Mention(start, len(text) - 1, *ranked(weights, None)))
                        right = graph.indices(synsets.get(key, key) for key in keys[id])
                        gold.append(set(right.tolist()))
                    unmatched += not weights
            passages.append(Passage(text.rstrip(), mentions))
        documents.append(passages)
    if not any(labels - {-1} for labels in gold):
        raise KnowgraftError(f"{source}: none of its labels is an entity of {graph.name}.")
    if unmatched:
        log.warning(f"{source}: {unmatched:,} labelled words have no candidate in {graph.name}.")
    return Labelled(documents, gold, unmatched)


def _candidates(graph: KnowledgeGraph, lemma: str, part: str) -> dict[int, float]:
    keys = {names.key(lemma), *names.name_keys(lemma.upper())[:1]}
    postings = [posting for key in sorted(keys) for posting in graph.postings(key)]
    if graph.about.kind == "wordnet" and part in _PARTS:
        postings = [posting for posting in postings if graph.type(posting[0]) == _PARTS[part]]
    exact = [posting for posting in postings if not posting[2] & LOOSE]
    return {entity: weight for entity, weight, _ in exact or postings}
