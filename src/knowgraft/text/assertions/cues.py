"""Reading cue files, which list a language's phrases by their role. See docs/assertions.md."""

import configparser
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from importlib.resources import files
from pathlib import Path

from knowgraft._support.errors import KnowgraftError, LimitError, unknown
from knowgraft._support.report import shorten
from knowgraft.text.assertions.statuses import STATUSES
from knowgraft.text.language import base_language, dictionary_code, standard_tags
from knowgraft.text.normalising import fold, unaccented
from knowgraft.text.stop_words import stop_words
from knowgraft.text.tokens import split_words

CueFiles = str | Path | Sequence[str | Path] | None
Phrase = tuple[str, ...]
NamedText = tuple[str, str]
"""A cue file's name and its content."""

POSITIONS = ("before", "just before", "prefix", "after", "just after", "answer")
CUE_ROLES = {
    f"{status} {position}": (status, position) for status in STATUSES for position in POSITIONS
}
_HEADING_ROLES = ("headings", *(f"{status} heading" for status in STATUSES))
_WORD_ROLES = (
    *("verbs", "subjects", "possessives", "affirming", "tests", "abbreviations"),
    *("before a year", "not past"),
)
_ROLES = (
    *CUE_ROLES,
    *_HEADING_ROLES,
    *_WORD_ROLES,
    *(f"ends {status}" for status in STATUSES),
    *("ends clause", "ends all", "false cues", "results", "prepositions", "and", "or"),
)
_MAX_PHRASES = 100_000
_SYNTAX = re.compile("([(|)])")
_LIST_NAME = re.compile(r"\$\w+")
_SEPARATOR = re.compile("[,\n]")


@dataclass(slots=True)
class Node:
    """A node of a trie of words. `roles` are those of the phrase that ends here."""

    children: dict[str, "Node"] = field(default_factory=dict)
    roles: frozenset[str] = frozenset()
    cues: tuple[tuple[str, str], ...] = ()
    """The status and the position of each role that is a cue."""


class Lexicon:
    """The cues and function words of one language."""

    def __init__(self, language: str, phrases: dict[Phrase, set[str]]) -> None:
        self.stop_words = stop_words(language)
        self.trie: dict[str, Node] = {}
        self.headings: dict[Phrase, list[str]] = {}
        self.words: dict[str, set[str]] = {role: set() for role in _WORD_ROLES}
        self.triggers: set[str] = set()
        """A word of each cue. A sentence that has none of them has no cue."""
        self.statuses: set[str] = set()
        """The statuses that have any cue."""
        self.negations: set[str] = set()
        """The single words that negate what follows them."""
        for phrase in sorted(phrases, key=len):
            self._add(phrase, phrases[phrase])

    def _add(self, phrase: Phrase, roles: set[str]) -> None:
        if "false cues" in roles:
            roles = roles.difference(CUE_ROLES, _HEADING_ROLES[1:])
        if not roles.isdisjoint(_HEADING_ROLES):
            self.headings[phrase] = [status for status in STATUSES if f"{status} heading" in roles]
            self.statuses.update(self.headings[phrase])
        for role in roles.intersection(_WORD_ROLES):
            self.words[role].update(phrase)
        if not (roles := roles.difference(_HEADING_ROLES, _WORD_ROLES)):
            return
        # "Not seen" follows what it negates, but its "not" still reaches on: "not seen any leak".
        follows = not roles.isdisjoint(("negated after", "negated answer"))
        if follows and len(phrase) > 1 and not self.negations.isdisjoint(phrase):
            roles.add("negated before")
        precedes = not roles.isdisjoint(("negated before", "negated just before"))
        if precedes and len(phrase) == 1 and "results" not in roles:
            self.negations.update(phrase)
        children = self.trie
        for word in phrase:
            node = children.get(word) or children.setdefault(word, Node())
            children = node.children
        node.roles = frozenset(roles)
        node.cues = tuple(CUE_ROLES[role] for role in sorted(roles) if role in CUE_ROLES)
        self.statuses.update(status for status, _ in node.cues)
        if node.cues and self.triggers.isdisjoint(phrase):
            self.triggers.add(
                max(phrase, key=lambda word: (word not in self.stop_words, len(word)))
            )


@lru_cache(1 << 16)
def word_key(word: str) -> str:
    """Return the form in which words are compared. All numbers are the same."""
    return "0" if word[0].isdigit() else fold(word)


def phrase_key(text: str) -> Phrase:
    """Return the form in which phrases are compared."""
    return tuple(map(word_key, split_words(text)))


@lru_cache(32)
def read_lexicon(language: str, user_files: tuple[NamedText, ...]) -> Lexicon:
    """Join a language's shipped cues, if it has any, with those of the user's files."""
    code = dictionary_code(language)
    shipped = files(__package__).joinpath("languages", f"{code}.ini")
    sources = [(shipped.name, shipped.read_text("utf-8"))] if shipped.is_file() else []
    phrases: dict[Phrase, set[str]] = {}
    for name, content in (*sources, *user_files):
        for section, role, phrase in _read_phrases(name, content):
            if section in (language, code):
                phrases.setdefault(phrase, set()).add(role)
    # Writers drop accents, but in the shortest words an accent tells "è" from "e".
    for phrase, roles in list(phrases.items()):
        if not "".join(phrase).isascii():
            bare = tuple(unaccented(word) if len(word) > 2 else word for word in phrase)
            phrases.setdefault(bare, roles)
    return Lexicon(language, phrases)


def _read_phrases(name: str, content: str) -> Iterator[tuple[str, str, Phrase]]:
    """Yield the language, the role and the words of each phrase in a file."""
    parser = _parse(name, content)
    for section in parser.sections():
        try:
            language = base_language(standard_tags(section) or "und")
        except KnowgraftError as error:
            raise KnowgraftError(f"{name}, [{section}]: {error}") from None
        lists: dict[str, str] = {}
        for role, listed in parser[section].items():
            where = f"{name}, [{section}] {role}"
            patterns = _patterns(listed, lists, where)
            if role.startswith("$"):
                lists[role] = f"({'|'.join(patterns)})"
            elif role in _ROLES:
                texts = (text for pattern in patterns for text in _expand(pattern, where))
                yield from ((language, role, key) for key in map(phrase_key, texts) if key)
            else:
                raise unknown("key", role, _ROLES, f"{name}, [{section}]")


def _parse(name: str, content: str) -> configparser.ConfigParser:
    parser = configparser.ConfigParser(interpolation=None, delimiters="=", default_section="")
    expected = 'Expected a language, such as [en], and then lines such as "negated before = no".'
    try:
        parser.read_string("\n".join(content.splitlines()), name)
    except (configparser.DuplicateOptionError, configparser.DuplicateSectionError) as error:
        problem = f"{name}, line {error.lineno}: this was given before. Join the two."
        raise KnowgraftError(problem) from None
    except configparser.ParsingError as error:
        line = getattr(error, "lineno", None) or error.errors[0][0]
        raise KnowgraftError(f"{name}, line {line}: not a line of a cue file. {expected}") from None
    if not parser.sections():
        raise KnowgraftError(f"{name}: the cue file is empty. {expected}")
    return parser


def _patterns(listed: str, lists: dict[str, str], where: str) -> list[str]:
    """Split a value into its patterns, and put each named list in the place of its name."""

    def named_list(name: re.Match[str]) -> str:
        if name[0].lower() not in lists:
            raise unknown("list", name[0], lists, where)
        return lists[name[0].lower()]

    patterns = filter(None, map(str.strip, _SEPARATOR.split(listed)))
    return [_LIST_NAME.sub(named_list, pattern) for pattern in patterns]


def _expand(pattern: str, where: str) -> list[str]:
    """Return the texts that a pattern stands for: "ruled" and "rules" for "rule(d|s)"."""
    where = f"{where}: {shorten(pattern, 60)!r}"
    stray = f'{where} has a stray bracket or bar. Write a choice as "(is|was) absent".'
    texts = [""]
    # For each open bracket: the texts before it, and its options so far.
    choices: list[tuple[list[str], list[str]]] = []
    for piece in _SYNTAX.split(pattern):
        if piece == "(":
            choices.append((texts, []))
            texts = [""]
        elif piece not in ("|", ")"):
            texts = [text + piece for text in texts]
        elif not choices:
            raise KnowgraftError(stray)
        elif piece == "|":
            choices[-1][1].extend(texts)
            texts = [""]
        else:
            before, options = choices.pop()
            options += texts
            if len(before) * len(options) > _MAX_PHRASES:
                raise LimitError(f"{where} stands for over {_MAX_PHRASES:,} phrases. Split it.")
            texts = [left + right for left in before for right in options]
    if choices:
        raise KnowgraftError(stray)
    return texts
