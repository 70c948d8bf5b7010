"""ApproximateLinker: the mentions of one graph in a text, however the text words them."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft.graph.opening import open_graph
from knowgraft.linking import coordination
from knowgraft.linking.approximate import keep_or_drop, modifiers
from knowgraft.linking.approximate.abbreviations import AbbreviationResolver, in_longer_names
from knowgraft.linking.approximate.document import MatchedDocument, strongest
from knowgraft.linking.approximate.index import WordIndex
from knowgraft.linking.approximate.proposals import Match, Proposal
from knowgraft.linking.approximate.search import Search
from knowgraft.linking.approximate.vocabulary import Vocabulary
from knowgraft.linking.confidence import ConfidenceModels, FeatureExtractor, fitted_judges
from knowgraft.linking.matcher import Matcher
from knowgraft.linking.memo import Pool, in_blocks
from knowgraft.linking.mentions import LinkOptions, Mention, TextMentions, ranked
from knowgraft.linking.protocol import Linked
from knowgraft.scoring.linear import Features
from knowgraft.text import names
from knowgraft.text.tokens import Offsets, is_shouted

_LETTERS = re.compile(r"\b[^\W\d_]+\b")
_CHARACTERS_AT_ONCE = 100_000
LIKELY = 0.35
"""From this confidence on, keeping a mention gains more in recall than it costs in precision."""


class ApproximateLinker:
    """Finds names that are misspelt, reordered, derived, coordinated or nested, and exact ones.

    Mentions come in the text's order, the longer first, and one may lie inside another. A match
    is kept from `min_confidence` on, or from half of it if it has all of a name's words.
    """

    def __init__(
        self,
        graph: Any,
        options: LinkOptions | None = None,
        *,
        min_confidence: float = LIKELY,
        judges: ConfidenceModels | None = None,
    ) -> None:
        graph = open_graph(graph)
        self.graph, self.options = graph, options or LinkOptions()
        if self.options.categories or self.options.own_synsets or not self.options.phrases:
            raise KnowgraftError(
                "Approximate linking does not go with --categories, --own-synsets or --no-phrases."
            )
        self.min_confidence, self.judges = min_confidence, judges or fitted_judges()
        self._matcher, self._extractor = Matcher(graph, self.options), FeatureExtractor(graph)
        index, most = WordIndex(graph), self.options.max_candidates
        self._searches = Pool(lambda: Search(Vocabulary(index), most))

    def __reduce__(self) -> tuple[Any, ...]:
        settings = {"min_confidence": self.min_confidence, "judges": self.judges}
        return ApproximateLinker, (self.graph, self.options), settings

    def __call__(self, text: str) -> list[Mention]:
        chosen = (proposal.mention for proposal in self.proposals(text) if proposal.chosen)
        return TextMentions.of(chosen, self.graph, text)

    def link_many(self, texts: Sequence[str], marked: Sequence[Sequence[Offsets]] = ()) -> Linked:
        chosen = [[p for p in in_text if p.chosen] for in_text in self.propose_many(texts)]
        confidence = [proposal.confidence for in_text in chosen for proposal in in_text]
        return Linked.of(
            [[proposal.mention for proposal in in_text] for in_text in chosen], confidence
        )

    def proposals(self, text: str) -> list[Proposal]:
        """Every match that was considered, weak and losing ones too, in the text's order."""
        return self.propose_many([text])[0]

    def propose_many(self, texts: Sequence[str]) -> list[list[Proposal]]:
        """As `proposals` for each text, and faster."""
        found = []
        for block in in_blocks(texts, _CHARACTERS_AT_ONCE):
            for matches, settings in map(_evidence, self._documents(block)):
                chances = [self.judges.outermost.probability(features) for features in settings]
                found.append(
                    [*keep_or_drop.choose(matches, chances, self.judges, self.min_confidence)]
                )
        return found

    def evidence(self, text: str) -> tuple[list[Match], list[Features]]:
        """The matches with their own clues, and for each the clues in what surrounds it."""
        return _evidence(*self._documents([text]))

    def _documents(self, texts: list[str]) -> Iterator[MatchedDocument]:
        """Names are searched for in all the texts at once, and then weighed text by text."""
        texts = [
            _LETTERS.sub(self._lower_case, text) if is_shouted(text) else text for text in texts
        ]
        exact = self._matcher.find(texts, overlapping=True)
        lists = coordination.lists(texts, exact, self._matcher)
        with self._searches.borrowed() as search:
            tokens = search.vocabulary.tokens(texts)
            documents = [
                MatchedDocument(text, words, self._extractor, self.judges.alone)
                for text, words in zip(texts, tokens, strict=True)
            ]
            inexact, longer = search.matches(texts, tokens), in_longer_names(documents, search)
        for number, (document, mentions) in enumerate(zip(documents, exact.by_text(), strict=True)):
            # Each step builds on the matches of those before it.
            document.add(Match(*mention, "exact", {}) for mention in mentions)
            found = [*inexact[number], *_as_items(lists.get(number, {}))]
            document.add(match for match in found if match.kind != "coordinated")
            document.add([self._with_others(m, document) for m in found if m.kind == "coordinated"])
            AbbreviationResolver(document, longer[number], self.graph).resolve()
            document.add(list(modifiers.narrower(document)))
            yield document

    def _lower_case(self, word: re.Match[str]) -> str:
        small = word[0].lower()
        is_acronym = names.is_acronym(word[0]) and not self._extractor.analyzer.is_dictionary_word(
            small
        )
        return word[0] if is_acronym or len(small) != len(word[0]) else small

    def _with_others(self, item: Match, document: MatchedDocument) -> Match:
        """A list's other names bear an item out, and their entities are further candidates."""
        other = strongest([match for span in item.others for match in document.at(span)])
        if other and other.log_odds > -1:
            item.features["both_named"] = 1
            weights = dict(zip(other.entities, other.priors, strict=True))
            # The item's own entity stays first: the other has a mention of its own.
            weights |= {item.entities[0]: 1.01}
            item.entities, item.priors = ranked(weights, self.options.max_candidates)
        return item


def _as_items(lists: coordination.Lists) -> Iterator[Match]:
    """The lists that the exact linker reads, as in "breast/ovarian cancer"."""
    for last, joined in lists.items():
        others = [entity for entity in joined.entities if entity not in last.entities]
        first = others[0] if others else joined.entities[0]
        features: Features = {"shared_ending": 1}
        yield Match(*joined[:2], (first,), (1.0,), "coordinated", features, others=[last[:2]])


def _evidence(document: MatchedDocument) -> tuple[list[Match], list[Features]]:
    matches = sorted(document.matches(), key=lambda m: (m.start, -m.end, -m.strength))
    settings = keep_or_drop.overlap_features(matches)
    for match, features, echo in zip(
        matches, settings, keep_or_drop.repeat_support(matches), strict=True
    ):
        features |= document.context_features(match)
        features["echo_of_part" if match.kind == "partial" else "echo"] = echo
    return matches, settings
