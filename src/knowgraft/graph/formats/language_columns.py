"""Tables with a column for each language, such as label_en and label_fi."""

import re
from collections import defaultdict

from knowgraft._support.files.table import Table
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats.term_columns import NAMES

# The tags "id" and "no" are left out, because they end headings such as term_id and item_no.
_TAGS = """
    ar bg ca cs cy da de el en es et eu fa fi fr ga he hi hr hu is it ja ko lt lv mt nb nl nn pl pt
    ro ru se sk sl sq sr sv sw th tr uk vi zh
""".split()
_TAG_BY_NAME = dict(
    pair.split(":")
    for pair in """
        english:en german:de french:fr spanish:es italian:it dutch:nl portuguese:pt russian:ru
        polish:pl swedish:sv finnish:fi danish:da chinese:zh japanese:ja korean:ko arabic:ar
    """.split()
)
_FIELD = (
    r"(?:pref(?:erred)?|alt|hidden)?[ _]?"
    r"(?:label|name|term|title|synonym|alias|definition|description)(?:e?s)?"
)
_NAME_FIELD = re.compile(r"(?!alt|hidden).*(label|name|term|title)s?")
_LANGUAGE = rf"(?:{'|'.join([*_TAG_BY_NAME, *_TAGS])})(?:[-_][a-z]{{2,4}})??"
_HEADINGS = [
    re.compile(rf"(?P<field>{_FIELD})[ _@.:(\[-]*(?P<tag>{_LANGUAGE})[)\]]?"),
    re.compile(rf"(?P<tag>{_LANGUAGE})[ _.-]+(?P<field>{_FIELD})"),
    re.compile(rf"(?P<tag>{'|'.join([*_TAG_BY_NAME, *_TAGS])})(?P<field>)"),
]


def field_and_tag(heading: str) -> tuple[str, str] | None:
    """Split a heading into its field and its language tag, or return None if it has no tag.

    label_en, "Label (EN)" and english_label all give ("label", "en"). A bare "en" holds names.
    """
    for pattern in _HEADINGS:
        if match := pattern.fullmatch(heading.lower()):
            return match["field"] or "name", _TAG_BY_NAME.get(match["tag"], match["tag"])
    return None


def select_language(table: Table, builder: GraphBuilder) -> Table:
    """Return the table in the graph's languages: label_en becomes `label`, and label_fi goes.

    Names in any but the main language become columns of synonyms.
    """
    by_field: dict[str, dict[str, int]] = defaultdict(dict)
    for column, heading in enumerate(table.columns):
        if found := field_and_tag(heading):
            by_field[found[0]][found[1]] = column
    # One column called "de" or "is" may be anything.
    tagged = [column for columns in by_field.values() for column in columns.values()]
    if not tagged or (len(tagged) == 1 and len(table.columns[tagged[0]]) == 2):
        return table
    kept = {name: column for column, name in enumerate(table.columns) if column not in tagged}
    for field, columns in by_field.items():
        untagged = table.find(field)
        chosen = _by_language(columns, untagged, builder)
        if not chosen:  # another language is better than no names at all
            chosen = [min(columns.values())]
            if _NAME_FIELD.fullmatch(field) and table.find(*NAMES) is None:
                builder.names_by_language.update(dict.fromkeys(columns, len(table.sample)))
        if chosen[0] != untagged:
            kept = {name: column for name, column in kept.items() if column != untagged}
            kept[field] = chosen[0]
        if not field.startswith(("definition", "description")):
            # The number only keeps the heading apart from the table's own synonym_2.
            kept |= {f"synonym_0{column}": column for column in chosen[1:]}
    table.note_unused(kept.values())
    return table.view(kept)


def _by_language(columns: dict[str, int], untagged: int | None, builder: GraphBuilder) -> list[int]:
    """List the best column for each of the graph's languages. An untagged one fills any gap."""
    matches = [(builder.language_match(tag), column) for tag, column in columns.items()]
    best: dict[int, int] = {}
    for match, column in sorted((match, column) for match, column in matches if match):
        best.setdefault(match.position, column)
    positions = range(len(builder.about.language.split(",")))
    chosen = dict.fromkeys(best.get(position, untagged) for position in positions)
    return [column for column in chosen if column is not None]
