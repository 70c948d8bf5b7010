"""Reading JSON and JSON Lines, within the limits on input."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator
from typing import Any

from knowgraft._support.errors import KnowgraftError, LimitError, listing
from knowgraft._support.files import limits
from knowgraft._support.files.source import Source
from knowgraft._support.report import log

_STRING_OR_BRACKET = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"?|([\[{])|([\]}])')


def parse_json(text: str, source: object, line: int = 1) -> Any:
    """Parse JSON that starts at `line` of `source`."""
    try:
        return json.loads(text, strict=False)
    except RecursionError:
        raise LimitError(f"{source}, line {line}: the JSON is nested too deeply.") from None
    except ValueError as error:  # the error for an overlong number has no line number
        line, problem = line + getattr(error, "lineno", 1) - 1, getattr(error, "msg", error)
        raise KnowgraftError(f"{source}, line {line}: not valid JSON ({problem}).") from None


def check_json_nesting(text: str, source: object) -> None:
    """Check the depth of nesting, for a parser that has no limit of its own."""
    steps = (bool(match[1]) - bool(match[2]) for match in _STRING_OR_BRACKET.finditer(text))
    limits.NESTING.check(max(itertools.accumulate(steps), default=0), source)


def has_list(source: Source, *keys: str) -> bool:
    """Return whether the file starts as one JSON object, with a list under one of these keys."""
    is_object = source.head.startswith("{") and not is_json_lines(source)
    return is_object and re.search(rf'"({"|".join(keys)})"\s*:\s*\[', source.head) is not None


def note_unused_fields(records: Iterable[Any], used: Iterable[str], source: object) -> None:
    if unused := sorted({field for record in records for field in record}.difference(used)):
        log.info(f"{source}: these fields are not used: {listing(unused, 30)}.")


def is_json(source: Source) -> bool:
    if source.suffix in (".json", ".jsonl", ".ndjson", ".jsonld"):
        return True
    return re.match(r'\{\s*"|\[\s*\{', source.head) is not None


def is_json_lines(source: Source) -> bool:
    """Return whether the file holds a JSON value on each line, rather than one in all."""
    if re.match(r"[\[{].*[\]}][ \t]*[\r\n]\s*[\[{]", source.head):
        return True
    return source.suffix in (".jsonl", ".ndjson") and not re.match(r"\[|\{\s*?\n", source.head)


def json_values(source: Source) -> Iterator[tuple[int, Any]]:
    """Yield the file's JSON values, each after the number of the line at which it starts."""
    if is_json_lines(source):
        for number, line in source.numbered():
            yield number, parse_json(line, source, number)
    elif source.head:
        yield 1, parse_json(source.text(), source)
