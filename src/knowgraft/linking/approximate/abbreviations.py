"""The meanings of abbreviations: from their definitions in a text, or else guessed."""

from collections.abc import Iterator, Sequence
from operator import attrgetter

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate import modifiers
from knowgraft.linking.approximate.document import MatchedDocument, strongest
from knowgraft.linking.approximate.proposals import Match
from knowgraft.linking.approximate.search import Rewrite, Search
from knowgraft.linking.approximate.vocabulary import WordToken
from knowgraft.linking.mentions import ranked
from knowgraft.scoring.linear import Features
from knowgraft.text import abbreviations, names
from knowgraft.text.analyzer import Role
from knowgraft.text.tokens import Offsets

_PREFIX = 5
"""Words that begin with the same five letters count as one when a long form is checked."""
_WHOLENESS = 2
"""In log odds, how much better it is to match all of a long form than its last words."""
_SUPPORT = 10
"""How much likelier a meaning of a short form is when the text also spells that entity out."""


InLongerNames = dict[tuple[str, Offsets], list[Match]]
"""By a short form and a use of it, the matches that it is a part of once it is spelt out."""


def in_longer_names(documents: Sequence[MatchedDocument], search: Search) -> list[InLongerNames]:
    """Read "PAH-deficient" as "phenylalanine hydroxylase deficient"."""
    found: list[InLongerNames] = [{} for _ in documents]
    expanded = [
        (by_use, short, use, rewrite)
        for by_use, document in zip(found, documents, strict=True)
        for (short, _, long_form), uses in document.definitions.items()
        for use in uses
        if (rewrite := _expanded(document, use, long_form))
    ]
    matches = search.rewritten([rewrite for *_, rewrite in expanded])
    for (by_use, short, use, _), around in zip(expanded, matches, strict=True):
        by_use[short, use] = [match for match in around if match.span != use]
        for match in by_use[short, use]:
            match.features["expanded"] = 1
    return found


def _expanded(document: MatchedDocument, use: Offsets, long_form: Offsets) -> Rewrite | None:
    tokens, places, spelled_out = (
        document.tokens,
        document.places(*use),
        document.places(*long_form),
    )
    sides = [at for at in (places.start - 1, places.stop) if 0 <= at < len(tokens)]
    if not (places and spelled_out and any(tokens[at].word.is_in_phrases for at in sides)):
        return None
    new = [WordToken(*use, tokens[at].word, tokens[at].fillers) for at in spelled_out]
    new[0] = WordToken(*use, new[0].word, tokens[places.start].fillers)
    return Rewrite.of(document.text, tokens, places, new)


class AbbreviationResolver:
    def __init__(
        self, document: MatchedDocument, longer: InLongerNames, graph: KnowledgeGraph
    ) -> None:
        self._document, self._longer, self._graph = document, longer, graph
        self._spelled_out: list[Match] = []
        self._ending_at: dict[int, list[Match]] = {}
        for match in document.best():
            if "code" not in match.features:
                self._spelled_out.append(match)
                self._ending_at.setdefault(match.end, []).append(match)

    def resolve(self) -> None:
        document, guessed = self._document, self._guessed_meanings()
        uses = abbreviations.find_uses(document.text, guessed)
        self._prefer_entities_spelled_out()
        for (short, _, long_form), defined_uses in document.definitions.items():
            self._define(short, long_form, defined_uses)
        for short, (meaning, feature) in guessed.items():
            document.add(_copies(meaning, uses[short], {feature: 1}))

    def _define(self, short: str, long_form: Offsets, uses: list[Offsets]) -> None:
        """Replace the graph's meanings by the text's definition, even if that names nothing."""
        document = self._document
        in_graph = [entity for use in uses[:1] for m in document.at(use) for entity in m.entities]
        meaning = self._meaning(long_form)
        if meaning is None and in_graph and all(map(self._has_only_codes, in_graph)):
            return  # the graph gives no long form that the text's could contradict
        is_whole = meaning is not None and meaning.start <= long_form[0]
        if meaning and not is_whole:
            document.add([modifiers.around(meaning, *long_form, {"widened_to_long_form": 1})])
        for use in uses:
            document.add(self._longer.get((short, use), ()))
            for match in document.at(use):
                match.features["overruled"] = 1
                document.score(match)

        if meaning and is_whole:
            document.add(_copies(meaning, uses, {"graph_agrees": meaning.entities[0] in in_graph}))
        elif (entity := self._supported_entity(in_graph, long_form)) is not None:
            document.add(Match(*use, (entity,), (1.0,), "abbreviation", {}) for use in uses)
        elif meaning:
            document.add(_copies(meaning, uses, {"by_head_words": 1}))

    def _has_only_codes(self, entity: int) -> bool:
        """Tell whether every name of an entity is a code, unless definitions always overrule."""
        node, rules = self._graph.entity(entity), self._graph.about.link_rules
        is_code = map(names.looks_like_code, [node.label, *node.aliases])
        return all(is_code) and not rules.strict_definitions

    def _meaning(self, long_form: Offsets) -> Match | None:
        """Return the match of the whole long form if it is likely, or else of its last words."""
        start, end = long_form

        def merit(match: Match) -> float:
            return match.strength + (_WHOLENESS if match.start <= start else 0)

        return max(self._ending_at.get(end, ()), key=merit, default=None)

    def _supported_entity(self, entities: list[int], long_form: Offsets) -> int | None:
        """Return the graph's meaning of a short form, if its names have most of the long form."""
        words = self._document.words(*long_form)
        wanted = {word.folded[:_PREFIX] for word in words if word.role is Role.CONTENT}

        def shared(entity: int) -> int:
            node = self._graph.entity(entity)
            in_names = names.key(" ".join([node.label, *node.aliases])).split()
            return len(wanted.intersection(word[:_PREFIX] for word in in_names))

        best = max(entities, key=shared, default=None)
        return best if best is not None and shared(best) > len(wanted) / 2 else None

    def _guessed_meanings(self) -> dict[str, tuple[Match, str]]:
        """Give each undefined short form a name with its initials, or the name before it."""
        document, guessed = self._document, {}
        likely = [match for match in self._spelled_out if match.log_odds > 0]
        for match in sorted(likely, key=attrgetter("strength")):
            initials = "".join([word.text[0] for word in document.words(*match.span)]).upper()
            if len(initials) > 1 and initials.isupper() and initials in document.written:
                guessed[initials] = match, "by_initials"
        for short, bracket in abbreviations.bracketed(document.text):
            if before := strongest(self._ending_at.get(bracket - 1, ())):
                guessed.setdefault(short, (before, "by_place"))
        defined = document.abbreviations.definitions
        return {short: guessed[short] for short in guessed if short not in defined}

    def _prefer_entities_spelled_out(self) -> None:
        named = {match.entities[0] for match in self._spelled_out if match.log_odds > 0}
        for match in self._document.matches():
            name = self._document.text[match.start : match.end]
            if not named.isdisjoint(match.entities) and names.looks_like_code(name):
                pairs = zip(match.entities, match.priors, strict=True)
                weights = {e: prior * (_SUPPORT if e in named else 1) for e, prior in pairs}
                match.entities, match.priors = ranked(weights, None)
                match.features["code_spelled_out"] = 1
                self._document.score(match)


def _copies(meaning: Match, uses: list[Offsets], features: Features) -> Iterator[Match]:
    features = features | {"long_form_log_odds": meaning.log_odds}
    for start, end in uses:
        yield Match(start, end, meaning.entities, meaning.priors, "abbreviation", dict(features))
