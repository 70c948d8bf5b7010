"""The corpora of the look-up benchmarks, and the rule for a right id."""

import functools
import random
from collections import defaultdict
from typing import NamedTuple

import numpy as np
from scipy.stats import rankdata

import knowgraft
from knowgraft.data.terms import read_terms
from knowgraft.graph import ids
from knowgraft.mapping.context import spelt_out, surroundings

GRAPHS = {
    "ncbi": "medic/CTD_diseases.2017-06-06.tsv.gz",
    "craft_cells": "cell_ontology/cl.jsonl.gz",
    "gscplus": "ontologies/hp.obo.gz",
    "job_titles": "esco/occupations.jsonl.gz",
}
_NCBI = {"train": "trainset_corpus.txt.gz", "dev": "developset_corpus.txt"}


class Question(NamedTuple):
    term: str
    """With the abbreviations that its text defines spelt out."""
    right: frozenset[int]
    context: str = ""
    ids: tuple[str, ...] = ()


@functools.cache
def graph_of(data, corpus):
    return knowgraft.open_graph(data / "graphs" / GRAPHS[corpus])


@functools.cache
def questions(data, corpus, split):
    """A node is right when its id, or one of its alternative ids, is among the gold ids."""
    graph, nodes = graph_of(data, corpus), defaultdict(set)
    for node in range(len(graph)):
        for id in ids.known_as(graph, node):
            nodes[id.removeprefix("MESH:")].add(node)
    path = data / "tasks" / corpus / f"{split}.jsonl.gz"
    if corpus == "ncbi":
        path = data / "tasks/ncbi_disease" / f"NCBI{_NCBI.get(split, 'testset_corpus.txt')}"
    found = []
    for example in read_terms(path):
        text, gold = example.texts[0], example.label[0].ids
        (term,), (context,) = spelt_out(text, example.marked), surroundings(text, example.marked)
        right = frozenset().union(*(nodes[id.removeprefix("MESH:")] for id in gold))
        found.append(Question(term, right, context, gold))
    return found


def labelled_names(data, corpus):
    """The training split's mentions, as a tagger's index learns them."""
    graph = graph_of(data, corpus)
    return [
        (question.term, node)
        for question in questions(data, corpus, "train")
        for id in question.ids
        for node in ids.resolve(graph, id)
    ]


def misspelt(text, draw):
    """With a letter left out, added, changed or swapped, in a word of five or more."""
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
    """AUROC, and the expected calibration error over ten bins of equal width."""
    right, wrong = is_right.sum(), (~is_right).sum()
    bins = np.minimum(10 * confidence, 9).astype(int)
    return {
        "auroc": float(
            (rankdata(confidence)[is_right].sum() - right * (right + 1) / 2) / max(right * wrong, 1)
        ),
        "calibration_error": float(abs(np.bincount(bins, confidence - is_right)).sum() / len(bins)),
    }
