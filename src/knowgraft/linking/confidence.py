"""The probability that a mention's span and its first candidate are right.

It is the chance that the span is a mention, times the first candidate's share. The chance is
a logistic function of named features, none of which is particular to a field.
`benchmarks/linking_fit.py` fits the weights in confidence.json.
"""

import itertools
import json
import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import Any, NamedTuple

from knowgraft.graph.phrase_keys import proper_scale
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.mentions import Mention
from knowgraft.scoring.linear import Features, LinearModel
from knowgraft.text import names
from knowgraft.text.abbreviations import Abbreviations
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.english import american
from knowgraft.text.lemmas import lemmatized
from knowgraft.text.names import looks_like_code

_MOST_REMEMBERED = 50_000
_MOST_COUNTED = 100
_LARGE_GRAPH = 2_000
"""From this many entities on, a graph's short names match a text by chance at the fitted rate."""
_WORD_BEFORE = re.compile(r"(?<![^\W_])([^\W_]+)([ -])$")
_WORD_AFTER = re.compile(r"([ -])([^\W_]+)")
_REACH = 24


class ConfidenceModels(NamedTuple):
    """One linear model for each question that linking asks."""

    exact: LinearModel
    """Is this mention of the exact linker right, with any of its candidates?"""
    alone: LinearModel
    """Do these words name this entity, whatever stands around them?"""
    outermost: LinearModel
    """Given the matches that overlap it, is this one the whole mention?"""
    nested: LinearModel
    """Is this match, which lies inside a mention, a mention as well?"""

    candidate: LinearModel | None = None
    """Of the entities that share a name, which is meant?

    With this model, the three before it ask whether any candidate is right. Taggers of release 0.1
    lack it: their models ask about the first candidate, and know no feature from an encoder.
    """

    @classmethod
    def from_record(cls, stored: Mapping[str, Any]) -> "ConfidenceModels":
        return cls(**{name: LinearModel(**model) for name, model in stored.items()})

    def record(self) -> dict[str, Any]:
        return {name: model._asdict() for name, model in self._asdict().items() if model}


@cache
def default_models() -> ConfidenceModels:
    return _read_models("confidence.json")


@cache
def frozen_models() -> ConfidenceModels:
    """Return the weights of release 0.1, with which trained networks link."""
    return _read_models("approximate/frozen_weights.json")


def _read_models(path: str) -> ConfidenceModels:
    stored = json.loads(files(__package__).joinpath(path).read_text("utf-8"))
    return ConfidenceModels.from_record(stored)


class FeatureExtractor:
    """Extracts the features that need nothing but the graph and the text."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self.graph = graph
        self.is_lexicon = graph.about.is_lexicon
        """In a lexicon every word is a name, so only its sense is uncertain."""
        self.chance_scale = 0.0 if self.is_lexicon else min(1.0, len(graph) / _LARGE_GRAPH)
        """Scales the features of single words, as few of them match a small graph by chance."""
        self.analyzer = Analyzer(graph.about.language)
        self._labels = graph.table["label"]
        self._label_key = lru_cache(_MOST_REMEMBERED)(self._key_of_label)
        self.of_name = lru_cache(_MOST_REMEMBERED)(self._of_name)

    @cached_property
    def proper_scale(self) -> float:
        """From 0 to 1, how surely the graph's names are proper nouns, as a gazetteer's are."""
        return proper_scale(self.graph, self.analyzer)

    def is_in_lower_case(self, entity: int) -> bool:
        """Tell whether the graph writes an entity's label with no capital."""
        return self._labels[entity].as_py().islower()

    def confidences(self, text: str, mentions: Sequence[Mention]) -> list[float]:
        """Return the confidence of each mention that the exact linker found in a text."""
        if self.is_lexicon:
            return [mention.priors[0] for mention in mentions]
        model = default_models().exact
        pairs = zip(mentions, self.of_mentions(text, mentions), strict=True)
        return [mention.priors[0] * model.probability(features) for mention, features in pairs]

    def of_mentions(self, text: str, mentions: Sequence[Mention]) -> list[Features]:
        if not mentions:
            return []
        long_form_of = Abbreviations(text).long_forms
        long_forms = set(long_form_of.values())
        ending_at = {mention.end: mention for mention in mentions}
        written = [text[mention.start : mention.end] for mention in mentions]
        pairs = list(zip(written, mentions, strict=True))
        spelled_out = {m.entities[0] for name, m in pairs if not looks_like_code(name)}
        counts = Counter(mention.entities[0] for mention in mentions)
        found = []
        for name, mention in pairs:
            entity = mention.entities[0]
            features = self.of_name(name, entity) | self.of_context(
                text, mention.start, mention.end
            )
            features["long_form"] = (mention.start, mention.end) in long_forms
            features["repeats"] = math.log(counts[entity])
            features["code_spelled_out"] = "code" in features and entity in spelled_out
            if long_form := long_form_of.get((mention.start, mention.end)):
                meaning = ending_at.get(long_form[1])
                is_whole = meaning is not None and meaning.start <= long_form[0]
                features["defined" if is_whole else "defined_in_part"] = 1
            found.append(features)
        return found

    def of_context(self, text: str, start: int, end: int) -> Features:
        """Describe the adjacent words, which may make the name only a part of a phrase."""
        features: Features = {}
        before = _WORD_BEFORE.search(text, max(0, start - _REACH), start)
        if before and before[1].lower() not in self.analyzer.stop_words:
            features["hyphen_before" if before[2] == "-" else "word_before"] = 1
            features["before_is_rare"] = not self.analyzer.is_dictionary_word(before[1].lower())
        after = _WORD_AFTER.match(text, end, end + _REACH)
        if after and after[2].lower() not in self.analyzer.stop_words:
            features["hyphen_after" if after[1] == "-" else "word_after"] = 1
            features["after_is_rare"] = not self.analyzer.is_dictionary_word(after[2].lower())
        return features

    def _of_name(self, name: str, entity: int) -> Features:
        key = names.key(name)
        is_label = key == self._label_key(entity)
        risks: Features
        # Acronyms are keyed in their own case, so "FEVER" is only a word in capitals.
        if looks_like_code(name) and not (key.isalpha() and key in self.graph.keys):
            risks = {} if is_label else {"code": 1, "code_with_digit": any(map(str.isdigit, name))}
        elif " " not in key:
            risks = self._of_word(key, is_label)
        else:
            risks = {}
        scaled = {feature: value * self.chance_scale for feature, value in risks.items()}
        return {"label": is_label, **scaled}

    def _key_of_label(self, entity: int) -> str:
        return names.key(self._labels[entity].as_py())

    def _of_word(self, written: str, is_label: bool) -> Features:
        word = american(lemmatized(written, self.analyzer.language) or written)
        longer_names = itertools.islice(self.graph.keys.iterkeys(word + " "), _MOST_COUNTED)
        return {
            "one_word": 1,
            "word_is_label": is_label,
            "word_in_dictionary": self.analyzer.is_dictionary_word(written),
            "word_is_short": max(0, 10 - len(word)) / 5 * word.isascii(),
            "word_begins_names": math.log1p(len(list(longer_names))),
        }
