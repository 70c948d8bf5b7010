"""Active learning: choose the texts most worth labelling next, by the model's uncertainty."""

import heapq
import itertools
import os
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.report import log, without_warnings
from knowgraft.data.corpus import draw
from knowgraft.data.examples import Data, Example
from knowgraft.data.writing import WRITERS
from knowgraft.models.load import load
from knowgraft.models.model import Model, as_data
from knowgraft.models.predictions import PredictionWriter
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.multilabel import MultiLabel
from knowgraft.tasks.regression import Regression
from knowgraft.tasks.tagging import Tagging

_SHORTLIST_FACTOR = 50
"""How many texts are held in memory for each one that is wanted."""
_REPEAT_DISCOUNT = 0.9
"""A doubt is multiplied by this for each chosen text that has the same answer."""

Doubts = Mapping[Hashable, float]
"""The model's uncertainty, from 0 to 1, about each answer that it gave for a text."""


class Query(NamedTuple):
    """A text for a reviewer to label, with the model's prediction."""

    example: Example
    prediction: Prediction
    doubt: float
    """From 0 to 1 for one answer. For several labels or spans, their sum."""

    def to_dict(self) -> dict[str, Any]:
        texts = dict(zip(("text", "pair"), self.example.texts, strict=False))
        return {"id": self.example.id, **texts, "doubt": self.doubt} | self.prediction.to_dict()


def review(
    model: Model | str | Path,
    data: Any,
    *,
    count: int = 50,
    exclude: Any = (),
    random: bool = False,
    workers: int = 1,
    **reading: Any,
) -> list[Query]:
    """Return the `count` texts that the model doubts most, spread over its answers, best first.

    Blank and repeated texts are skipped, as are those of `exclude`: a file or a folder, or a
    list of them, of what is labelled already. `reading` takes the fields of `DataOptions`.

    With `random`, the texts are drawn at random instead, repeats included, to check for `evaluate`.
    """
    model = _opened(model)
    if type(count) is not int or count < 1:
        raise KnowgraftError(f"count must be a whole number from 1 up, not {count!r}.")
    if isinstance(model.info.task, Regression):
        raise KnowgraftError(
            "A regression model gives no confidence, so it cannot tell which texts are most worth "
            "labelling."
        )
    seen = set(_excluded_keys(model, exclude))
    offered = model.examples(as_data(data), labelled=False, keep=True, **reading)
    if random:
        offered = draw((example for example in offered if _key(example) not in seen), count)
    examples, ahead = itertools.tee(offered if random else _unseen(offered, seen))
    predictions = model.stream(Data(model.task, ahead), workers=workers)
    pairs = zip(examples, predictions, strict=True)
    queries = (Query(*pair, sum(_doubts(pair[1], model).values())) for pair in pairs)
    most = _SHORTLIST_FACTOR * count
    shortlist = list(queries) if random else heapq.nlargest(most, queries, lambda q: q.doubt)
    if not shortlist:
        raise KnowgraftError("There is nothing to review: every text is blank or excluded.")
    if len(shortlist) < count:
        log.info(f"There are only {len(shortlist):,} texts to choose from.")
    if random:
        return shortlist
    doubts = [_doubts(query.prediction, model) for query in shortlist]
    return [shortlist[index] for index in pick_diverse(doubts, count)]


def review_to(
    out: str | Path,
    model: Model | str | Path,
    data: Any,
    *,
    to: str | None = None,
    force: bool = False,
    keep: bool = False,
    exclude: Any = (),
    **options: Any,
) -> list[Query]:
    """Write `review`'s texts with their answers, in a format that `train` reads back.

    `to` is label-studio, brat, pubtator, or by default mentions, which is a table.
    """
    path, to, data = Path(out), to or "mentions", as_data(data)
    PredictionWriter.check(path, to, force, keep, [model, data, *_sources(exclude)])
    model = _opened(model)
    writer = PredictionWriter.for_predictor(model.predictor)
    writer.output_format(path, to)
    queries = review(model, data, exclude=exclude, **options)
    texts = writer.marked_texts((query[:2] for query in queries), keep)
    # With no columns kept, a table of mentions would lack the texts that `train` needs.
    WRITERS[to].write((text.with_fields(columns=text.columns or {}) for text in texts), path, force)
    return queries


def _doubts(prediction: Prediction, model: Model) -> Doubts:
    """Return 1 minus each span's or label's confidence, or 1 minus a single answer's margin."""
    task, probabilities = model.info.task, prediction.probabilities
    if isinstance(task, Tagging):
        spans = sorted(prediction.answer, key=lambda span: -span["confidence"])
        return {(s["text"].casefold(), s["id"]): 1 - s["confidence"] for s in spans}
    if isinstance(task, MultiLabel):
        labels = prediction.answer or [max(probabilities, key=probabilities.__getitem__)]
        return {label: 1 - probabilities[label] for label in labels}
    first, second = heapq.nlargest(2, [*probabilities.values(), 0, 0])
    return {prediction.answer: 1 - (first - second)}


def pick_diverse(doubts: list[Doubts], count: int) -> Iterator[int]:
    """Yield `count` indices greedily, each of the text with the largest discounted doubt."""
    picked: Counter[Hashable] = Counter()

    def priority(index: int) -> tuple[float, int]:
        terms = (doubt * _REPEAT_DISCOUNT ** picked[key] for key, doubt in doubts[index].items())
        return -sum(terms), index

    # A text's score only falls, so it need not be updated until it comes to the top of the heap.
    heap = sorted(map(priority, range(len(doubts))))
    while heap and count:
        _, index = stored = heapq.heappop(heap)
        if (current := priority(index)) != stored:
            heapq.heappush(heap, current)
            continue
        picked.update(doubts[index].keys())
        count -= 1
        yield index


def _opened(model: Model | str | Path) -> Model:
    return model if isinstance(model, Model) else load(model, lazy=True)


def _sources(exclude: Any) -> list[Any]:
    """Return a list of files and folders as paths. Anything else is one source."""
    items = exclude if isinstance(exclude, list | tuple) else [exclude]
    if not all(isinstance(item, str | Path) for item in items):
        return [exclude]
    exists = [*map(os.path.exists, items)]
    is_file_name = [as_data(item) is item for item in items]
    # Beside a file that exists, any other name is a path too, and is reported if it is misspelt.
    has_file = any(map(all, zip(exists, is_file_name, strict=True)))
    if has_file or all(map(any, zip(exists, is_file_name, strict=True))):
        return [item if "://" in str(item) else Path(item) for item in items]
    return [exclude]


def _excluded_keys(model: Model, exclude: Any) -> Iterator[int]:
    for source in _sources(exclude):
        with without_warnings():
            examples = list(model.examples(as_data(source), labelled=False))
        yield from map(_key, examples)


def _unseen(examples: Iterable[Example], seen: set[int]) -> Iterator[Example]:
    for example in examples:
        if (key := _key(example)) not in seen and any(map(str.strip, example.texts)):
            seen.add(key)
            yield example


def _key(example: Example) -> int:
    """Hash an input without regard to its white space, which some formats change."""
    words = [" ".join(text.split()) for text in example.segments]
    return hash((*words, *example.marked))
