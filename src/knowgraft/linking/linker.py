"""The exact linker, which finds the names of one graph in a text."""

import itertools
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from knowgraft._support import ragged
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_number
from knowgraft.graph.opening import open_graph
from knowgraft.linking import abbreviations, coordination, decided
from knowgraft.linking.matcher import Matcher, leftmost_longest
from knowgraft.linking.mentions import LinkOptions, Mention, TextMentions, ranked, without_overlaps
from knowgraft.linking.protocol import Linked
from knowgraft.linking.rules import clean_text
from knowgraft.text.analyzer import Analyzer
from knowgraft.text.cleaning import CleanText, is_plain
from knowgraft.text.tokens import Offsets, is_shouted


class Linker:
    """Finds a graph's exact names. Make one once, and call it on a text, or `link_many` on several.

    Mentions come in the text's order and never overlap: the leftmost, then the longest, wins.
    """

    def __init__(
        self, graph: Any, options: LinkOptions | None = None, *, decisions: Any = None
    ) -> None:
        """`graph` is anything that `open_graph` takes, and `decisions` are as for `link`."""
        self.graph, self.options = open_graph(graph), options or LinkOptions()
        if decisions is not None:
            self.graph = self.graph.with_decisions(decisions)
        by_default = self.graph.about.kind == "nell"
        self.links_categories = (
            by_default if self.options.categories is None else self.options.categories
        )
        self._matcher = Matcher(self.graph, self.options)
        self._is_stop_word = Analyzer(self.graph.about.language).is_stop_word
        if self.links_categories:
            from knowgraft.linking.categories import CategoryLinker

            self._categories = CategoryLinker(self.graph, self.options)

    def __call__(self, text: str, marked: Sequence[Offsets] = ()) -> list[Mention]:
        """Return a text's mentions. `marked` are its named entities, if a data set marks them."""
        (mentions,) = self._decided([text], [marked]).by_text()
        return TextMentions.of(mentions, self.graph, text)

    def link_many(self, texts: Sequence[str], marked: Sequence[Sequence[Offsets]] = ()) -> Linked:
        """Link each text. For short texts this is many times faster than a call for each."""
        if self._overrides("__call__"):
            each = zip(texts, marked or itertools.repeat(()), strict=False)
            return Linked.of([self(text, marks) for text, marks in each])
        return self._decided(list(texts), marked)

    def _overrides(self, method: str) -> bool:
        """Tell whether a subclass has replaced a method, which batches must then not bypass."""
        return getattr(type(self), method) is not getattr(Linker, method)

    def _link(self, texts: list[str], marked: Sequence[Sequence[Offsets]]) -> Linked:
        if self.links_categories:
            return self._categories.link_many(texts, marked or [()] * len(texts))
        cleaned, edited = self._clean(texts)
        return _as_given(self._revised(cleaned, self._matcher.find(cleaned)), edited)

    def _decided(self, texts: list[str], marked: Sequence[Sequence[Offsets]]) -> Linked:
        found = self._link(texts, marked)
        if not self.graph.has_decisions:
            return found
        if self.links_categories:  # a decided node would stand where only categories do
            return decided.without_rejected(found, texts, self.graph.decisions)
        return decided.overruled(found, texts, self.graph.decisions, self.nested)

    def _clean(self, texts: list[str]) -> tuple[list[str], dict[int, CleanText]]:
        """Return the cleaned texts and, by their numbers, those that differ from the given."""
        cleaned, edited = list(texts), {}
        for number, text in enumerate(texts):
            if not is_plain(text) and (clean := clean_text(text, self.graph)).maps:
                cleaned[number], edited[number] = clean.text, clean
        return cleaned, edited

    def _revised(self, texts: Sequence[str], found: Linked) -> Linked:
        """Revise, one by one, the few mentions in lists, abbreviations and shouted texts."""
        lists = coordination.lists(texts, found, self._matcher)
        defined = [abbreviations.defined_in(text, self.graph) for text in texts]
        spans = [
            _spans_to_revise(text, lists.get(n, {}), defined[n]) for n, text in enumerate(texts)
        ]
        if not any(spans):
            return found
        is_revised = found.overlaps(texts, spans)
        revised = []
        for number, mentions in enumerate(found.where(is_revised).by_text()):
            text = texts[number]
            if is_shouted(text):
                mentions = [m for m in mentions if not self._is_stop_word(text[m.start : m.end])]
            else:
                if number in lists:
                    mentions = coordination.with_lists(mentions, lists[number])
                mentions = abbreviations.apply(defined[number], text, mentions, self.graph)
            revised.append(mentions)
        return found.replacing(is_revised, Linked.of(revised))

    def nested(self, text: str, outer: Sequence[Mention]) -> list[Mention]:
        """Return the names that begin inside these mentions, as "door" in "revolving door"."""
        if self.links_categories or all(text[m.start : m.end].isalpha() for m in outer):
            return []
        return self.nested_in_many([text], Linked.of([outer])).by_text()[0]

    def nested_in_many(self, texts: Sequence[str], outer: Linked) -> Linked:
        """Return the `nested` names of many texts, given their mentions."""
        if self.links_categories:
            return Linked.of([[] for _ in texts])
        cleaned, edited = self._clean(list(texts))
        every = _as_given(self._matcher.find(cleaned, overlapping=True), edited)
        return every.where(_is_nested(texts, every, outer))

    def link_nested(self, texts: Sequence[str], marked: Sequence[Sequence[Offsets]] = ()) -> Linked:
        """Link each text, and put its `nested` names before its mentions."""
        if self.links_categories:
            return self.link_many(texts, marked)
        texts = list(texts)
        cleaned, edited = self._clean(texts)
        every = self._matcher.find(cleaned, overlapping=True)
        if self.graph.has_decisions or any(
            map(self._overrides, ("__call__", "link_many", "_link"))
        ):
            outer = self.link_many(texts, marked)
        else:
            longest = every.where(leftmost_longest(*every.places(cleaned).T))
            outer = _as_given(self._revised(cleaned, longest), edited)
        every = _as_given(every, edited)
        if self.graph.has_decisions:
            every = decided.without_rejected(every, texts, self.graph.decisions)
        both = Linked.joined([every.where(_is_nested(texts, every, outer)), outer])
        in_pairs = both.of_texts(np.arange(2 * len(texts)).reshape(2, -1).T.ravel())
        return in_pairs._replace(first_mentions=in_pairs.first_mentions[::2])

    def adopt(self, text: str, given: Sequence[Mapping[str, Any]]) -> list[Mention]:
        """Take another linker's mentions, written as `link --json` writes them or with one `id`."""
        mentions = []
        for mention in given:
            if mention.get("graph", self.graph.name) != self.graph.name:
                continue
            weights: dict[int, float] = {}
            for candidate in mention.get("candidates") or [mention]:
                entity = self.graph.index(str(candidate.get("id")))
                if entity is None:
                    raise KnowgraftError(
                        f"The mention {text[mention['start'] : mention['end']]!r} names the entity "
                        f"{candidate.get('id')!r}, which is not in {self.graph.name}. With several "
                        'graphs, give each mention a "graph".'
                    )
                weights[entity] = max(as_number(candidate.get("score", 1)) or 0, 1e-6)
            candidates = ranked(weights, self.options.max_candidates)
            mentions.append(Mention(mention["start"], mention["end"], *candidates))
        return without_overlaps(mentions)

    def by_ids(self, start: int, end: int, given: Sequence[str]) -> Mention | None:
        """Return the mention of a span whose ids are known, if the graph has any of them."""
        from knowgraft.graph import ids  # slow to import

        weights = {node: 1.0 for id in given for node in ids.resolve(self.graph, id)}
        if weights and self.links_categories:
            weights = self._categories.weights(Mention(start, end, *ranked(weights, None)))
        most = self.options.max_candidates
        return Mention(start, end, *ranked(weights, most)) if weights else None


def _spans_to_revise(
    text: str, lists: coordination.Lists, defined: abbreviations.Uses
) -> list[Offsets]:
    if is_shouted(text):
        return [(0, len(text))]
    spans = [(whole.start, whole.end) for whole in lists.values()]
    for definition, uses in defined.items():
        spans += [definition.span, definition.long_form, *uses]
    return spans


def _as_given(found: Linked, edited: Mapping[int, CleanText]) -> Linked:
    """Map the offsets of mentions from the cleaned texts back to the given ones."""
    if not edited:
        return found
    offsets = found.offsets.copy()
    for number, clean in edited.items():
        if len(spans := offsets[slice(*found.first_mentions[number : number + 2])]):
            spans[:] = list(itertools.starmap(clean.original_span, spans.tolist()))
    return found._replace(offsets=offsets)


def _is_nested(texts: Sequence[str], every: Linked, outer: Linked) -> np.ndarray:
    """Tell which matches begin inside an outer mention of several words, and are not outer."""
    joined, spans, outer_spans = "".join(texts), every.places(texts), outer.places(texts)
    is_phrase = [not joined[start:end].isalpha() for start, end in outer_spans.tolist()]
    phrases = outer_spans[np.array(is_phrase, bool)]
    opened, closed = (np.sort(edge).searchsorted(spans[:, 0], "right") for edge in phrases.T)
    packing = np.array([len(joined) + 1, 1])
    return (opened > closed) & ~ragged.among(spans @ packing, np.sort(outer_spans @ packing))
