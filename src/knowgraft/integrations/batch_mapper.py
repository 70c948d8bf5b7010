"""BatchMapper: map Arrow batches of texts to Arrow batches of results."""

import re
import uuid
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any

import pyarrow as pa

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.table import Table
from knowgraft._support.report import without_warnings
from knowgraft.data.columns import ID_NAMES, find_texts
from knowgraft.data.input import DataInput
from knowgraft.data.writing.input_columns import rename_clashing
from knowgraft.graph.decision_tables import as_sources, is_path
from knowgraft.graph.opening import as_graph_list
from knowgraft.integrations.batch_backends import LinkerBackend, ModelBackend

ERROR = "error"
_PLACE_IN_BATCH = re.compile(r"^the data(, row \d+)?: ")


class BatchMapper:
    """Links each row's text to `graphs`, or predicts for it with the `model` in a folder.

    A call takes an Arrow table or batch, a pandas frame or a dict of columns. It gives an Arrow
    table, whose schema does not depend on the rows. A row that cannot be answered has no results
    and says why in `error`. `keep=False` leaves out the input's columns, except its id.

    Graphs give the column `mentions`, and a model `answer`, `truncated` and `warning`. A model
    that chooses among answers adds the other fields of its `Prediction`. The text's column is
    chosen by name: `text_columns`, the training data's, a usual one like `text`, or the only one.

    A pickled mapper holds little more than paths, and each process loads their files once.
    `settings` are those of `link_data`, or those of `load` and `Model.predict`.
    """

    def __init__(
        self,
        graphs: Any = (),
        *,
        model: str | Path | None = None,
        keep: bool = True,
        **settings: Any,
    ) -> None:
        sources = [*map(_absolute, as_graph_list(graphs))]
        if model is None and not sources:
            raise KnowgraftError("Give either graphs to link to, or a model.")
        if not isinstance(model, str | Path | None):
            raise KnowgraftError("Workers load the model themselves. Save it, and give its folder.")
        folder = None if model is None else Path(model).resolve()
        if given := as_sources(settings.get("decisions")):
            settings["decisions"] = [Path(one).absolute() if is_path(one) else one for one in given]
        self._config = _BackendConfig(sources, folder, settings)
        self._keep = keep

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_backend"}

    def __call__(self, batch: Any) -> pa.Table:
        table, backend = pa.table(batch), self._backend
        texts, id = self._text_columns(table.schema), self.id_column(table.schema)
        backend.load()  # first, so that a failure to load is not blamed on a row
        with without_warnings():
            rows = self._rows(table, texts)
        results = pa.Table.from_pylist(rows, pa.schema({**backend.types, ERROR: pa.string()}))
        columns = {} if id is None else {"id": table[id]}
        if self._keep:
            kept = [name for name in table.column_names if name != id or name.casefold() != "id"]
            names = rename_clashing(kept, [*columns, *results.column_names])
            columns |= zip(names, table.select(kept).columns, strict=True)
        return pa.table(columns | dict(zip(results.column_names, results.columns, strict=True)))

    @property
    def device(self) -> str:
        """The device that was asked for, where "auto" is "cpu" unless torch runs a network."""
        return self._backend.device

    def check(self, schema: pa.Schema) -> None:
        """Raise an error if batches with this schema cannot be read. This loads no network."""
        self._text_columns(schema)
        self.id_column(schema)

    def id_column(self, schema: pa.Schema) -> str | None:
        """Return the name of the id column, if the schema has one."""
        place = _empty_table(schema).pick(self._backend.data_options.id_column, *ID_NAMES)
        return None if place is None else schema.names[place]

    @cached_property
    def _backend(self) -> LinkerBackend | ModelBackend:
        return _load_backend(self._config)

    def _text_columns(self, schema: pa.Schema) -> list[list[str]]:
        """Return the columns of the text, and of any second text."""
        outline, backend = _empty_table(schema), self._backend
        chosen = DataInput([], backend.data_options, False, backend.known_columns, outline).chosen
        return [[outline.columns[i] for i in indices] for indices in find_texts(outline, chosen)]

    def _rows(self, table: pa.Table, texts: list[list[str]]) -> list[Mapping[str, Any]]:
        """Return a record for each row. A batch that fails is halved to isolate the bad rows."""
        if not table.num_rows:
            return []
        try:
            return [*self._backend.results(_checked_texts(table, texts), texts)]
        except MemoryError:
            raise
        except Exception as error:
            if table.num_rows == 1:
                return [{ERROR: _error_message(error)}]
        half = table.num_rows // 2
        return [*self._rows(table[:half], texts), *self._rows(table[half:], texts)]


@dataclass(frozen=True)
class _BackendConfig:
    graphs: list[Any] = field(compare=False)
    model: Path | None = field(compare=False)
    settings: dict[str, Any] = field(compare=False)
    token: uuid.UUID = field(default_factory=uuid.uuid4)
    """The cache key, which is the same in every copy of one mapper."""


@lru_cache(2)
def _load_backend(config: _BackendConfig) -> LinkerBackend | ModelBackend:
    """Load a back end once in each process, as some schedulers unpickle it for every batch."""
    if config.model:
        return ModelBackend(config.model, config.graphs, config.settings)
    return LinkerBackend(config.graphs, config.settings)


def _absolute(graph: Any) -> Any:
    """Make a graph's path absolute, because a worker may have another working directory."""
    is_file = isinstance(graph, str | Path) and graph != "wordnet" and Path(graph).exists()
    return Path(graph).absolute() if is_file else graph


def _empty_table(schema: pa.Schema) -> Table:
    """Return a table with no rows, so that the choice of columns is the same for every batch."""
    return Table("the data", schema.names, lambda: iter(()), "row")


def _checked_texts(table: pa.Table, texts: list[list[str]]) -> pa.Table:
    """Decode binary text columns, and raise an error if a row has no text."""
    for names in texts:
        for name in names:
            if table[name].type in (pa.binary(), pa.large_binary()):
                place = table.column_names.index(name)
                table = table.set_column(place, name, table[name].cast(pa.large_string()))
        rows = zip(*(table[name].is_null().to_pylist() for name in names), strict=True)
        if any(map(all, rows)):
            raise KnowgraftError(f"{names[0]} is missing.")
    return table


def _error_message(error: Exception) -> str:
    kind = "" if isinstance(error, KnowgraftError) else f"{type(error).__name__}: "
    message = kind + _PLACE_IN_BATCH.sub("", str(error))
    return message.encode(errors="replace").decode()
