"""Finding which columns of a term table hold the ids, names, synonyms and so on."""

import re
from collections.abc import Collection
from itertools import product
from typing import NamedTuple

from knowgraft._support.errors import listing
from knowgraft._support.files.cells import as_key, as_list, as_number, as_text, list_separator
from knowgraft._support.files.table import Table, plain_name
from knowgraft._support.report import log
from knowgraft.graph.formats import headings
from knowgraft.graph.formats.column_values import (
    counts_rows,
    distinct_share,
    holds_codes,
    holds_numbers,
    holds_words,
    is_code,
    sample_texts,
    share_in,
)
from knowgraft.graph.options import GraphOptions
from knowgraft.graph.relations import in_words

IDS = ("id", "identifier", "code", "sku", "cui", "uri", "iri", "key")
NAMES = ("name", "label", "preferredlabel", "preflabel", "preferredname", "preferredterm")
THINGS = ("term", "title", "product", "concept", "item", "model")
_SYNONYMS = "synonyms synonym aliases alias altlabels altlabel alsoknownas aka othernames".split()
_DEFINITIONS = ("definition", "definitions", "description", "gloss", "summary")
_PARENTS = ("parents", "parent", "parentids", "parentid", "isa", "broader", "subclassof")
TYPES = ("type", "semantictype", "semantictypes", "category", "kind", "class")
_OTHER_IDS = re.compile(
    r"(alt|other|secondary|equivalent|old|previous|former|legacy|obsolete|merged|replaced(?!by))"
    r"[a-z]*(id|identifier|code)s?|sameas|exactmatch|replaces|uri|iri"
)
OLD_IDS = re.compile("old|previous|former|legacy|obsolete|merged|replace")
REPLACEMENTS = ("replacedby", "replacedbyid", "isreplacedby", "termreplacedby", "supersededby")
_HEADINGS = {*IDS, *NAMES, *THINGS, *_SYNONYMS, *_DEFINITIONS, *_PARENTS, *TYPES, "brand"}
_MORE_SYNONYMS = re.compile(r"(synonym|alias(es)?|(alt|hidden)label|abbreviation|acronym)s?\d*")
_FOREIGN_HEADINGS = """
    bezeichnung benennung begriff titel kode libellé libelle intitulé nom terme nombre término
    código codigo denominación nimi nimike koodi termi naam namn nazwa nome название
""".split()
_FULL_NAME = frozenset("long full preferred pref official approved common lang".split())
_SECOND_NAME = _FULL_NAME | {"vernacular", "scientific", "latin", "trivial", "display"}
_MEASURES = frozenset("year date rank price count total amount weight score order".split())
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
    parent_key: int | None = None
    """The column whose values the parents are, if they are neither ids nor names."""


def is_heading(cell: str) -> bool:
    """Return whether a cell is one of the usual headings of a term table."""
    is_usual = plain_name(cell) in _HEADINGS or _name_stem(cell) is not None
    return is_usual or (cell.isalpha() and plain_name(cell) in _FOREIGN_HEADINGS)


def _name_stem(column: str) -> str | None:
    """Return the "disease" of DiseaseName, by which the column DiseaseID can be found."""
    stem = re.fullmatch(r"(?!parent|alt|file|sur|first|last)([a-z]+)name", plain_name(column))
    return stem[1] if stem else None


def find_columns(table: Table, options: GraphOptions) -> TermColumns | None:
    """Return the columns' roles, or None if the table has neither ids nor names."""
    if not table.named and not (options.name_column or options.id_column):
        return _by_position(table, options)
    synonyms = table.pick(options.synonyms_column, *_SYNONYMS)
    definition = table.pick(options.definition_column, *_DEFINITIONS)
    parents = table.pick(options.parents_column, *_PARENTS)
    obsolete = table.find("obsolete", "isobsolete", "deprecated")
    prior = table.find("prior", "frequency", "popularity")
    is_bioportal = [*map(plain_name, table.columns[:2])] == ["classid", "preferredlabel"]
    id = table.pick(options.id_column, *(["classid"] if is_bioportal else IDS))
    name = table.pick(options.name_column, *NAMES)
    taken = [id, synonyms, definition, parents, obsolete, prior]
    if name is None:
        name = name_by_heading(table, taken)
    if definition is None:
        described = (c for c in _with_role(table, "definition") if c not in [name, *taken])
        definition = next(described, None)
    if name is None and not options.definition_column and definition is not None:
        code = id_by_values(table, definition, taken) if id is None else id
        if _describes_codes(table, code, definition):
            id, name, definition = code, definition, None
    if name is None and id is None and _with_role(table, "parent"):
        name = table.find("child", "childname", "childid")
    if name is None:
        name = _name_by_values(table, [*taken, definition])
    if id is None and name is not None:
        id = _guess_id(table, name)
    if id is None and name is not None:
        id = id_by_values(table, name, taken)
    found = [column for column in (id, name) if column is not None]
    if not found or (id is None and not options.name_column and not _has_usual_heading(table)):
        return None
    id, name = found[0], found[-1]  # either stands in for the other
    return _with_parents(
        table, TermColumns(id, name, synonyms, definition, parents, obsolete, prior)
    )


def _with_parents(table: Table, columns: TermColumns) -> TermColumns:
    """Find the parents, and the column that they cite, as parent_code cites code."""
    keys = [
        column
        for column in range(len(table.columns))
        if column not in columns and distinct_share(table, column) == 1
        # Other numbers, such as positions, would match by chance.
        if headings.role(table.columns[column]) == "id" or not holds_numbers(table, column)
    ]
    if columns.parents is None:
        candidates = [c for c in _with_role(table, "parent") if c not in (columns.id, columns.name)]
    else:
        candidates = [columns.parents] if keys else []
    for parents in candidates:
        if share_in(table, parents, columns.id, columns.name) > 0.5:
            return columns._replace(parents=parents)
    for parents, key in product(candidates, keys):
        if parents != key and share_in(table, parents, key) > 0.5:
            return columns._replace(parents=parents, parent_key=key)
    return columns


def _has_usual_heading(table: Table) -> bool:
    return any(
        is_heading(cell) or headings.is_rank(cell) or headings.role(cell) == "name"
        for cell in table.columns
    )


def _with_role(table: Table, role: headings.Role) -> list[int]:
    return [c for c, heading in enumerate(table.columns) if headings.role(heading) == role]


def id_by_values(table: Table, name: int, taken: Collection[int | None] = ()) -> int | None:
    """Find a column of codes, one for each name, that is headed like ids or precedes the names."""

    def is_headed(column: int) -> bool:
        return headings.role(table.columns[column]) == "id"

    def could_hold_ids(column: int) -> bool:
        values, role = sample_texts(table, column), headings.role(table.columns[column])
        if column == name or column in taken or len(values) < len(table.sample):
            return False
        if role == "id":
            return not any(re.search(r"[^\W\d] [^\W\d]", value) for value in values)
        is_measured = not _MEASURES.isdisjoint(headings.words(table.columns[column]))
        if role or column > name or is_measured or (table.named and counts_rows(table, column)):
            return False
        are_dates = all(re.fullmatch(r"\d{4}-\d\d-\d\d.*", value) for value in values)
        return sum(map(is_code, values)) > 0.8 * len(values) and not are_dates

    def identifies(column: int) -> bool:
        names: dict[str, str] = {}
        pairs = ((as_key(cells[column]), as_key(cells[name])) for _, cells in table)
        is_whole = all(id and names.setdefault(id, text) == text for id, text in pairs)
        return is_whole and distinct_share(table, column) > 0.5

    candidates = filter(could_hold_ids, range(len(table.columns)))
    ranked = sorted(candidates, key=lambda c: (counts_rows(table, c), not is_headed(c)))
    return next(filter(identifies, ranked), None)


def _guess_id(table: Table, name: int) -> int | None:
    """Find DiseaseID beside DiseaseName, or else a first column of distinct ids such as firm_id."""
    stem = _name_stem(table.columns[name]) or table.columns[name]
    usual = (f"{thing}{ending}" for thing in (stem, *THINGS) for ending in IDS[:3])
    if (id := table.find(*usual)) is not None:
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


def _by_position(table: Table, options: GraphOptions) -> TermColumns | None:
    if len(table.columns) == 1:  # a list of names, unless it is prose or markup
        lines = sample_texts(table, 0)
        names = [line for line in lines if _could_be_name(line)]
        return TermColumns(0, 0) if len(names) > 0.9 * len(lines) else None
    found: TermColumns | None = TermColumns(0, 1)
    if len(table.columns) == 2 and _are_names_then_codes(table):
        found = TermColumns(1, 0)
    elif len(table.columns) > 2 and not is_uri_list(table):
        found = by_values(table)
    elif sum(text.count(" ") > 3 for text in sample_texts(table, 0)) > len(table.sample) / 2:
        found = None  # prose that commas divide, since no id has so many words
    chosen = {
        "synonyms": options.synonyms_column,
        "definition": options.definition_column,
        "parents": options.parents_column,
    }
    return found and found._replace(**{role: table.column(c) for role, c in chosen.items() if c})


def _are_names_then_codes(table: Table) -> bool:
    are_codes = all(map(is_code, sample_texts(table, 1))) and distinct_share(table, 1) == 1
    return are_codes and holds_words(table, 0) and not holds_codes(table, 0)


def _could_be_name(line: str) -> bool:
    is_sentence = line.endswith((".", "!", "?")) and line.count(" ") > 5
    has_fields = (
        re.search(r"^[<{@]|\S {3,}\S| =>? |\w: .*,.*,|\w[$^~¦]\S.*[$^~¦]", line) is not None
    )
    return len(line.rpartition(">")[2]) <= _MAX_NAME_CHARS and not is_sentence and not has_fields


def by_values(table: Table) -> TermColumns | None:
    """Find the ids, names, synonyms and parents of a table that has no header."""
    name = _name_by_values(table, ())
    if name is None or (id := id_by_values(table, name)) is None:
        return None
    others = [column for column in range(len(table.columns)) if column not in (id, name)]

    def lists_the_name(column: int) -> bool:
        rows = [(as_key(row[name]), re.split("[,;|]", as_key(row[column]))) for row in table.sample]
        lists = [own in items for own, items in rows if len(items) > 1]
        return sum(lists) > 0.3 * len(lists)

    def holds_parents(column: int) -> bool:
        is_own = any(cells[column] == cells[id] for cells in table.sample)
        has_top = len(table.values(column)) < len(table.sample)
        return has_top and not is_own and share_in(table, column, id) > 0.9

    synonyms = next(filter(lists_the_name, others), None)
    return TermColumns(id, name, synonyms, parents=next(filter(holds_parents, others), None))


def _describes_codes(table: Table, id: int | None, description: int | None) -> bool:
    """Return whether the table lists codes with short descriptions, which then serve as names."""
    if id is None or description is None:
        return False
    texts = sample_texts(table, description)
    is_short = sum(len(text) <= _MAX_NAME_CHARS for text in texts) > len(texts) / 2
    are_codes = holds_codes(table, id) or plain_name(table.columns[id]) in ("code", "sku")
    return is_short and (are_codes or all(map(is_code, sample_texts(table, id))))


def name_by_heading(table: Table, taken: Collection[int | None]) -> int | None:
    """Find a column of names that hardly repeat: product_name, say, but not brand_name."""

    def rank(column: int) -> tuple[bool, bool, float]:
        heading = table.columns[column]
        is_full = not _FULL_NAME.isdisjoint(headings.words(heading))
        is_thing = (_name_stem(heading) or plain_name(heading)) in THINGS
        return is_full, is_thing or is_heading(heading), round(distinct_share(table, column), 1)

    def fits(column: int) -> bool:
        heading, role = table.columns[column], headings.role(table.columns[column])
        if (stem := _name_stem(heading)) and stem not in THINGS and stem in _HEADINGS:
            return False
        is_headed = role == "name" or (not role and (stem or plain_name(heading) in THINGS))
        least = 0.3 if headings.is_only(heading, "name") else 0.7
        return bool(is_headed) and column not in taken and _holds_texts(table, column, least)

    return max(filter(fits, range(len(table.columns))), key=rank, default=None)


def _holds_texts(table: Table, column: int, least: float) -> bool:
    """Return whether the column has short, different texts for this share of the rows."""
    texts = {text for text in sample_texts(table, column) if as_number(text) is None}
    return sum(len(text) < 200 for text in texts) > least * len(table.sample)


def _name_by_values(table: Table, taken: Collection[int | None]) -> int | None:
    """Find the first column of short texts that hardly repeat. Words come before codes."""
    candidates = [
        column
        for column, heading in enumerate(table.columns)
        if column not in taken and headings.role(heading) not in ("id", "parent", "child")
        if _holds_texts(table, column, 0.7)
    ]
    in_words = [column for column in candidates if holds_words(table, column)]
    return next(iter(in_words or (candidates if _has_usual_heading(table) else ())), None)


def synonym_columns(table: Table, columns: TermColumns) -> list[int]:
    """Return the column of synonyms, and further ones such as synonym_2 or prev_symbol."""

    def holds_synonyms(column: int) -> bool:
        if _MORE_SYNONYMS.fullmatch(plain_name(table.columns[column])):
            return True
        heading = table.columns[column]
        is_second_name = headings.role(heading) == "name" and bool(
            _SECOND_NAME.intersection(headings.words(heading))
        )
        if headings.role(heading) != "synonym" and not is_second_name:
            return False
        # Values that rows share, as with currency_symbol, name something else.
        values = [text for text in sample_texts(table, column) if as_number(text) is None]
        return len(set(values)) > len(values) / 2

    more = [c for c in range(len(table.columns)) if c not in columns and holds_synonyms(c)]
    return more if columns.synonyms is None else [columns.synonyms, *more]


def lists_names(table: Table, columns: TermColumns, separators: list[str]) -> bool:
    """Recognise a column of lists such as "Saw|Handsaw". The title "Saw | Red" is one name."""
    if columns.name == columns.id or separators[columns.name] != "|":
        return False
    names = sample_texts(table, columns.name)
    return sum(bool(re.search(r"\S\|\S", name)) for name in names) > 0.1 * len(names)


def other_id_columns(table: Table) -> list[int]:
    """Return the columns of alternative ids, such as alt_id or AltDiseaseIDs."""
    return [c for c, name in enumerate(table.columns) if _OTHER_IDS.fullmatch(plain_name(name))]


def list_separators(table: Table, columns: TermColumns, options: GraphOptions) -> list[str]:
    """Return the separator of each column's lists.

    Commas may divide synonyms and parents, if no name has a comma or no space follows them.
    """
    names_have_commas = any("," in name for name in sample_texts(table, columns.name))
    separators = []
    for column in range(len(table.columns)):
        is_list = column in (columns.synonyms, columns.parents) or (
            headings.role(table.columns[column]) == "synonym" and _has_bare_commas(table, column)
        )
        allows_commas = is_list and (not names_have_commas or _has_bare_commas(table, column))
        allowed = "|;\n," if allows_commas else "|;\n"
        separators.append(options.list_separator or list_separator(table.values(column), allowed))
    return separators


def _has_bare_commas(table: Table, column: int) -> bool:
    """Return whether most commas stand directly between two words, as none in a name does."""
    text = "\n".join(cell for cell in table.values(column) if isinstance(cell, str))
    return len(re.findall(r"[^\W\d],[^\W\d]", text)) > text.count(",") / 2


def _is_named_for_ids(name: str) -> bool:
    """Recognise a heading such as xrefs or old_codes. "Replaces" may name rows, and make edges."""
    has_old_ids = OLD_IDS.match(name) and re.search(r"(id|identifier|code)s?$", name)
    return bool(has_old_ids or re.search(r"treenumber|xref|^alt.*ids?$", name))


def attribute_columns(table: Table, columns: TermColumns, separators: list[str]) -> dict[int, str]:
    """Map each remaining column that makes useful edges to its relation.

    Such a column holds short values that rows share, and not measurements.
    """
    taken = {*columns, *synonym_columns(table, columns)}
    if columns.parents is not None:  # a column for each level only repeats the hierarchy
        taken.update(c for c, name in enumerate(table.columns) if headings.is_level(name))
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
        if not table.named or not found or is_constant or _is_named_for_ids(name):
            return False
        if all(as_number(value) is not None for value in found):
            return len(found) <= min(20, uses[column] / 2)
        shared = uses[column] <= 50 or len(found) <= 0.8 * uses[column] or bool(found & known)
        return shared and sum(map(len, found)) <= 60 * len(found)

    useful = {c: "_".join(in_words(table.columns[c]).split()) for c in others if is_useful(c)}
    for column in _with_role(table, "child"):
        if column in others and share_in(table, column, columns.id, columns.name) > 0.9:
            useful[column] = "narrower"
    used = {*useful, *other_id_columns(table), table.find(*REPLACEMENTS)}
    if unused := [table.columns[column] for column in others if column not in used]:
        log.info(
            f"{table.name}: no edges come from {listing(unused, 30)}. A column makes no edges if "
            "it holds codes, measurements or free text, or if its values are all the same or all "
            "different."
        )
    return useful
