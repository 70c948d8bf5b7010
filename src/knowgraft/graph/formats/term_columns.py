"""Finding which columns of a term table hold the ids, names, synonyms and so on."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from knowgraft._support.errors import listing
from knowgraft._support.files.cells import as_list, as_number, as_text, list_separator
from knowgraft._support.files.table import Table, plain_name
from knowgraft._support.report import log
from knowgraft.graph.formats.column_values import holds_codes, sample_texts
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.relations import in_words

_IDS = ("id", "identifier", "code", "sku", "cui", "uri", "iri", "key")
NAMES = ("name", "label", "preferredlabel", "preflabel", "preferredname", "preferredterm")
_THINGS = ("term", "title", "product", "concept", "item", "model")
_SYNONYMS = "synonyms synonym aliases alias altlabels altlabel alsoknownas aka othernames".split()
_DEFINITIONS = ("definition", "definitions", "description", "gloss", "summary")
_PARENTS = ("parents", "parent", "parentids", "parentid", "isa", "broader", "subclassof")
TYPES = ("type", "semantictype", "semantictypes", "category", "kind", "class")
_OTHER_IDS = re.compile(
    r"(alt|other|secondary|equivalent|old|previous|former|legacy|obsolete|merged|replaced(?!by))"
    r"[a-z]*(id|identifier|code)s?|sameas|exactmatch|replaces|uri|iri"
)
REPLACEMENTS = ("replacedby", "replacedbyid", "isreplacedby", "termreplacedby", "supersededby")
_HEADINGS = {*_IDS, *NAMES, *_THINGS, *_SYNONYMS, *_DEFINITIONS, *_PARENTS, *TYPES, "brand"}
_MORE_SYNONYMS = re.compile(r"(synonym|alias(es)?|(alt|hidden)label|abbreviation|acronym)s?\d*")
_MAX_DISTINCT_VALUES = 10_000
_MAX_NAME_CHARS = 120


class TermColumns(NamedTuple):
    id: int
    name: int
    synonyms: int | None = None
    definition: int | None = None
    parents: int | None = None
    obsolete: int | None = None
    prior: int | None = None


def is_heading(cell: str) -> bool:
    """Return whether a cell is one of the usual headings of a term table."""
    return plain_name(cell) in _HEADINGS or _name_stem(cell) is not None


def _name_stem(column: str) -> str | None:
    """Return the "disease" of DiseaseName, by which the column DiseaseID can be found."""
    stem = re.fullmatch(r"(?!parent|alt|file|sur|first|last)([a-z]+)name", plain_name(column))
    return stem[1] if stem else None


def find_columns(table: Table, options: GraphOptions) -> TermColumns | None:
    """Return the columns' roles, or None if the table has neither ids nor names."""
    if not table.named and not (options.name_column or options.id_column):
        return _by_position(table)
    synonyms = table.pick(options.synonyms_column, *_SYNONYMS)
    definition = table.pick(options.definition_column, *_DEFINITIONS)
    parents = table.pick(options.parents_column, *_PARENTS)
    obsolete = table.find("obsolete", "isobsolete", "deprecated")
    prior = table.find("prior", "frequency", "popularity")
    id = table.pick(options.id_column, *_IDS)
    name = table.pick(options.name_column, *NAMES)
    if name is None:
        name = _guess_name(table, taken=[id, synonyms, definition, parents, obsolete, prior])
    if name is None and not options.definition_column and _describes_codes(table, id, definition):
        name, definition = definition, None
    if id is None and name is not None:
        id = _guess_id(table, name)
    found = [column for column in (id, name) if column is not None]
    if not found:
        return None
    id, name = found[0], found[-1]  # either stands in for the other
    log.info(f"{table.name}: ids come from {table.columns[id]}, names from {table.columns[name]}.")
    return TermColumns(id, name, synonyms, definition, parents, obsolete, prior)


def _guess_id(table: Table, name: int) -> int | None:
    """Find DiseaseID beside DiseaseName, or else a first column of distinct ids such as firm_id."""
    stem = _name_stem(table.columns[name]) or table.columns[name]
    headings = (f"{thing}{ending}" for thing in (stem, *_THINGS) for ending in _IDS[:3])
    if (id := table.find(*headings)) is not None:
        return id
    is_id = re.fullmatch(r"(?!(?i:parent|alt)).+([ _-](?i:id)|[a-z]I[dD])", table.columns[0])
    return 0 if is_id and len(set(sample_texts(table, 0))) == len(table.sample) else None


def is_uri_list(table: Table) -> bool:
    """Recognise Annif's vocabularies: a URI, its label and perhaps its notation, with no header."""
    uris, labels = sample_texts(table, 0), sample_texts(table, 1)
    are_uris = all(re.match(r"<?https?://", cell) for cell in uris)
    are_labels = len(set(labels)) > 0.9 * len(labels) and not holds_codes(table, 1)
    notations = sample_texts(table, 2) if len(table.columns) > 2 else []
    are_notations = not any("://" in cell for cell in notations)
    return are_uris and len(set(uris)) == len(uris) > 1 and are_labels and are_notations


def _by_position(table: Table) -> TermColumns | None:
    if len(table.columns) == 1:  # a list of names, unless it is prose or markup
        lines = sample_texts(table, 0)
        names = [line for line in lines if len(line) <= _MAX_NAME_CHARS and line[0] not in "<{@"]
        return TermColumns(0, 0) if len(names) > 0.9 * len(lines) else None
    return TermColumns(0, 1) if len(table.columns) == 2 or is_uri_list(table) else None


def _describes_codes(table: Table, id: int | None, description: int | None) -> bool:
    """Return whether the table lists codes with short descriptions, which then serve as names."""
    if id is None or description is None:
        return False
    texts = sample_texts(table, description)
    is_short = sum(len(text) <= _MAX_NAME_CHARS for text in texts) > len(texts) / 2
    is_code = holds_codes(table, id) or plain_name(table.columns[id]) in ("code", "sku")
    return is_short and is_code


def _guess_name(table: Table, taken: Sequence[int | None]) -> int | None:
    """Find a column of short texts that hardly repeat: product_name, say, but not brand_name."""

    def could_hold_names(column: int) -> bool:
        values = sample_texts(table, column)
        texts = {value for value in values if as_number(value) is None and len(value) < 200}
        is_code = re.search("(id|ids|code)$", plain_name(table.columns[column]))
        return column not in taken and not is_code and len(texts) > 0.7 * len(table.sample)

    def has_name_heading(column: int) -> bool:
        if stem := _name_stem(table.columns[column]):
            return stem in _THINGS or stem not in _HEADINGS
        return plain_name(table.columns[column]) in _THINGS

    if not any(map(is_heading, table.columns)):
        return None
    candidates = filter(could_hold_names, range(len(table.columns)))
    return max(candidates, key=has_name_heading, default=None)


def synonym_columns(table: Table, columns: TermColumns) -> list[int]:
    """Return the column of synonyms, and further ones such as synonym_2 or abbreviation."""
    more = [c for c, name in enumerate(table.columns) if _MORE_SYNONYMS.fullmatch(plain_name(name))]
    first = [] if columns.synonyms is None else [columns.synonyms]
    return first + [column for column in more if column not in columns]


def other_id_columns(table: Table) -> list[int]:
    """Return the columns of alternative ids, such as alt_id or AltDiseaseIDs."""
    return [c for c, name in enumerate(table.columns) if _OTHER_IDS.fullmatch(plain_name(name))]


def list_separators(table: Table, columns: TermColumns, options: GraphOptions) -> list[str]:
    """Return the separator of each column's lists.

    Commas may divide synonyms and parents, but only if no name in the table has a comma.
    """
    names_have_commas = any("," in name for name in sample_texts(table, columns.name))
    separators = []
    for column in range(len(table.columns)):
        allows_commas = not names_have_commas and column in (columns.synonyms, columns.parents)
        allowed = "|;\n," if allows_commas else "|;\n"
        separators.append(options.list_separator or list_separator(table.values(column), allowed))
    return separators


def attribute_columns(table: Table, columns: TermColumns, separators: list[str]) -> dict[int, str]:
    """Map each remaining column that makes useful edges to its relation.

    Such a column holds short values that rows share, and not measurements.
    """
    taken = {*columns, *synonym_columns(table, columns)}
    others = [c for c in range(len(table.columns)) if c not in taken]
    if not others:
        return {}
    values: dict[int, set[str]] = {column: set() for column in others}
    uses, rows = dict.fromkeys(others, 0), 0
    known = {as_text(row[c]).casefold() for row in table.sample for c in (columns.id, columns.name)}
    for _, cells in table:
        rows += 1
        for column in others:
            if len(values[column]) <= _MAX_DISTINCT_VALUES:
                found = as_list(cells[column], separators[column])
                values[column].update(map(str.casefold, found))
                uses[column] += len(found)

    def is_useful(column: int) -> bool:
        found, name = values[column], plain_name(table.columns[column])
        is_constant = len(found) == 1 and uses[column] >= max(rows, 3)
        holds_other_ids = re.search(r"treenumber|xref|^alt.*ids?$", name)
        if not table.named or not found or is_constant or holds_other_ids:
            return False
        if all(as_number(value) is not None for value in found):
            return len(found) <= min(20, uses[column] / 2)
        shared = uses[column] <= 50 or len(found) <= 0.8 * uses[column] or bool(found & known)
        return shared and sum(map(len, found)) <= 60 * len(found)

    useful = {c: "_".join(in_words(table.columns[c]).split()) for c in others if is_useful(c)}
    if unused := [table.columns[column] for column in others if column not in useful]:
        log.info(
            f"{table.name}: no edges come from {listing(unused, 30)}, whose values are codes, "
            "measurements or free text, or are the same in all rows or in none."
        )
    return useful
