"""Taxonomies with a column for each level, or a code and a name for each."""

import itertools
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from knowgraft._support.files.cells import as_key
from knowgraft._support.files.table import NumberedCells, Table, plain_name
from knowgraft._support.report import log
from knowgraft.graph.formats import headings, language_columns, term_columns, trees
from knowgraft.graph.formats.column_values import (
    distinct_share,
    holds_words,
    is_code,
    sample_texts,
)
from knowgraft.graph.options import GraphOptions

_ONE_PARENT = 0.85
"""The share of a level's names that have one parent. A name such as "Other" has many."""
_RELATION = re.compile(r"\S*(_|:|/|[a-z][A-Z])\S*|(is|has|was) .*|[a-z ]+ (of|by|in|to)")


class _Level(NamedTuple):
    name: int
    code: int | None = None


def term_table(table: Table, options: GraphOptions) -> Table | None:
    """Return the tree, if the table's columns are its levels."""
    if any(headings.role(heading) == "parent" for heading in table.columns):
        return None
    texts = [column for column in range(len(table.columns)) if holds_words(table, column)]
    if spread := _spread_codes(table, texts):
        return spread
    levels = _coded(table, texts) or _numbered(table, texts) or _by_values(table, texts)
    if not levels:
        return None
    used = {column for level in levels for column in level}
    id = table.pick(options.id_column)
    if id is None and levels[-1].code is None:
        id = term_columns.id_by_values(table, levels[0].name, taken=used)
    others = {name: c for c, name in enumerate(table.columns) if c not in {id, *used}}
    names = ", ".join(table.columns[level.name] for level in levels)
    log.info(f"{table.name}: the columns {names} are read as the levels of a hierarchy.")

    def branches() -> Iterator[trees.Branch]:
        rows = iter(table)
        if not table.named and _starts_with_headings(table, levels):
            log.info(f"{table.name}: the first row is taken for a header.")
            next(rows)
        for (number, cells), path in _paths(rows, levels):
            *above, last = filter(any, path)
            last = last if id is None else last._replace(id=as_key(cells[id]))
            fields = {name: cells[column] for name, column in others.items() if table.named}
            yield trees.Branch(number, [*above, last], fields)

    return trees.term_table(table.name, table.unit, branches())


def _spread_codes(table: Table, texts: list[int]) -> Table | None:
    """Return the tree of a table that has a column of codes for each level, and then names."""
    name = texts[0] if texts else 0
    levels = [_Level(column) for column in range(name)]
    cells = [text for level in levels for text in sample_texts(table, level.name)]
    if name < 2 or len(cells) == name * len(table.sample) or not all(map(is_code, cells)):
        return None
    paths = [[*filter(any, path)] for _, path in _paths(enumerate(table.sample), levels)]
    own, above = {path[-1] for path in paths}, {step for path in paths for step in path[:-1]}
    if len(own) < len(table.sample) or not above or len(above & own) < 0.9 * len(above):
        return None

    def branches() -> Iterator[trees.Branch]:
        for (number, row), path in _paths(table, levels):
            *steps, last = (trees.Step("", step.name) for step in path if step.name)
            fields = dict(list(zip(table.columns, row, strict=True))[name + 1 :])
            steps.append(last._replace(name=as_key(row[name])))
            yield trees.Branch(number, steps, fields if table.named else {})

    return trees.term_table(table.name, table.unit, branches())


def _paths(
    rows: Iterable[NumberedCells], levels: Sequence[_Level]
) -> Iterator[tuple[NumberedCells, list[trees.Step]]]:
    """Yield each row with a step for each level. Blanks on the left repeat the row above."""
    path: list[trees.Step] = []
    for row in rows:
        cells = row[1]
        steps = [
            trees.Step(as_key(cells[name]), "" if code is None else as_key(cells[code]))
            for name, code in levels
        ]
        first = next((depth for depth, step in enumerate(steps) if any(step)), None)
        if first is not None:
            path = [*(path or steps)[:first], *steps[first:]]
            yield row, path


def _nest(table: Table, levels: Sequence[_Level], share: float = _ONE_PARENT) -> bool:
    """Return whether each level divides the one before it."""
    paths = [path for _, path in _paths(enumerate(table.sample), levels)]
    for depth in range(1, len(levels)):
        parents = defaultdict(set)
        for path in paths:
            if any(path[depth]):
                parents[path[depth]].add(path[depth - 1])
        if sum(len(found) == 1 for found in parents.values()) < share * len(parents):
            return False
    return len(levels) > 1


def _coded(table: Table, texts: list[int]) -> list[_Level] | None:
    """Find pairs such as Family and Family Title, where a level's codes extend those above."""
    for side in (-1, 1):
        levels = [_Level(name, name + side) for name in texts if _has_code(table, name, side)]
        if _nest(table, levels) and (
            all(headings.is_level(table.columns[level.name]) for level in levels)
            or any(_extends(table, *pair) for pair in itertools.pairwise(levels))
        ):
            return levels
    return None


def _has_code(table: Table, name: int, side: int) -> bool:
    if not 0 <= name + side < len(table.columns):
        return False
    pairs = {(as_key(cells[name + side]), as_key(cells[name])) for cells in table.sample}
    codes = [code for code, text in pairs if code and text]
    return len(pairs) - 1 <= len(codes) == len(set(codes)) > 0 and all(map(is_code, codes))


def _extends(table: Table, upper: _Level, lower: _Level) -> bool:
    paths = [path for _, path in _paths(enumerate(table.sample), [upper, lower])]
    pairs = {(above.id, below.id) for above, below in paths if below.id}
    extended = [a != b and b.startswith(a.rstrip("0")) for a, b in pairs]
    return sum(extended) > max(1, 0.8 * len(pairs))


def _numbered(table: Table, texts: list[int]) -> list[_Level] | None:
    """Find columns such as Level 1 and Level 2. A column of names is the lowest level."""
    columns = [
        column
        for column, heading in enumerate(table.columns)
        if headings.is_level(heading) and headings.role(heading) not in ("id", "definition")
    ]
    columns.sort(key=lambda column: headings.level(table.columns[column]) or 0)
    levels = [_Level(column) for column in columns if column in texts]
    if not _nest(table, levels, 0.5):
        return None
    name = term_columns.name_by_heading(table, taken=columns)
    if name is None or all(
        as_key(cells[name]) in (as_key(cells[column]) for column in columns)
        for cells in table.sample
    ):
        return levels
    return [*levels, _Level(name)]


def _by_values(table: Table, texts: list[int]) -> list[_Level] | None:
    """Find neighbouring columns of names that nest, in a table that is no catalogue or triples."""
    roles = [headings.role(heading) for heading in table.columns]
    columns = [column for column in texts if roles[column] not in ("definition", "synonym")]
    if len(columns) < 2 or columns[-1] - columns[0] >= len(columns):
        return None
    while table.named and len(columns) > 2 and _only_describes(table, *columns[-2:]):
        columns.pop()
    levels = [*map(_Level, columns)]
    rows = [[as_key(cells[column]) for column in columns] for cells in table.sample]
    is_staircase = len(rows) > 2 and all(sum(map(bool, row)) == 1 for row in rows[1:])
    is_divided = any(headings.is_subdivision(table.columns[column]) for column in columns[1:])
    is_divided |= all(headings.is_rank(table.columns[column]) for column in columns)
    is_translated = any(map(language_columns.field_and_tag, table.columns))
    is_catalogue = table.find(*term_columns.NAMES, "sku", "brand") is not None
    if is_catalogue or is_translated or not _nest(table, levels):
        return None
    if is_divided or is_staircase:
        return levels
    paths = [path for _, path in _paths(enumerate(table.sample), levels)]
    sizes = [len({tuple(path[:depth]) for path in paths}) for depth in (1, 2, len(levels))]
    has_names = any(plain_name(table.columns[c]) in term_columns.THINGS for c in columns)
    has_relations = any(map(_RELATION.fullmatch, sample_texts(table, columns[1])))
    # A few facts about one thing nest too, but their relations are in lower case.
    if not table.named and not columns[0] and all(map(all, rows)):
        has_relations |= rows[-1][1].islower() and (sizes[0] < 2 or not rows[-1][0].islower())
    is_tree = sizes[0] < sizes[1] < sizes[2] and sizes[2] > 0.9 * len(paths)
    return levels if is_tree and not has_names and not has_relations else None


def _only_describes(table: Table, level: int, column: int) -> bool:
    """Return whether a column, such as a note or an owner, does not divide the level before it."""
    heading, pair = table.columns[column], [_Level(level), _Level(column)]
    if headings.is_rank(heading) or headings.is_subdivision(heading):
        return False
    paths = {tuple(path) for _, path in _paths(enumerate(table.sample), pair) if any(path[1])}
    divides = len(paths) > len({path[0] for path in paths}) and _nest(table, pair)
    return not divides and plain_name(heading) not in term_columns.THINGS


def _starts_with_headings(table: Table, levels: Sequence[_Level]) -> bool:
    """Recognise a header of unknown words: a full row, whose top node alone does not recur."""
    if not all(as_key(table.sample[0][level.name]) for level in levels):
        return False
    tops = [path[0] for _, path in _paths(enumerate(table.sample), levels)]
    alone = {top for top in set(tops) if tops.count(top) == 1}
    is_odd = tops[0] in alone and len(alone) <= max(1, len(set(tops)) / 5)
    return is_odd and distinct_share(table, levels[0].name) < 0.7
