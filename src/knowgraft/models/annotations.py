"""Convert predictions into the labels and marked texts that annotation formats hold."""

from collections.abc import Sequence

from knowgraft._support.errors import KnowgraftError
from knowgraft.data.examples import Example
from knowgraft.data.writing import LabelForm, Mark, MarkedText, TextLabel
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.protocol import Predictor
from knowgraft.tasks.base import Prediction, Task
from knowgraft.tasks.classification import Classification
from knowgraft.tasks.multilabel import MultiLabel
from knowgraft.tasks.multiresponse import MultiResponse
from knowgraft.tasks.regression import Regression
from knowgraft.tasks.tagging import Tagging


def label_form(predictor: Predictor) -> LabelForm:
    info, scheme = predictor.info, predictor.scheme
    return task_label_form(info.task, info.task_name, scheme.names if scheme else None)


def task_label_form(task: Task, task_name: str, label_names: Sequence[str] | None) -> LabelForm:
    """Return the kind of answer that a task gives, and the labels that a reviewer can pick."""
    names = zip(task.labels, label_names or task.labels, strict=True)
    labels = {label: "" if name == label else name for label, name in names}
    if isinstance(task, Tagging):
        return LabelForm("spans", labels, has_statuses=True)
    if isinstance(task, Regression):
        return LabelForm("number")
    if isinstance(task, MultiLabel):
        return LabelForm("classes", labels)
    if isinstance(task, Classification) and not isinstance(task, MultiResponse):
        return LabelForm("class", labels)
    raise KnowgraftError(
        f"No format of --to can hold the answers of the task {task_name} as training data. Leave "
        "out --to, and write a table with --keep."
    )


def marked_text(
    example: Example, prediction: Prediction, graph: KnowledgeGraph | None = None
) -> MarkedText:
    """Return a tagging model's spans, with the names that `graph` has for their ids."""
    marks = []
    for span in prediction.answer:
        id, confidence = span.get("id"), span.get("confidence", span["score"])
        place = span["start"], span["end"]
        mark = Mark(*place, span["label"], id, confidence, _concept_name(graph, id))
        marks.append(mark.with_assertion(span))
    return MarkedText(example.id, example.texts[0], marks)


def _concept_name(graph: KnowledgeGraph | None, id: str | None) -> str:
    node = None if graph is None or id is None else graph.index(id)
    return "" if graph is None or node is None else graph.entity(node).label


def text_labels(prediction: Prediction, form: LabelForm) -> list[TextLabel]:
    """Return the classes or the number that a model gives to a whole text."""
    answer, probabilities = prediction.answer, prediction.probabilities
    if answer is None:
        return []
    if form.kind == "number":
        return [TextLabel(answer)]
    if form.kind == "classes":
        return [TextLabel(label, form.labels[label], probabilities[label]) for label in answer]
    name = form.labels.get(answer, prediction.name or "")
    return [TextLabel(answer, name, prediction.confidence or probabilities[answer])]
