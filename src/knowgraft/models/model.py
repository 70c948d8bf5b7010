"""Model: a predictor, with the reading, batching and writing that all predictors share."""

import itertools
import operator
import os
import re
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import Any

from knowgraft._support import processes, thread_state
from knowgraft._support.batching import batched
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.atomic import check_output, new_folder
from knowgraft._support.report import log, progress
from knowgraft._support.workers import check_count, map_in_workers
from knowgraft.data.corpus import column_texts, rereadable
from knowgraft.data.examples import Example
from knowgraft.data.results import Pairs, ResultStream
from knowgraft.graph.decisions import decision_files, with_decisions
from knowgraft.graph.opening import as_graph_list
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.documents import check_roll_up
from knowgraft.mapping.index import TermIndex
from knowgraft.models.evaluating.answers import check_predictions, has_confidences
from knowgraft.models.evaluating.confidence import check_precision
from knowgraft.models.evaluating.page import write_page
from knowgraft.models.evaluating.stated import stated_scores
from knowgraft.models.explaining.explanation import Explanation
from knowgraft.models.predictions import Predictions, PredictionWriter
from knowgraft.models.rounds.history import History
from knowgraft.models.submissions import check_submission, write_submission
from knowgraft.network import files
from knowgraft.network.graph_update import replace_graphs
from knowgraft.network.model_info import ModelInfo, Provenance
from knowgraft.network.predictor import EXAMPLES_AT_ONCE, NetworkPredictor
from knowgraft.network.protocol import DEFAULTS, DecodeOptions, Predictor
from knowgraft.tagging.evaluation import with_graph_ids
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.tagging import Tagging

_WORKER_BATCH_SIZE = 128
_FILE_NAME = re.compile(
    r"(?i).+\.([ct]sv|txt|(nd)?jsonl?|parquet|xlsx?|xml|conll|ann|docx|html?|pdf|gz|bz2|xz|zip)"
)


class Model:
    """A trained model with its graphs, made by `knowgraft.train` and `knowgraft.load`.

    Inputs are a text, a path, a table, a pandas column, or a list of texts, of tuples of texts or
    of dicts. Further keyword arguments say how to read them: see `DataOptions`.
    """

    def __init__(
        self, predictor: Predictor, *, shared: bool = False, history: History | None = None
    ) -> None:
        self._predictor, self._shared = predictor, shared
        self.history = history or History()

    @property
    def predictor(self) -> Predictor:
        """The network, tagger or classifier that answers. `knowledge_off` applies to it."""
        is_off = thread_state.is_off(self)
        return self._predictor.without_knowledge() if is_off else self._predictor

    @property
    def network(self) -> NetworkPredictor | None:
        """The predictor's network, if it has one."""
        return self.predictor.network

    @property
    def info(self) -> ModelInfo:
        return self._predictor.info

    def __repr__(self) -> str:
        about = self.info.about
        return f"<knowgraft model: {about['method']} on {about['encoder']}, {self.task}>"

    @property
    def task(self) -> str:
        """The name of its task, such as "tagging"."""
        return self.info.task_name

    @property
    def labels(self) -> list[str]:
        """The classes or types that it can predict."""
        return self.info.task.labels

    @property
    def about(self) -> Provenance:
        return self.info.about

    @property
    def metric(self) -> str:
        return self.info.metric

    @property
    def graphs(self) -> list[KnowledgeGraph]:
        return self.info.graphs

    @property
    def term_index(self) -> TermIndex | None:
        return self._predictor.term_index

    def examples(self, data: Any, *, labelled: bool, **reading: Any) -> Iterable[Example]:
        """Read data as this model's examples."""
        return self.info.examples(data, labelled=labelled, scheme=self._predictor.scheme, **reading)

    def predict(
        self,
        inputs: Any,
        *,
        top: int | None = None,
        min_confidence: float = 0,
        under: str | Sequence[str] = (),
        decisions: Any = None,
        workers: int = 1,
        **reading: Any,
    ) -> Predictions:
        """Return a prediction for each input, in order. The list has `to_pandas()` and `save()`.

        Args:
            inputs: A lone string is a text, unless it names a file. A missing value counts as an
                empty text.
            top: List this many labels as `candidates`. 0 gives every label's probability.
            min_confidence: Leave out spans and labels below this. A class gives way to an ancestor
                that is sure enough, or to None.
            under: Keep only a tagger's spans whose concepts are at or under this id or name.
            decisions: Phrases with their ids, as for `link`. They overrule the model.
            workers: How many processes share the work.
        """
        data = as_data(inputs)
        model, reading = self.with_decisions(decisions), reading | {"keep": True}
        pairs = model._predict(data, top, min_confidence, under, workers, reading)
        writer = PredictionWriter.for_predictor(self.predictor)
        return Predictions(ResultStream(pairs, writer), inputs, [data, *decision_files(decisions)])

    def stream(
        self,
        inputs: Any,
        *,
        top: int | None = None,
        min_confidence: float = 0,
        under: str | Sequence[str] = (),
        decisions: Any = None,
        workers: int = 1,
        **reading: Any,
    ) -> Iterator[Prediction]:
        """Yield the predictions of `predict`, and hold only a few hundred examples at a time."""
        model = self.with_decisions(decisions)
        pairs = model._predict(as_data(inputs), top, min_confidence, under, workers, reading)
        return (prediction for _, prediction in pairs)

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
        under: str | Sequence[str] = (),
        decisions: Any = None,
        roll_up: str | None = None,
        keep: bool = False,
        workers: int = 1,
        **reading: Any,
    ) -> None:
        """Stream predictions into a file, whose suffix names its format.

        `to` is label-studio, mentions or, for a tagging model, brat, pubtator, documents or
        summary. The last two take `roll_up`. `keep` adds the input's text and columns. `submission`
        is glue or superglue, for a leaderboard.
        """
        if submission and (to or keep):
            raise KnowgraftError("A submission has its own format. Leave out --to and --keep.")
        path, data = Path(out), as_data(inputs)
        writer = PredictionWriter.for_predictor(self.predictor)
        to = writer.output_format(path, to)
        check_roll_up(roll_up, path, to)
        writer = writer.rolled_up(roll_up)
        if submission:
            check_submission(submission, self.task, path)
            top, min_confidence = None, 0
        model, sources = self.with_decisions(decisions), [data, *decision_files(decisions)]
        pairs = model._predict(data, top, min_confidence, under, workers, reading | {"keep": keep})
        self._on_first(lambda: writer.check(path, to, force, keep, sources))
        if self._shared and processes.rank():
            deque(pairs, maxlen=0)  # do this process's share; the first one writes
        elif submission:
            predictions = (prediction for _, prediction in pairs)
            write_submission(predictions, self.task, submission, path, force)
        else:
            writer.write(pairs, path, to, force, keep)

    def evaluate(
        self,
        data: Any,
        *,
        precision: float | None = None,
        html: str | Path | None = None,
        force: bool = False,
        **reading: Any,
    ) -> Scores:
        """Return the task's scores, from 0 to 100. `score` is the main one, which `metric` names.

        `precision` adds `at_precision`, the threshold that keeps it: see `knowgraft.evaluate`.
        `html` names a page to write, with the scores, plots and the wrong examples.
        """
        check_precision(precision)
        if precision is not None and not has_confidences(self.info.task):
            raise KnowgraftError(
                f"A {self.task} model gives no confidence, so --precision has no threshold to find."
            )
        if html:
            self._on_first(lambda: check_output(Path(html), force, inputs=[data]))
        predictor, info = self.predictor, self.info
        examples = list(self.examples(data, labelled=True, **reading))
        if isinstance(info.task, Tagging) and info.graphs:
            examples = with_graph_ids(examples, predictor.answer_graph or info.graphs[0])
        with progress("Evaluating", len(examples)) as advance:
            pairs = self._run(predictor, examples, DEFAULTS, advance=advance)
            predictions = [prediction for _, prediction in pairs]
        scores, metric = info.task.score(examples, predictions), info.metric
        if metric not in scores:
            raise KnowgraftError(f"The model's metric is {metric}, but the labels have no ids.")
        scores |= predictor.extra_scores(examples, predictions)
        if info.task.spans == 2 and info.graphs:
            scores |= stated_scores(predictor, examples, predictions)
        if has_confidences(info.task):
            scores |= check_predictions(predictor, examples, predictions).scores(precision)
        scores = {"score": scores[metric], "metric": metric, "examples": len(examples), **scores}
        if html:
            self._on_first(lambda: write_page(Path(html), scores, precision, force))
        return scores

    def explain(self, input: Any, **reading: Any) -> Explanation:
        """Explain the prediction for one input: a text, a tuple of texts or a dict."""
        data = [input] if isinstance(input, str) else as_data(input)
        examples = list(itertools.islice(self.examples(data, labelled=False, **reading), 2))
        if len(examples) != 1:
            raise KnowgraftError("`explain` takes one input. Give a pair of texts as a tuple.")
        return Explanation(self.predictor.explain(examples[0]))

    def with_graphs(self, graphs: Any) -> "Model":
        """Return this model with edited graphs. New and changed entities need no retraining."""
        replaced = replace_graphs(self.graphs, as_graph_list(graphs))
        return Model(
            self.predictor.with_graphs(replaced), shared=self._shared, history=self.history
        )

    def with_decisions(self, decisions: Any) -> "Model":
        """Return this model with further decisions, as `link` takes them. They need no training."""
        graphs = with_decisions(self.graphs, decisions)
        if all(map(operator.is_, graphs, self.graphs)):
            return self
        return Model(self.predictor.with_graphs(graphs), shared=self._shared, history=self.history)

    def across_processes(self) -> "Model":
        """Return a copy that divides `predict`, `stream` and `evaluate` under `torchrun`.

        Every process must make the same calls with the same inputs, and each gets all the results.
        """
        processes.join()
        return Model(self.predictor, shared=True, history=self.history)

    def knowledge_off(self) -> AbstractContextManager[None]:
        """Make this thread predict as if nothing in the text were in any graph."""
        return thread_state.switched_off(self)

    def save(self, path: str | Path, force: bool = False) -> None:
        """Write a self-contained folder. An existing model is replaced only with `force`."""
        with new_folder(Path(path), files.MANIFEST, force) as draft:
            self._predictor.save(draft)
            self.history.write(draft)

    def _on_first(self, work: Callable[[], object]) -> object:
        return processes.on_first(work) if self._shared else work()

    def _predict(
        self,
        data: Any,
        top: int | None,
        min_confidence: float,
        under: str | Sequence[str],
        workers: int,
        reading: Mapping[str, Any],
    ) -> Pairs[Prediction]:
        """Check the options and open the data now, and predict as the result is iterated over."""
        check_count(workers)
        options = DecodeOptions.for_task(self.info.task, top, min_confidence)
        is_empty = isinstance(data, list) and not data
        examples = () if is_empty else self.examples(data, labelled=False, **reading)
        pairs = self._run(self.predictor, examples, options, workers)
        if under:
            return PredictionWriter.for_predictor(self.predictor).keep_under(pairs, under)
        return pairs

    def _run(
        self,
        predictor: Predictor,
        examples: Iterable[Example],
        options: DecodeOptions,
        workers: int = 1,
        advance: Callable[[int], None] | None = None,
    ) -> Pairs[Prediction]:
        work = partial(predictor.predict, options=options)
        batch_size = EXAMPLES_AT_ONCE if workers == 1 else _WORKER_BATCH_SIZE
        if self._shared and workers == 1:
            work = partial(processes.map_across_processes, work)
            batch_size *= processes.count()
        examples, ahead = itertools.tee(examples)
        cut = blank = 0
        for predictions in map_in_workers(work, batched(ahead, batch_size), workers):
            for prediction in predictions:
                cut += prediction.truncated
                blank += bool(prediction.warning)
                yield next(examples), prediction
            if advance:
                advance(len(predictions))
        if blank:
            log.warning(f"{blank:,} inputs have an empty text.")
        if cut:
            log.warning(f"{cut:,} inputs were cut to fit the model's length.")


def as_data(inputs: Any) -> Any:
    """Wrap one input (a text, a tuple of texts or a record) in a list, and list a column."""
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
    data = rereadable(inputs)
    return column_texts(data) or data
