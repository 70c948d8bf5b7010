"""A column of terms: telling it from a corpus, and ranking its terms."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.report import without_warnings
from knowgraft.data.corpus import column_texts
from knowgraft.data.detection import open_input
from knowgraft.data.examples import Example
from knowgraft.data.options import DataOptions
from knowgraft.data.terms import TERM_COLUMNS
from knowgraft.graph.decisions import Decisions
from knowgraft.reviewing.phrases.nearest import NodeFinder
from knowgraft.reviewing.phrases.ranking import Ranked
from knowgraft.reviewing.phrases.sample import Passage, Sample
from knowgraft.text.cleaning import CleanText
from knowgraft.text.opposites import without_denial
from knowgraft.text.tokens import inside_word, split_words

_SAMPLED_TEXTS = 1000
_TYPICAL_WORDS, _MOST_WORDS = 3, 8
_SENTENCE_ENDS = tuple(".!?。！？؟।")
_LEAST_SHORTLIST, _SHORTLIST_PER_ROW = 5000, 10
_LEAST_DOUBT = 0.02


def has_term_column(data: Any, options: DataOptions) -> bool:
    """Tell whether the data is a table with a column such as `term`, and none called `text`."""
    if options.text_columns or column_texts(data) is not None:
        return False
    with suppress(KnowgraftError), without_warnings():  # it may be no table at all
        given = open_input(data, options, labelled=False, remembered={}, keep=False)
        given.headers = TERM_COLUMNS
        is_table = given.memory is not None or len(given.sources) == 1
        return is_table and given.table.find(*TERM_COLUMNS) is not None and not given.has("text")
    return False


def look_like_terms(examples: Iterable[Example]) -> bool:
    """Tell whether most of the first texts have very few words, and are no sentences."""
    with without_warnings():
        texts = (text.strip() for example in examples for text in example.segments)
        first = list(itertools.islice(filter(None, texts), _SAMPLED_TEXTS))
    sizes = sorted(_count_words(text[:200]) for text in first)
    if not sizes or 2 * sum(text.endswith(_SENTENCE_ENDS) for text in first) >= len(first):
        return False
    return sizes[len(sizes) // 2] <= _TYPICAL_WORDS and sizes[len(sizes) * 9 // 10] <= _MOST_WORDS


def _count_words(text: str) -> float:
    """Count words. In a script that has no spaces, two characters count as one."""
    words = [word for word in split_words(text) if word[0].isalpha()]
    return sum(1 if inside_word(word + word, len(word)) else 0.5 for word in words)


def term_passages(examples: Iterable[Example]) -> Iterator[Passage]:
    for example in examples:
        start, end = example.marked[0]
        yield Passage(example.id, 0, start, CleanText(example.texts[0][start:end]))


def rank_terms(
    sample: Sample, finder: NodeFinder, decisions: Decisions, count: int
) -> list[Ranked]:
    """Rank the undecided terms by the number of wrong answers that `lookup` expects for each."""
    spellings: dict[str, Counter[str]] = defaultdict(Counter)
    first_spans: dict[str, list[int]] = {}
    for start, passage in zip(sample.starts, sample.passages, strict=True):
        if any(map(str.isalnum, term := " ".join(passage.text.split()))):
            spellings[decisions.key(term)][term] += 1
            first_spans.setdefault(term, [start, start + len(passage.text)])
    groups = sorted(spellings.values(), key=Counter.total, reverse=True)
    undecided = (g for g in groups if not _is_decided(g.most_common(1)[0][0], decisions))
    groups = list(itertools.islice(undecided, max(_LEAST_SHORTLIST, _SHORTLIST_PER_ROW * count)))
    terms = [group.most_common(1)[0][0] for group in groups]
    ranked = [
        Ranked(term, group.total(), nearest, [first_spans[written] for written in group])
        for term, group, nearest in zip(terms, groups, finder(terms, quick=False), strict=True)
    ]
    ranked = _without_denials(ranked, decisions)
    ranked.sort(key=lambda one: -one.occurrences * max(1 - one.nearest.confidence, _LEAST_DOUBT))
    return ranked[:count]


def count_terms(listed: Sequence[str], terms: Iterable[str], decisions: Decisions) -> list[int]:
    """Count the terms that each listed one stands for, as `rank_terms` groups them."""
    counts = dict.fromkeys(map(decisions.key, listed), 0)
    for term, times in Counter(terms).items():
        key = decisions.key(term)
        key = key if key in counts else decisions.key(_affirmed(term, decisions))
        if key in counts:
            counts[key] += times
    return [counts[decisions.key(term)] for term in listed]


def _without_denials(ranked: list[Ranked], decisions: Decisions) -> list[Ranked]:
    """Move each negated term to the row of what it denies, whose decision `lookup` applies to it.

    A decision on "no seizures" itself would make `link` take those words for an affirmed mention.
    """
    rows: dict[str, Ranked] = {}
    for one in sorted(ranked, key=lambda one: one.nearest.is_negated):
        phrase = _affirmed(one.phrase, decisions) if one.nearest.is_negated else one.phrase
        row = rows.get(key := decisions.key(phrase)) or Ranked(phrase, 0, one.nearest, [])
        rows[key] = row._replace(
            occurrences=row.occurrences + one.occurrences, spans=[*row.spans, *one.spans]
        )
    return [*rows.values()]


def _affirmed(term: str, decisions: Decisions) -> str:
    return without_denial(term, decisions.graph.languages[0]) or term


def _is_decided(term: str, decisions: Decisions) -> bool:
    return term in decisions or _affirmed(term, decisions) in decisions
