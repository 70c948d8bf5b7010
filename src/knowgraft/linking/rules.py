"""What each revision of the exact linker's rules does.

A graph records its revision, as `link_rules`. A stored network was trained on the mentions of that
revision, and must go on getting the same ones.
"""

from typing import NamedTuple

from knowgraft.graph.store import LINK_RULES, KnowledgeGraph


class LinkRules(NamedTuple):
    respellings: bool = True
    """Greek and stroked letters, numerals, inflected names and codes such as "HER2" link."""
    short_form_first: bool = True
    """"WD (Wilson disease)" defines an abbreviation."""
    unknown_long_forms: bool = True
    """An abbreviation may keep its link where its long form names nothing in the graph."""
    strict_definitions: bool = False
    """Only Schwartz and Hearst's algorithm finds a long form, and the last definition counts."""


_BY_REVISION = {
    1: LinkRules(
        respellings=False, short_form_first=False, unknown_long_forms=False, strict_definitions=True
    ),
    2: LinkRules(strict_definitions=True),
    LINK_RULES: LinkRules(),
}


def link_rules(graph: KnowledgeGraph) -> LinkRules:
    """Return the rules that a graph was built with. A later release's graph gets the newest."""
    return _BY_REVISION[min(graph.about.link_rules, LINK_RULES)]
