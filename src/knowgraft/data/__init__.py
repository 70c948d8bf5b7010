"""Examples, and one reader for each layout of data set. Here is what a layout needs."""

from typing import TYPE_CHECKING

import lazy_loader

from knowgraft.data.examples import Data, Example, Relation, Span
from knowgraft.data.records import Record

if TYPE_CHECKING:
    from knowgraft.data.input import DataInput

__all__ = ["Data", "DataInput", "Example", "Record", "Relation", "Span"]
# It brings the readers of all kinds of file, which are slow to import.
__getattr__, _, _ = lazy_loader.attach(__name__, submod_attrs={"input": ["DataInput"]})
