"""GraphBuilder, to which the reader of every format adds entities and triples."""

import itertools
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from knowgraft._support.report import log
from knowgraft._support.text_columns import TextColumn, chunks, distinct
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.store import LINK_RULES, SCOPES, GraphMetadata
from knowgraft.text.language import base_language, standard_tags

ALIAS_WEIGHT = 0.5
"""An alias counts for half of a label when two entities share a name."""
_PROBLEMS_SHOWN = 5
_OTHER_REGION = 2


class LanguageMatch(NamedTuple):
    """How well a language tag fits a graph. The lowest is the best."""

    position: int
    """Which of the graph's languages it is. The main one is 0."""
    distance: int
    """For a graph in pt-BR: 0 for that tag, 1 for pt, and 2 for pt-PT."""


class GraphBuilder:
    """Collects entities and triples. Ids that recur, in any source, are one entity.

    A reader adds them one by one, or a batch at a time with the methods that end in `_all`.
    """

    def __init__(self, name: str, options: GraphOptions) -> None:
        self.options = options
        language = standard_tags(options.language)
        self.about = GraphMetadata(name, language=language or "en", link_rules=LINK_RULES)
        self.knows_language = language is not None
        """Whether the user or a source has stated the language. Otherwise it is detected."""
        self.source_languages: set[str] = set()
        """The languages, without regions, that the sources were seen to use."""
        self.numbers: dict[str, int] = {}
        self.labels: list[str | None] = []
        self.definitions: dict[int, str] = {}
        self.priors: dict[int, float] = {}
        self.type_numbers: dict[str, int] = {}
        self.typings = array("i")
        self.alias_texts = TextColumn(name)
        self.alias_entities = array("i")
        self.alias_weights = array("f")
        self.inexact_aliases: dict[int, int] = {}
        """For an alias that is no exact synonym: by its position, its scope's place in `SCOPES`."""
        self.stands_for: dict[str, list[str]] = {}
        self.aliased_ids: set[str] = set()
        """The other ids that are no entity of their own, even where a triple uses them."""
        self.retired: dict[str, str] = {}
        """The ids that are no longer in use, each with its last name where that is known."""
        self.suggestions: dict[str, list[str]] = {}
        """For a retired id, the ids among which a person may choose its successor."""
        self.xrefs: list[tuple[int, str]] = []
        self.relation_numbers: dict[str, int] = {}
        self.triples = array("i")
        self.dropped: dict[str, str] = {}
        self.dropped_unless_named: dict[str, str] = {}
        self.left_out: Counter[str] = Counter()
        self.knows_vocabularies = False
        """Set by a reader that applies --vocabulary itself. Otherwise ids' prefixes are used."""
        self.unlinkable: set[int] = set()
        self.symbols: set[str] = set()
        """The names that link only in their own letter case, such as "mM"."""
        self.is_stub: dict[str, bool] = {}
        """A stub is only referred to. Unless some source names it, no text is linked to it."""
        self.names_by_language: Counter[str] = Counter()
        """How many names the sources hold in each language. Those that are kept count under ""."""
        self.foreign_vocabularies: set[str] = set()
        self.id_clashes: list[str] = []
        """A message for each place where one numeric id seems to stand for two things."""

    def number(self, id: str) -> int:
        number = self.numbers.setdefault(id, len(self.labels))
        if number == len(self.labels):
            self.labels.append(None)
        return number

    def number_all(self, ids: Sequence[str]) -> np.ndarray:
        found = np.fromiter(map(self.numbers.get, ids, itertools.repeat(-1)), np.int32, len(ids))
        new = np.flatnonzero(found < 0)
        found[new] = [self.number(ids[place]) for place in new.tolist()]
        return found

    def entity(
        self,
        id: str,
        label: str | None = None,
        *,
        aliases: Iterable[str] = (),
        definition: str | None = None,
        types: Iterable[str] = (),
        prior: float | None = None,
    ) -> None:
        """Add or extend an entity. Its first label, definition and type stand."""
        number = self.number(id)
        self.label(number, label)
        for alias in aliases:
            self._alias(number, alias, ALIAS_WEIGHT)
        if definition:
            self.definitions.setdefault(number, definition)
        for name in types:
            self.type(number, name)
        if prior is not None:
            self.priors[number] = prior

    def label(self, number: int, text: str | None) -> None:
        """Add a label. Any but an entity's first becomes an alias."""
        if text and self.labels[number] is None:
            self.labels[number] = text
        elif text and text != self.labels[number]:
            self._alias(number, text, ALIAS_WEIGHT)

    def type(self, number: int, name: str) -> None:
        self.typings.extend((number, self.type_numbers.setdefault(name, len(self.type_numbers))))

    def alias(self, id: str, text: str, weight: float = ALIAS_WEIGHT) -> None:
        if text:
            self._alias(self.number(id), text, weight)

    def alias_all(self, numbers: np.ndarray, texts: Sequence[str]) -> None:
        """Add an alias to each of these entities. No text may be empty."""
        self.alias_texts.extend(texts)
        self.alias_entities.frombytes(numbers.tobytes())
        self.alias_weights.extend(array("f", [ALIAS_WEIGHT]) * len(texts))

    def _alias(self, number: int, text: str, weight: float) -> None:
        if text:
            self.alias_texts.append(text)
            self.alias_entities.append(number)
            self.alias_weights.append(weight)

    def synonym(self, id: str, text: str, scope: str) -> None:
        """Add an ontology's synonym. One that is not exact counts for half of an alias."""
        if self.options.synonym_scopes and scope not in self.options.synonym_scopes:
            self.left_out["synonyms of other scopes"] += 1
        elif scope == "exact":
            self.alias(id, text)
        elif text:
            self.inexact_aliases[len(self.alias_entities)] = SCOPES.index(scope)
            self.alias(id, text, ALIAS_WEIGHT / 2)

    def other_id(self, id: str, other: str, *, is_entity: bool = False) -> None:
        """Let `other`, an alternative id, stand for an entity.

        Unless it `is_entity` in its own right, triples that use it are about that entity.
        """
        if other and other != id:
            self.stands_for.setdefault(other, []).append(id)
            self.aliased_ids.update(() if is_entity else [other])

    def retire(self, id: str, name: str | None = None, reason: str = "obsolete terms") -> None:
        """Leave out an entity that is no longer in use, and record its id and its name."""
        self.drop(id, reason)
        self.retired[id] = name or self.retired.get(id, "")

    def replaced(self, old: str, new: str, *, is_entity: bool = False) -> None:
        """Record that the id `old` gave way to `new`. Several calls for one id record a split.

        An entity that has the id `old` stays in the graph, unless `retire` is called too.
        """
        self.other_id(new, old, is_entity=is_entity)
        self.retired.setdefault(old, "")

    def consider(self, old: str, other: str) -> None:
        """Suggest a successor of a retired id, which only a person can confirm."""
        self.suggestions.setdefault(old, []).append(other)
        self.retired.setdefault(old, "")

    def xref(self, id: str, other: str) -> None:
        """Refer to an entry of another vocabulary, with no claim that the two are the same."""
        self.xrefs.append((self.number(id), other))

    def triple(self, head: str, relation: str, tail: str) -> None:
        kind = self.relation_numbers.setdefault(relation, len(self.relation_numbers))
        self.triples.extend((self.number(head), kind, self.number(tail)))

    def triple_all(self, batches: Iterable[Sequence[Sequence[str]]]) -> None:
        """Add triples. Each batch is three columns: heads, relations and tails."""
        heads, tails = TextColumn(self.about.name), TextColumn(self.about.name)
        kinds, known = array("i"), self.relation_numbers
        for batch_heads, relations, batch_tails in batches:
            heads.extend(batch_heads)
            tails.extend(batch_tails)
            for relation in dict.fromkeys(relations):
                known.setdefault(relation, len(known))
            kinds.fromlist([known[relation] for relation in relations])
        if not kinds:
            return
        # Ids recur, and Arrow finds the distinct ones much faster than they can all be looked up.
        ids, places = distinct([*heads.drain(), *tails.drain()])
        numbers = np.concatenate([self.number_all(chunk.to_pylist()) for chunk in chunks(ids)])
        head_numbers, tail_numbers = np.split(numbers[places], 2)
        self.triples.frombytes(np.stack([head_numbers, kinds, tail_numbers], axis=1).tobytes())

    def triple_rows(self) -> np.ndarray:
        """Return a view of the triples' numbers. No triple can be added while it exists."""
        return np.frombuffer(self.triples, np.int32).reshape(-1, 3)

    def value(self, id: str, label: str | None = None) -> str:
        """Add an attribute's value or a category: a node that no text is linked to."""
        self.entity(id, label)
        self.unlinkable.add(self.numbers[id])
        return id

    def drop(self, id: str, reason: str) -> None:
        """Leave an entity out, with every edge that touches it, and count it."""
        self.number(id)
        self.dropped[id] = reason

    def skip(self, where: str, problem: str) -> None:
        """Report a line that could not be used."""
        self.left_out["irregular lines"] += 1
        if self.left_out["irregular lines"] <= _PROBLEMS_SHOWN:
            log.warning(f"{where}: skipped, {problem}.")

    def warn(self, problem: str) -> None:
        """Log a warning, and store it for `graph info`, since a cached graph is not read again."""
        log.warning(problem)
        self.about.warnings.append(problem)

    def licence(self, text: str) -> None:
        if text not in self.about.licences:
            self.about.licences.append(text)

    def language_match(self, tag: str | None) -> LanguageMatch | None:
        """Compare a text's language tag with the graph's. Return None for another language."""
        if not tag or tag == "mul":
            return LanguageMatch(0, 0)
        self.source_languages.add(base_language(tag))
        return _language_match(tag, self.about.language)

    def keeps_language(self, tag: str | None) -> bool:
        """Tell whether a text with this language tag belongs in the graph. Untagged texts do."""
        match = self.language_match(tag)
        return match is not None and match.distance < _OTHER_REGION

    def takes_name(self, tag: str | None) -> bool:
        """Count a name under its language, and tell whether it belongs in the graph."""
        is_taken = self.keeps_language(tag)
        self.names_by_language["" if is_taken else (tag or "").lower()] += 1
        return is_taken

    def is_light(self, weight: float, default: float | None = None) -> bool:
        """Tell whether an edge falls below --min-weight, and count it if so."""
        least = default if self.options.min_weight is None else self.options.min_weight
        light = least is not None and weight < least
        self.left_out["edges below the least weight"] += light
        return light


@lru_cache(maxsize=1024)
def _language_match(tag: str, graph_tags: str) -> LanguageMatch | None:
    given, *all_wanted = (f"{t.lower()}-".replace("_", "-") for t in [tag, *graph_tags.split(",")])
    matches = []
    for position, wanted in enumerate(all_wanted):
        if given.startswith(wanted):
            matches.append(LanguageMatch(position, 0))
        elif base_language(given) == base_language(wanted):
            matches.append(
                LanguageMatch(position, 1 if wanted.startswith(given) else _OTHER_REGION)
            )
    return min(matches, key=lambda match: match.distance, default=None)
