"""Mark each answer of a model or a linker as right or wrong."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any

from knowgraft.data.examples import Example, Span
from knowgraft.models.evaluating.confidence import CheckedAnswers
from knowgraft.network.protocol import Predictor
from knowgraft.scoring.thresholds import Answer
from knowgraft.tagging.evaluation import has_ids
from knowgraft.tasks import CLASSIFYING
from knowgraft.tasks.base import Prediction, Task
from knowgraft.tasks.labelling import Labelling
from knowgraft.tasks.relation import RelationClassification
from knowgraft.tasks.tagging import Tagging


def has_confidences(task: Task) -> bool:
    return isinstance(task, Tagging) or type(task) in CLASSIFYING


def document_of(example: Example, number: int) -> Hashable:
    """Return what an example was drawn with: its group, the text around its spans, or itself."""
    is_part = example.marked and example.marked[0] != (0, len(example.texts[-1]))
    return example.group or (example.texts if is_part else number)


def check_predictions(
    predictor: Predictor, examples: Sequence[Example], predictions: Sequence[Prediction]
) -> CheckedAnswers:
    task = predictor.info.task
    if isinstance(task, Tagging):
        by = "id" if predictor.answer_graph and has_ids(examples) else "label"
        found = [prediction.answer for prediction in predictions]
        return CheckedAnswers(
            check_spans(examples, map(task.gold, examples), found, by), len(found)
        )
    assert isinstance(task, Labelling)
    return check_labels(task, examples, predictions)


def check_labels(
    task: Labelling, examples: Sequence[Example], predictions: Sequence[Prediction]
) -> CheckedAnswers:
    answers, owners = [], []
    for number, (example, prediction) in enumerate(zip(examples, predictions, strict=True)):
        gold, document = set(task.classes(example)), document_of(example, number)
        for label in _answered_labels(task, prediction):
            answers.append(Answer(prediction.probabilities[label], label in gold, document, label))
            owners.append(number)
    # Most pairs are unrelated, so coverage is a share of the relations that were found.
    is_relation = isinstance(task, RelationClassification)
    return CheckedAnswers(answers, len(examples), None if is_relation else owners)


def _answered_labels(task: Labelling, prediction: Prediction) -> list[str]:
    if prediction.answer is None:
        return []
    if isinstance(task, RelationClassification) and not task.is_relation(prediction.answer):
        return []
    return [prediction.answer] if task.is_exclusive else prediction.answer


def check_spans(
    examples: Sequence[Example],
    gold: Iterable[Sequence[Span]],
    found: Sequence[Sequence[Mapping[str, Any]]],
    by: str = "id",
) -> list[Answer]:
    """Mark a span right if a gold one has its offsets, and its id or its label, as `by` says."""
    answers = []
    for number, (example, spans, mentions) in enumerate(zip(examples, gold, found, strict=True)):
        right = {
            (span.start, span.end, value)
            for span in spans
            for value in ((span.ids or [None]) if by == "id" else [span.label])
        }
        answers += [
            Answer(
                mention["confidence"],
                (mention["start"], mention["end"], mention[by]) in right,
                document_of(example, number),
                mention["id"] or mention["text"].casefold(),
            )
            for mention in mentions
        ]
    return answers
