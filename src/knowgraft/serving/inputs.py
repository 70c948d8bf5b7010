"""List the fields of each task's JSON inputs, and convert between inputs and examples."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from knowgraft._support.errors import KnowgraftError, LimitError
from knowgraft.data.examples import Example
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data
from knowgraft.data.target_spans import ROLES
from knowgraft.serving.service import Service

Input = str | dict[str, Any]
_FIELDS = {
    "qa": ["question", "context"],
    "choice": ["question", "choices"],
    "multiresponse": ["question", "answer", "passage"],
    **{task: ["text", *roles] for task, roles in ROLES.items()},
}
_COLUMN_OPTIONS = {"text": "text_columns", "text_pair": "pair_columns"}


def fields(service: Service) -> list[str]:
    is_pair = service.model and service.model.info.texts == 2
    return _FIELDS.get(service.task, ["text", "text_pair"] if is_pair else ["text"])


def roles(service: Service) -> list[str]:
    """Return the fields that are spans of the text."""
    return [*ROLES.get(service.task, ())]


def sample(service: Service) -> dict[str, Any]:
    """Return an input to show in example requests."""
    if spans := roles(service):
        return {"text": f"a text with its {' and '.join(spans)}"} | {role: role for role in spans}
    return {n: ["one", "another"] if n == "choices" else f"your {n}" for n in fields(service)}


def examples(
    service: Service, inputs: Sequence[Input], max_length: int, any_text: bool = False
) -> list[Example]:
    """Read the inputs as examples, one by one, since strings and objects may be mixed."""
    found = []
    for index, given in enumerate(inputs):
        where = f"input {index}"
        if isinstance(given, str) and (any_text or service.task not in _FIELDS):
            example = Example(index, (given,), where=where)
        else:
            try:
                example = _read(service, given)
            except Exception as error:  # JSON can have the wrong shape in endless ways
                problem = error if isinstance(error, KnowgraftError) else "it has the wrong shape."
                raise KnowgraftError(
                    f"{where} cannot be read: {problem} /health lists the fields."
                ) from None
            has_id = isinstance(given, dict) and given.get("id") is not None
            example = replace(example, id=example.id if has_id else index, where=where)
        if sum(map(len, (*example.texts, *example.choices))) > max_length:
            raise LimitError(f"{where} is over {max_length:,} characters.")
        found.append(example)
    return found


def as_input(service: Service, example: Example) -> dict[str, Any]:
    """Return the input object that reads back as this example."""
    values: list[Any] = [*example.texts]
    if service.task == "choice":
        values.append([*example.choices])
    elif service.task == "multiresponse":
        asked, passage = example.texts
        question = (example.question or "").removeprefix(f"{passage}\n")
        question = question if asked.startswith(f"{question} ") else asked
        values = [question, asked[len(question) + 1 :], passage]
    elif roles(service):
        for (start, end), ids in zip_longest(example.marked, example.marked_ids):
            span = {"start": start, "end": end, "text": example.texts[0][start:end]}
            values.append(span | {"ids": [*ids]} if ids else span)
    elif service.model:
        service.model.info.check_texts(example)
    elif len(values) > 1:
        raise KnowgraftError(f"{example.where}: expected one text. Name its column.")
    return dict(zip(fields(service), values, strict=True))


def texts_in(service: Service, given: Input) -> list[str]:
    """Return an input's texts, in the order of the fields."""
    if isinstance(given, str):
        return [given]
    values = [given.get(name) for name in fields(service) if name not in roles(service)]
    texts: list[Any] = [
        text for value in values for text in (value if isinstance(value, list) else [value])
    ]
    if not all(isinstance(text, str) for text in texts):
        raise KnowgraftError(f"Expected text in the fields {', '.join(fields(service))}.")
    return texts


def _read(service: Service, given: Input) -> Example:
    if service.model is None:
        (example,) = open_data([given], DataOptions(task="tagging"), labelled=False).examples
        return example
    # The fields that /health lists are accepted, whatever the training columns were called.
    names = fields(service)
    is_listed = isinstance(given, dict) and set(given) - {"id", "mentions"} == set(names)
    columns: dict[str, Any] = {
        _COLUMN_OPTIONS[n]: n for n in names if is_listed and n in _COLUMN_OPTIONS
    }
    (example,) = service.model.examples([given], labelled=False, **columns)
    return example
