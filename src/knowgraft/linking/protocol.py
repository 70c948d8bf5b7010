"""What any linker takes and gives: many texts in, and their mentions out as flat arrays."""

import itertools
from collections.abc import Iterable, Iterator, Sequence
from operator import itemgetter
from typing import NamedTuple, Protocol, Self

import numpy as np

from knowgraft._support import ragged
from knowgraft._support.batching import batched
from knowgraft.linking.mentions import Mention
from knowgraft.text.tokens import Offsets

_EXAMPLES_AT_ONCE = 256
_OFFSET_BITS = 32


class Linked(NamedTuple):
    """M mentions in T texts, with C candidates in all."""

    first_mentions: np.ndarray
    """(T + 1,) where each text's mentions start, and the last ones end."""
    offsets: np.ndarray
    """(M, 2)"""
    confidence: np.ndarray
    """(M,) the probability that a mention's first candidate is right."""
    first_candidates: np.ndarray
    """(M + 1,)"""
    entities: np.ndarray
    """(C,) likeliest first."""
    priors: np.ndarray
    """(C,)"""

    @classmethod
    def of(cls, found: Sequence[Sequence[Mention]], confidence: Sequence[float] = ()) -> Self:
        """Gather each text's mentions. By default a mention's confidence is its first prior."""
        mentions = list(itertools.chain(*found))
        starts, ends, entities, priors = (list(map(itemgetter(n), mentions)) for n in range(4))
        return cls(
            np.cumsum([0, *map(len, found)]),
            np.column_stack([np.array(starts, np.int64), np.array(ends, np.int64)]),
            np.array(confidence if len(confidence) else [shares[0] for shares in priors], float),
            np.cumsum([0, *map(len, entities)]),
            np.fromiter(itertools.chain(*entities), np.int64),
            np.fromiter(itertools.chain(*priors), float),
        )

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """Put the texts of one part after those of another."""
        if len(parts) == 1:
            return parts[0]
        mentions, offsets, confidence, candidates, entities, priors = zip(*parts, strict=True)
        return cls(
            ragged.starts(np.concatenate([*map(np.diff, mentions)])),
            np.concatenate(offsets),
            np.concatenate(confidence),
            ragged.starts(np.concatenate([*map(np.diff, candidates)])),
            np.concatenate(entities),
            np.concatenate(priors),
        )

    @property
    def owners(self) -> np.ndarray:
        """(M,) the text of each mention."""
        counts = self.first_mentions[1:] - self.first_mentions[:-1]
        return np.arange(len(counts)).repeat(counts)

    def places(self, texts: Sequence[str]) -> np.ndarray:
        """Return the (M, 2) offsets that the mentions have in the concatenated texts."""
        return (
            self.offsets + ragged.starts(np.fromiter(map(len, texts), np.int64))[self.owners, None]
        )

    def overlaps(self, texts: Sequence[str], spans: Sequence[Sequence[Offsets]]) -> np.ndarray:
        """Tell which mentions overlap any of their text's spans, which may be in any order."""
        origins = ragged.starts(np.fromiter(map(len, texts), np.int64))[:-1]
        given = np.array([*itertools.chain(*spans)], np.int64).reshape(-1, 2)
        opened, closed = np.sort(given.T + origins.repeat([*map(len, spans)]))
        starts, ends = self.places(texts).T
        return opened.searchsorted(ends) > closed.searchsorted(starts, "right")

    def mention(self, row: int) -> Mention:
        rows = slice(*self.first_candidates[row : row + 2])
        entities, priors = tuple(self.entities[rows].tolist()), tuple(self.priors[rows].tolist())
        start, end = self.offsets[row].tolist()
        return Mention(start, end, entities, priors)

    def of_texts(self, texts: np.ndarray) -> Self:
        """Select these texts, in this order."""
        firsts = self.first_mentions[texts]
        return self._take(*ragged.ranges(firsts, self.first_mentions[texts + 1] - firsts))

    def where(self, is_kept: np.ndarray) -> Self:
        """Select some mentions, and keep all the texts."""
        (rows,) = is_kept.nonzero()
        return self._take(rows.searchsorted(self.first_mentions), rows)

    def replacing(self, is_dropped: np.ndarray, new: Self) -> Self:
        """Drop some mentions, and add others of the same texts, in the order of their starts."""
        both, owners = self.joined([self, new]), np.concatenate([self.owners, new.owners])
        (rows,) = np.append(~is_dropped, np.ones(len(new.offsets), bool)).nonzero()
        rows = rows[(owners << _OFFSET_BITS | both.offsets[:, 0])[rows].argsort(kind="stable")]
        return both._take(ragged.offsets(owners[rows], len(self.first_mentions) - 1), rows)

    def _take(self, first_mentions: np.ndarray, rows: np.ndarray) -> Self:
        firsts = self.first_candidates[rows]
        firsts, candidates = ragged.ranges(firsts, self.first_candidates[rows + 1] - firsts)
        mentions = self.offsets[rows], self.confidence[rows]
        return type(self)(
            first_mentions, *mentions, firsts, self.entities[candidates], self.priors[candidates]
        )

    def by_text(self) -> list[list[Mention]]:
        entities, priors = tuple(self.entities.tolist()), tuple(self.priors.tolist())
        candidates, new = itertools.pairwise(self.first_candidates.tolist()), tuple.__new__
        mentions = [
            new(Mention, (start, end, entities[first:last], priors[first:last]))
            for (start, end), (first, last) in zip(self.offsets.tolist(), candidates, strict=True)
        ]
        texts = itertools.pairwise(self.first_mentions.tolist())
        return [mentions[first:last] for first, last in texts]


class LinkerProtocol(Protocol):
    """A linker. It is made from a graph and `LinkOptions`."""

    def link_many(self, texts: Sequence[str], marked: Sequence[Sequence[Offsets]] = ()) -> Linked:
        """Link texts. `marked` is empty, or has each text's named entities from its data set."""


def in_batches(
    linker: LinkerProtocol, examples: Iterable[Sequence[str]]
) -> Iterator[list[tuple[str, list[Mention]]]]:
    """Yield each example's texts with their mentions. Many are linked in one call."""
    for batch in batched(examples, _EXAMPLES_AT_ONCE):
        found = iter(linker.link_many(list(itertools.chain(*batch))).by_text())
        for texts in batch:
            yield [(text, next(found)) for text in texts]
