"""What the terminal and the page both say."""

from typing import Any

from knowgraft._support.report import shorten
from knowgraft.network.explaining.records import (
    Contest,
    ExplainedMention,
    ExplanationRecord,
    MatchedLabel,
)
from knowgraft.tasks.tagging import FoundSpan

CAUTION = "Weights and attention show where the model looked. Only the effects are measured causes."

_UNSURE, _NO_CHANGE = 0.5, 0.005


def doubts(prediction: dict[str, Any], is_linked: bool) -> list[str]:
    """Reasons not to trust an answer, whatever its probability."""
    if warning := prediction.get("warning"):
        return [f"{warning.capitalize()}, so the answer means nothing."]
    answer, found = prediction["answer"], []
    if prediction.get("truncated"):
        found.append(
            "This text is too long for the model, which read only part of it. "
            "The answer may be wrong."
        )
    if not is_linked:
        found.append("No concept was found in this text, so the answer rests on its wording alone.")
    if isinstance(answer, str) and prediction["probabilities"].get(answer, 1) < _UNSURE:
        found.append("The model is unsure of this answer.")
    return found


def doubts_about(found: ExplanationRecord) -> list[str]:
    return doubts(found["prediction"], bool(found["mentions"] or found["labels"]))


def influence_in_words(found: ExplanationRecord, mention: ExplainedMention) -> str:
    """What a mention's effect means, for a reader who has never met the word."""
    effect, answer, other = (
        mention["effect"],
        found["prediction"]["answer"],
        mention["answer_without"],
    )
    if abs(effect) < _NO_CHANGE:
        return "made no difference"
    if isinstance(answer, float):
        return f"{'raised' if effect > 0 else 'lowered'} the answer by {abs(effect):.3g}"
    points = max(round(100 * abs(effect)), 1)
    change = f"{points} {'point' if points == 1 else 'points'} {'more' if effect > 0 else 'less'}"
    instead = f"; without it, the answer is {other}" * (isinstance(other, str) and other != answer)
    return f"made the model {change} sure{instead}"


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


def label_in_words(found: MatchedLabel) -> str:
    name = "" if found["name"] == found["label"] else f", {found['name']}"
    return f"{found['label']}{name} ({found['confidence']:.0%})"


def match_in_words(found: MatchedLabel) -> dict[str, str]:
    """By what it is, each part of the graph that matched."""
    under = f" ({found['through']}, under it)" if found["through"] else ""
    parts = {
        "name": found["matched_name"] + under,
        "definition": shorten(found["matched_definition"] or "", 300),
        "shared words": ", ".join(found["shared_words"]),
    }
    return {what: part for what, part in parts.items() if part}


def marked_in_words(found: ExplanationRecord) -> list[str]:
    spans = [found["texts"][0][start:end] for start, end in found.get("marked", ())]
    return [f"About: {' → '.join(spans)}"] if spans else []


def blend_in_words(found: ExplanationRecord) -> list[str]:
    favoured = [f"{member}: {label}" for member, label in found["members"].items()]
    lines = [f"Each member's favourite: {'; '.join(favoured)}."] if len(favoured) > 1 else []
    if words := found["telling_words"]:
        lines.append(f"The words that TF-IDF ties to the answer: {', '.join(words)}.")
    return lines


def by_effect(mentions: list[ExplainedMention]) -> list[ExplainedMention]:
    return sorted(mentions, key=lambda mention: -abs(mention["effect"]))


def closing(found: ExplanationRecord) -> str:
    if not found["mentions"]:
        return ""
    return f"An effect is {found['effect_meaning']}. {CAUTION}"


def graphs_in_words(found: ExplanationRecord) -> list[str]:
    """The facts that the model read, and which graph it believed where several link a name."""
    added = " ".join(fact["text"] for fact in found.get("added_facts", ()))
    contested = map(_contest_in_words, found.get("contests", ()))
    return [*([f"Facts added: {added}"] if added else []), *contested]


def _contest_in_words(contest: Contest) -> str:
    rivals = [
        f"{one['graph']} ({one['id']}) "
        + (f"{one['belief']:.2f}" if contest["by"] == "belief" else f"{one['effect']:+z.3f}")
        for one in contest["graphs"]
    ]
    verdict = f"believed {contest['believed']}" if contest["believed"] else "no graph mattered"
    return f"{contest['text']}: {verdict}. By {contest['by']}: {', '.join(rivals)}."
