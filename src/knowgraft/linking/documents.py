"""From mentions to answers: the concepts that each document affirms."""

from abc import abstractmethod
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, ClassVar, Self, TypeVar

import pyarrow as pa

from knowgraft._support.errors import KnowgraftError, unknown
from knowgraft._support.files.atomic import check_output
from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.data.results import Pairs, Results, ResultWriter, Row
from knowgraft.data.writing import WRITERS
from knowgraft.data.writing.input_columns import beside, whole_row
from knowgraft.data.writing.records import new_text_file, write_records
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.branches import Branch, child_branches
from knowgraft.text.assertions import is_affirmed

R = TypeVar("R")
DOCUMENTS, SUMMARY = "documents", "summary"


def check_roll_up(roll_up: str | None, path: Path | None, to: str | None) -> None:
    """Refuse `roll_up` with an output that has no place for it."""
    if roll_up is not None and not (path and page_format(path, to) in (DOCUMENTS, SUMMARY)):
        raise KnowgraftError("--roll-up is for a file written with --to documents or --to summary.")


def page_format(path: Path, to: str | None) -> str | None:
    """Return `to` if it is given, and otherwise "summary" for an .html file."""
    return to or (SUMMARY if path.suffix.lower() == ".html" else None)


@dataclass(frozen=True, kw_only=True)
class ConceptWriter(ResultWriter[R]):
    """Adds the table of documents and the summary page to a job whose results hold mentions."""

    columns: ClassVar[Mapping[str, pa.DataType]] = {}
    graphs: Sequence[KnowledgeGraph] = ()
    branches: Mapping[str, Branch] = field(default_factory=dict)
    """The branches to count concepts in, by name."""

    def __getstate__(self) -> dict[str, Any]:
        """Leave out the graphs, so that pickled results open without their folders."""
        return vars(self) | {"graphs": ()}

    @abstractmethod
    def mentions(self, result: R) -> Sequence[Row]:
        """Return the records of a result's mentions."""

    def rolled_up(self, node: str | None) -> Self:
        """Return a writer that counts concepts under each child of this node."""
        return replace(self, branches=child_branches(self.graphs, node))

    @classmethod
    def check(
        cls, path: Path, to: str | None, force: bool, keep: bool, inputs: Iterable[object]
    ) -> str | None:
        to = page_format(path, to)
        if to == SUMMARY:
            check_output(path, force, inputs=inputs)
            if path.suffix.lower() != ".html":
                raise KnowgraftError(f"{path}: a summary is a page, whose name ends in .html.")
        elif to and to not in (known := [*WRITERS, DOCUMENTS, SUMMARY]):
            hint = "For a format of your own, pass the file that registers it as --plugin FILE."
            raise KnowgraftError(f"{unknown('output format', to, known)} {hint}")
        else:
            super().check(path, None if to == DOCUMENTS else to, force, keep, inputs)
        return to

    def write(self, pairs: Pairs[R], path: Path, to: str | None, force: bool, keep: bool) -> None:
        if to == DOCUMENTS:
            id_type = pa.int64() if self.has_integer_ids else pa.string()
            schema = pa.schema({"id": id_type, **self.document_columns})
            write_records(self.document_rows(pairs, keep), path, force, schema)
        elif to == SUMMARY:
            from knowgraft.linking.summary import summary_page  # matplotlib is slow to import

            page = summary_page(self._linked(pairs), self.graphs, self.branches)
            with new_text_file(path, force) as stream:
                stream.write(page)
        else:
            super().write(pairs, path, to, force, keep)

    @property
    def document_columns(self) -> dict[str, pa.DataType]:
        return {"concepts": pa.list_(pa.string()), **dict.fromkeys(self.branches, pa.int64())}

    def document_rows(self, pairs: Pairs[R], keep: bool) -> Iterator[Row]:
        """Yield each document's affirmed concepts, in the order of their first mentions."""
        for example, mentions in self._linked(pairs):
            affirmed = [mention for mention in mentions if is_affirmed(mention)]
            row = {"id": example.id, "concepts": list(dict.fromkeys(m["id"] for m in affirmed))}
            for name, branch in self.branches.items():
                row[name] = len({mention["id"] for mention in affirmed if branch.holds(mention)})
            yield beside(row, whole_row(example)) if keep else row

    def _linked(self, pairs: Pairs[R]) -> Iterator[tuple[Example, list[Row]]]:
        """Yield each example with its mentions that have an id. Warn of missing ids or statuses."""
        unchecked = without_id = 0
        for example, result in pairs:
            found = self.mentions(result)
            mentions = [mention for mention in found if mention["id"] is not None]
            without_id += len(found) - len(mentions)
            unchecked += sum(mention.get("negated") is None for mention in mentions)
            yield example, mentions
        if without_id:
            log.warning(f"{without_id:,} spans have no id, so they count as no concept.")
        if unchecked:
            log.warning(
                f"{unchecked:,} mentions have no statuses, because their language has no cues or "
                "assertions are off. They are all counted, even those that are negated."
            )


class ConceptResults(Results[R]):
    """Results that hold mentions, and so can be summed up by document."""

    _writer: ConceptWriter[R]

    def to_documents(self, *, roll_up: str | None = None, keep: bool = False) -> Any:
        """Return a DataFrame with a row for each input, as `--to documents` writes it.

        `concepts` lists the ids of the affirmed mentions. The index is as for `to_pandas`.

        Args:
            roll_up: A node's id or name. Each of its children gets a column, which counts the
                affirmed concepts at or under it.
            keep: Add the input's text and columns.
        """
        writer = self._writer.rolled_up(roll_up)
        rows = list(writer.document_rows(self._current_pairs(), keep))
        names = rows[0] if rows else ["id", *writer.document_columns]
        columns = {name: writer.document_columns.get(name, pa.null()) for name in names}
        return self._frame([[row] for row in rows], columns)

    def save(
        self,
        path: str | Path,
        *,
        to: str | None = None,
        force: bool = False,
        keep: bool = False,
        roll_up: str | None = None,
    ) -> None:
        """Write the results to a file, as the command's `--out` does.

        Args:
            path: A .jsonl, .json, .csv, .tsv, .xlsx or .parquet file, or what `to` writes.
            to: documents, summary, mentions, label-studio, brat or pubtator.
            force: Replace an existing file, unless the results were made from it.
            keep: Write the input's text and columns too.
            roll_up: For documents and summary, the node under whose children to count concepts.
        """
        check_roll_up(roll_up, Path(path), to)
        self._save(self._writer.rolled_up(roll_up), path, to, force, keep)
