"""`PractisingGraft`, a graft with an auxiliary objective, and `Practice`, a batch for it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any, ClassVar, NamedTuple

import numpy as np
import torch
from torch import Tensor

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.options import option
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import LinkOptions
from knowgraft.network.features.added_facts import FACT_SEGMENT
from knowgraft.network.features.batch import collate
from knowgraft.network.features.channel import linked_entities
from knowgraft.network.layers.losses import ContrastiveHead
from knowgraft.network.methods.base import VECTORS_HELP, Graft
from knowgraft.network.methods.inputs import Inputs, Knowledge
from knowgraft.network.objectives import Lesson, Material
from knowgraft.tasks.encoding.rows import Row

MASK_RATE = 0.15
"""The share of words or of entities that an objective masks, as in BERT."""
ONE_ENTITY = LinkOptions(max_candidates=1)
_STEP_LIMITS = 60, 1000
_MASK_TOKENS = ("[MASK]", "<mask>", "[UNK]", "<unk>")
# At the full learning rate, so short a stage harms the encoder more than it helps.
_ENCODER_SHARE = 0.25


@dataclass(frozen=True)
class PracticeOptions:
    steps: int | None = option(
        None,
        "The number of pretraining steps. By default one epoch, but from 60 to 1000 steps.",
        low=0,
    )


@dataclass(frozen=True)
class EntityOptions(PracticeOptions):
    vectors: str = option("text", VECTORS_HELP)
    width: int = option(128, "The width of an entity's state.", low=1)


class PractisingGraft(Graft):
    """A graft whose `objective` is trained in a short stage on unlabelled text, before the task."""

    reads_unlabelled = True
    starts_frozen = False
    practises: ClassVar[str]
    """The objective's name."""
    practice_trains: ClassVar[tuple[str, ...]] = ("encoder", "grafts")
    """The parts of the network that the objective trains."""

    def objective(self, practice: "Practice") -> Tensor:
        """Return the objective's mean loss on a batch."""
        raise NotImplementedError

    def lessons(self, material: Material) -> list[Lesson]:
        if (steps := self.options.steps) == 0:
            return []
        lesson = Lesson(
            name=self.practises.capitalize(),
            objective=self.practises,
            examples=material.unlabelled or None,
            weights=self.practice_trains,
            step_limits=_STEP_LIMITS if steps is None else (steps, steps),
            encoder_share=_ENCODER_SHARE,
            is_raw=True,
            loss=partial(self._loss, material),
        )
        return [lesson]

    def _loss(
        self, material: Material, network: Any, batch: Mapping[str, Any], rows: Sequence[Row]
    ) -> Tensor:
        return self.objective(Practice(self, material, network, batch, rows))


def require_facts(method: str, graph: KnowledgeGraph) -> None:
    """Refuse a graph that has no edges, on behalf of a method that needs them."""
    if not graph.about.triples:
        raise KnowgraftError(
            f"The method {method} learns from a graph's facts, and {graph.name} has none. "
            "ernie, knowbert, luke and graft need only names."
        )


class Encoded(NamedTuple):
    states: Tensor
    """(B, L, hidden) from the encoder's last layer."""
    inputs: Inputs


@dataclass
class Practice:
    """One batch of an auxiliary objective. No other graft acts while it is encoded."""

    graft: Graft
    material: Material
    network: Any
    batch: Mapping[str, Any]
    rows: Sequence[Row]

    @cached_property
    def random(self) -> np.random.Generator:
        """A generator seeded by torch, which every step seeds, so a resumed run draws the same."""
        return np.random.default_rng(int(torch.randint(2**62, ())))

    @cached_property
    def graphs(self) -> list[Knowledge]:
        return self.network.inputs_of(self.graft, self.batch).graphs

    def entities(self, channel: int) -> np.ndarray:
        """Return the distinct entities that the rows link to in one of `material.channels`."""
        return linked_entities(self.rows, channel)

    def on(self, rows: Sequence[Row]) -> "Practice":
        """Return a `Practice` on other rows, whose batch has no graph tensors."""
        arrays = collate(rows, [], self.material.tokens.pad_id)
        batch = {name: self.tensor(a) for name, a in arrays.items() if isinstance(a, np.ndarray)}
        return replace(self, batch=batch, rows=rows)

    def tensor(self, array: Any) -> Tensor:
        return torch.as_tensor(array, device=self.network.device)

    def draw(self, among: Tensor, share: float = MASK_RATE) -> Tensor:
        """Select about this share of the true entries of `among`, as a mask of the same shape."""
        return among & (torch.rand(among.shape, device=among.device) < share)

    def draw_words(self, share: float = MASK_RATE) -> Tensor:
        """Select about this share of the text's tokens, as a (B, L) mask."""
        return self.draw(self.batch["segments"] > 0, share)

    def read(
        self, hidden_words: Tensor | None = None, graphs: Sequence[Knowledge] | None = None
    ) -> Encoded:
        """Encode the batch. (B, L) `hidden_words` are masked, and `graphs` replace the batch's."""
        ids, segments = self.batch["input_ids"], self.batch["segments"]
        ids = ids if hidden_words is None else ids.masked_fill(hidden_words, self._mask_id)
        # The words that the method `facts` adds would spell out the answers.
        mask = self.batch["attention_mask"] * (segments != FACT_SEGMENT)
        batch = {**self.batch, "input_ids": ids, "attention_mask": mask}
        inputs = self.network.inputs_of(self.graft, batch)
        inputs.graphs = inputs.graphs if graphs is None else list(graphs)
        return Encoded(self.network.encoder_states(batch, [(self.graft, inputs)]), inputs)

    def word_loss(self, guess: ContrastiveHead, states: Tensor, hidden_words: Tensor) -> Tensor:
        """Return the loss of picking each masked word from among all the words of the batch."""
        ids, targets = self.batch["input_ids"].unique(return_inverse=True)
        vocabulary = self.network.get_input_embeddings()(ids)
        return guess(states[hidden_words], vocabulary, targets[hidden_words])

    @property
    def _mask_id(self) -> int:
        ids = map(self.material.tokens.tokenizer.token_to_id, _MASK_TOKENS)
        return next((id for id in ids if id is not None), 0)
