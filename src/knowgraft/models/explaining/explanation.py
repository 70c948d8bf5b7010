"""Explanation: the result of `explain`, and the ways to look at it."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any, cast

from knowgraft._support.html import document, fragment
from knowgraft._support.report import shorten
from knowgraft.data.writing.records import new_text_file
from knowgraft.models.explaining import wording
from knowgraft.models.explaining.doubts import doubts_about
from knowgraft.models.explaining.page import page_body
from knowgraft.network.explaining.records import ExplainedMention, ExplanationRecord

_CAUTION = (
    "Weights and attention show where the model looked. Only the effects are measured causes."
)
_MENTIONS_PRINTED = 12
_CANDIDATES_PRINTED = 3


class Explanation(dict[str, Any]):
    """The reasons for a prediction, as `explain --json` prints them. `str` puts them in words."""

    def __str__(self) -> str:
        return "\n".join(_lines(cast(ExplanationRecord, self)))

    def _repr_html_(self) -> str:
        return str(fragment(page_body(cast(ExplanationRecord, self))))

    def to_html(self) -> str:
        """Return one HTML page, which loads nothing from the network."""
        return document("knowgraft explanation", page_body(cast(ExplanationRecord, self)))

    def save_html(self, path: str | Path, force: bool = False) -> None:
        """Write that page. An existing file is replaced only with `force`."""
        with new_text_file(Path(path), force) as stream:
            stream.write(self.to_html())


def _lines(record: ExplanationRecord) -> Iterator[str]:
    yield from wording.marked_in_words(record)
    yield f"Answer: {wording.answer_in_words(record['prediction'])}"
    yield f"Without knowledge: {wording.answer_in_words(record['without_knowledge'])}"
    yield from doubts_about(record)
    yield from wording.blend_in_words(record)
    yield from wording.graphs_in_words(record)
    for label in record["labels"]:
        yield f"\n{wording.label_in_words(label)}"
        yield from (f"  {what}: {part}" for what, part in wording.match_in_words(label).items())
    for mention in wording.by_effect(record["mentions"])[:_MENTIONS_PRINTED]:
        yield from _mention_lines(mention)
    if (left_out := len(record["mentions"]) - _MENTIONS_PRINTED) > 0:
        yield f"\n{left_out} more mentions have smaller effects."
    if record["relations"]:
        yield "\nRelated mentions:"
        yield from map("  {from} → {relation} → {to}".format_map, record["relations"])
    if record["attention"] and record["joined"]:
        yield f"\nJoined in layer {record['attention']['layer']} (attention before, after):"
        yield from map("  {from} → {to}: {before:.3f}, {after:.3f}".format_map, record["joined"])
    if record["mentions"]:
        yield f"\nAn effect is {record['effect_meaning']}. {_CAUTION}"


def _mention_lines(mention: ExplainedMention) -> Iterator[str]:
    yield f"\n{mention['text']} ({mention['graph']}): effect {mention['effect']:+z.3f}"
    for rank, candidate in enumerate(mention["candidates"][:_CANDIDATES_PRINTED]):
        weight, description = candidate["weight"], candidate["definition"] or candidate["label"]
        share = f"prior {candidate['prior']:.2f}" if weight is None else f"weight {weight:.2f}"
        yield f"  {share}  {candidate['id']}: {shorten(description)}"
        if rank == 0:
            yield from (f"      {' → '.join(fact)}" for fact in candidate["facts"])
    if mention["sentinel"] is not None:
        yield f"  weight {mention['sentinel']:.2f}  sentinel: none of these"
