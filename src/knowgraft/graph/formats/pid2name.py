"""FewRel's list of Wikidata's properties: each id with its name and its description."""

import re

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.json_files import parse_json
from knowgraft._support.files.source import Source
from knowgraft.graph.builder import GraphBuilder

_TEXT = r'"(?:[^"\\]|\\.)*"'
_ENTRY = rf'\s*"P\d+"\s*:\s*\[\s*{_TEXT}\s*,\s*{_TEXT}\s*\]\s*'
_NO_DESCRIPTION = "No description defined"


def detect(source: Source) -> bool:
    """Check the file's name too: two synonyms for each product P1, P2 and so on look the same."""
    return "pid2name" in source.name and re.match(rf"\{{{_ENTRY}", source.head) is not None


def read(source: Source, builder: GraphBuilder) -> None:
    content = parse_json(source.text(), source)
    if not isinstance(content, dict):
        raise KnowgraftError(f"{source}: expected an object that maps ids to names.")
    for id, entry in content.items():
        if not isinstance(entry, list) or [*map(type, entry)] != [str, str]:
            raise KnowgraftError(f"{source}: expected a name and a description for {id}.")
        name, description = entry
        builder.entity(id, name, definition=None if description == _NO_DESCRIPTION else description)
