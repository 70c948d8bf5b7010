"""The sets of terms of the look-up benchmarks, and the rule for a right id."""

import functools
import gzip
import json
import random
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

import knowgraft
from knowgraft.data.terms import read_terms
from knowgraft.graph import ids
from knowgraft.mapping.context import spelt_out, surroundings
from knowgraft.scoring.encoder_config import MULTILINGUAL_SENTENCE_ENCODER


class TermSet(NamedTuple):
    graph: str
    files: str
    """The files of terms, with a place for the split."""
    family: str
    """Sets of one family share a graph, if only in translation, and are left out together."""
    language: str = "en"
    has_train: bool = False
    encoder: str | None = None


def _field(name, family, language="en", graph="graph.jsonl.gz", **rest):
    folder = f"fields/{name}"
    return TermSet(f"{folder}/{graph}", f"{folder}/{{}}.jsonl.gz", family, language, **rest)


_HPO = "graphs/ontologies/hp.obo.gz"
SETS = {
    "ncbi": TermSet(
        "graphs/medic/CTD_diseases.2017-06-06.tsv.gz",
        "tasks/ncbi_disease/NCBI{}",
        "medic",
        has_train=True,
    ),
    "gscplus": TermSet(_HPO, "tasks/gscplus/{}.jsonl.gz", "hpo"),
    "craft_cells": TermSet(
        "graphs/cell_ontology/cl.jsonl.gz", "tasks/craft_cells/{}.jsonl.gz", "cl", has_train=True
    ),
    "anatomy": _field("oaei_anatomy", "nci"),
    "job_titles": TermSet(
        "graphs/esco/occupations.jsonl.gz", "tasks/job_titles/{}.jsonl.gz", "esco"
    ),
    "melo_de": _field("melo_de", "esco", "de"),
    "melo_fr": _field("melo_fr", "esco", "fr"),
    "melo_es": _field("melo_es", "esco", "es"),
    "melo_de_to_en": _field("melo_de_to_en", "esco", encoder=MULTILINGUAL_SENTENCE_ENCODER),
    "uberon": _field("craft_uberon", "uberon", graph="graph.obo.gz", has_train=True),
    "dysmorphology": TermSet(_HPO, "fields/dysmorphology/{}.jsonl.gz", "hpo", has_train=True),
    "cantemist": _field("cantemist_es", "cieo", "es", has_train=True),
    "skills": TermSet("graphs/esco/skills.jsonl.gz", "tasks/skills/*_{}.jsonl.gz", "skills"),
}
_NCBI = {
    "train": "trainset_corpus.txt.gz",
    "dev": "developset_corpus.txt",
    "test": "testset_corpus.txt",
}


class Question(NamedTuple):
    term: str
    """The term, with the abbreviations that its text defines spelt out."""
    right: frozenset[int]
    context: str = ""
    ids: tuple[str, ...] = ()


@functools.cache
def graph_of(data, name):
    return knowgraft.open_graph(data / SETS[name].graph, language=SETS[name].language)


def index_of(data, name):
    return knowgraft.open_index(graph_of(data, name), encoder=SETS[name].encoder)


@functools.cache
def questions(data, name, split):
    """Read a set's terms. A node is right when any of its ids is among the gold ids."""
    graph, nodes = graph_of(data, name), defaultdict(set)
    for node in range(len(graph)):
        for id in ids.known_as(graph, node):
            nodes[id.removeprefix("MESH:")].add(node)
    found = []
    for path in sorted(
        data.glob(SETS[name].files.format(_NCBI[split] if name == "ncbi" else split))
    ):
        for text, spans, golds in _documents(path, name):
            terms = zip(spelt_out(text, spans), surroundings(text, spans), golds, strict=True)
            for term, context, gold in terms:
                right = frozenset().union(*(nodes[id.removeprefix("MESH:")] for id in gold))
                found.append(Question(term, right, context, tuple(gold)))
    return found


def _documents(path, name):
    """Yield each text, its terms' spans and their ids. Negated and split mentions are left out."""
    if name in ("ncbi", "craft_cells"):
        for example in read_terms(path):
            yield example.texts[0], example.marked, [example.label[0].ids]
        return
    with gzip.open(path, "rt", encoding="utf-8") as lines:
        for row in map(json.loads, lines):
            if "mentions" in row:
                kept = [m for m in row["mentions"] if not (m.get("negated") or m.get("parts"))]
                spans = [(mention["start"], mention["end"]) for mention in kept]
                yield row["text"], spans, [mention["labels"] for mention in kept]
            elif "spans" in row:
                for span in (span for span in row["spans"] if span["id"]):
                    yield span["span"], [(0, len(span["span"]))], [[span["id"]]]
            else:
                yield row["text"], [(0, len(row["text"]))], [row["labels"]]


def labelled_names(data, name):
    """Return the training split's mentions, as a tagger's index learns them."""
    graph = graph_of(data, name)
    return [
        (question.term, node)
        for question in questions(data, name, "train")
        for id in question.ids
        for node in ids.resolve(graph, id)
    ]


def misspelt(text, draw):
    """Leave out, add, change or swap a letter, in a word of five letters or more."""
    words = text.split()
    if long := [place for place, word in enumerate(words) if len(word) > 4 and word.isalpha()]:
        place = draw.choice(long)
        word, letter = words[place], draw.choice("aeiounrstl")
        cut = draw.randrange(1, len(word) - 1)
        one, two = word[cut : cut + 2]
        middle = draw.choice([two, letter + one + two, letter + two, two + one])
        words[place] = word[:cut] + middle + word[cut + 2 :]
    return " ".join(words)


def some(items, count):
    return random.Random(0).sample(list(items), min(count, len(items)))


def confidence_scores(is_right, confidence):
    """Return the AUROC, the calibration error over ten bins, and the precision at 0.9."""
    right, wrong = is_right.sum(), (~is_right).sum()
    ranks = rankdata(confidence)[is_right].sum() - right * (right + 1) / 2
    bins, is_confident = np.minimum(10 * confidence, 9).astype(int), confidence >= 0.9
    return {
        "auroc": float(ranks / max(right * wrong, 1)),
        "calibration_error": float(abs(np.bincount(bins, confidence - is_right)).sum() / len(bins)),
        "share_at_0.9": 100 * float(is_confident.mean()),
        "right_at_0.9": 100 * float(is_right[is_confident].sum() / max(is_confident.sum(), 1)),
    }
