"""Model: a trained network with all that it needs to predict from raw text."""

import itertools
import operator
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from knowgraft._support import processes, thread_state
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import check_output, new_folder
from knowgraft._support.report import log, progress
from knowgraft._support.workers import check_count, in_workers
from knowgraft.classification.classifier import Classifier
from knowgraft.classification.evaluation import label_scores
from knowgraft.data.examples import Example
from knowgraft.data.writing import WRITERS, check_form, format_for
from knowgraft.data.writing.kept import whole_row
from knowgraft.data.writing.records import check_suffix
from knowgraft.graph.opening import as_graph_list
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.index import TermIndex
from knowgraft.models import folder, graph_update
from knowgraft.models.annotations import label_form, marked_texts
from knowgraft.models.card import Provenance
from knowgraft.models.evaluating.page import write_page
from knowgraft.models.evaluating.stated import stated_scores
from knowgraft.models.explaining.explanation import Explanation
from knowgraft.models.explaining.measure import measure
from knowgraft.models.predictions import Predictions, write_predictions
from knowgraft.models.submissions import check_submission, write_submission
from knowgraft.network.features.channel import no_links
from knowgraft.network.inference.runner import Runner, predict_examples
from knowgraft.network.processor import Processor
from knowgraft.tagging import evaluation
from knowgraft.tasks import CLASSIFYING
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.labelling import Labelling
from knowgraft.tasks.tagging import Tagging

_EXAMPLES_AT_ONCE, _EXAMPLES_FOR_A_WORKER = 512, 128
_FILE_NAME = re.compile(
    r"(?i).+\.([ct]sv|txt|(nd)?jsonl?|parquet|xlsx?|xml|conll|ann|gz|bz2|xz|zip)"
)


class Model:
    """A trained model with its graphs, made by `knowgraft.train` and `knowgraft.load`.

    Inputs are a path, a table, or a list of texts, of tuples of texts, or of dicts. Further
    keyword arguments say how to read them: see `DataOptions`.
    """

    def __init__(self, runner: Runner, processor: Processor, *, shared: bool = False) -> None:
        self.runner, self._processor, self._shared = runner, processor, shared

    @property
    def processor(self) -> Processor:
        return (
            replace(self._processor, edit=no_links)
            if thread_state.is_off(self)
            else self._processor
        )

    @processor.setter
    def processor(self, processor: Processor) -> None:
        self._processor = processor

    def __repr__(self) -> str:
        about = self.processor.about
        return f"<knowgraft model: {about['method']} on {about['encoder']}, {self.task}>"

    @property
    def task(self) -> str:
        """The name of its task, such as "tagging"."""
        return self.processor.task_name

    @property
    def labels(self) -> list[str]:
        """The classes or types that it answers with."""
        return self.processor.task.labels

    @property
    def about(self) -> Provenance:
        return self.processor.about

    @property
    def metric(self) -> str:
        return self.processor.metric

    @property
    def graphs(self) -> list[KnowledgeGraph]:
        return self.processor.graphs

    @property
    def term_index(self) -> TermIndex | None:
        return self.processor.ids.index if self.processor.ids else None

    def predict(
        self,
        inputs: Any,
        *,
        top: int | None = None,
        min_confidence: float = 0,
        workers: int = 1,
        **reading: Any,
    ) -> Predictions:
        """Predictions in the input's order. A lone string is a text, unless it names a file.

        Spans and labels with less than `min_confidence` are left out. A class gives way to an
        ancestor that is sure enough, or to None. `top` lists that many labels as `candidates`;
        0 gives every label's probability, however many there are. `workers` is how many processes
        share the work.
        """
        predictions = Predictions(
            self.stream(inputs, top=top, min_confidence=min_confidence, workers=workers, **reading)
        )
        predictions.frame_index = inputs.index if hasattr(inputs, "iloc") else None
        return predictions

    def stream(
        self,
        inputs: Any,
        *,
        top: int | None = None,
        min_confidence: float = 0,
        workers: int = 1,
        **reading: Any,
    ) -> Iterator[Prediction]:
        """As `predict`, holding only a few hundred examples at a time."""
        check_count(workers)
        asking = self.processor.asking(top, min_confidence)
        return self._run(self._examples(inputs, reading), asking, workers=workers)

    def predict_to(
        self,
        out: str | Path,
        inputs: Any,
        *,
        to: str | None = None,
        submission: str | None = None,
        force: bool = False,
        top: int | None = None,
        min_confidence: float = 0,
        keep: bool = False,
        workers: int = 1,
        **reading: Any,
    ) -> None:
        """Stream predictions into a file, whose suffix names its format.

        `to` is label-studio, mentions or, for a tagging model, brat or pubtator. `keep` adds the
        input's text and columns. `submission` is glue or superglue, for a leaderboard.
        """
        if submission and (to or keep):
            raise KnowgraftError("A submission has its own format. Leave out --to and --keep.")
        path = Path(out)
        check_count(workers)
        if to := format_for(path, to) if isinstance(self.processor.task, Tagging) else to:
            check_form(to, label_form(self.processor))
        examples = self._examples(inputs, {**reading, "keep": keep})
        asking = self.processor if submission else self.processor.asking(top, min_confidence)

        def check() -> None:
            (WRITERS[to].check if to else check_output)(path, force, inputs=[as_data(inputs)])
            if submission:
                check_submission(submission, self.task, path)
            elif not to:
                check_suffix(path)

        (processes.on_first if self._shared else operator.call)(check)
        examples, ahead = itertools.tee(examples) if to or keep else ((), examples)
        predictions = self._run(ahead, asking, workers=workers)
        if self._shared and processes.rank():  # its share; the first process writes
            deque(itertools.zip_longest(examples, predictions), maxlen=0)
        elif to:
            answered = zip(examples, predictions, strict=True)
            WRITERS[to].write(marked_texts(asking, answered, keep), path, force)
        elif submission:
            write_submission(predictions, self.task, submission, path, force)
        else:
            write_predictions(predictions, path, force, map(whole_row, examples) if keep else None)

    def evaluate(
        self, data: Any, *, html: str | Path | None = None, force: bool = False, **reading: Any
    ) -> Scores:
        """The task's scores, from 0 to 100. `score` is the main one, which `metric` names.

        `html` is a file for a page of them, with plots and the wrong examples.
        """
        on_first = processes.on_first if self._shared else operator.call
        if html:
            on_first(lambda: check_output(Path(html), force, inputs=[data]))
        processor = self.processor
        examples = list(processor.examples(data, labelled=True, **reading))
        if isinstance(processor.task, Tagging) and processor.graphs:
            graph = processor.tagger.graph if processor.tagger else processor.graphs[0]
            examples = evaluation.with_own_ids(examples, graph)
        with progress("Evaluating", len(examples)) as advance:
            predictions = list(self._run(examples, processor, advance))
        scores, metric = processor.task.score(examples, predictions), processor.metric
        if metric not in scores:
            raise KnowgraftError(f"The model's metric is {metric}, but the labels have no ids.")
        if (tagger := processor.tagger) and processor.edit is not no_links:
            if evaluation.has_ids(examples):
                scores |= evaluation.concept_scores(tagger, examples, predictions)
            scores["floors"] = evaluation.floor_scores(tagger, examples, predictions)
        if isinstance(processor.task, Labelling) and type(processor.task) in CLASSIFYING:
            classifier = processor.classifier or Classifier(processor.task)
            scores |= label_scores(classifier, examples, predictions)
        if processor.task.spans == 2 and processor.graphs:
            scores |= stated_scores(processor, examples, predictions)
        scores = {"score": scores[metric], "metric": metric, "examples": len(examples), **scores}
        if html:
            on_first(lambda: write_page(Path(html), scores, force))
        return scores

    def explain(self, input: Any, **reading: Any) -> Explanation:
        """Explain the prediction for one input: a text, a tuple of texts or a dict."""
        data = [input] if isinstance(input, str) else as_data(input)
        examples = list(
            itertools.islice(self.processor.examples(data, labelled=False, **reading), 2)
        )
        if len(examples) != 1:
            raise KnowgraftError("`explain` takes one input. Give a pair of texts as a tuple.")
        return Explanation(measure(self.runner, self.processor, examples[0]))

    def with_graphs(self, graphs: Any) -> "Model":
        """The same weights over edited graphs. New and changed entities take effect at once."""
        processor = graph_update.with_graphs(self.processor, as_graph_list(graphs))
        return Model(self.runner, processor, shared=self._shared)

    def across_processes(self) -> "Model":
        """The same model, sharing out `predict`, `stream` and `evaluate` under `torchrun`.

        Every process must make the same calls with the same inputs, and each gets all the results.
        """
        processes.join()
        return Model(self.runner, self.processor, shared=True)

    def knowledge_off(self) -> AbstractContextManager[None]:
        """In this thread, predict as if nothing in the text were in any graph."""
        return thread_state.switched_off(self)

    def save(self, path: str | Path, force: bool = False) -> None:
        """Write a self-contained folder. An existing model is replaced only with `force`."""
        with new_folder(Path(path), folder.MANIFEST, force) as draft:
            self.runner.write(draft)
            self.processor.save_pretrained(draft)

    def _examples(self, inputs: Any, reading: Mapping[str, Any]) -> Iterable[Example]:
        if isinstance(inputs, list) and not inputs:
            return ()
        return self.processor.examples(as_data(inputs), labelled=False, **reading)

    def _run(
        self,
        examples: Iterable[Example],
        processor: Processor,
        advance: Callable[[int], None] | None = None,
        workers: int = 1,
    ) -> Iterator[Prediction]:
        remaining, cut, blank = iter(examples), 0, 0
        work = partial(predict_examples, self.runner, processor)
        at_once = _EXAMPLES_AT_ONCE if workers == 1 else _EXAMPLES_FOR_A_WORKER
        if self._shared and workers == 1:
            work, at_once = partial(processes.share_out, work), at_once * processes.count()
        parts = iter(lambda: list(itertools.islice(remaining, at_once)), [])
        for predictions in in_workers(work, parts, workers):
            for prediction in predictions:
                cut += prediction.truncated
                blank += bool(prediction.warning)
                yield prediction
            if advance:
                advance(len(predictions))
        if blank:
            log.warning(f"{blank:,} inputs have an empty text, so their answers mean nothing.")
        if cut:
            log.warning(f"{cut:,} inputs were cut to fit the model's length.")


def as_data(inputs: Any) -> Any:
    """Wrap one input (a text, a tuple of texts or a record) in a list."""
    if isinstance(inputs, str):
        if not _FILE_NAME.fullmatch(inputs):
            return [inputs]
        if " " in inputs and not os.path.isfile(inputs):  # noqa: PTH113 (too long a name is no error)
            log.warning(f"No file is called {inputs[:60]!r}, so that is taken as a text.")
            return [inputs]
        return inputs
    if isinstance(inputs, tuple) and all(isinstance(text, str) for text in inputs):
        return [inputs]
    if isinstance(inputs, Mapping) and any(isinstance(value, str) for value in inputs.values()):
        return [inputs]
    return inputs if not isinstance(inputs, Sequence) else list(inputs)
