"""COPA, as SuperGLUE's records or as the original XML."""

from collections.abc import Iterator

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.source import Source
from knowgraft._support.files.xml_files import xml_elements, xml_root
from knowgraft.data import Data, DataInput, Example

_QUESTIONS = {"cause": "What was the cause of this?", "effect": "What happened as a result?"}


def detect(given: DataInput) -> bool:
    if given.sources and (root := xml_root(given.sources[0])) and given.sources[0].suffix == ".xml":
        if root != "copa-corpus":
            raise KnowgraftError(
                f"{given.sources[0]}: the only XML that is read as data is BioC and COPA's. Save "
                "this data as a table or as JSON lines."
            )
        return True
    return given.has("premise", "choice1", "choice2", "question")


def read(given: DataInput) -> Data:
    is_xml = given.sources and xml_root(given.sources[0])
    return Data("choice", _items(given.sources[0]) if is_xml else _records(given))


def _records(given: DataInput) -> Iterator[Example]:
    for record in given.records():
        label = record.get("label") if given.labelled else None
        yield record.example(
            _prompt(record.get("premise"), record.get("question")),
            choices=(record.get("choice1"), record.get("choice2")),
            label=None if label is None else int(label),
        )


def _items(source: Source) -> Iterator[Example]:
    for item in xml_elements(source, "item"):
        premise, *choices = (item.findtext(tag, "").strip() for tag in ("p", "a1", "a2"))
        label, id = item.get("most-plausible-alternative"), item.attrib["id"]
        prompt = _prompt(premise, item.attrib["asks-for"])
        answer = int(label) - 1 if label else None
        yield Example(id, (prompt,), answer, tuple(choices), where=f"{source}, item {id}")


def _prompt(premise: str, question: str) -> str:
    return f"{premise.strip()} {_QUESTIONS.get(question, question)}"
