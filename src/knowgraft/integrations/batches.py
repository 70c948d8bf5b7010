"""BatchMapper: from Arrow batches of texts to Arrow batches of results."""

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
from knowgraft.data.columns import ID_NAMES
from knowgraft.data.writing.input_columns import rename_clashing
from knowgraft.graph.opening import as_graph_list
from knowgraft.integrations.engines import Engine, LinkingEngine, ModelEngine

ERROR = "error"
_PLACE_IN_BATCH = re.compile(r"^the data(, row \d+)?: ")


class BatchMapper:
    """Links each row's text to `graphs`, or predicts for it with the `model` in a folder.

    A call takes an Arrow table or batch, a pandas frame or a dict of columns. It gives an Arrow
    table, whose schema does not depend on the rows. A row that cannot be answered has no results
    and says why in `error`. `keep=False` leaves out the input's columns, but for its id.

    Graphs give the column `mentions`, and a model `answer`, `truncated` and `warning`. One that
    chooses among answers adds the other fields of its `Prediction`. The text's column is chosen
    by name alone: `text_columns`, the model's own, a usual one such as `text`, or the only one.

    It pickles as little but its paths, and each process loads what they name once.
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
        sources = [*map(_from_anywhere, as_graph_list(graphs))]
        if model is None and not sources:
            raise KnowgraftError("Give graphs to link to, or a model.")
        if not isinstance(model, str | Path | None):
            raise KnowgraftError("Workers load the model themselves. Save it, and give its folder.")
        folder = None if model is None else Path(model).resolve()
        self._recipe = _EngineRecipe(sources, folder, settings)
        self._keep = keep

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_engine"}

    def __call__(self, batch: Any) -> pa.Table:
        table, engine = pa.table(batch), self._engine
        texts, id = engine.text_columns(_outline(table.schema)), self.id_column(table.schema)
        engine.load()  # a fault in that is no row's
        with without_warnings():
            rows = self._rows(table, texts)
        results = pa.Table.from_pylist(rows, pa.schema({**engine.types, ERROR: pa.string()}))
        columns = {} if id is None else {"id": table[id]}
        if self._keep:
            kept = [name for name in table.column_names if name != id or name.casefold() != "id"]
            names = rename_clashing(kept, [*columns, *results.column_names])
            columns |= zip(names, table.select(kept).columns, strict=True)
        return pa.table(columns | dict(zip(results.column_names, results.columns, strict=True)))

    def check(self, schema: pa.Schema) -> None:
        """Refuse batches whose columns will not do. This loads no network."""
        self._engine.text_columns(_outline(schema))
        self.id_column(schema)

    def id_column(self, schema: pa.Schema) -> str | None:
        """The column that names the rows of such batches, if one does."""
        place = _outline(schema).pick(self._engine.reading.id_column, *ID_NAMES)
        return None if place is None else schema.names[place]

    @cached_property
    def _engine(self) -> Engine:
        return _loaded(self._recipe)

    def _rows(self, table: pa.Table, texts: list[list[str]]) -> list[Mapping[str, Any]]:
        """A batch that fails is halved until the bad rows stand alone."""
        if not table.num_rows:
            return []
        try:
            return [*self._engine.results(_with_sound_texts(table, texts), texts)]
        except MemoryError:
            raise
        except Exception as error:
            if table.num_rows == 1:
                return [{ERROR: _in_words(error)}]
        half = table.num_rows // 2
        return [*self._rows(table[:half], texts), *self._rows(table[half:], texts)]


@dataclass(frozen=True)
class _EngineRecipe:
    graphs: list[Any] = field(compare=False)
    model: Path | None = field(compare=False)
    settings: dict[str, Any] = field(compare=False)
    token: uuid.UUID = field(default_factory=uuid.uuid4)
    """The same in every copy of one mapper."""


@lru_cache(2)
def _loaded(recipe: _EngineRecipe) -> Engine:
    """Some schedulers unpickle their callable for every batch."""
    if recipe.model:
        return ModelEngine(recipe.model, recipe.graphs, recipe.settings)
    return LinkingEngine(recipe.graphs, recipe.settings)


def _from_anywhere(graph: Any) -> Any:
    """A worker has a folder of its own to start from."""
    is_file = isinstance(graph, str | Path) and graph != "wordnet" and Path(graph).exists()
    return Path(graph).absolute() if is_file else graph


def _outline(schema: pa.Schema) -> Table:
    """With no rows, so that every batch has its columns chosen alike."""
    return Table("the data", schema.names, lambda: iter(()), "row")


def _with_sound_texts(table: pa.Table, texts: list[list[str]]) -> pa.Table:
    for names in texts:
        for name in names:
            if table[name].type in (pa.binary(), pa.large_binary()):
                place = table.column_names.index(name)
                table = table.set_column(place, name, table[name].cast(pa.large_string()))
        rows = zip(*(table[name].is_null().to_pylist() for name in names), strict=True)
        if any(map(all, rows)):
            raise KnowgraftError(f"{names[0]} is missing.")
    return table


def _in_words(error: Exception) -> str:
    kind = "" if isinstance(error, KnowgraftError) else f"{type(error).__name__}: "
    said = kind + _PLACE_IN_BATCH.sub("", str(error))
    return said.encode(errors="replace").decode()
