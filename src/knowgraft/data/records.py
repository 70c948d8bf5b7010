"""One row of a table, and the example that is made from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import StrippedCell, as_number, as_structure, as_text, is_empty
from knowgraft._support.files.table import Table
from knowgraft.data.examples import Example, SourceRow


class CommonColumns(NamedTuple):
    """The columns that are read in the same way whatever the layout."""

    id: int | None
    group: int | None
    mentions: int | None


@dataclass
class Record:
    """One row of a table."""

    table: Table
    common: CommonColumns
    index: int
    where: str
    cells: Sequence[Any]
    only_gold: bool = False
    """Whether all the table's mentions are gold, so that an empty list is no linker's result."""
    keep: bool = False
    """Whether examples keep the whole row."""
    _read_as_text: tuple[int, ...] = ()

    def get(self, *names: str) -> Any:
        """Return the value in the first of these columns that the table has, or None if empty."""
        cell = self.cell(self.table.find(*names))
        return None if is_empty(cell) else cell

    def cell(self, column: int | None) -> Any:
        """Return the cell of a column that the table may lack."""
        return None if column is None else self.cells[column]

    @property
    def is_rejected(self) -> bool:
        """Whether a Prodigy annotator rejected or ignored the row."""
        return self.get("answer") in ("reject", "ignore")

    @property
    def mentions(self) -> list[Any] | None:
        cell = as_structure(self.cell(self.common.mentions))
        return cell if isinstance(cell, list) else None

    def text(self, columns: Sequence[int], has_offsets: bool = False) -> str:
        """Return the columns' texts, joined. A single text is unchanged, so its offsets hold."""
        self.table.check_complete(columns)
        cells = [self.cells[column] for column in columns]
        if any(isinstance(cell, list | dict) for cell in cells):
            raise KnowgraftError(f"{self.where}: expected text, but found a list or an object.")
        if len(cells) == 1 and isinstance(cells[0], str):
            has_offsets |= self.common.mentions is not None
            self._read_as_text += (columns[0],)
            return getattr(cells[0], "whole", cells[0]) if has_offsets else str(cells[0])
        return "\n".join(filter(None, map(as_text, cells)))

    def example(self, *texts: str, **fields: Any) -> Example:
        """Return an example with this row's id, group and mentions. `fields` set the rest."""
        id, group = self.cell(self.common.id), self.cell(self.common.group)
        if not all(isinstance(text, str) for text in texts):
            raise KnowgraftError(f"{self.where}: a text is missing.")
        if is_empty(id):
            id = self.index
        elif type(id) is not int:
            id = as_text(id)
        example = replace(Example(id, texts, where=self.where), **fields)
        if self.keep and "row" not in fields:
            example.row = self._source_row(texts)
        if not is_empty(group):
            example.group = as_text(group)
        if (listed := self.mentions) is not None:
            linked = [_checked_mention(item, example) for item in listed if not is_gold(item)]
            is_input = linked or not (listed or self.only_gold)
            example.mentions = linked if is_input else None
        return example

    def _source_row(self, texts: Sequence[str]) -> SourceRow | None:
        """Return the row to keep, or None if it holds nothing but texts in unnamed columns."""
        names, id = self.table.columns, self.common.id
        if not self.table.named and len(names) <= len(texts):
            return None
        cells = {n: _kept_cell(cell, texts) for n, cell in zip(names, self.cells, strict=True)}
        if id is not None and names[id].casefold() == "id":  # every output has it anyway
            del cells[names[id]]
        read = (names[column] for column in self._read_as_text)
        return SourceRow(cells, tuple(name for name in read if cells.get(name) in texts))


def _kept_cell(cell: Any, texts: Sequence[str]) -> Any:
    """Return a cell for the output. A text keeps its leading space only if its offsets count it."""
    if not isinstance(cell, StrippedCell):
        return cell
    return cell.whole if cell.whole in texts else str(cell)


def is_gold(mention: Any) -> bool:
    """Return whether an item of `mentions` has `labels`: a gold answer that no model may see."""
    return isinstance(mention, dict) and mention.get("labels") is not None


def _checked_mention(mention: Any, example: Example) -> dict[str, Any]:
    texts = example.segments
    if isinstance(mention, dict):
        mention = {key: value for key, value in mention.items() if value is not None}
        segment, start, end = mention.get("segment", 0), mention.get("start"), mention.get("end")
        if all(type(n) is int for n in (segment, start, end)) and 0 <= segment < len(texts):
            text = texts[segment]
            listed = mention.get("candidates") or [mention]
            quote = mention.get("text", text[start:end])
            in_text = 0 <= start < end <= len(text) and quote == text[start:end]
            if in_text and isinstance(listed, list) and all(map(_is_candidate, listed)):
                return mention
    raise KnowgraftError(
        f"{example.where}: expected a mention with an id, and a start and an end that lie in the "
        f"text and agree with any quoted text, but found {mention!r}."
    )


def _is_candidate(candidate: Any) -> bool:
    if not isinstance(candidate, dict) or candidate.get("id") is None:
        return False
    has_score = as_number(candidate.get("score", 1)) is not None
    return has_score and as_text(candidate["id"]).isprintable()
