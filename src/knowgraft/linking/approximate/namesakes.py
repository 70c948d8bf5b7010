"""Choosing among the entities that share a name, by the text's other concepts and the graph."""

import math
from collections import defaultdict
from collections.abc import Iterable
from typing import TYPE_CHECKING

import numpy as np

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate.document import MatchedDocument
from knowgraft.linking.approximate.hierarchy import Hierarchy
from knowgraft.linking.approximate.proposals import Match
from knowgraft.linking.mentions import ranked
from knowgraft.scoring.linear import Features, LinearModel, sigmoid

if TYPE_CHECKING:
    from knowgraft.linking.approximate.meaning import Meanings

MAX_COMPARED = 8
"""The encoder chooses among at most this many namesakes."""
_CONTEXT_CHARACTERS = 80
_MIN_LOG_ODDS_TO_READ = -1.5
_MIN_LOG_ODDS = -2.5
"""A weaker match is neither evidence nor worth resolving."""
_INFLECTED_WEIGHT = 0.5
_LONGEST_SYMBOL = 3
"""The case of a name this short, such as "mM", has already put its candidates in order."""


def _has_namesakes(match: Match) -> bool:
    is_symbol = match.end - match.start <= _LONGEST_SYMBOL or "code" in match.features
    return len(match.entities) > 1 and not is_symbol


def add_inflected(exact: list[Match], inexact: list[Match]) -> None:
    """Let the entities of "lung" compete for "lungs", though that is a name of another entity."""
    inflected = {match.span: match for match in inexact if "same_words" in match.features}
    for match in exact:
        other = inflected.get(match.span)
        if other and not {*other.entities} <= {*match.entities}:
            weights = dict(zip(other.entities, other.priors, strict=True))
            weights = {entity: _INFLECTED_WEIGHT * prior for entity, prior in weights.items()}
            weights |= zip(match.entities, match.priors, strict=True)
            match.entities, match.priors = ranked(weights, None)


def resolve(
    document: MatchedDocument,
    hierarchy: Hierarchy,
    meanings: "Meanings | None",
    model: LinearModel,
) -> None:
    """Put the candidates of each name in order. A name has one meaning throughout a text."""
    by_name: dict[tuple[int, ...], list[Match]] = defaultdict(list)
    for match in document.matches():
        if match.log_odds > _MIN_LOG_ODDS:
            by_name[match.entities].append(match)
    names = {
        entities: matches for entities, matches in by_name.items() if _has_namesakes(matches[0])
    }
    if not names:
        return
    context_fits = _context_fits(document, hierarchy.graph, meanings) if meanings else {}
    support = {entities: _Support(hierarchy, matches[:1]) for entities, matches in names.items()}
    total = _Support(hierarchy, (matches[0] for matches in by_name.values()))
    for entities, matches in names.items():
        degrees = np.log1p(hierarchy.graph.degrees(np.array(entities))).tolist()
        fits = context_fits.get(entities, [0.0] * len(entities))
        names_alike = [row["name"] for row in matches[0].similarities] or [0.0] * len(entities)
        rows = {}
        columns = entities, matches[0].priors, degrees, names_alike, fits
        for entity, prior, degree, alike, fit in zip(*columns, strict=True):
            rows[entity] = total.features(entity, without=support[entities]) | {
                "log_prior": math.log(prior),
                "log_degree": degree,
                "name": alike,
                "context": fit,
            }
        logits = {entity: model.logit(row) for entity, row in rows.items()}
        peak = max(logits.values())
        candidates = ranked({entity: math.exp(z - peak) for entity, z in logits.items()}, None)
        for match in matches:
            match.entities, match.priors = candidates
            match.candidate_features = rows


def _context_fits(
    document: MatchedDocument, graph: KnowledgeGraph, meanings: "Meanings"
) -> dict[tuple[int, ...], list[float]]:
    """Compare the definitions of each name's candidates with the words around its first use."""
    passages: dict[tuple[int, ...], str] = {}
    for match in filter(_has_namesakes, document.matches()):
        if len(match.entities) <= MAX_COMPARED and match.log_odds > _MIN_LOG_ODDS_TO_READ:
            around = max(0, match.start - _CONTEXT_CHARACTERS), match.end + _CONTEXT_CHARACTERS
            passages.setdefault(match.entities, document.text[slice(*around)])
    defined = [entities for entities in passages if all(graph.column("definition", entities))]
    pairs = [(passages[entities], entity) for entities in defined for entity in entities]
    fits = iter(meanings.fit_to_contexts(pairs) if pairs else ())
    return {entities: [next(fits) for _ in entities] for entities in defined}


class _Support:
    """How likely some matches are to name each entity, and an entity with an edge to it."""

    def __init__(self, hierarchy: Hierarchy, matches: Iterable[Match]) -> None:
        self._hierarchy = hierarchy
        self.named: dict[int, float] = defaultdict(float)
        self.pointed_at: dict[int, float] = defaultdict(float)
        for match in matches:
            chance = sigmoid(match.log_odds)
            for entity, prior in zip(match.entities, match.priors, strict=True):
                self.named[entity] += chance * prior
                for neighbour in hierarchy.neighbours(entity):
                    self.pointed_at[neighbour] += chance * prior

    def features(self, entity: int, without: "_Support") -> Features:
        """Describe the support for an entity. `without` is the part that its own name gives."""

        def others(whole: dict[int, float], part: dict[int, float], nodes: Iterable[int]) -> float:
            return math.sqrt(max(0, sum(whole[node] - part[node] for node in nodes)))

        named, pointed_at = (self.named, without.named), (self.pointed_at, without.pointed_at)
        return {
            "neighbours_named": others(*named, self._hierarchy.neighbours(entity)),
            "siblings_named": others(*pointed_at, self._hierarchy.parents(entity)),
        }
