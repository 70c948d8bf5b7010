"""Tokenise the facts of each mention, for K-BERT."""

from functools import lru_cache

import numpy as np

from knowgraft.graph.descriptions import INLINE, phrases
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.alignment import AlignedMentions
from knowgraft.tasks.encoding.rows import RowEncoder

_TOKENS_PER_FACT = 12


class FactTokenizer:
    def __init__(self, graph: KnowledgeGraph, tokens: RowEncoder, max_facts: int) -> None:
        self.graph, self.tokens, self.max_facts = graph, tokens, max_facts
        self._cached_facts = lru_cache(100_000)(self._tokenize_facts)

    def __call__(self, mentions: AlignedMentions) -> np.ndarray:
        """Return (4, F) columns of (token id, mention, fact, position).

        Mentions and facts are numbered from 1. The facts are those of each mention's likeliest
        candidate, and their positions continue from the mention's. Together they take at most as
        many tokens as a row may have.
        """
        columns: list[tuple[int, int, int, int]] = []
        facts = 0
        ends, entities = mentions.tokens[:, 1].tolist(), mentions.entities[:, 0].tolist()
        for mention, (end, entity) in enumerate(zip(ends, entities, strict=True), 1):
            for ids in self._cached_facts(entity):
                if len(columns) + len(ids) <= self.tokens.max_length:
                    facts += 1
                    columns += [(id, mention, facts, end + step) for step, id in enumerate(ids)]
        return np.array(columns, np.int32).reshape(-1, 4).T

    def _tokenize_facts(self, entity: int) -> list[list[int]]:
        texts = phrases(self.graph, entity, INLINE._replace(facts=self.max_facts))
        if self.graph.about.kind == "nell":  # the candidate is itself the fact
            texts = [INLINE.outgoing.format(relation="is a", other=self.graph.entity(entity).label)]
        return [self.tokens.pieces(text).ids[:_TOKENS_PER_FACT].tolist() for text in texts]
