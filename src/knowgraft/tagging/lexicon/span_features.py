"""The candidate spans of texts, with their graph features and text features."""

import itertools
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import logit

from knowgraft._support import ragged
from knowgraft.linking.approximate import KINDS, Proposal
from knowgraft.linking.confidence import looks_like_code
from knowgraft.mapping.ranking import BestMatch
from knowgraft.scoring.linear import Columns, concatenate
from knowgraft.tagging.lexicon.tokens import TokenizedText
from knowgraft.text.tokens import Offsets

UNPROPOSED = -5.0
"""The log-odds that a span starts from when the linker does not propose it."""
_MAX_PROBABILITY = 0.995
_TEXT_BITS = 32
_NEIGHBOURS = "adds_left", "drops_left", "adds_right", "drops_right"


@dataclass
class Candidates:
    """The spans of one text or of several, end to end. Short texts are scored fastest together."""

    docs: Sequence[TokenizedText]
    sizes: Sequence[int]
    """How many spans each text has."""
    spans: np.ndarray
    """(spans, 2), by their start, and the longer first."""
    words: np.ndarray
    """(spans, 2): the first and the last word of its text that each span touches."""
    long_form_ends: np.ndarray
    """For a short form that the text defines, where its long form ends. Otherwise 0."""
    is_default: np.ndarray
    """False for a span that is a candidate only because the caller added it."""
    nodes: np.ndarray
    """The linker's node, or else the nearest in the index, or -1."""
    graph_features: Columns
    text_features: Columns
    is_hidden: np.ndarray | None = None
    """Where a control keeps the graph from giving an id."""

    @classmethod
    def joined(cls, parts: Sequence["Candidates"]) -> "Candidates":
        """Join the candidates of several texts, to score them."""
        arrays = ((p.spans, p.words, p.long_form_ends, p.is_default, p.nodes) for p in parts)
        spans, words, long_form_ends, is_default, nodes = map(
            np.concatenate, zip(*arrays, strict=True)
        )
        return cls(
            [part.doc for part in parts],
            [len(part.spans) for part in parts],
            spans,
            words,
            long_form_ends,
            is_default,
            nodes,
            concatenate([part.graph_features for part in parts]),
            concatenate([part.text_features for part in parts]),
        )

    def by_text(self) -> Iterator["Candidates"]:
        bounds = itertools.pairwise([0, *itertools.accumulate(self.sizes)])
        for doc, size, rows in zip(
            self.docs, self.sizes, itertools.starmap(slice, bounds), strict=True
        ):
            yield Candidates(
                [doc],
                [size],
                self.spans[rows],
                self.words[rows],
                self.long_form_ends[rows],
                self.is_default[rows],
                self.nodes[rows],
                {name: column[rows] for name, column in self.graph_features.items()},
                {name: column[rows] for name, column in self.text_features.items()},
            )

    @property
    def doc(self) -> TokenizedText:
        (only,) = self.docs
        return only

    @property
    def owners(self) -> np.ndarray:
        """The number of each span's text."""
        return np.arange(len(self.docs)).repeat(self.sizes)

    @property
    def word_rows(self) -> np.ndarray:
        """`words`, counted through all the texts, with one place left after each text."""
        origins = ragged.starts(np.array([len(doc.keys) + 1 for doc in self.docs]))
        return self.words + origins[self.owners, None]

    def apart(self, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return some `spans` and `long_form_ends`, moved so that no two texts share an offset."""
        origins, ends = self.owners[rows] << _TEXT_BITS, self.long_form_ends[rows]
        return self.spans[rows] + origins[:, None], np.where(ends, ends + origins, 0)

    @property
    def prior(self) -> np.ndarray:
        """The linker's log odds for each span."""
        return np.where(self.graph_features["proposed"], self.graph_features["prior"], UNPROPOSED)

    def rows(self, spans: Iterable[Offsets]) -> list[int]:
        rows = {(start, end): row for row, (start, end) in enumerate(self.spans.tolist())}
        return [rows.get(span, -1) for span in spans]


def log_odds(probs: np.ndarray) -> np.ndarray:
    return logit(np.clip(probs, 1 - _MAX_PROBABILITY, _MAX_PROBABILITY))


class FoundSpans(NamedTuple):
    """The candidate spans of one text, before they have features."""

    doc: TokenizedText
    terms: Mapping[Offsets, str]
    """What each span is looked up as. The spans are in the order of `Candidates.spans`."""
    by_default: Collection[Offsets]
    proposals: Sequence[Proposal]


def make_candidates(texts: Sequence[FoundSpans], nearest: Mapping[str, BestMatch]) -> Candidates:
    """Compute the features of the spans. `nearest` has the index's match for each term."""
    matching: list[Proposal | None] = []
    for text in texts:
        ranked = sorted(text.proposals, key=lambda p: (p.chosen, p.confidence))
        matching += map({p[:2]: p for p in ranked}.get, text.terms)
    rows = [row for row, proposal in enumerate(matching) if proposal]
    proposals = list(filter(None, matching))

    def column(value: Callable[[Proposal], float]) -> np.ndarray:
        values = np.zeros(len(matching))
        values[rows] = list(map(value, proposals))
        return values

    found = (nearest[term] for text in texts for term in text.terms.values())
    near, score, similarity, is_broader, _ = _table(found, len(BestMatch._fields), float).T
    proposed, linked = column(lambda _: 1), column(lambda p: p.entities[0])
    prior = np.where(proposed, log_odds(column(lambda p: p.outermost)), UNPROPOSED)
    kinds = column(lambda p: KINDS.index(p.kind) + 1)
    graph_features: Columns = {
        "proposed": proposed,
        "prior": proposed * prior,
        "chosen": column(lambda p: p.chosen and not p.nested),
        "chosen_inside": column(lambda p: p.chosen and p.nested),
        "nested": column(lambda p: p.nested),
        "nested_confidence": column(lambda p: p.nested * p.confidence),
        **{str(kind): kinds == number for number, kind in enumerate(KINDS, 1)},
        "fit": (log_odds(score) - log_odds(np.zeros(1))) / 3,
        "fit_if_new": (1 - proposed) * score,
        "similarity": similarity,
        "similarity_if_new": (1 - proposed) * similarity**4,
        "broader": is_broader,
        "agreed": proposed * (near == linked),
        **dict(zip(_NEIGHBOURS, _table(_neighbours(texts), 4, float).T, strict=True)),
    }
    docs, spans = [text.doc for text in texts], [_table(text.terms, 2, np.int64) for text in texts]
    long_forms = (text.doc.long_forms.get(span, (0, 0)) for text in texts for span in text.terms)
    candidates = Candidates(
        docs,
        list(map(len, spans)),
        np.concatenate(spans),
        np.concatenate([*map(TokenizedText.words, docs, spans)], axis=1).T,
        _table(long_forms, 2, np.int64)[:, 1],
        np.array([span in text.by_default for text in texts for span in text.terms], bool),
        np.where(proposed, linked, near).astype(np.int64),
        graph_features,
        {},
    )
    candidates.text_features = _text_features(candidates, texts)
    return candidates


def add_second_opinion(candidates: Candidates, by_text: Sequence[Sequence[Proposal]]) -> None:
    """Add a feature for how far another linker's log odds are above the first one's."""
    likeliest = {
        (number, *p[:2]): p.outermost
        for number, proposals in enumerate(by_text)
        for p in sorted(proposals, key=lambda p: p.outermost)
    }
    places = zip(candidates.owners.tolist(), *candidates.spans.T.tolist(), strict=True)
    second = log_odds(np.array([likeliest.get(place, 0) for place in places])).clip(min=UNPROPOSED)
    candidates.graph_features["second_opinion"] = second - candidates.prior


def _table(rows: Iterable[Sequence[float]], width: int, kind: type) -> np.ndarray:
    return np.fromiter(itertools.chain.from_iterable(rows), kind).reshape(-1, width)


def _neighbours(texts: Sequence[FoundSpans]) -> Iterator[list[float]]:
    """Yield the linker's confidence in a chosen mention that shares one end with each span."""
    for text in texts:
        chosen = [p for p in text.proposals if p.chosen and not p.nested]
        by_start, by_end = {p.start: p for p in chosen}, {p.end: p for p in chosen}
        for start, end in text.terms:
            row = [0.0] * len(_NEIGHBOURS)
            if (other := by_end.get(end)) and other.start != start:
                row[0 if start < other.start else 1] = other.confidence
            if (other := by_start.get(start)) and other.end != end:
                row[2 if end > other.end else 3] = other.confidence
            yield row


def _text_features(candidates: Candidates, texts: Sequence[FoundSpans]) -> Columns:
    first, last = candidates.word_rows.T
    # The place after each text stands for the two ends of a text.
    is_stop = np.array([flag for text in texts for flag in (*text.doc.is_stop, True)], bool)
    stops_so_far = np.cumsum(is_stop)
    code, capital, long_form, hyphen_before, hyphen_after = _table(_looks(texts), 5, bool).T
    return {
        "one_word": first == last,
        "length": np.log1p(last - first),
        "code": code,
        "capital": capital,
        "short_form": candidates.long_form_ends > 0,
        "long_form": long_form,
        "small_inside": stops_so_far[last] > stops_so_far[first],
        "small_before": is_stop[first - 1],
        "small_after": is_stop[last + 1],
        "hyphen_before": hyphen_before,
        "hyphen_after": hyphen_after,
    }


def _looks(texts: Sequence[FoundSpans]) -> Iterator[tuple[bool, ...]]:
    """Tell whether each span is a code, has a capital, is a long form, and has hyphens around."""
    for doc, spans, *_ in texts:
        text, defined = doc.text, set(doc.long_forms.values())
        for start, end in spans:
            yield (
                looks_like_code(text[start:end]),
                text[start].isupper(),
                (start, end) in defined,
                text[start - 1 : start] == "-",
                text[end : end + 1] == "-",
            )
