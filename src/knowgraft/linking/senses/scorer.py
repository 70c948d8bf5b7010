"""Ranking senses by a few similarities. It works untrained, and better with sense labels."""

import itertools
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import numpy as np

from knowgraft._support.files import cache_size
from knowgraft._support.files.atomic import new_folder, read_manifest, reading, write_manifest
from knowgraft._support.numeric import log_softmax, unit
from knowgraft.graph.descriptions import GLOSS, description
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.graph.vectors import storage
from knowgraft.graph.vectors.sets import StoredVectors, read_table
from knowgraft.linking.mentions import Mention, ranked
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.encoder_config import (
    DEFAULT_SENTENCE_ENCODER,
    DESCRIPTION_TOKENS,
    EncoderConfig,
)
from knowgraft.scoring.vector_cache import cached_vectors

MANIFEST = "senses.json"
FORMAT_VERSION = 1

UNTRAINED_WEIGHTS = {
    "log_prior": 1.0,
    "gloss_to_sentence": 4.0,
    "gloss_to_word": 8.0,
    "gloss_to_surroundings": 2.0,
    "examples_to_word": 0.0,
    "has_examples": 0.0,
}
"""The features in their stored order. The weights were chosen on SemEval-2007, with
all-MiniLM-L6-v2. Each "to" is a cosine similarity."""
_NEIGHBOURING_TEXTS = 3
_SENTENCE_END = re.compile(r"[.!?。]\s+(?=\S)|\n\s*\n")
gloss = partial(description, wording=GLOSS)


class Passage(NamedTuple):
    text: str
    mentions: Sequence[Mention]


class Context(NamedTuple):
    """Unit vectors of a mention's tokens, its sentence and the sentences around that."""

    word: np.ndarray
    sentence: np.ndarray
    surroundings: np.ndarray


@dataclass
class SenseScorer:
    graph: KnowledgeGraph
    encoder: SentenceEncoder
    weights: Sequence[float] = tuple(UNTRAINED_WEIGHTS.values())
    examples: StoredVectors | None = None
    """For each labelled entity, the sum of the vectors of the words that were labelled with it."""

    @classmethod
    def open(cls, graph: KnowledgeGraph) -> "SenseScorer":
        """Return the scorer trained for this graph, or else the untrained one."""
        folder = storage.set_folder(graph, "senses")
        if not (folder / MANIFEST).exists():
            return cls(graph, SentenceEncoder(DEFAULT_SENTENCE_ENCODER))
        about = read_manifest(folder / MANIFEST, FORMAT_VERSION, "senses")
        with reading(folder, "senses"):
            examples = StoredVectors(*read_table(folder, mapped=True))
            config = EncoderConfig(**about.get("conventions", {}))
            encoder = SentenceEncoder(about["encoder"], config=config)
            return cls(graph, encoder, about["weights"], examples)

    def store(self, force: bool) -> None:
        assert self.examples is not None
        cache_size.keep(self.graph.path)
        with new_folder(storage.set_folder(self.graph, "senses"), MANIFEST, force) as draft:
            np.save(draft / "entities.npy", self.examples.entities)
            np.save(draft / "values.npy", self.examples.values)
            about: dict[str, Any] = {"encoder": self.encoder.source, "weights": list(self.weights)}
            about |= {"conventions": self.encoder.config._asdict()}
            write_manifest(draft / MANIFEST, FORMAT_VERSION, about)

    def rank_text(self, text: str, mentions: Sequence[Mention]) -> list[Mention]:
        """Split a text into sentences, and `rank` its mentions."""
        ends = [match.end() for match in _SENTENCE_END.finditer(text)]
        cuts = [end for end in ends if not any(m.start < end < m.end for m in mentions)]
        document = []
        for start, end in itertools.pairwise([0, *cuts, len(text)]):
            inside = [mention for mention in mentions if start <= mention.start < end]
            moved = [m._replace(start=m.start - start, end=m.end - start) for m in inside]
            document.append(Passage(text[start:end], moved))
        pairs = zip(mentions, self.rank(document), strict=True)
        return [Mention(*mention[:2], *new[2:]) for mention, new in pairs]

    def rank(self, document: Sequence[Passage]) -> list[Mention]:
        """Return the mentions of a document's sentences, with their candidates reordered."""
        mentions = [mention for passage in document for mention in passage.mentions]
        features = self.features(mentions, self.contexts(document))
        reranked = []
        for mention, rows in zip(mentions, features, strict=True):
            shares = np.exp(log_softmax(rows @ np.array(self.weights))).tolist()
            weights = dict(zip(mention.entities, shares, strict=True))
            reranked.append(Mention(*mention[:2], *ranked(weights, None)))
        return reranked

    def contexts(self, document: Sequence[Passage]) -> list[Context]:
        spans = [[mention[:2] for mention in passage.mentions] for passage in document]
        sentences, words = self.encoder.with_spans([passage.text for passage in document], spans)
        found = []
        for index, in_sentence in enumerate(words):
            near = sentences[max(0, index - _NEIGHBOURING_TEXTS) : index + _NEIGHBOURING_TEXTS + 1]
            found += [Context(word, sentences[index], unit(near.sum(0))) for word in in_sentence]
        return found

    def features(
        self, mentions: Sequence[Mention], contexts: Sequence[Context], held_out: Sequence[Any] = ()
    ) -> list[np.ndarray]:
        """Return a (candidates, features) array for each mention.

        In training, `held_out` gives what to subtract from each candidate's examples.
        """
        entities = sorted({entity for mention in mentions for entity in mention.entities})
        texts = [gloss(self.graph, entity) for entity in entities]
        vectors = cached_vectors(self.encoder, texts, DESCRIPTION_TOKENS)
        glosses = dict(zip(entities, vectors, strict=True))
        found = []
        for index, (mention, context) in enumerate(zip(mentions, contexts, strict=True)):
            described = np.array([glosses[entity] for entity in mention.entities])
            candidates = np.array(mention.entities)
            sums = self.examples.raw(candidates) if self.examples else np.zeros_like(described)
            if held_out:
                sums -= held_out[index]
            has_examples = np.linalg.norm(sums, axis=1) > 0.1
            views = np.stack([context.sentence, context.word, context.surroundings], 1)
            similarity = unit(sums) @ context.word * has_examples
            columns = [np.log(mention.priors), described @ views, similarity, has_examples]
            found.append(np.column_stack(columns))
        return found
