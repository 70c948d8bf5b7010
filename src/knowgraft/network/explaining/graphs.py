"""What an explanation says of the graphs: the facts that were added, and which was believed."""

from collections import defaultdict
from collections.abc import Sequence

from knowgraft.network.explaining.records import Contest, ExplainedMention
from knowgraft.network.features.added_facts import select_facts
from knowgraft.network.processor import Processor
from knowgraft.retrieval.records import FactRecord
from knowgraft.retrieval.selection import fact_record
from knowgraft.tasks.encoding.rows import Row

_NO_EFFECT = 1e-3


def added_facts(processor: Processor, rows: Sequence[Row], texts: list[str]) -> list[FactRecord]:
    """Return the distinct facts added to the rows. A mention's `segment` indexes `texts`."""
    found: dict[str, FactRecord] = {}
    for row in rows:
        for fact in select_facts(row, processor.channels):
            record = fact_record(fact, row.texts, processor.channels[fact.graph].graph)
            for mention in record["mentions"]:
                mention["segment"] = texts.index(row.texts[mention["segment"]])
            found.setdefault(record["text"], record)
    return list(found.values())


def contests(mentions: Sequence[ExplainedMention]) -> list[Contest]:
    """Return the spans that several graphs link. Without an arbiter, the larger effect wins."""
    by_span: dict[tuple[int, int, int], list[ExplainedMention]] = defaultdict(list)
    for mention in mentions:
        by_span[mention["segment"], mention["start"], mention["end"]].append(mention)
    return [_contest(rivals) for rivals in by_span.values() if len(rivals) > 1]


def _contest(rivals: list[ExplainedMention]) -> Contest:
    has_belief = all(rival.get("belief") is not None for rival in rivals)
    rivals = sorted(rivals, key=lambda m: -((m["belief"] or 0) if has_belief else m["effect"]))
    first = rivals[0]
    return {
        "segment": first["segment"],
        "start": first["start"],
        "end": first["end"],
        "text": first["text"],
        "believed": first["graph"] if has_belief or first["effect"] > _NO_EFFECT else None,
        "by": "belief" if has_belief else "effect",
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
