"""`review`: the texts most worth labelling next, with the model's answers to correct."""

import heapq
import itertools
from collections import Counter
from collections.abc import Hashable, Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.report import log, without_warnings
from knowgraft.data.examples import Data, Example
from knowgraft.data.writing import WRITERS, check_form
from knowgraft.models.annotations import label_form, marked_texts
from knowgraft.models.load import load
from knowgraft.models.model import Model, as_data
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.multilabel import MultiLabel
from knowgraft.tasks.regression import Regression
from knowgraft.tasks.tagging import Tagging

COUNT = 50
_SHORTLISTED = 50
"""Texts that are held, for each one that is wanted."""
_REPEAT = 0.9
"""What is left of a doubt's worth, for each chosen text that has the same answer."""

Doubts = Mapping[Hashable, float]
"""By the answer that it concerns, a doubt from 0 to 1."""


class Query(NamedTuple):
    """A text to put to a reviewer."""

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
    count: int = COUNT,
    exclude: Any = (),
    workers: int = 1,
    **reading: Any,
) -> list[Query]:
    """The `count` texts that the model doubts most, spread over its answers, the best first.

    Blank and repeated texts are passed over, as are those of `exclude`: a file, or a list of
    files, of what is labelled already. `reading` takes the fields of `DataOptions`.
    """
    model = _opened(model)
    if type(count) is not int or count < 1:
        raise KnowgraftError(f"count must be a whole number from 1 up, not {count!r}.")
    if isinstance(model.info.task, Regression):
        raise KnowgraftError("A regression model gives no confidence to choose texts by.")
    known = {_key(example) for example in _labelled(model, _listed(exclude))}
    offered = model.examples(as_data(data), labelled=False, keep=True, **reading)
    examples, ahead = itertools.tee(_fresh(offered, known))
    answered = zip(examples, model.stream(Data(model.task, ahead), workers=workers), strict=True)
    doubted = ((*pair, doubts(pair[1], model)) for pair in answered)
    shortlist = heapq.nlargest(_SHORTLISTED * count, doubted, lambda own: sum(own[2].values()))
    if not shortlist:
        raise KnowgraftError("There is nothing to review: every text is blank or excluded.")
    if len(shortlist) < count:
        log.info(f"There are only {len(shortlist):,} texts to choose from.")
    chosen = (shortlist[at] for at in spread([own for *_, own in shortlist], count))
    return [Query(example, said, sum(own.values())) for example, said, own in chosen]


def review_to(
    out: str | Path,
    model: Model | str | Path,
    data: Any,
    *,
    to: str | None = None,
    force: bool = False,
    keep: bool = False,
    exclude: Any = (),
    **choosing: Any,
) -> list[Query]:
    """Write `review`'s texts with their answers, in a format that `train` reads back.

    `to` is label-studio, brat, pubtator, or by default mentions, which is a table.
    """
    path, to = Path(out), to or "mentions"
    WRITERS[to].check(path, force, inputs=[model, as_data(data), *_listed(exclude)])
    model = _opened(model)
    check_form(to, label_form(model.predictor))
    queries = review(model, data, exclude=exclude, **choosing)
    texts = marked_texts(model.predictor, (query[:2] for query in queries), keep)
    # With no columns kept, a table of mentions would lack the texts that `train` needs.
    WRITERS[to].write((text.with_fields(columns=text.columns or {}) for text in texts), path, force)
    return queries


def doubts(prediction: Prediction, model: Model) -> Doubts:
    """Of a lone answer, how narrowly it won. Of a span or one of several labels, its risk."""
    task, shares = model.info.task, prediction.probabilities
    if isinstance(task, Tagging):
        spans = sorted(prediction.answer, key=lambda span: -span["confidence"])
        return {(s["text"].casefold(), s["id"]): 1 - s["confidence"] for s in spans}
    if isinstance(task, MultiLabel):
        said = prediction.answer or [max(shares, key=shares.__getitem__)]
        return {label: 1 - shares[label] for label in said}
    first, second = heapq.nlargest(2, [*shares.values(), 0, 0])
    return {prediction.answer: 1 - (first - second)}


def spread(doubted: list[Doubts], count: int) -> Iterator[int]:
    """Places in the list, each time of the text whose doubts are worth the most."""
    asked: Counter[Hashable] = Counter()

    def ranked(at: int) -> tuple[float, int]:
        return -sum(doubt * _REPEAT ** asked[key] for key, doubt in doubted[at].items()), at

    # A text's worth only falls, so it need not be weighed again until it comes to the top.
    waiting = sorted(map(ranked, range(len(doubted))))
    while waiting and count:
        _, at = stored = heapq.heappop(waiting)
        if (now := ranked(at)) != stored:
            heapq.heappush(waiting, now)
            continue
        asked.update(doubted[at].keys())
        count -= 1
        yield at


def _opened(model: Model | str | Path) -> Model:
    return model if isinstance(model, Model) else load(model, lazy=True)


def _listed(exclude: Any) -> list[Any]:
    """Several files, or else one file or table."""
    is_list = isinstance(exclude, list | tuple)
    are_files = is_list and all(
        isinstance(one, str | Path) and as_data(one) is one for one in exclude
    )
    return list(exclude) if are_files else [exclude]


def _labelled(model: Model, sources: list[Any]) -> Iterator[Example]:
    for source in sources:
        with without_warnings():
            examples = list(model.examples(as_data(source), labelled=False))
        yield from examples


def _fresh(examples: Iterable[Example], known: set[int]) -> Iterator[Example]:
    for example in examples:
        if (key := _key(example)) not in known and any(map(str.strip, example.texts)):
            known.add(key)
            yield example


def _key(example: Example) -> int:
    """Of an input, whatever its white space, which some formats change."""
    words = [" ".join(text.split()) for text in (*example.texts, *example.choices)]
    return hash((*words, *example.marked))
