"""Unlabelled Word, HTML and PDF documents. Each file is one text."""

from knowgraft._support.files import documents
from knowgraft.data import Data, DataInput
from knowgraft.data.examples import NoLabelsError
from knowgraft.data.layouts import brat, lines


def detect(given: DataInput) -> bool:
    if len(given.sources) == 1:
        return documents.document_kind(given.sources[0]) is not None
    has_documents = any(source.suffix in documents.SUFFIXES for source in given.sources)
    return has_documents and not brat.detect(given)


def read(given: DataInput) -> Data:
    if given.labelled:
        raise NoLabelsError(
            f"{given.name}: {documents.document_kind(given.sources[0])} files are read as texts, "
            "with no labels. Save labelled rows as a table, such as .xlsx or .csv."
        )
    return Data(given.options.task or "classification", lines.files(given))
