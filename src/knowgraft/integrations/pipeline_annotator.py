"""PipelineAnnotator: run a graph's linker or a model as a step of a spaCy pipeline."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import new_file, new_folder
from knowgraft._support.report import without_warnings
from knowgraft.data.examples import Example
from knowgraft.data.writing import MarkedText, TextLabel
from knowgraft.graph.opening import as_graph_list
from knowgraft.graph.store import MANIFEST
from knowgraft.integrations.options import PredictOptions
from knowgraft.integrations.packing import open_packed, pack_folder
from knowgraft.linking.corpus import as_mark
from knowgraft.linking.link import LinkJob
from knowgraft.models.annotations import label_form, marked_text
from knowgraft.models.load import load
from knowgraft.models.model import Model
from knowgraft.text.assertions.detector import read_cue_files

_TASKS = ("tagging", "classification", "multilabel")


class PipelineAnnotator:
    """Opens its files on first use, because a saved pipeline's original paths may be gone."""

    def __init__(self, graphs: Any, model: str | Path | None, settings: Mapping[str, Any]) -> None:
        if (graphs is None) == (model is None):
            raise KnowgraftError("Give either a graph or a model.")
        self._graphs, self._folder, self._settings = graphs, model, settings
        self._options = None if model is None else options.build(PredictOptions, settings)

    def __reduce__(self) -> tuple[Any, ...]:
        return open_packed, (self.to_bytes(), self._reader())

    def to_bytes(self) -> bytes:
        return pack_folder(self.save)

    def from_bytes(self, content: bytes) -> "PipelineAnnotator":
        """Return an annotator with these settings, and the files that `to_bytes` gave."""
        return open_packed(content, self._reader())

    def __call__(self, texts: Sequence[str]) -> list[MarkedText]:
        """Annotate the texts. A classifier gives one answer for each label that it scores."""
        if self._options is None:
            marks = ([*map(as_mark, mentions)] for mentions in self._job.mentions(texts))
            return [*map(MarkedText, range(len(texts)), texts, marks)]
        model, examples = self._model, [Example(n, (text,)) for n, text in enumerate(texts)]
        form, chosen = label_form(model.predictor), self._options
        with without_warnings():
            outputs = model.predict(
                examples, top=chosen.top, min_confidence=chosen.min_confidence, under=chosen.under
            )
        if form.kind == "spans":
            graph = model.predictor.answer_graph
            return [marked_text(*pair, graph) for pair in zip(examples, outputs, strict=True)]
        return [
            MarkedText(one.id, text, []).with_fields(
                form=form, answers=[TextLabel(k, "", p) for k, p in one.probabilities.items()]
            )
            for text, one in zip(texts, outputs, strict=True)
        ]

    def save(self, folder: Path) -> None:
        if self._options:
            self._model.save(folder / "model", force=True)
            return
        for number, graph in enumerate(self._job.graphs):
            decided = graph.with_decisions(self._job.decisions[number] or None)
            with new_folder(folder / "graphs" / str(number), MANIFEST, force=True) as draft:
                decided.write(draft)
        for number, (_, content) in enumerate(read_cue_files(self._settings.get("cues"))):
            with new_file(folder / "cues" / f"{number:03}.ini", force=True) as draft:
                draft.write_text(content, "utf-8", newline="")

    def saved_in(self, folder: Path) -> "PipelineAnnotator":
        """Return an annotator that reads what `save` wrote to this folder."""
        return self._reader()(folder.resolve())

    def _reader(self) -> Callable[[Path], "PipelineAnnotator"]:
        settings = {name: value for name, value in self._settings.items() if name != "decisions"}
        return partial(_read, 0 if self._options else len(as_graph_list(self._graphs)), settings)

    @cached_property
    def _job(self) -> LinkJob:
        return LinkJob(self._graphs, self._settings, inner=True)

    @cached_property
    def _model(self) -> Model:
        assert self._options and self._folder
        model = load(self._folder, device=self._options.device, precision=self._options.precision)
        if model.task not in _TASKS or model.info.texts == 2:
            kind = "pairs of texts" if model.info.texts == 2 else f"the task {model.task}"
            raise KnowgraftError(
                f"{self._folder} is a model for {kind}. A pipeline takes one that tags or "
                "classifies a single text."
            )
        return model.with_decisions(self._options.decisions)


def _read(graph_count: int, settings: dict[str, Any], folder: Path) -> PipelineAnnotator:
    """Open what `save` wrote: so many graphs or, if there are none, a model."""
    if not graph_count:
        return PipelineAnnotator(None, folder / "model", settings)
    if settings.get("cues") and (cues := sorted(folder.glob("cues/*.ini"))):
        settings = settings | {"cues": cues}
    graphs = [folder / "graphs" / str(number) for number in range(graph_count)]
    return PipelineAnnotator(graphs, None, settings)
