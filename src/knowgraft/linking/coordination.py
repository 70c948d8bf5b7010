"""Names that share their last words, as in "breast and ovarian cancer"."""

import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

import numpy as np

from knowgraft.linking.matcher import Matcher
from knowgraft.linking.mentions import Mention, ranked
from knowgraft.linking.protocol import Linked
from knowgraft.text.tokens import Offsets

_ENDINGS = (" and ", "or ", "/", "/ ")
_CONJUNCT = re.compile(r"\b([^\W\d_]+)(?: and ?/ ?or | and | or | ?/ ?)$")
_SHORTENED = re.compile(
    r"\b([^\W\d_]{2,30})-(?=(?:, \w{2,30}-){0,6}(?: (?:und|oder|en|of|and|or|och|og) |/)(\w{6,60}))"
)
_SHORTEST_ENDING = 4
_REACH = 40

Lists = dict[Mention, Mention]
"""For the last name of each list in a text, a mention that takes in the item before it too."""


def lists(texts: Sequence[str], found: Linked, matcher: Matcher) -> dict[int, Lists]:
    """Find, by text, the words before "and" or "or" that share the next mention's ending."""
    items, names = [], []
    for row, number, start, end in _phrases(texts, found):
        text = texts[number]
        if word := _conjunct(text, start):
            items.append((row, number, word.start()))
            names.append(word[1] + text[text.index(" ", start) : end])
    others = matcher.find(names).by_text() if names else []
    by_text: dict[int, Lists] = {}
    for (row, number, start), name, own in zip(items, names, others, strict=True):
        if own and own[0][:2] == (0, len(name)):
            other, last = own[0], found.mention(row)
            pairs = zip(other.entities + last.entities, other.priors + last.priors, strict=True)
            candidates = ranked(dict(pairs), matcher.options.max_candidates)
            by_text.setdefault(number, {})[last] = Mention(start, last.end, *candidates)
    return by_text


def shortened_compounds(
    text: str, mentions: Sequence[Mention], matcher: Matcher
) -> Iterator[tuple[Mention, Offsets]]:
    """Read "Kopf- und Rückenschmerzen". Yield a mention of each shortened word, and the last word.

    The mention runs to the end of the list. Only a list whose last word is a name is read.
    """
    if "- " not in text and "-, " not in text:
        return
    spans = {mention[:2] for mention in mentions}
    for found in _SHORTENED.finditer(text):
        if found.span(2) not in spans:
            continue
        endings = [found[2][cut:] for cut in range(2, len(found[2]) - _SHORTEST_ENDING + 1)]
        words = [found[1] + ending for ending in endings]
        for word, in_word in zip(words, matcher.find(words).by_text(), strict=True):
            if in_word and in_word[0][:2] == (0, len(word)):
                yield Mention(found.start(), found.end(2), *in_word[0][2:]), found.span(2)
                break


def with_lists(mentions: list[Mention], lists: Mapping[Mention, Mention]) -> list[Mention]:
    """Put each list in place of the mentions inside it, unless it would cut one in two."""
    widened: list[Mention] = []
    for mention in mentions:
        longer = lists.get(mention)
        if longer and not (widened and widened[-1].start < longer.start < widened[-1].end):
            while widened and widened[-1].end > longer.start:
                widened.pop()
            mention = longer
        widened.append(mention)
    return widened


def _phrases(texts: Sequence[str], found: Linked) -> Iterable[tuple[int, int, int, int]]:
    """Return the row, text and offsets of each mention that has a space in it."""
    joined = "".join(texts)
    if not any(ending in joined for ending in _ENDINGS):
        return ()
    characters = np.frombuffer(joined.encode("utf-32-le", "surrogatepass"), np.uint32)
    (spaces,) = np.append(characters == ord(" "), True).nonzero()
    owners, (starts, ends) = found.owners, found.places(texts).T
    (rows,) = (spaces[spaces.searchsorted(starts)] < ends).nonzero()
    return zip(rows.tolist(), owners[rows].tolist(), *found.offsets[rows].T.tolist(), strict=True)


def _conjunct(text: str, end: int) -> re.Match[str] | None:
    joined = text.endswith(_ENDINGS, 0, end)
    return _CONJUNCT.search(text, max(0, end - _REACH), end) if joined else None
