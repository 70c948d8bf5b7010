"""Read the right answers for a graph: texts with spans, or terms with ids."""

import re
from collections import Counter
from dataclasses import replace
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_text
from knowgraft._support.report import log, without_warnings
from knowgraft.data import DataInput
from knowgraft.data.detection import detect_layout, open_input
from knowgraft.data.examples import Example, Span, data_name
from knowgraft.data.layouts import mention_rows
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data, read_data
from knowgraft.data.terms import GOLD_COLUMNS, TERM_COLUMNS, read_terms
from knowgraft.graph import ids
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.tagging.evaluation import has_ids, spans_of, with_graph_ids

_CONTEXT = "input_text"
"""Where `lookup --keep` writes the text around a term."""
_NAME_OF_IDS = re.compile(r"(?i)(id|code)s?$")


class Gold(NamedTuple):
    examples: list[Example]
    are_terms: bool
    """Whether each example marks one term, and has one span with that term's ids."""


def read_gold(data: Any, options: DataOptions, graph: KnowledgeGraph) -> Gold:
    """Read the data as spans if it has any, or else as terms. Ids are spelt as in the graph."""
    if options.task not in (None, "tagging"):
        raise KnowgraftError(
            f"A graph is scored on spans or on terms, not on {options.task}. For that task, train "
            "a model and evaluate it."
        )
    if of_spans := _options_for_spans(data, options):
        gold = Gold(list(read_data(data, of_spans).examples), False)
        if not options.task and _are_whole_texts(gold.examples):
            gold = Gold([*map(_as_term, gold.examples)], True)
    else:
        gold = Gold(_read_terms(data, options, graph), True)
    named = {id for example in gold.examples for span in spans_of(example) for id in span.ids}
    if named and not any(ids.resolve(graph, id) for id in named):
        raise KnowgraftError(
            f"{data_name(data)}: {graph.name} has none of its ids ({listing(sorted(named), 3)}), "
            "so no answer can be right. Check the graph, or name the ids with --label-column."
        )
    if gold.are_terms and not has_ids(gold.examples):
        raise KnowgraftError(f"{data_name(data)}: no term has an id, so no answer can be right.")
    return gold._replace(examples=with_graph_ids(gold.examples, graph))


def _open(data: Any, options: DataOptions) -> DataInput:
    given = open_input(data, options, labelled=True, remembered={}, keep=False)
    given.headers = (*TERM_COLUMNS, "terms", "name")
    return given


def _options_for_spans(data: Any, options: DataOptions) -> DataOptions | None:
    """Return how to read the data as texts with spans, or None if it holds terms."""
    tagging = replace(options, task="tagging")
    if isinstance(data, list | tuple) and data and isinstance(data[0], Example):
        return tagging
    given = _open(data, options)
    layout = detect_layout(given)
    if layout == "table" and given.has("mentions") and not options.label_columns:
        return replace(tagging, label_columns=("mentions",))  # what `link` wrote, corrected
    if options.task:
        has_spans = True
    elif layout == "mention_rows" and not given.has(mention_rows.WHOLE_TEXT):
        has_spans = bool(given.first("left") or given.first("right"))
    elif layout in ("table", "lines"):
        has_spans = False
    else:
        with without_warnings():
            has_spans = open_data(data, options, labelled=True).task == "tagging"
    return tagging if has_spans else None


def _are_whole_texts(examples: list[Example]) -> bool:
    """Detect a sheet of terms that `lookup` wrote as mentions."""
    spans = [(e.texts[0], span) for e in examples for span in spans_of(e)]
    return bool(spans) and all(text[s.start : s.end] == text.strip() for text, s in spans)


def _as_term(example: Example) -> Example:
    whole = 0, len(example.texts[0])
    return replace(example, marked=(whole,), label=example.label or (Span(*whole),))


def _read_terms(data: Any, options: DataOptions, graph: KnowledgeGraph) -> list[Example]:
    given = _open(data, options)
    if not options.label_columns:
        options = replace(options, label_columns=(_column_of_ids(given, graph),))
    if given.has("answer", _CONTEXT) and given.first("end") and not options.text_columns:
        options = replace(options, text_columns=(_CONTEXT,))
    terms = [term for term in read_terms(data, options) if term.texts[0].strip()]
    if not terms or terms[0].label is None:
        raise KnowgraftError(f"{data_name(data)}: expected terms with ids, and found none.")
    if blank := sum(not term.label[0].ids for term in terms):
        log.info(f"{blank:,} terms have no id, so any answer to them counts as wrong.")
    return terms


def _column_of_ids(given: DataInput, graph: KnowledgeGraph) -> str:
    """Return the column with the most ids of the graph. One with a usual name goes first."""
    table, found = given.table, Counter[int]()
    usual = [c for name in (*GOLD_COLUMNS, "answer") if (c := table.find(name)) is not None]
    for column, name in enumerate(table.columns):
        cells = [as_text(cell).split("|")[0] for cell in table.values(column)]
        # Offsets, counts and row numbers can look like ids that lack their prefix.
        may_be_numbers = column in usual or _NAME_OF_IDS.search(name)
        if not may_be_numbers or cells[:3] in (["0", "1", "2"], ["1", "2", "3"]):
            cells = [cell for cell in cells if column in usual or not cell.isdecimal()]
        found[column] = sum(bool(ids.resolve(graph, cell)) for cell in cells)
    enough = max(1, max(found.values()) / 2)
    best = [c for c in (*usual, *dict(found.most_common())) if found[c] >= enough] or usual
    if not best or len(table.columns) == 1:
        raise KnowgraftError(
            f"{table.name}: no column has ids of {graph.name}, among {listing(table.columns)}. Add "
            "each term's right id, and name that column with --label-column."
        )
    log.info(f"The right ids are read from the column {table.columns[best[0]]}.")
    return table.columns[best[0]]
