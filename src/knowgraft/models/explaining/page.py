"""An explanation as HTML."""

from knowgraft._support.html import Html, fill, tag
from knowgraft.models.explaining import drawings, wording
from knowgraft.network.explaining.records import ExplainedMention, ExplanationRecord

_BLUE, _ORANGE = "23 105 194", "194 87 26"


def sections(found: ExplanationRecord) -> list[Html]:
    mentions = wording.by_effect(found["mentions"])
    page = fill(
        "models/explaining/page.html",
        found=found,
        mentions=mentions,
        texts=[_highlighted(text, index, mentions) for index, text in enumerate(found["texts"])],
        ties=[(tie["from"], tie["relation"], tie["to"]) for tie in found["relations"]],
        pairs=[
            (p["from"], p["to"], f"{p['before']:.3f}", f"{p['after']:.3f}") for p in found["joined"]
        ],
        wording=wording,
        drawings=drawings,
    )
    return [page]


def _highlighted(text: str, segment: int, mentions: list[ExplainedMention]) -> Html:
    """A stronger effect has a deeper colour. Of overlapping mentions, the first shows."""
    largest = max([0.05, *(abs(mention["effect"]) for mention in mentions)])
    in_order = sorted(enumerate(mentions), key=lambda item: (item[1]["start"], -item[1]["end"]))
    parts, position = [], 0
    for number, mention in in_order:
        if mention["segment"] == segment and mention["start"] >= position:
            colour = _BLUE if mention["effect"] >= 0 else _ORANGE
            depth = 0.08 + 0.3 * abs(mention["effect"]) / largest
            shade, card = f"background: rgb({colour} / {depth:.2f})", f"#mention-{number}"
            mark = tag("a", mention["text"], href=card, class_="mention", style=shade)
            parts += [text[position : mention["start"]], mark]
            position = mention["end"]
    return tag("p", *parts, text[position:], class_="text")
