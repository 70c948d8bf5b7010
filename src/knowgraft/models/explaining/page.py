"""An explanation as HTML."""

from knowgraft._support.html import Html, fill, tag
from knowgraft.models.explaining import drawings, wording
from knowgraft.models.explaining.doubts import doubts_about
from knowgraft.network.explaining.records import ExplainedMention, ExplanationRecord

_BLUE, _ORANGE = "23 105 194", "194 87 26"


def page_body(record: ExplanationRecord) -> Html:
    mentions, joined = wording.by_effect(record["mentions"]), record["joined"]
    return fill(
        "models/explaining/page.html",
        record=record,
        doubts=doubts_about(record),
        mentions=mentions,
        texts=[_highlighted(text, index, mentions) for index, text in enumerate(record["texts"])],
        relations=[(r["from"], r["relation"], r["to"]) for r in record["relations"]],
        pairs=[(p["from"], p["to"], f"{p['before']:.3f}", f"{p['after']:.3f}") for p in joined],
        wording=wording,
        drawings=drawings,
    )


def _highlighted(text: str, segment: int, mentions: list[ExplainedMention]) -> Html:
    """Shade each mention by the size of its effect. Where mentions overlap, the first is shown."""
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
