"""Explanation: the result of `explain`, and the ways to look at it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from knowgraft._support.files.atomic import new_file
from knowgraft._support.html import document, fragment
from knowgraft.models.explaining.page import sections
from knowgraft.models.explaining.wording import (
    answer_in_words,
    blend_in_words,
    by_effect,
    closing,
    doubts_about,
    graphs_in_words,
    label_in_words,
    marked_in_words,
    match_in_words,
    shorten,
)
from knowgraft.network.explaining.records import ExplainedMention, ExplanationRecord

_MENTIONS_PRINTED = 12
_CANDIDATES_PRINTED = 3


class Explanation(dict[str, Any]):
    """Why a model answered so: what `explain --json` prints. It also shows itself in words."""

    def __str__(self) -> str:
        return "\n".join(_lines(cast(ExplanationRecord, self)))

    def _repr_html_(self) -> str:
        return str(fragment(*sections(cast(ExplanationRecord, self))))

    def to_html(self) -> str:
        """As one page, which loads nothing from the network."""
        return document("knowgraft explanation", *sections(cast(ExplanationRecord, self)))

    def save_html(self, path: str | Path, force: bool = False) -> None:
        """Write that page. An existing file is replaced only with `force`."""
        with new_file(Path(path), force) as draft:
            draft.write_text(self.to_html(), "utf-8")


def _lines(found: ExplanationRecord) -> Iterator[str]:
    yield from marked_in_words(found)
    yield f"Answer: {answer_in_words(found['prediction'])}"
    yield f"Without knowledge: {answer_in_words(found['without_knowledge'])}"
    yield from doubts_about(found)
    yield from blend_in_words(found)
    yield from graphs_in_words(found)
    for label in found["labels"]:
        yield f"\n{label_in_words(label)}"
        yield from (f"  {what}: {part}" for what, part in match_in_words(label).items())
    for mention in by_effect(found["mentions"])[:_MENTIONS_PRINTED]:
        yield from _mention_lines(mention)
    if (left_out := len(found["mentions"]) - _MENTIONS_PRINTED) > 0:
        yield f"\n{left_out} more mentions have smaller effects."
    if found["relations"]:
        yield "\nRelated mentions:"
        yield from map("  {from} → {relation} → {to}".format_map, found["relations"])
    if found["attention"] and found["joined"]:
        yield f"\nJoined in layer {found['attention']['layer']} (attention before, after):"
        yield from map("  {from} → {to}: {before:.3f}, {after:.3f}".format_map, found["joined"])
    if last := closing(found):
        yield f"\n{last}"


def _mention_lines(mention: ExplainedMention) -> Iterator[str]:
    yield f"\n{mention['text']} ({mention['graph']}): effect {mention['effect']:+z.3f}"
    for rank, found in enumerate(mention["candidates"][:_CANDIDATES_PRINTED]):
        weight = found["weight"]
        share = f"prior {found['prior']:.2f}" if weight is None else f"weight {weight:.2f}"
        yield f"  {share}  {found['id']}: {shorten(found['definition'] or found['label'])}"
        if rank == 0:
            yield from (f"      {' → '.join(fact)}" for fact in found["facts"])
    if mention["sentinel"] is not None:
        yield f"  weight {mention['sentinel']:.2f}  sentinel: none of these"
