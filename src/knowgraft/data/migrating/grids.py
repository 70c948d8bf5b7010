"""Find the header of a delimited file or of a sheet, which a title may precede."""

import itertools
from collections.abc import Callable, Iterable

from knowgraft.data.migrating.id_fields import Field, IdFields

_TOP_ROWS, _HEADER_SHARE = 20, 0.6


def column_fields(
    rows: Iterable[list[str]], fields: IdFields
) -> tuple[int, Callable[[int], Field]]:
    """Return the number of the first row of data, and a function that gives a column's field."""
    top = [[cell.strip() for cell in row] for row in itertools.islice(rows, _TOP_ROWS)]
    widths = [sum(map(bool, row)) for row in top]
    widest = max(widths, default=0)
    least = max(min(2, widest), _HEADER_SHARE * widest)  # a title fills a cell or two
    place = next((number for number, width in enumerate(widths) if width >= least), 0)
    has_header = bool(top) and all(map(fields.is_header, top[: place + 1]))
    names = dict(enumerate(top[place])) if has_header else {}
    return (place + 1) * has_header, lambda column: (names.get(column) or f"column {column + 1}",)
