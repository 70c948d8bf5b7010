"""Read data sets in any layout into examples. A layout's reader needs the names exported here."""

from typing import TYPE_CHECKING

import lazy_loader

from knowgraft.data.examples import Data, Example, Relation, Span
from knowgraft.data.records import Record

if TYPE_CHECKING:
    from knowgraft.data.input import DataInput

__all__ = ["Data", "DataInput", "Example", "Record", "Relation", "Span"]
# DataInput is imported on first use, because its file readers are slow to import.
__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"input": ["DataInput"]})
