"""Find the columns of a table that hold the texts, the label and the id."""

import re
from collections.abc import Sequence
from statistics import mean

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_number, as_text
from knowgraft._support.files.table import Table, plain_name
from knowgraft._support.report import log
from knowgraft.data.examples import NoLabelsError
from knowgraft.data.options import DataOptions

ID_NAMES = """
    id idx index pairid uid guid exampleid rowid docid documentid ticketid questionid textid
    caseid messageid reviewid
""".split()
_ID_ENDINGS = "id uuid guid number num no nr key ref reference mrn pmid pmcid accession".split()
_CONCEPT_WORDS = """
    concept kb entity mention node cui code uri label class category type intent topic target gold
    head tail subject object subj obj e1 e2 h t
""".split()
"""A column with one of these words in its name holds the ids of concepts, and not those of rows."""
_MIN_IDS = 10
"""Fewer values than this may all differ by chance."""
_DATE = re.compile(r"(\d{4}-\d\d-\d\d|\d\d?[-/.]\d\d?[-/.]\d{4})([ T]\d\d?:.*)?")
TEXT_NAMES = """
    text sentence body message content review utterance tweet comment document input question
    query description abstract
""".split()
_TITLES = "title subject headline heading subjectline betreff titel titre objet asunto".split()
"""Such a column is the start of the text beside it."""
_PAIRS = [
    ("sentence1", "sentence2"),
    ("sentencea", "sentenceb"),
    ("premise", "hypothesis"),
    ("question1", "question2"),
    ("1string", "2string"),
    ("texta", "textb"),
    ("text1", "text2"),
    ("text", "textpair"),
    ("text", "pair"),
    ("question", "sentence"),
    ("question", "passage"),
    ("question", "context"),
    ("query", "document"),
]
# The entities that a relation's label is about. Together they are read as the second text.
_ARGUMENTS = [
    ("head", "tail"),
    ("headentity", "tailentity"),
    ("subject", "object"),
    ("subj", "obj"),
    ("entity1", "entity2"),
    ("e1", "e2"),
]
_CLASS_NAMES = """
    label labels goldlabel entailmentjudgment isduplicate quality class target intent category
    categories sentiment topic topics tags tag y cats
""".split()
_SURE_LABEL_NAMES = ("label", "labels", "goldlabel", "isduplicate", "class", "target", "y")
"""A column with another usual name, such as quality, may be one 0/1 label among several."""
SCORE_NAMES = ("score", "relatednessscore", "similarity", "rating")
_KNOWN_NAMES = {
    *ID_NAMES,
    *TEXT_NAMES,
    *_CLASS_NAMES,
    *SCORE_NAMES,
    *(n for p in _PAIRS for n in p),
}
_FIELD_WORDS = "name title term text note description label phrase keyword comment".split()
"""These end a column's name, as in "Job title"."""
_KINDS_OF_TEXT = """
    product item article part material ingredient skill occupation job company place diagnosis
    diagnoses disease condition symptom finding phenotype drug medication procedure species gene
    concept entity value entry string report letter narrative summary complaint feedback ticket
    issue problem fault response answer remark email post headline subject verbatim
""".split()
"""Alone, these name a file's only column. In "heart disease", one is part of a term."""
FLAGS = {"1": True, "true": True, "yes": True, "1.0": True}
FLAGS |= {"0": False, "false": False, "no": False, "0.0": False}


def is_header(
    first: Sequence[str], body: Sequence[Sequence[str]], more_names: Sequence[str]
) -> bool:
    """Return whether the first row has a known column name, or else fits none of the columns."""
    columns = [[row[i] for row in body if i < len(row) and row[i]] for i in range(len(first))]
    known = _KNOWN_NAMES | {plain_name(name) for name in more_names if not name.isdigit()}
    pairs = [(cell, below) for cell, below in zip(first, columns, strict=True) if cell]
    for cell, below in pairs:
        if plain_name(cell) in known and below.count(cell) <= len(below) / 50:
            return True
    if len(pairs) == 1:
        return _names_only_column(*pairs[0])
    fits = any(
        cell in below or as_number(cell) is not None or len(cell) > 30 or "://" in cell
        for cell, below in pairs
    )
    return len(pairs) > 1 and bool(body) and not fits


def _names_only_column(cell: str, below: Sequence[str]) -> bool:
    words = [word.removesuffix("s") for word in _words(cell)]
    if not 0 < len(words) <= 3 or cell[-1] in ".!?" or below.count(cell) > len(below) / 50:
        return False
    is_kind = not {words[-1], f"{words[-1]}s"}.isdisjoint((*_KINDS_OF_TEXT, *TEXT_NAMES))
    return words[-1] in _FIELD_WORDS or (is_kind and cell.isidentifier())


def _words(name: str) -> list[str]:
    """Split a column's name, such as note_id, NoteID or "Ticket #", into lower-case words."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("#", " number ")
    return re.findall(r"[^\W_]+", spaced.casefold())


def find_id(table: Table, options: DataOptions) -> int | None:
    """Return the column that identifies the rows, by its name or else by its values."""
    if (named := table.pick(options.id_column, *ID_NAMES)) is not None:
        return named
    if not table.named or len(table.columns) == 1:
        return None
    chosen = (*options.text_columns, *options.pair_columns, *options.label_columns)
    taken = {table.find(name) for name in chosen}
    free = [column for column in range(len(table.columns)) if column not in taken]
    found = [column for column in free if _is_named_as_id(table, column)]
    found = found or [column for column in free[:1] if _holds_row_ids(table, column)]
    return max(found, key=lambda column: _distinct_share(table, column), default=None)


def _is_named_as_id(table: Table, column: int) -> bool:
    words = _words(table.columns[column])
    if not words or words[-1] not in _ID_ENDINGS or is_prose(table, column):
        return False
    return not _may_hold_concepts(table, column) and _distinct_share(table, column) > 0.5


def _may_hold_concepts(table: Table, column: int) -> bool:
    """Tell whether a column is named for concepts, or has ids such as HP:0001 after the text."""
    if not set(_CONCEPT_WORDS).isdisjoint(_words(table.columns[column])):
        return True
    return column > 0 and any(":" in as_text(value) for value in table.values(column))


def _holds_row_ids(table: Table, column: int) -> bool:
    """Tell whether nearly each row has its own code, such as WO1001, or its own serial number."""
    values = [as_text(value) for value in table.values(column)]
    if len(values) < _MIN_IDS or _distinct_share(table, column) < 0.9:
        return False
    if all(as_number(value) is not None for value in values):  # these may be scores to predict
        are_ids = column == 0 and all(map(str.isdecimal, values))
        return are_ids and values == sorted(values, key=float)
    are_codes = all(re.search(r"\d", value) and " " not in value for value in values)
    return are_codes and not (_holds_dates(table, column) or _may_hold_concepts(table, column))


def _holds_dates(table: Table, column: int) -> bool:
    return all(_DATE.fullmatch(as_text(value)) for value in table.values(column))


def find_texts(table: Table, options: DataOptions, taken: Sequence[int] = ()) -> list[list[int]]:
    """Return the columns of the text, and those of the second text if there is one."""
    second = [table.column(name) for name in options.pair_columns]
    first = [table.column(name) for name in options.text_columns]
    if not first and not second:
        for pair in _PAIRS:
            left, right = map(table.find, pair)
            if left is not None and right is not None and not {left, right} & set(taken):
                return [[left], [right]]
    if not first:
        free = [c for c in range(len(table.columns)) if c not in (*taken, *second)]
        named = [c for name in TEXT_NAMES if (c := table.find(name)) in free]
        prose = [column for column in free if is_prose(table, column)]
        prose.sort(key=lambda column: -_mean_length(table, column))
        if not table.named and not second and 2 in (len(prose), len(free)) and len(prose) != 1:
            return [[column] for column in sorted(prose or free)]
        others = free if len(free) == 1 else [c for c in free if not _tells_rows_apart(table, c)]
        lone = others if len(others) == 1 and others[0] != table.find(*ID_NAMES) else []
        candidates = named or prose or lone
        if not candidates:
            raise KnowgraftError(
                f"{table.name}: no column of text among {listing(table.columns)}. "
                "Name one with --text-column."
            )
        first = candidates[:1]
    return [first, second] if second else [first]


def find_titles(table: Table, text: int, labels: Sequence[int]) -> list[int]:
    """Return the column, if there is one, with a title or a subject line that the text lacks."""

    def holds_titles(column: int) -> bool:
        if column in (text, *labels) or not is_title_name(table.columns[column]):
            return False
        is_in_text = all(
            as_text(row[text]).startswith(as_text(row[column])) for row in table.sample
        )
        return not is_in_text and is_prose(table, column) and _distinct_share(table, column) > 0.5

    has_offsets = table.find("mentions") is not None
    return [] if has_offsets else [*filter(holds_titles, range(len(table.columns)))][:1]


def find_arguments(table: Table, taken: Sequence[int]) -> list[int]:
    """Return the two columns, such as head and tail, that name what a text's label is about."""
    for names in _ARGUMENTS:
        found = [c for name in names if (c := table.find(name)) is not None and c not in taken]
        cells = [cell for column in found for cell in table.values(column)]
        if len(found) == 2 and all(isinstance(cell, str) for cell in cells):
            return found
    return []


def find_labels(table: Table, options: DataOptions) -> list[int]:
    """Return the label's column, or several columns of 0 and 1."""
    if options.label_columns:
        return [table.column(name) for name in options.label_columns]
    scores_first = options.task == "regression"
    names = (*SCORE_NAMES, *_CLASS_NAMES) if scores_first else (*_CLASS_NAMES, *SCORE_NAMES)
    chosen = [*options.text_columns, *options.pair_columns, options.id_column, options.group_column]
    taken = {table.column(name) for name in chosen if name}
    named = None if table.find(*names) in taken else table.find(*names)
    if named is not None:
        is_sure = plain_name(table.columns[named]) in _SURE_LABEL_NAMES
        if is_sure or not _holds_flags(table, named):
            return [named]
    taken |= {c for name in (*ID_NAMES, *TEXT_NAMES) if (c := table.find(name)) is not None}
    free = [c for c in range(len(table.columns)) if c not in taken and table.values(c)]
    flags = [column for column in free if _holds_flags(table, column)]
    if named is not None and (len(flags) < 3 or options.task not in (None, "multilabel")):
        return [named]
    if named is not None:
        log.warning(
            f"{table.name}: each of {listing(table.columns[c] for c in flags)} is read as a label. "
            f"For one alone, pass --label-column {table.columns[named]}."
        )
        return flags
    free = [column for column in free if not _tells_rows_apart(table, column)]
    short = [column for column in free if not is_prose(table, column)]
    repeating = [column for column in free if _distinct_share(table, column) <= 0.5]
    if len(flags) > 1 and set(flags) >= set(repeating):
        return flags
    for candidates in (sorted(set(short) & set(repeating)), short, repeating):
        if len(candidates) == 1 and len(table.columns) > 1:
            return candidates
    has_candidates = bool(short or repeating) and len(table.columns) > 1
    raise (KnowgraftError if has_candidates else NoLabelsError)(
        f"{table.name}: cannot tell which of {listing(table.columns)} is the label. "
        "Name it with --label-column."
    )


def find_unwanted_labels(table: Table, options: DataOptions) -> list[int]:
    """Return the label's columns, if there are any, in data that is read without its labels.

    Texts may repeat, as labels do. So unless a column is named like a label, it counts as one only
    if another column can be the text.
    """
    try:
        labels = find_labels(table, options)
    except KnowgraftError:
        return []
    is_named = options.label_columns or table.find(*_CLASS_NAMES, *SCORE_NAMES) in labels
    if is_named or options.text_columns:
        return labels
    others = [column for column in range(len(table.columns)) if column not in labels]
    if any(is_prose(table, column) or is_text_name(table.columns[column]) for column in others):
        return labels
    is_text = any(is_prose(table, column) for column in labels)
    return [] if is_text or all(_tells_rows_apart(table, column) for column in others) else labels


def _tells_rows_apart(table: Table, column: int) -> bool:
    """Tell whether a column holds ids or dates, which are no classes."""
    if len(table.values(column)) < _MIN_IDS:
        return column == 0 and _is_named_as_id(table, column)
    return any(test(table, column) for test in (_is_named_as_id, _holds_row_ids, _holds_dates))


def _holds_flags(table: Table, column: int) -> bool:
    return {as_text(value).lower() for value in table.values(column)} <= FLAGS.keys()


def _mean_length(table: Table, column: int) -> float:
    return mean([len(as_text(value)) for value in table.values(column)] or [0])


def _distinct_share(table: Table, column: int) -> float:
    values = [as_text(value) for value in table.values(column)]
    return len(set(values)) / max(len(values), 1)


def is_prose(table: Table, column: int) -> bool:
    texts = [value for value in table.values(column) if isinstance(value, str)]
    wordy = [text for text in texts if " " in text or (len(text) > 6 and not text.isascii())]
    repeats = len(texts) > 3 and _distinct_share(table, column) <= 0.5
    return len(wordy) > len(texts) / 2 and not (repeats and _mean_length(table, column) < 25)


def is_title_name(name: str) -> bool:
    return plain_name(name) in _TITLES


def is_text_name(name: str) -> bool:
    return plain_name(name) in (*TEXT_NAMES, *(one for pair in _PAIRS for one in pair))
