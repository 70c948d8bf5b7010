"""The table of phrases: its rows in Python, and the file that a reviewer fills in."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypedDict

import pyarrow as pa

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import check_output
from knowgraft.data.results import import_pandas
from knowgraft.data.writing.records import check_suffix, write_records
from knowgraft.data.writing.workbook import DropDown
from knowgraft.graph.decision_tables import NO, YES, read_rows
from knowgraft.graph.decisions import Decision
from knowgraft.reviewing.phrases.sample import Occurrence

_SEPARATOR = " | "


class Node(TypedDict):
    id: str
    name: str


class PhraseRow(TypedDict):
    phrase: str
    count: int
    proposed: str | None
    name: str | None
    """The name of the proposed node."""
    alternatives: list[Node]
    examples: list[Occurrence]
    decision: str | None
    """An id, "yes" or "no". It is None until somebody decides."""
    decided_by: str | None
    parent: str | None
    """Where the phrase would go in the graph, if it is near no name."""
    parent_name: str | None


_SCHEMA = pa.schema(dict.fromkeys(PhraseRow.__annotations__, pa.string()) | {"count": pa.int64()})


class Phrases(list[PhraseRow]):
    """Phrases to decide, the most valuable first. Once filled in, they can be `decisions`."""

    def __init__(self, rows: Iterable[PhraseRow] = (), inputs: Iterable[object] = ()) -> None:
        super().__init__(rows)
        self._inputs = [given for given in inputs if isinstance(given, str | Path)]

    def to_pandas(self) -> Any:
        """Return the table that `save` writes, as a DataFrame."""
        return import_pandas().DataFrame([*map(_cells, self)], columns=_SCHEMA.names)

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write the table.

        Args:
            path: A .csv or .tsv file, or an .xlsx workbook, whose decisions have a drop-down. A
                .jsonl, .json or .parquet file will do too.
            force: Replace an existing file, unless it is an input or would lose a decision.
        """
        path = Path(path)
        check_sheet(path, force, self._inputs, self)
        suffix = check_suffix(path)
        convert = _with_drop_down if suffix == ".xlsx" else _cells
        is_json = suffix in (".json", ".jsonl")
        write_records(self if is_json else map(convert, self), path, force, _SCHEMA)


def check_sheet(
    path: Path, force: bool, inputs: Iterable[object], rows: Iterable[PhraseRow] = ()
) -> None:
    """Refuse to write `rows` where they would replace an input, or a person's decisions."""
    check_suffix(path)
    if lost := _decided_by_people(path) - {row["phrase"] for row in rows if row["decision"]}:
        raise KnowgraftError(
            f"{path} holds decisions ({len(lost):,}), so it is never replaced. Write the next "
            f"sheet under another name, and pass this one as --decisions {path}."
        )
    check_output(path, force, inputs=inputs)


def _decided_by_people(path: Path) -> set[str]:
    found = set()
    with suppress(KnowgraftError):  # then the file is missing, or is no sheet
        for row in read_rows(path, lambda _: False):
            if not Decision(row.phrase, None, row.decided_by).is_model_labelled:
                found.add(row.phrase)
    return found


def _cells(row: PhraseRow) -> dict[str, Any]:
    examples = (f"{one['left']}[{one['text']}]{one['right']}" for one in row["examples"])
    return {
        **row,
        "alternatives": _SEPARATOR.join(map(_label, row["alternatives"])),
        "examples": _SEPARATOR.join(" ".join(example.split()) for example in examples),
    }


def _with_drop_down(row: PhraseRow) -> dict[str, Any]:
    choices = [*([YES] if row["proposed"] else []), NO, *map(as_decision, row["alternatives"])]
    return _cells(row) | {"decision": DropDown(row["decision"] or "", choices)}


def as_decision(node: Node) -> str:
    """Return a node's id, with its name if the id alone would be read as yes or no."""
    return _label(node) if node["id"] in (YES, NO) else node["id"]


def _label(node: Node) -> str:
    return f"{node['id']} ({node['name']})"
