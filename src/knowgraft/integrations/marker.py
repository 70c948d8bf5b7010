"""TextMarker: a graph or a model as one step of another tool's pipeline."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import new_folder
from knowgraft._support.report import without_warnings
from knowgraft.data.examples import Example
from knowgraft.data.writing import MarkedText, TextLabel
from knowgraft.graph.opening import as_graph_list
from knowgraft.graph.store import MANIFEST
from knowgraft.integrations.options import PredictOptions
from knowgraft.linking.corpus import as_mark
from knowgraft.linking.link import LinkJob
from knowgraft.models.annotations import label_form, marked_text
from knowgraft.models.load import load
from knowgraft.models.model import Model

_TASKS = ("tagging", "classification", "multilabel")


class TextMarker:
    """Nothing is opened before the first text: a saved pipeline's first paths may be long gone."""

    def __init__(self, graphs: Any, model: str | Path | None, settings: Mapping[str, Any]) -> None:
        if (graphs is None) == (model is None):
            raise KnowgraftError("Give either a graph or a model.")
        self._graphs, self._folder, self._settings = graphs, model, settings
        self._asked = None if model is None else options.build(PredictOptions, settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return TextMarker, (self._graphs, self._folder, self._settings)

    def __call__(self, texts: Sequence[str]) -> list[MarkedText]:
        """A classifier's answers are the labels of its `probabilities`."""
        if self._asked is None:
            found = enumerate(zip(texts, self._job.mentions(texts), strict=True))
            return [MarkedText(n, text, [*map(as_mark, own)]) for n, (text, own) in found]
        model, examples = self._model, [Example(n, (text,)) for n, text in enumerate(texts)]
        form, top = label_form(model.predictor), self._asked.top
        with without_warnings():
            said = model.predict(examples, top=top, min_confidence=self._asked.min_confidence)
        if form.kind == "spans":
            graph = model.predictor.answer_graph
            return [marked_text(*pair, graph) for pair in zip(examples, said, strict=True)]
        return [
            MarkedText(one.id, text, []).with_fields(
                form=form, answers=[TextLabel(k, "", p) for k, p in one.probabilities.items()]
            )
            for text, one in zip(texts, said, strict=True)
        ]

    def save(self, folder: Path) -> None:
        if self._asked:
            self._model.save(folder / "model", force=True)
            return
        for number, graph in enumerate(self._job.graphs):
            with new_folder(folder / "graphs" / str(number), MANIFEST, force=True) as draft:
                graph.write(draft)

    def saved_in(self, folder: Path) -> "TextMarker":
        folder = folder.resolve()
        if self._asked:
            return TextMarker(None, folder / "model", self._settings)
        numbers = range(len(as_graph_list(self._graphs)))
        return TextMarker([folder / "graphs" / str(n) for n in numbers], None, self._settings)

    @cached_property
    def _job(self) -> LinkJob:
        return LinkJob(self._graphs, self._settings, inner=True)

    @cached_property
    def _model(self) -> Model:
        assert self._asked and self._folder
        model = load(self._folder, device=self._asked.device, precision=self._asked.precision)
        if model.task not in _TASKS or model.info.texts == 2:
            kind = "pairs of texts" if model.info.texts == 2 else f"the task {model.task}"
            raise KnowgraftError(
                f"{self._folder} is a model for {kind}. A pipeline takes one that tags or "
                "classifies a single text."
            )
        return model
