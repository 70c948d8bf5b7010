"""SQuAD's articles, versions 1.1 and 2.0."""

from collections.abc import Iterator

from knowgraft.data import Data, DataInput, Example
from knowgraft.data.spans import locate_answer


def detect(given: DataInput) -> bool:
    return isinstance(given.first("paragraphs"), list)


def read(given: DataInput) -> Data:
    return Data("qa", _questions(given))


def _questions(given: DataInput) -> Iterator[Example]:
    for record in given.records():
        for place, paragraph in enumerate(record.get("paragraphs")):
            passage = paragraph["context"]
            for number, item in enumerate(paragraph["qas"]):
                id = item.get("id", f"{record.index}-{place}-{number}")
                where, label = f"{record.table.name}, question {id}", None
                if given.labelled and "answers" in item:
                    label = tuple(
                        locate_answer(passage, a["text"], a.get("answer_start"), where, given.notes)
                        for a in item["answers"]
                    )
                yield record.example(
                    item["question"], passage, id=id, label=label, group=passage, where=where
                )
