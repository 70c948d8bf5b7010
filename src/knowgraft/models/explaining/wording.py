"""The sentences of an explanation, which the terminal and the page share."""

from typing import Any

from knowgraft._support.report import shorten
from knowgraft.network.explaining.records import (
    Contest,
    ExplainedMention,
    ExplanationRecord,
    MatchedLabel,
)
from knowgraft.tasks.tagging import FoundSpan

_NO_CHANGE = 0.005


def influence_in_words(record: ExplanationRecord, mention: ExplainedMention) -> str:
    """Describe a mention's effect for a reader who does not know the term."""
    effect, answer = mention["effect"], record["prediction"]["answer"]
    if abs(effect) < _NO_CHANGE:
        return "made no difference"
    if isinstance(answer, float):
        return f"{'raised' if effect > 0 else 'lowered'} the answer by {abs(effect):.3g}"
    points = max(round(100 * abs(effect)), 1)
    change = f"{points} {'point' if points == 1 else 'points'} {'more' if effect > 0 else 'less'}"
    other = mention["answer_without"]
    if isinstance(other, str) and other != answer:
        return f"made the model {change} sure; without it, the answer is {other}"
    return f"made the model {change} sure"


def answer_in_words(prediction: dict[str, Any]) -> str:
    answer = prediction["answer"]
    if isinstance(answer, float):
        return f"{answer:.3f}"
    if isinstance(answer, list):
        names = (one if isinstance(one, str) else _span_in_words(one) for one in answer)
        return ", ".join(names) or "(none)"
    if (name := prediction.get("name", answer)) != answer:
        return f"{answer}, {name} ({prediction['confidence']:.0%})"
    return f"{answer or '(none)'} ({prediction['probabilities'].get(answer, 0):.0%})"


def _span_in_words(span: FoundSpan) -> str:
    return f"{span['text']} ({', '.join(filter(None, [span['label'], span.get('id')]))})"


def label_in_words(match: MatchedLabel) -> str:
    name = "" if match["name"] == match["label"] else f", {match['name']}"
    return f"{match['label']}{name} ({match['confidence']:.0%})"


def match_in_words(match: MatchedLabel) -> dict[str, str]:
    """Return the name, the definition and the words through which a label matched the text."""
    under = f" ({match['through']}, under it)" if match["through"] else ""
    parts = {
        "name": match["matched_name"] + under,
        "definition": shorten(match["matched_definition"] or "", 300),
        "shared words": ", ".join(match["shared_words"]),
    }
    return {what: part for what, part in parts.items() if part}


def marked_in_words(record: ExplanationRecord) -> list[str]:
    spans = [record["texts"][0][start:end] for start, end in record.get("marked", ())]
    return [f"About: {' → '.join(spans)}"] if spans else []


def blend_in_words(record: ExplanationRecord) -> list[str]:
    favoured = [f"{member}: {label}" for member, label in record["members"].items()]
    lines = [f"Each member's favourite: {'; '.join(favoured)}."] if len(favoured) > 1 else []
    if words := record["telling_words"]:
        lines.append(f"The words that TF-IDF ties to the answer: {', '.join(words)}.")
    return lines


def by_effect(mentions: list[ExplainedMention]) -> list[ExplainedMention]:
    return sorted(mentions, key=lambda mention: -abs(mention["effect"]))


def graphs_in_words(record: ExplanationRecord) -> list[str]:
    """List the facts that the model read, and the graph that it believed where several link."""
    added = " ".join(fact["text"] for fact in record.get("added_facts", ()))
    contested = map(_contest_in_words, record.get("contests", ()))
    return [*([f"Facts added: {added}"] if added else []), *contested]


def _contest_in_words(contest: Contest) -> str:
    rivals = [
        f"{one['graph']} ({one['id']}) "
        + (f"{one['belief']:.2f}" if contest["by"] == "belief" else f"{one['effect']:+z.3f}")
        for one in contest["graphs"]
    ]
    verdict = f"believed {contest['believed']}" if contest["believed"] else "no graph mattered"
    return f"{contest['text']}: {verdict}. By {contest['by']}: {', '.join(rivals)}."
