"""Finding which columns of a table hold each fact's head, relation and tail."""

import itertools
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_key, as_text
from knowgraft._support.files.table import Table, plain_name
from knowgraft._support.report import log
from knowgraft.graph.formats import term_columns
from knowgraft.graph.formats.column_values import (
    distinct_share,
    holds_codes,
    holds_fractions,
    holds_numbers,
    holds_words,
    is_code,
    is_letter_code,
    sample_texts,
)
from knowgraft.graph.options import GraphOptions

_HEADS = """
    head subject h s headid subjectid headentity entity1 node1 source sourceid src from start
    entity fromid startid subjekt sujet sujeto
""".split()
_RELATIONS = """
    relation predicate rel r p relationship property edge relationtype edgetype relationid
    attribute link relationshiptype predicateid prädikat beziehung prédicat predicado relación
""".split()
_TAILS = """
    tail object t o tailid objectid tailentity entity2 node2 target targetid dst to end value
    toid endid objekt objet objeto
""".split()
WEIGHTS = ("weight", "confidence", "score", "probability")
_FEWEST_ROWS = 5
_PREDICATE = re.compile(r"(?i).*[:/].*|(is|has|was)[ _-].*|.*[ _-](of|by|in|to|for|with|at|from)")
_ADVICE = (
    "For edges, pass --head-column 1 --tail-column 2. For ids and names, pass --id-column 1 "
    "--name-column 2."
)


class TripleColumns(NamedTuple):
    head: int
    relation: int | None
    """None in a list of edges that are all of one kind."""
    tail: int


def is_header(cells: Sequence[str]) -> bool:
    """Return whether the cells name two of head, relation and tail, or two ids and a relation."""
    if sum(cell[:1].isdigit() for cell in cells) > 1:  # a record, whose flags may be P and T
        return False
    if sum(any(cell in usual for cell in cells) for usual in (_HEADS, _RELATIONS, _TAILS)) > 1:
        return True
    ids = [cell for cell in cells if re.fullmatch(r"[a-z]{3,}id", cell)]
    return len(ids) > 1 and any(cell in _RELATIONS or cell in WEIGHTS for cell in cells)


def find_columns(table: Table, options: GraphOptions) -> TripleColumns | None:
    """Return the columns' roles, or None if the table does not hold triples."""
    named_by_user = options.head_column or options.relation_column or options.tail_column
    if table.find("name") is not None and not named_by_user and options.format != "triples":
        return None
    head = table.pick(options.head_column, *_HEADS)
    tail = table.pick(options.tail_column, *_TAILS)
    relation = table.pick(options.relation_column, *_RELATIONS)
    ids = [column for column, name in enumerate(table.columns) if id_stem(name)]
    if head is None and tail is None and len(ids) == 2 and relation not in ids:
        rest = {*range(len(table.columns))} - {*ids, table.find(*WEIGHTS)}
        is_hierarchy = any(id_stem(table.columns[column]) == "parent" for column in ids)
        if relation is not None or not (rest or is_hierarchy):
            head, tail = ids
    if head is not None and tail is not None:
        return TripleColumns(head, _relation_column(table, head, tail, relation), tail)
    if named_by_user:
        raise KnowgraftError(f"{table.name}: give --head-column and --tail-column together.")
    if len(table.columns) == 3 and relation is not None and (head, tail) != (None, None):
        spare = min({0, 1, 2} - {head, relation, tail})
        return TripleColumns(
            spare if head is None else head, relation, spare if tail is None else tail
        )
    if table.named and options.format != "triples":
        return None
    return _by_position(table, is_forced=options.format == "triples")


def id_stem(heading: str) -> str | None:
    """Return the "customer" of customer_id or CustomerID."""
    named = re.fullmatch(r"(.*[A-Za-z])(?:[ _.-](?i:id)|(?<=[a-z])I[dD])", heading)
    return plain_name(named[1]) if named else None


def _relation_column(table: Table, head: int, tail: int, named: int | None) -> int | None:
    if named is None:
        named = table.find("type", "label", "interaction")
        if named is not None and named == table.find("type") and _holds_directedness(table, named):
            named = table.find("label")
    if named is not None and holds_fractions(table, named):
        raise KnowgraftError(
            f"{table.name}: {table.columns[named]} holds weights or measurements, not relations. "
            "If all the edges have the same relation, name only --head-column and --tail-column."
        )
    spare = [column for column in range(len(table.columns)) if column not in (head, tail)]
    if named is None and len(spare) == 1 and not holds_numbers(table, spare[0]):
        return None if _holds_directedness(table, spare[0]) else spare[0]
    return named


def _holds_directedness(table: Table, column: int) -> bool:
    """Return whether the column only says "directed" or "undirected", as Gephi's Type does."""
    return all(text.lower() in ("directed", "undirected") for text in sample_texts(table, column))


def _by_position(table: Table, is_forced: bool) -> TripleColumns | None:
    """Guess the columns of a table with no header, or return None if it holds terms.

    `is_forced` means that the user passed --format triples.
    """
    if len(table.columns) < 2 or (not is_forced and term_columns.is_uri_list(table)):
        return None
    if len(table.columns) == 2:
        return None if is_forced or not _holds_edges(table) else TripleColumns(0, None, 1)
    heads, middles, lasts = (sample_texts(table, column) for column in range(3))
    if not is_forced and not _could_be_relations(table, middles) and term_columns.by_values(table):
        return None
    is_weight = holds_numbers(table, 2) and not holds_numbers(table, 0)
    if not is_forced and (is_weight or holds_fractions(table, 2)):
        if not (set(middles) & set(heads) or holds_numbers(table, 1)):
            raise KnowgraftError(
                f"{table.name}: the third column holds numbers, which may be weights. {_ADVICE} "
                "If the numbers are the facts' tails, pass --format triples."
            )
        log.info(f"{table.name}: reading the columns as head, tail, weight.")
        return TripleColumns(0, None, 1)
    if len(table.columns) > 3 and not is_forced:
        if len(set(middles)) > 0.7 * len(middles):
            return None
        log.info(f"{table.name}: reading the first three columns as head, relation and tail.")
    return _three_by_position(table, heads, middles, lasts, is_forced)


def _could_be_relations(table: Table, middles: list[str]) -> bool:
    """Return whether the second column recurs, or is written as relations are, and has no gaps."""
    if len(middles) < len(table.sample) or holds_numbers(table, 1):
        return False
    if len(set(middles)) <= 0.7 * len(middles):
        return len(table.columns) == 3 or any(len(text) > 1 for text in middles)
    are_written_so = all(re.match(r"[a-z_/]|\S*(_|:|[a-z][A-Z])|P\d+$", text) for text in middles)
    return are_written_so and len(middles) <= 20 and len(table.columns) == 3


def _holds_edges(table: Table) -> bool:
    """Return whether two columns hold edges, which share their values, and not ids and names."""
    pairs = [(as_text(first), as_text(second)) for first, second in table.sample if first != second]
    firsts, seconds = ({pair[side] for pair in pairs} - {""} for side in (0, 1))
    if firsts & seconds or (pairs and holds_numbers(table, 0) and holds_numbers(table, 1)):
        log.info(f"{table.name}: reading the columns as the two ends of edges.")
        return True
    if 0 < len(seconds) < 0.8 * len(pairs) and not holds_codes(table, 0):
        raise KnowgraftError(
            f"{table.name}: the two columns may hold edges, or names. For a hierarchy, add the "
            f"first row `child,parent`. {_ADVICE}"
        )
    if 0 < len(firsts) < 0.8 * len(pairs) and _could_be_classes(table):
        raise KnowgraftError(
            f"{table.name}: {pairs[0][1]!r} may be a kind of {pairs[0][0]!r}, or another name for "
            "it. Add the first row `parent,child` or `name,synonym`, with the file's separator."
        )
    return False


def _could_be_classes(table: Table) -> bool:
    """Return whether the first column holds names, and not the ids of the names beside them."""
    are_ids = (is_letter_code(text) or "_" in text for text in sample_texts(table, 0))
    return holds_words(table, 0) and not holds_codes(table, 0) and not all(are_ids)


def _three_by_position(
    table: Table, heads: list[str], middles: list[str], lasts: list[str], is_forced: bool
) -> TripleColumns:
    """Take the middle column as the relation, unless the last one has far fewer values."""
    middles_are_entities = set(middles) & set(heads)
    relation_is_last = len(set(middles)) > max(20, 5 * len(set(lasts)))
    relation_is_last |= len(set(middles)) > len(set(lasts)) and not set(lasts) & set(heads)
    if middles_are_entities and relation_is_last:
        log.info(f"{table.name}: reading the columns as head, tail, relation.")
        return TripleColumns(0, 2, 1)
    is_unconnected = len(middles) > 3 and set(heads).isdisjoint(lasts)
    is_doubtful = len(middles) > 20 or (is_unconnected and not _could_be_relations(table, middles))
    if not is_forced and is_doubtful and len(set(middles)) > 0.9 * len(middles):
        raise KnowgraftError(
            f"{table.name}: cannot tell whether the rows are terms or triples, because nearly "
            "every value in the second column is different. For a table of terms, pass --id-column "
            "and --name-column, and --header if it has one. For triples, pass --format triples."
        )
    return TripleColumns(0, 1, 2)


def by_values(table: Table) -> TripleColumns | None:
    """Find triples below a header of unknown words: three columns, whose middle one recurs."""
    if len(table.columns) != 3 or not holds_words(table, 1):
        return None
    if distinct_share(table, 1) > 0.7 or not all(all(map(as_text, row)) for row in table.sample):
        return None
    log.info(f"{table.name}: reading the columns as head, relation and tail.")
    return TripleColumns(0, 1, 2)


def without_unknown_header(table: Table, columns: TripleColumns, options: GraphOptions) -> Table:
    """Leave out a first row none of whose values recurs, where the other rows' mostly do."""
    if table.named or options.header is not None or columns.relation is None:
        return table
    used = [column for column in columns if column is not None]
    rows = [[as_key(cells[column]) for column in used] for cells in table.sample]
    counts = Counter(cell for row in rows for cell in set(row))
    rare = [row for row in rows if counts[row[1]] == 1]
    apart = [row for row in rare if all(counts[cell] == 1 for cell in row)]
    is_odd = apart[:1] == rows[:1] and len(apart) <= max(1, len(rows) / 50)
    if len(rows) < _FEWEST_ROWS or not is_odd or len(rare) > len(rows) / 3:
        return table
    first = set(rows[0])
    cells = (cell for batch in table.batches() for column in used for cell in batch.keys(column))
    if sum(map(first.__contains__, cells)) > len(used) or not _could_be_headings(rows[0]):
        return table
    log.info(
        f"{table.name}: the first row ({', '.join(rows[0])}) is taken for a header. If it is a "
        "fact, build the graph with --no-header."
    )
    return replace(table, read=lambda: itertools.islice(table, 1, None))


def _could_be_headings(row: Sequence[str]) -> bool:
    """Return whether the cells only count the columns, or look like no ids and no predicate."""
    if len({cell[:-1] for cell in row}) == 1:  # 0, 1, 2 or col1, col2, col3
        return True
    head, relation, tail = row
    return not (is_code(head) or is_code(tail) or _PREDICATE.fullmatch(relation))
