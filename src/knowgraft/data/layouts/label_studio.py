"""Label Studio's full JSON export: tasks, each with the results of its annotations."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_key
from knowgraft.data import Data, DataInput, Example, Relation, Span, spans
from knowgraft.data.columns import TEXT_NAMES
from knowgraft.data.examples import SourceRow
from knowgraft.data.notes import UNANNOTATED
from knowgraft.data.statuses import status_named, statuses_in, yes_no_statuses
from knowgraft.text.assertions import STATUSES

# Names in the tasks that knowgraft writes.
SUMMARY = "knowgraft"  # the field that lists the answers by name
CORRECTED_ID = "corrected_id"  # the text box in which a reviewer gives a span another id
MULTILABEL_CONTROL = "labels"  # the control that takes several classes
STATUS_CONTROL = "statuses"  # the tick boxes for what the text asserts of a span
_OTHER_ANNOTATIONS = "other annotations of a text left out (the ground truth or the first stands)"
_Result = Mapping[str, Any]


def detect(given: DataInput) -> bool:
    has_results = given.has("annotations") or given.has("predictions")
    return has_results and isinstance(given.first("data"), dict)


def read(given: DataInput) -> Data:
    return Data("tagging", _tasks(given))


def results_field(given: DataInput) -> str:
    """Return the field that holds the results.

    An export always has annotations, and a file that is yet to be imported has only predictions.
    """
    if given.has("annotations"):
        return "annotations"
    if given.labelled and not given.options.use_predictions:
        raise KnowgraftError(
            f"{given.table.name}: these are a model's predictions, which nobody has reviewed. "
            "Import them into Label Studio, and give its export in JSON. To take them as labels "
            "all the same, pass --use-predictions."
        )
    return "predictions"


def ranked(annotations: Sequence[_Result] | None) -> list[_Result]:
    """Return the annotations that were not cancelled, with any ground truth first."""
    submitted = [one for one in annotations or () if not one.get("was_cancelled")]
    return sorted(submitted, key=lambda one: not one.get("ground_truth"))


def _tasks(given: DataInput) -> Iterator[Example]:
    field, column = results_field(given), given.table.column("data")
    rows = given.table if given.keep else ()
    fields = dict.fromkeys(name for _, cells in rows for name in cells[column] if name != SUMMARY)
    used = _used_statuses(given, field) if given.labelled else []
    for record in given.records():
        data = record.get("data")
        names = [name for name in (*given.options.text_columns, *TEXT_NAMES) if name in data]
        text = data[names[0]] if names else next(v for v in data.values() if isinstance(v, str))
        overrides: dict[str, Any] = {"row": None}
        if SUMMARY in data and not given.options.id_column:  # Label Studio numbers tasks anew
            overrides["id"] = data["document"]
        if given.keep:
            kept = (name for name in fields if name != "document" or "id" not in overrides)
            overrides["row"] = SourceRow({name: data.get(name) for name in kept}, (*names[:1],))
        annotations = ranked(record.get(field))
        if not given.labelled or not isinstance(text, str):  # the example reports a missing text
            yield record.example(text, **overrides)
        elif not annotations:
            given.notes[UNANNOTATED] += 1
        else:
            given.notes[_OTHER_ANNOTATIONS] += len(annotations) - 1
            given.notes["texts whose spans are a model's predictions"] += field == "predictions"
            results = annotations[0]["result"]
            gold, relations = _annotation(results, text, used, record.where, given.notes)
            yield record.example(text, label=gold, relations=relations, **overrides)


def _used_statuses(given: DataInput, field: str) -> Sequence[str]:
    """Return the statuses that reviewers were asked for. Ours offers all five together."""
    annotations = (one for record in given.records() for one in record.get(field) or ())
    results = (result for one in annotations for result in one.get("result") or ())
    used = yes_no_statuses(map(_status_cells, results))
    return STATUSES if used and SUMMARY in given.first("data") else used


def _status_cells(result: _Result) -> dict[str, Any]:
    """Return the statuses in a result's choices. Its control or its choices may name them."""
    control, choices = str(result.get("from_name")), result.get("value", {}).get("choices", ())
    if choices and status_named(control):
        return {control: choices[0]}
    return {choice: True for choice in choices if status_named(str(choice))}


def _annotation(
    results: list[_Result], text: str, used: Sequence[str], where: str, notes: Counter[str]
) -> tuple[tuple[Span, ...], tuple[Relation, ...]]:
    """Return the spans and the relations of one annotation.

    Results that share an id describe one region: one gives its labels, and others its concepts.
    """
    regions = [result for result in results if "labels" in result.get("value", ())]
    keys = {region.get("id") for region in regions} - {None}
    ids: dict[str | None, list[str]] = defaultdict(list)
    corrected: dict[str | None, list[str]] = {}
    ticked: dict[str | None, dict[str, Any]] = defaultdict(dict)
    relation_rows = []
    for result in results:
        if result.get("type") == "relation":
            ends = result["from_id"], result["to_id"]
            ends = ends[::-1] if result.get("direction") == "left" else ends
            ways = [ends, ends[::-1]] if result.get("direction") == "bi" else [ends]
            relation_rows += [
                (label, *way) for way in ways for label in result.get("labels") or [""]
            ]
        elif result.get("from_name") == CORRECTED_ID:
            corrected[result.get("id")] = result["value"].get("text")
        elif result.get("id") in keys and (cells := _status_cells(result)):
            ticked[result["id"]] |= cells
        elif result.get("id") in keys:
            ids[result["id"]] += _ids(result)
        elif "labels" not in result.get("value", ()):
            notes["results that are not spans left out"] += 1

    found, by_key = [], {}
    for region in regions:
        value, key = region["value"], region.get("id")
        start, end, quote = map(value.get, ("start", "end", "text"))
        place = spans.locate(text, start, end, quote, where, notes)
        ids_of_span = tuple(dict.fromkeys([*_ids(region), *ids[key]]))
        ids_of_span = spans.ids_in_cells(corrected[key]) if corrected.get(key) else ids_of_span
        labels = value["labels"] or [spans.UNTYPED]
        statuses = statuses_in(ticked[key], used, where)
        labelled = [Span(*place, as_key(label), ids_of_span, statuses) for label in labels]
        by_key[key] = labelled[0]
        found += labelled
    return spans.deduplicate(found, notes), spans.build_relations(relation_rows, by_key, notes)


def _ids(result: _Result) -> list[str]:
    """Return the ids in a result's taxonomy leaves, choices, text area and meta data."""
    value, meta = result["value"], result.get("meta") or {}
    cells = [path[-1] for path in value.get("taxonomy", ())] + value.get("choices", [])
    if isinstance(value.get("text"), list):  # as a string, it is the region's quote
        cells += value["text"]
    noted = spans.ids_in_cells(meta.get("text"))
    return [*spans.ids_in_cells(cells), *spans.ids_in(meta), *noted]
