"""The NCI Thesaurus's flat file. It has no header, and bars divide the lists in its cells."""

import re

from knowgraft._support.files.source import Source
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats.rdf_vocabulary import RETIRED_STATUS

_FIRST_ROW = re.compile(r"(C\d+)\t<http://ncicb\.nci\.nih\.gov/\S*#\1>\t")
_COLUMNS = 8
"""Code, IRI, parents, names, definition, display name, statuses and semantic types."""


def detect(source: Source) -> bool:
    return _FIRST_ROW.match(source.head) is not None


def read(source: Source, builder: GraphBuilder) -> None:
    for number, line in source.numbered(assume="utf-8"):
        cells = line.split("\t")
        cells += [""] * (_COLUMNS - len(cells))
        code, iri, definition = cells[0], cells[1].strip("<>"), cells[4]
        parents, names, _, shown, statuses, types = (
            [*filter(None, cell.split("|"))] for cell in cells[2:_COLUMNS]
        )
        if not names:
            builder.skip(source.at(number), "expected names in the fourth column")
        elif any(map(RETIRED_STATUS.match, statuses)):
            builder.retire(code, names[0])
        else:
            aliases = [*names[1:], *shown]
            builder.entity(code, names[0], aliases=aliases, definition=definition, types=types)
            builder.other_id(code, iri)
            for parent in parents:
                builder.triple(code, "is_a", parent)
                builder.is_stub.setdefault(parent, True)
