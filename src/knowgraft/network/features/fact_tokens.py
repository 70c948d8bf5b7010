"""Facts spelled out as tokens, for K-BERT."""

from functools import lru_cache

import numpy as np

from knowgraft.graph.descriptions import INLINE, phrases
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.features.links import Placed
from knowgraft.tasks.encoding.rows import RowEncoder

_TOKENS_PER_FACT = 12


class FactSpeller:
    def __init__(self, graph: KnowledgeGraph, tokens: RowEncoder, most: int) -> None:
        self.graph, self.tokens, self.most = graph, tokens, most
        self._spelled = lru_cache(100_000)(self._spell)

    def __call__(self, mentions: Placed) -> np.ndarray:
        """Columns of (token id, mention, fact, position), both counted from 1.

        The facts are those of each mention's likeliest candidate. Their positions continue from
        the mention's. They take at most as many tokens as a row may have.
        """
        columns: list[tuple[int, int, int, int]] = []
        facts = 0
        ends, entities = mentions.tokens[:, 1].tolist(), mentions.entities[:, 0].tolist()
        for mention, (end, entity) in enumerate(zip(ends, entities, strict=True), 1):
            for ids in self._spelled(entity):
                if len(columns) + len(ids) <= self.tokens.max_length:
                    facts += 1
                    columns += [(id, mention, facts, end + step) for step, id in enumerate(ids)]
        return np.array(columns, np.int32).reshape(-1, 4).T

    def _spell(self, entity: int) -> list[list[int]]:
        texts = phrases(self.graph, entity, INLINE._replace(facts=self.most))
        if self.graph.about.kind == "nell":  # the candidate is itself the fact
            texts = [INLINE.outgoing.format(relation="is a", other=self.graph.entity(entity).label)]
        return [self.tokens.pieces(text).ids[:_TOKENS_PER_FACT].tolist() for text in texts]
