"""The drawings of an explanation."""

import numpy as np

from knowgraft._support.html import Html, fill, tag
from knowgraft._support.report import shorten
from knowgraft.network.explaining.records import ExplainedMention, LayerAttention

_MENTIONS, _CANDIDATES, _FACTS, _TOKENS = 6, 2, 3, 48
_CELL = 14  # pixels


def knowledge_graph(mentions: list[ExplainedMention]) -> Html:
    """Draw the mentions with the largest effects, their candidates, and these nodes' neighbours."""
    drawn = [
        (mention, [(c, c["facts"][:_FACTS]) for c in mention["candidates"][:_CANDIDATES]])
        for mention in sorted(mentions[:_MENTIONS], key=lambda m: (m["segment"], m["start"]))
    ]
    return fill("models/explaining/diagram.html", mentions=drawn)


def attention_maps(attention: LayerAttention) -> Html:
    """Draw queries down and keys across. A long input is cut to where the change is largest."""
    before, after = np.array(attention["before"]), np.array(attention["after"])
    change = np.abs(after - before).sum(1)
    window = np.ones(min(_TOKENS, len(change)))
    first = np.convolve(change, window, "valid").argmax()
    shown = slice(first, first + len(window))
    tokens = attention["tokens"][shown]
    maps = {"Before the graph": before[shown, shown], "After": after[shown, shown]}
    return tag("div", *(_heat_map(title, maps[title], tokens) for title in maps), class_="plots")


def _heat_map(title: str, weights: np.ndarray, tokens: list[str]) -> Html:
    from knowgraft._support.html.figures import inline_svg, new_axes

    axes = new_axes(_CELL * len(tokens), _CELL * len(tokens))
    # The square root lets small weights show.
    axes.imshow(weights**0.5, "Blues", vmin=0, vmax=1, origin="upper", interpolation="none")
    axes.set(xticks=[], yticks=[])  # a text for each token is several times quicker than a tick
    for place, token in enumerate(tokens):
        name = shorten(token, 12)
        axes.text(-0.8, place, name, ha="right", va="center")
        axes.text(place, -0.8, name, va="center", rotation=90, rotation_mode="anchor")
    return tag("div", tag("div", title, class_="muted"), inline_svg(axes))
