"""Annotated documents, read for `typing` or `relation`: an example for each span, or each pair."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft.data import Data, DataInput, Example, pairing, span_columns
from knowgraft.data.layouts import annotations, bioc, brat, conll, pubtator, spacy, tokens, webanno
from knowgraft.data.target_spans import ROLES

READERS = {
    "brat": brat.read,
    "pubtator": pubtator.read,
    "bioc": bioc.read,
    "webanno": webanno.read,
    "conll": conll.read,
    "spacy": spacy.read,
    "tokens": tokens.read,
    "annotations": annotations.read,
}


def detect(given: DataInput) -> bool:
    roles = ROLES.get(given.options.task or "")
    return bool(roles and _table_layout(given) and not span_columns.find(given, roles))


def read(given: DataInput, layout: str | None = None) -> Data:
    """Read the documents' spans as the input, which is needed for prediction too."""
    task, layout = given.options.task or "", layout or _table_layout(given)
    if task not in ROLES or layout is None:
        raise KnowgraftError(
            "This layout takes the marked spans of annotated documents. Give --task typing or "
            f"relation, and data in one of these layouts: {listing(READERS)}."
        )
    found = READERS[layout](_as_tagging_input(given))
    max_sentences = given.options.pair_sentences or given.remembered.get("pair_sentences", 1)
    if task == "relation":
        found.columns["pair_sentences"] = max_sentences
    return Data(task, _examples(found.examples, given, max_sentences), columns=found.columns)


def _as_tagging_input(given: DataInput) -> DataInput:
    """Return the input as labelled tagging data. To predict on, predicted spans will do."""
    unreviewed = given.options.use_predictions or not given.labelled
    options = replace(given.options, task="tagging", use_predictions=unreviewed)
    return replace(given, options=options, labelled=True)


def _table_layout(given: DataInput) -> str | None:
    if spacy.detect(given):
        return "spacy"
    if tokens.are_tagged(given) and not given.has("spans"):
        return "tokens"
    return "annotations" if annotations.has_spans(given) else None


def _examples(
    documents: Iterable[Example], given: DataInput, max_sentences: int
) -> Iterator[Example]:
    for document in documents:
        document.label = document.label or ()
        if given.options.task == "typing":
            examples = pairing.typing_examples(document)
            lacking = "a span"
        else:
            examples = pairing.relation_examples(document, max_sentences, given.notes)
            lacking = "two spans that stand near"
        is_empty = True
        for example in examples:
            is_empty = False
            yield example if given.labelled else replace(example, label=None)
        given.notes[f"texts without {lacking} left out"] += is_empty
