"""The layouts of data sets. Each is a module with `detect` and `read`, tried in this order."""

from importlib import import_module
from typing import Protocol, cast

from knowgraft._support.registry import Registry
from knowgraft.data import Data, DataInput
from knowgraft.data.layouts import labelled_table


class Layout(Protocol):
    def detect(self, given: DataInput) -> bool:
        """Return whether the input is in this layout."""

    def read(self, given: DataInput) -> Data:
        """Return the input's task and its examples."""


def _built_in(names: str) -> dict[str, Layout]:
    return {name: cast(Layout, import_module(f"{__name__}.{name}")) for name in names.split()}


_BY_TEXT = _built_in(
    """
    folders text_documents webanno bioc annif semeval brat pubtator fasttext conll trec cola lines
    copa
    """
)
_BY_COLUMNS = _built_in(
    """
    mention_rows label_studio_choices fewrel tacred open_entity documents marked_rows squad record
    multirc wic spacy prodigy token_rows tokens span_rows annotations choices questions
    annif_rows
    """
)
TEXT_LAYOUTS = frozenset(_BY_TEXT)
"""The layouts of files that are not tables."""
LAYOUTS: Registry[Layout] = Registry("layout", _BY_TEXT | _BY_COLUMNS | {"table": labelled_table})
