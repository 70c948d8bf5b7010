"""A sentence in each row, as a list of tokens, with a list of tags or of spans over the tokens."""

from collections.abc import Iterator
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.cells import as_key, as_structure
from knowgraft.data import Data, DataInput, Example, Record, Span, spans, tag_schemes

_TOKENS = ("tokens", "words", "tokenizedtext")
_TAGS = ("nertags", "tags", "labels", "ner")


def detect(given: DataInput) -> bool:
    tokens = given.first(*given.chosen.text_columns, *_TOKENS)
    is_list = isinstance(tokens, list) and all(isinstance(token, str) for token in tokens)
    return is_list and not given.has("spans") and given.options.task in (None, "tagging")


def are_tagged(given: DataInput) -> bool:
    """Return whether the first row has a tag for each token, or spans over its tokens."""
    words = given.first(*given.chosen.text_columns, *_TOKENS)
    listed = given.first(*given.chosen.label_columns, *_TAGS)
    if not (isinstance(words, list) and isinstance(listed, list)):
        return False
    return len(listed) == len(words) or all(isinstance(item, list) for item in listed)


def read(given: DataInput) -> Data:
    return Data("tagging", _sentences(given), columns=given.named_columns())


def _sentences(given: DataInput) -> Iterator[Example]:
    names = given.chosen.label_columns or _TAGS
    column = given.table.find(*names)
    classes = given.table.classes.get("" if column is None else given.table.columns[column])
    sample = [] if column is None or not given.labelled else given.table.values(column)
    items = [item for cell in sample for item in as_structure(cell)]
    are_spans = any(isinstance(item, list) for item in items)
    normalize = tag_schemes.normalizer(classes or {item for item in items if isinstance(item, str)})
    for record in given.records():
        words = as_structure(record.get(*given.chosen.text_columns, *_TOKENS))
        listed = as_structure(record.get(*names)) if given.labelled else None
        if listed is None:
            yield record.example(" ".join(words))
        elif are_spans:
            label = spans.deduplicate(_token_spans(words, listed, record), given.notes)
            yield record.example(" ".join(words), label=label)
        elif classes or all(isinstance(tag, str) for tag in listed):
            row_tags = [normalize(classes[tag] if classes else tag.strip()) for tag in listed]
            text, label = spans.from_tags(words, row_tags, record.where)
            yield record.example(text, label=label)
        else:
            raise KnowgraftError(f"{record.where}: expected tags such as B-PER and O, not numbers.")


def _token_spans(words: list[str], listed: list[Any], record: Record) -> Iterator[Span]:
    """Yield the spans that GLiNER lists as (first token, last token, label)."""
    starts = spans.token_starts(words)
    for first, last, label in listed:
        if not 0 <= first <= last < len(words):
            raise KnowgraftError(
                f"{record.where}: expected a span's first and last token, counted from 0, but "
                f"found {first} and {last} among {len(words)} tokens."
            )
        yield Span(starts[first], starts[last + 1] - 1, as_key(label))
