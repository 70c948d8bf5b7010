"""A model's answers, as the writers of annotation formats take them."""

from collections.abc import Iterable, Iterator

from knowgraft._support.errors import KnowgraftError
from knowgraft.data.examples import Example
from knowgraft.data.target_spans import tagged
from knowgraft.data.writing import LabelForm, Mark, MarkedText, TextLabel
from knowgraft.data.writing.input_columns import other_cells
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.network.protocol import Predictor
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.classification import Classification
from knowgraft.tasks.multilabel import MultiLabel
from knowgraft.tasks.multiresponse import MultiResponse
from knowgraft.tasks.regression import Regression
from knowgraft.tasks.tagging import Tagging


def label_form(predictor: Predictor) -> LabelForm:
    task, scheme = predictor.info.task, predictor.scheme
    names = zip(task.labels, scheme.names if scheme else task.labels, strict=True)
    labels = {label: "" if name == label else name for label, name in names}
    if isinstance(task, Tagging):
        return LabelForm("spans", labels)
    if isinstance(task, Regression):
        return LabelForm("number")
    if isinstance(task, MultiLabel):
        return LabelForm("classes", labels)
    if isinstance(task, Classification) and not isinstance(task, MultiResponse):
        return LabelForm("class", labels)
    raise KnowgraftError(
        f"No format of --to can bring the answers of the task {predictor.info.task_name} back as "
        "training data. Leave it out, and write a table with --keep."
    )


def marked_texts(
    predictor: Predictor, answered: Iterable[tuple[Example, Prediction]], keep: bool
) -> Iterator[MarkedText]:
    form, graph = label_form(predictor), predictor.answer_graph
    for example, prediction in answered:
        if form.kind == "spans":
            marked = marked_text(example, prediction, graph)
        else:
            text = tagged(example) if predictor.info.task.spans else example.texts[0]
            pair = example.texts[1] if len(example.texts) > 1 else None
            marked = MarkedText(example.id, text, [])
            marked = marked.with_fields(answers=_answers(prediction, form), pair=pair)
        yield marked.with_fields(form=form, columns=other_cells(example) if keep else None)


def marked_text(
    example: Example, prediction: Prediction, graph: KnowledgeGraph | None = None
) -> MarkedText:
    """A tagging model's answer. Its ids are named from `graph`."""
    marks = []
    for span in prediction.answer:
        id, confidence = span.get("id"), span.get("confidence", span["score"])
        place = span["start"], span["end"]
        marks.append(Mark(*place, span["label"], id, confidence, concept_name(graph, id)))
    return MarkedText(example.id, example.texts[0], marks)


def concept_name(graph: KnowledgeGraph | None, id: str | None) -> str:
    node = None if graph is None or id is None else graph.index(id)
    return "" if graph is None or node is None else graph.entity(node).label


def _answers(prediction: Prediction, form: LabelForm) -> list[TextLabel]:
    answer, shares = prediction.answer, prediction.probabilities
    if answer is None:
        return []
    if form.kind == "number":
        return [TextLabel(answer)]
    if form.kind == "classes":
        return [TextLabel(label, form.labels[label], shares[label]) for label in answer]
    name = form.labels.get(answer, prediction.name or "")
    return [TextLabel(answer, name, prediction.confidence or shares[answer])]
