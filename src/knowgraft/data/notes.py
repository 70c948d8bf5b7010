"""Counts of what was repaired or left out, which are reported in one message."""

from collections import Counter

from knowgraft._support.errors import listing

REJECTED = "rejected or ignored texts left out"
UNANNOTATED = "texts that nobody annotated left out"


def format_counts(notes: Counter[str]) -> str:
    """Return the counts as in "3 spans repaired, 2 texts left out", or "" if all are zero."""
    return listing(f"{count:,} {what}" for what, count in notes.items() if count)
