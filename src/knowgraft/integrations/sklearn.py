"""A scikit-learn classifier of texts."""

import shutil
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.sparse import issparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.validation import (
    check_consistent_length,
    check_is_fitted,
    column_or_1d,
    validate_data,
)

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import new_folder
from knowgraft._support.files.cells import is_empty
from knowgraft._support.report import without_notes
from knowgraft.data.examples import Example
from knowgraft.graph.store import MANIFEST, KnowledgeGraph
from knowgraft.graph.vectors import storage
from knowgraft.integrations.packing import open_packed, pack_folder
from knowgraft.models.load import load
from knowgraft.models.train import train
from knowgraft.tasks.base import Prediction

_TRAIN_PARAMETERS = (
    "method",
    "encoder",
    "labels",
    "epochs",
    "learning_rate",
    "batch_size",
    "max_length",
)


class KnowgraftClassifier(ClassifierMixin, BaseEstimator):
    """`knowgraft.train` and `Model.predict`, for `Pipeline`, `cross_val_score` and `GridSearchCV`.

    `X` is texts, or a table with one column of them, or with two for pairs. `y` is classes of
    any type, or a matrix of 0 and 1 for several labels. The parameters are those of `train`,
    where None is its default, and `options` holds any others. `model_` is the trained `Model`.

    `classes_` holds the values of `y` and, with `labels="all"`, the ids that `y` lacks.
    `predict` uses the model's tuned thresholds, so it may differ from `predict_proba` cut at 0.5.
    """

    def __init__(
        self,
        graphs: Any = None,
        *,
        method: str | None = None,
        encoder: str | None = None,
        labels: Any = None,
        fast: bool = False,
        epochs: int | None = None,
        learning_rate: float | None = None,
        batch_size: int | None = None,
        max_length: int | None = None,
        random_state: Any = 0,
        options: Mapping[str, Any] | None = None,
    ) -> None:
        self.graphs = graphs
        self.method = method
        self.encoder = encoder
        self.labels = labels
        self.fast = fast
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.max_length = max_length
        self.random_state = random_state
        self.options = options

    def fit(self, X: Any, y: Any) -> Self:
        examples = self._checked_examples(X, reset=True)
        check_consistent_length(examples, y)
        check_classification_targets(y)
        self._is_multilabel = type_of_target(y) == "multilabel-indicator"
        if self._is_multilabel:
            y = y.toarray() if issparse(y) else np.asarray(y)
            classes = np.arange(y.shape[1])
            labels: list[Any] = [tuple(map(str, np.flatnonzero(row))) for row in y]
        else:
            classes, places = np.unique(column_or_1d(y, warn=True), return_inverse=True)
            labels = [*map(str, classes[places])]
        for example, label in zip(examples, labels, strict=True):
            example.label = label
        task = "multilabel" if self._is_multilabel else "classification"
        with without_notes():
            self.model_ = train(examples, graphs=self.graphs, task=task, **self._train_options())
        self._set_classes(classes)
        return self

    def predict(self, X: Any) -> np.ndarray:
        predictions = self._predictions(X)
        if not self._is_multilabel:
            # An estimator must answer, even for a blank text.
            labels = (
                one.answer or max(one.probabilities, key=one.probabilities.__getitem__)
                for one in predictions
            )
            return self.classes_[[self._class_index[label] for label in labels]]
        return self._to_matrix([dict.fromkeys(one.answer, 1) for one in predictions], int)

    def predict_proba(self, X: Any) -> np.ndarray:
        """Return the probabilities, with a column for each of `classes_`."""
        return self._to_matrix([one.probabilities for one in self._predictions(X)], float)

    def __getstate__(self) -> dict[str, Any]:
        """Pack a fitted model whole. Unfitted copies, which a search sends out, stay small."""
        state = dict(super().__getstate__())
        if "model_" in state:
            state |= {"model_": pack_folder(self.model_.save), "graphs": _pack_graphs(self.graphs)}
        return state

    def __setstate__(self, state: dict[str, Any]) -> None:
        if "model_" in state:
            # A GPU that was named may be missing where the pickle is opened.
            device = "cpu" if (state["options"] or {}).get("device") == "cpu" else "auto"
            model = open_packed(state["model_"], partial(load, device=device))
            state = state | {"model_": model, "graphs": _open_graphs(state["graphs"])}
        super().__setstate__(state)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string = tags.input_tags.one_d_array = True
        tags.classifier_tags.multi_label = True
        return tags

    def _train_options(self) -> dict[str, Any]:
        """Return the keywords for `train`, with any numpy numbers from a grid made plain."""
        given = {name: getattr(self, name) for name in _TRAIN_PARAMETERS}
        given["fast"], given["seed"] = self.fast or None, self.random_state
        if not isinstance(self.random_state, int | np.integer):
            given["seed"] = check_random_state(self.random_state).randint(2**31 - 1)
        given |= self.options or {}
        plain = {k: v.item() if isinstance(v, np.generic) else v for k, v in given.items()}
        return {name: value for name, value in plain.items() if value is not None}

    def _set_classes(self, classes: np.ndarray) -> None:
        """Set `classes_`. If labels are nodes, the model predicts ids, even some not in `y`."""
        normalized = [Example(place, (), str(value)) for place, value in enumerate(classes)]
        if scheme := self.model_.predictor.scheme:
            current = [one for one in normalized if one.label not in scheme.successors]
            normalized = scheme.normalize_labels(current)
        as_given = {example.label: classes[int(example.id)] for example in normalized}
        if unseen := [label for label in self.model_.labels if label not in as_given]:
            if self._is_multilabel:
                raise KnowgraftError(
                    "`labels` adds classes from the graph, but `y` is a 0/1 matrix, whose columns "
                    "have no ids. Leave out `labels`."
                )
            as_given |= zip(unseen, _cast_ids(classes, unseen), strict=True)
            classes = np.unique([*classes, *as_given.values()])
        self.classes_ = classes
        indices = np.searchsorted(classes, [*as_given.values()])
        self._class_index = dict(zip(as_given, indices, strict=True))

    def _to_matrix(self, rows: Sequence[Mapping[str, float]], dtype: type) -> np.ndarray:
        matrix: np.ndarray = np.zeros((len(rows), len(self.classes_)), dtype)
        for row, values in zip(matrix, rows, strict=True):
            row[[self._class_index[label] for label in values]] = [*values.values()]
        return matrix

    def _predictions(self, X: Any) -> list[Prediction]:
        check_is_fitted(self, "model_")
        return self.model_.predict(self._checked_examples(X, reset=False), top=0)

    def _checked_examples(self, X: Any, reset: bool) -> list[Example]:
        """Read `X`. Record a frame's columns if `reset`, and otherwise refuse other ones."""
        examples = _examples(X)
        if hasattr(X, "columns"):
            validate_data(self, X, reset=reset, skip_check_array=True)
        elif reset:
            for name in {"feature_names_in_", "n_features_in_"} & vars(self).keys():
                delattr(self, name)
        return examples


class _PackedGraph(NamedTuple):
    content: bytes


def _pack_graphs(graphs: Any) -> Any:
    """Replace each open graph with its files, as its own pickle would only point to its folder."""
    if type(graphs) in (list, tuple):
        return type(graphs)(map(_pack_graphs, graphs))
    if isinstance(graphs, KnowledgeGraph):
        return _PackedGraph(pack_folder(partial(_write_graph, graphs)))
    return graphs


def _open_graphs(graphs: Any) -> Any:
    if type(graphs) in (list, tuple):
        return type(graphs)(map(_open_graphs, graphs))
    is_packed = isinstance(graphs, _PackedGraph)
    return open_packed(graphs.content, KnowledgeGraph) if is_packed else graphs


def _write_graph(graph: KnowledgeGraph, folder: Path) -> None:
    with new_folder(folder, MANIFEST) as draft:
        graph.write(draft)
    if (vectors := graph.path / storage.FOLDER).is_dir():
        shutil.copytree(vectors, folder / storage.FOLDER)


def _cast_ids(classes: np.ndarray, ids: list[str]) -> list[Any]:
    """Convert the ids to integers, if the classes are integers."""
    if classes.dtype.kind not in "iu":
        return ids
    if strange := [id for id in ids if not (id.isdecimal() and str(int(id)) == id)]:
        raise KnowgraftError(
            f"`y` holds numbers, but the graph's label {strange[0]!r} is not a number. Give `y` as "
            "strings."
        )
    return [*map(int, ids)]


def _examples(X: Any) -> list[Example]:
    cells = np.asarray(X, object)
    rows = cells[:, None] if cells.ndim == 1 else cells
    are_texts = all(isinstance(cell, str) or is_empty(cell) for cell in rows.flat)
    if rows.ndim != 2 or rows.shape[1] not in (1, 2) or not are_texts:
        raise KnowgraftError(
            "X must be a list of texts, or a table with one column of them or two. The classifier "
            "reads raw text, so put no vectorizer before it."
        )
    return [
        Example(n, tuple(cell if isinstance(cell, str) else "" for cell in row), where=f"X[{n}]")
        for n, row in enumerate(rows)
    ]
