"""Applying a graph's `LinkRules` to the structure of a text. Both linkers start here."""

from knowgraft.graph.store import KnowledgeGraph
from knowgraft.text import names
from knowgraft.text.cleaning import CleanText, clean, is_plain
from knowgraft.text.lemmas import is_dictionary_word

_TEXT_RULES = {
    "cleans_text": True,
    "script_variants": True,
    "prefers_same_case": True,
    "strict_definitions": False,
}


def with_current_text_rules(graph: KnowledgeGraph) -> KnowledgeGraph:
    """Give an older graph those of today's rules that need no new index.

    Never do this to the graph of a network, which was trained on the mentions of the old rules.
    """
    return graph.with_link_rules(_TEXT_RULES)


def clean_text(text: str, graph: KnowledgeGraph) -> CleanText:
    """Return the text in which to seek a graph's names, with a map back to the given one."""
    if is_plain(text) or not graph.about.link_rules.cleans_text:
        return CleanText(text)
    languages = graph.languages

    def begins_name(words: str) -> bool:
        return any(graph.keys.iterkeys(names.key(words)))

    def is_word(word: str) -> bool:
        return any(is_dictionary_word(word.lower(), language) for language in languages)

    return clean(text, begins_name, is_word)
