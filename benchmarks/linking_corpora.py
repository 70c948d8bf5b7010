"""Annotated corpora with their graphs, as the linking benchmarks use them."""

import itertools
import random
import re
from typing import NamedTuple

import knowgraft
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data
from knowgraft.graph import ids

MEDIC = "graphs/medic/CTD_diseases.2017-06-06.tsv.gz"
HPO = "graphs/ontologies/hp.obo.gz"
NCBI_FILES = {
    "train": "NCBItrainset_corpus.txt.gz",
    "dev": "NCBIdevelopset_corpus.txt",
    "test": "NCBItestset_corpus.txt",
}
# Each corpus's folder, graph and language.
CORPORA = {
    "uberon": ("fields/craft_uberon", "fields/craft_uberon/graph.obo.gz", "en"),
    "cantemist": ("fields/cantemist_es", "fields/cantemist_es/graph.jsonl.gz", "es"),
    "toponyms": ("fields/toponyms", "fields/toponyms/graph.jsonl.gz", "en"),
    "dysmorphology": ("fields/dysmorphology", HPO, "en"),
    "ncbi": ("tasks/ncbi_disease", MEDIC, "en"),
    "gscplus": ("tasks/gscplus", HPO, "en"),
}


class Annotated(NamedTuple):
    text: str
    gold: dict[tuple[int, int], set[str]]
    """For each span, the ids that are right, with no prefix."""
    graph: knowgraft.KnowledgeGraph

    def has_span(self, found):
        return (found.start, found.end) in self.gold

    def right_candidates(self, found):
        """Tell, for each candidate, whether its id or one of its alternative ids is a gold one."""
        wanted = self.gold.get((found.start, found.end))
        return [
            bool(wanted) and not wanted.isdisjoint(map(bare, ids.known_as(self.graph, entity)))
            for entity in found.entities
        ]

    def is_right(self, found):
        return any(self.right_candidates(found)[:1])

    def is_inside_gold(self, found):
        around = (span for span in self.gold if span[0] <= found.start and found.end <= span[1])
        return any(span != (found.start, found.end) for span in around)


class Corpus(NamedTuple):
    graph: knowgraft.KnowledgeGraph
    documents: list[Annotated]
    nests: bool
    """Whether its annotators mark names inside other names."""


def bare(id):
    """NCBI-disease leaves out the prefix of MeSH's ids."""
    return id.removeprefix("MESH:")


def examples(data, name):
    """Return the examples of a file such as "ncbi/dev"."""
    corpus, split = name.split("/")
    file = NCBI_FILES[split] if corpus == "ncbi" else f"{split}.jsonl.gz"
    return read_data(data / CORPORA[corpus][0] / file, DataOptions()).examples


def read(data, name, most=None):
    """Read the first `most` documents of a file, with its graph."""
    corpus = name.partition("/")[0]
    _, source, language = CORPORA[corpus]
    graph, documents = knowgraft.open_graph(data / source, language=language), []
    for example in itertools.islice(examples(data, name), most):
        gold = {}
        for span in example.label:
            if span.ids:
                gold.setdefault(span[:2], set()).update(map(bare, span.ids))
        documents.append(Annotated(example.texts[0], gold, graph))
    return Corpus(graph, documents, nests=corpus == "gscplus")


def misspelt(corpus, share=0.15):
    """The corpus with a slip in some long words, in or out of mentions. Offsets still hold."""
    chance = random.Random(0)

    def slip(word):
        letters = list(word[0])
        if chance.random() < share:
            at = chance.randrange(1, len(letters) - 1)
            if chance.random() < 0.5:
                letters[at : at + 2] = letters[at + 1], letters[at]
            else:
                letters[at] = chance.choice("abcdefghijklmnopqrstuvwxyz")
        return "".join(letters)

    documents = [d._replace(text=re.sub("[a-z]{6,}", slip, d.text)) for d in corpus.documents]
    return corpus._replace(documents=documents)
