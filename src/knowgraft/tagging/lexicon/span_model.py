"""Correction: what labelled documents change in the linker's answers, and how it is learnt."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from knowgraft._support.report import progress
from knowgraft.data.examples import Example
from knowgraft.scoring.logistic import Weights, fit_weights, stacked, weighted_sum
from knowgraft.tagging.controls import Control
from knowgraft.tagging.lexicon import label_counts as experience
from knowgraft.tagging.lexicon.candidates import CandidateFinder
from knowgraft.tagging.lexicon.label_counts import Experience, Keys
from knowgraft.tagging.lexicon.overlaps import in_company
from knowgraft.tagging.lexicon.span_features import Columns, Shortlist
from knowgraft.tagging.lexicon.tokens import LONGEST_NAME, Prose
from knowgraft.text.tokens import Offsets

HOPELESS = -5.0
"""Log-odds below which a span is not weighed against its rivals."""
_ONE_IN = 4
"""Of the many phrases that nothing speaks for, the fit sees a sample."""
_BELIEFS = {"linker": 1, "known_if_new": 6}
"""Where the fit starts: the linker is right, and a name that was labelled is one again."""
_AS_IF_NEW = 30
_DOCUMENTS_AT_ONCE = 64


@dataclass(frozen=True)
class Correction:
    experience: Experience
    names: frozenset[str]
    """Of the labelled mentions, as `Prose.name` spells them."""
    never: tuple[str, ...]
    """Names that the linker chose, and that never were a mention."""
    alone: Weights
    """Judges a span by itself."""
    together: Weights
    """Judges it again, beside its repeats and its rivals."""

    def places(self, prose: Prose) -> Iterator[Offsets]:
        return prose.places(self.names, self._openings)

    def log_odds(self, listed: Shortlist, keys: Keys) -> np.ndarray:
        return weighted_sum(_clues(listed, keys, self.experience), self.alone)

    @cached_property
    def _openings(self) -> frozenset[str]:
        return _first_words(self.names)


class _Document(NamedTuple):
    listed: Shortlist
    keys: Keys
    shown: Experience
    is_right: np.ndarray
    names: set[str]


class Study:
    """Labelled documents, read once. Any subset of them gives a correction."""

    def __init__(
        self,
        finder: CandidateFinder,
        examples: Sequence[Example],
        labels: Sequence[str],
        control: Control | None = None,
    ) -> None:
        texts = [finder.prose(example.texts[0]) for example in examples]
        names = [_names(*pair) for pair in zip(texts, examples, strict=True)]
        every = frozenset().union(*names)
        openings, self._documents = _first_words(every), list[_Document]()
        with progress("Linking the labelled texts", len(examples)) as advance:
            for first in range(0, len(examples), _DOCUMENTS_AT_ONCE):
                part = slice(first, first + _DOCUMENTS_AT_ONCE)
                more = [prose.places(every, openings) for prose in texts[part]]
                lists = finder.shortlists(examples[part], more, wide=True)
                for listed, example, own in zip(lists, examples[part], names[part], strict=True):
                    listed = control(listed) if control else listed
                    keys = Keys(listed, finder.graph)
                    shown = experience.observe(listed, keys, example.label, labels)
                    is_right = experience.are_mentions(listed, example.label)
                    self._documents.append(_Document(listed, keys, shown, is_right, own))
                advance(len(lists))

    def correction(self, numbers: Sequence[int]) -> Correction:
        """Each document is judged by the experience of the others, as a new one will be."""
        documents = [self._documents[number] for number in numbers]
        known = experience.pooled([document.shown for document in documents])
        alone = _fit_alone(documents, known)
        companies, answers = [], []
        for document in documents:
            clues, is_listed = _held_out_clues(document, known)
            log_odds = weighted_sum(clues, alone)
            rows = np.flatnonzero(is_listed & (log_odds > HOPELESS))
            companies.append(in_company(document.listed, document.keys.names, rows, log_odds[rows]))
            answers.append(document.is_right[rows])
        together = fit_weights(stacked(companies), np.concatenate(answers), {"own": 1}, 3)
        names = frozenset().union(*(document.names for document in documents))
        return Correction(
            experience.pruned(known), names, _never(documents, names), alone, together
        )


def _clues(
    listed: Shortlist, keys: Keys, known: Experience, own: Experience | None = None
) -> Columns:
    recalled = experience.recall(listed, keys, known, own)
    return {"linker": listed.prior, **listed.told, **listed.seen, **recalled}


def _held_out_clues(document: _Document, known: Experience) -> tuple[Columns, np.ndarray]:
    """And which spans would be listed, had the document not been labelled."""
    clues = _clues(document.listed, document.keys, known, document.shown)
    return clues, document.listed.is_usual | clues["known"]


def _fit_alone(documents: Sequence[_Document], known: Experience) -> Weights:
    """Where every labelled name recurs, nothing shows how a new one fares. So the linker's spans
    count a second time, lightly, as if their words had never been seen.
    """
    proposals = sum(document.listed.told["proposed"].sum() for document in documents)
    lightly = min(0.5, _AS_IF_NEW / max(proposals, 1))
    parts, answers, counts = [], [], []
    for document in documents:
        clues, is_listed = _held_out_clues(document, known)
        proposed = clues["proposed"] > 0
        matters = document.is_right | clues["known"] | proposed
        sampled = is_listed & (matters | (np.arange(len(matters)) % _ONE_IN == 0))
        for columns, rows, count in (
            (clues, sampled, np.where(matters, 1, _ONE_IN)),
            (experience.forgotten(clues), proposed, np.full(len(proposed), lightly)),
        ):
            parts.append({name: column[rows] for name, column in columns.items()})
            answers.append(document.is_right[rows])
            counts.append(count[rows])
    is_right, weights = np.concatenate(answers), np.concatenate(counts)
    return fit_weights(stacked(parts), is_right, _BELIEFS, 1, weights)


def _names(prose: Prose, example: Example) -> set[str]:
    spans = np.array([span[:2] for span in example.label], np.int64).reshape(-1, 2)
    words = zip(*prose.words(spans), strict=True)
    return {prose.name(first, last) for first, last in words if last - first < LONGEST_NAME}


def _first_words(names: frozenset[str]) -> frozenset[str]:
    return frozenset(name.partition(" ")[0] for name in names)


def _never(documents: Sequence[_Document], names: frozenset[str]) -> tuple[str, ...]:
    chosen = Counter(
        listed.prose.name(keys.first[row], keys.last[row])
        for listed, keys, *_ in documents
        for row in np.flatnonzero(listed.told["chosen"])
    )
    return tuple(name for name, _ in chosen.most_common() if name not in names)
