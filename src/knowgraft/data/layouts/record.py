"""ReCoRD, as SuperGLUE's lines or as the original JSON. Both count a span's end inclusively."""

from collections.abc import Iterator

from knowgraft.data import Data, DataInput, Example
from knowgraft.data.spans import locate_answer


def detect(given: DataInput) -> bool:
    return given.has("qas") and isinstance(given.first("passage"), dict)


def read(given: DataInput) -> Data:
    return Data("qa", _queries(given))


def _queries(given: DataInput) -> Iterator[Example]:
    for record in given.records():
        passage, entities = record.get("passage")["text"], record.get("passage")["entities"]
        marked = tuple(sorted({(entity["start"], entity["end"] + 1) for entity in entities}))
        for number, item in enumerate(record.get("qas")):
            label = None
            if given.labelled and item.get("answers"):
                label = tuple(
                    locate_answer(passage, a["text"], a.get("start"), record.where, given.notes)
                    for a in item["answers"]
                )
            id = item.get("idx", item.get("id", f"{record.index}-{number}"))
            yield record.example(
                item["query"], passage, id=id, label=label, marked=marked, group=passage
            )
