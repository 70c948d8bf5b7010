"""What approximate linking considers, and what it keeps."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple, get_args

from knowgraft.linking.mentions import Mention
from knowgraft.scoring.linear import Features
from knowgraft.text.tokens import Offsets

Kind = Literal[
    "exact",  # what `Linker` matches
    "variant",  # derived forms, or other small words: "dysplastic patella"
    "reordered",  # "the thumbs were absent"
    "spelling",  # "pnuemonia"
    "synonym",  # a word that the graph's own synonyms swap: "kidney" for "renal"
    "partial",  # a name without an optional word: "Tay-Sachs"
    "interrupted",  # a name with one more word inside it
    "coordinated",  # "palmar and plantar pits"
    "narrower",  # a name with more words beside it, linked to that name's entity
    "compound",  # one word that has a name as a part: "Linienbusfahrer"
    "reworded",  # other words, which look-up takes for a name: "long lashes"
    "abbreviation",  # a short form, with the meaning of its long form
]
KINDS: tuple[Kind, ...] = get_args(Kind)
WHOLE_NAMES = ("exact", "variant", "reordered", "spelling")
"""The kinds of match that have all of a name's words, and no others."""


class Proposal(NamedTuple):
    """A match that was considered. Its first four fields are those of a `Mention`."""

    start: int
    end: int
    entities: tuple[int, ...]
    priors: tuple[float, ...]
    kind: Kind
    confidence: float
    """The probability that the span and its first candidate are right. For a nested proposal,
    that is by the standard of annotators who mark nested names."""
    chosen: bool
    """Whether the linker keeps it. Those that are chosen and not nested never overlap."""
    nested: bool
    """Whether it lies inside a longer proposal that is chosen."""
    outermost: float
    """The probability that it is right where only whole mentions count, and no nested ones."""

    @property
    def mention(self) -> Mention:
        return Mention(self.start, self.end, self.entities, self.priors)


@dataclass(slots=True, eq=False)
class Match:
    """A proposal while the evidence for it is being gathered."""

    start: int
    end: int
    entities: tuple[int, ...]
    priors: tuple[float, ...]
    kind: Kind
    features: Features
    log_odds: float = 0.0
    """The log odds that it is right, before the matches that overlap it are considered."""
    others: Sequence[Offsets] = ()
    """For one item of a list, where the names of the other items would be."""
    similarities: Sequence[Features] = ()
    """For each candidate, how the encoder compares it with the phrase, if there are only a few."""
    candidate_features: Mapping[int, Features] | None = None
    """By entity, the features that put namesakes in order."""
    is_person: bool = False
    """Whether its sentences suggest that it is a person's name."""

    @property
    def span(self) -> Offsets:
        return self.start, self.end

    @property
    def is_overruled(self) -> bool:
        """Whether the text defines these letters as something else."""
        return "overruled" in self.features

    @property
    def strength(self) -> float:
        return -math.inf if "overruled" in self.features else self.log_odds
