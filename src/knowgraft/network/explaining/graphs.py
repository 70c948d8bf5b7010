"""What an explanation says of the graphs: the facts that were added, and which was believed."""

from collections.abc import Sequence

from knowgraft.network.explaining.records import Contest, ExplainedMention
from knowgraft.network.features.added_facts import select_facts
from knowgraft.network.processor import Processor
from knowgraft.retrieval.records import FactRecord
from knowgraft.retrieval.selection import fact_record
from knowgraft.tasks.encoding.rows import Row

_NO_EFFECT = 1e-3


def added_facts(processor: Processor, rows: Sequence[Row], texts: list[str]) -> list[FactRecord]:
    """Those of every row, each once. A mention's `segment` counts the example's `texts`."""
    found: dict[str, FactRecord] = {}
    for row in rows:
        for fact in select_facts(row, processor.channels):
            told = fact_record(fact, row.texts, processor.channels[fact.graph].graph)
            for mention in told["mentions"]:
                mention["segment"] = texts.index(row.texts[mention["segment"]])
            found.setdefault(told["text"], told)
    return list(found.values())


def contests(mentions: Sequence[ExplainedMention]) -> list[Contest]:
    """The words that several graphs link. Without an arbiter, the larger effect decides."""
    by_place: dict[tuple[int, int, int], list[ExplainedMention]] = {}
    for mention in mentions:
        place = mention["segment"], mention["start"], mention["end"]
        by_place.setdefault(place, []).append(mention)
    return [_contest(rivals) for rivals in by_place.values() if len(rivals) > 1]


def _contest(rivals: list[ExplainedMention]) -> Contest:
    is_judged = all(rival.get("belief") is not None for rival in rivals)
    rivals = sorted(rivals, key=lambda one: -((one["belief"] or 0) if is_judged else one["effect"]))
    first = rivals[0]
    return {
        "segment": first["segment"],
        "start": first["start"],
        "end": first["end"],
        "text": first["text"],
        "believed": first["graph"] if is_judged or first["effect"] > _NO_EFFECT else None,
        "by": "belief" if is_judged else "effect",
        "graphs": [
            {
                "graph": rival["graph"],
                "id": rival["candidates"][0]["id"],
                "belief": rival.get("belief"),
                "effect": rival["effect"],
            }
            for rival in rivals
        ],
    }
