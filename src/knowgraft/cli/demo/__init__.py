"""`knowgraft demo`: find products in a ticket, and route tickets with no examples and with some."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from knowgraft._support.files.atomic import check_output, new_folder
from knowgraft._support.report import log, without_notes
from knowgraft.cli.demo import shop
from knowgraft.graph.opening import open_graph
from knowgraft.linking.link import link
from knowgraft.models.explaining.wording import by_effect
from knowgraft.models.train import train
from knowgraft.network.training.options import DEFAULT_ENCODER

_MARKER = "SYNTHETIC.txt"


class LinksResult(TypedDict):
    """What `link` finds in one ticket, with no model."""

    ticket: str
    decisions: dict[str, str]
    mentions: list[dict[str, Any]]


class FirstResult(TypedDict):
    """The result of a model that was trained from the taxonomy alone, with no example."""

    score: float
    ticket: str
    answer: str
    confidence: float
    matched: str  # the name in the taxonomy that decided it


class DemoResult(TypedDict):
    links: LinksResult
    graph_alone: FirstResult
    tickets: int
    scores: dict[str, float]  # without the graph, and with it
    ticket: str  # the sample that the next three fields describe
    answers: dict[str, str]
    effects: dict[str, float]  # how much each mention changed the answer
    facts: list[list[str]]


def demo(
    out: str | Path | None = None,
    *,
    encoder: str = DEFAULT_ENCODER,
    force: bool = False,
    on_links: Callable[[LinksResult], object] | None = None,
    on_first: Callable[[FirstResult], object] | None = None,
) -> DemoResult:
    """Link a ticket, route from the graph alone, and then train without the graph and with it.

    `out` keeps the data files and the last model, as `router`. `on_links` is given the ticket's
    mentions, before any download. `on_first` is given the graph's own routing, before training.
    """
    if out is not None:
        check_output(Path(out), force, _MARKER)
    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        if out is None
        else new_folder(Path(out), _MARKER, force)
    ) as place:
        folder = Path(place)
        shop.write_files(folder)
        (folder / _MARKER).write_text(f"{shop.__doc__}\n", "utf-8")
        log.info("The catalogue and the tickets are synthetic: see knowgraft/cli/demo/shop.py.")
        with without_notes():  # they would name the temporary folder
            links = _link_a_ticket(folder)
            if on_links:
                on_links(links)
            first = _from_the_graph_alone(folder, encoder)
        if on_first:
            on_first(first)
        return _with_examples(folder, encoder, links, first, keep=out is not None)


def _with_examples(
    folder: Path, encoder: str, links: LinksResult, first: FirstResult, keep: bool
) -> DemoResult:
    with without_notes():
        catalogue, test = open_graph(folder / "catalogue.csv"), folder / "new_tickets.csv"
    fit = partial(train, folder / "tickets.csv", encoder=encoder, epochs=6)
    models = {"without the graph": fit(), "with the graph": fit(graphs=[catalogue])}
    if keep:
        models["with the graph"].save(folder / "router")
    results = {name: model.evaluate(test) for name, model in models.items()}
    tickets = shop.sample_tickets()
    answers = zip(tickets, *(model.predict(tickets) for model in models.values()), strict=True)
    # Without the graph the model can only guess, and one guess in five is right.
    ticket = next((text for text, one, other in answers if one.answer != other.answer), tickets[0])
    mentions = by_effect(models["with the graph"].explain(ticket)["mentions"])
    return {
        "links": links,
        "graph_alone": first,
        "tickets": results["with the graph"]["examples"],
        "scores": {name: result["score"] for name, result in results.items()},
        "ticket": ticket,
        "answers": {name: model.predict([ticket])[0].answer for name, model in models.items()},
        "effects": {mention["text"]: mention["effect"] for mention in mentions},
        "facts": mentions[0]["candidates"][0]["facts"] if mentions else [],
    }


def _link_a_ticket(folder: Path) -> LinksResult:
    ticket, decisions = shop.LINKED_TICKET, shop.DECISIONS
    mentions = link(ticket, folder / "catalogue.csv", encoder="none", decisions=decisions)
    return {"ticket": ticket, "decisions": dict(decisions), "mentions": list(mentions)}


def _from_the_graph_alone(folder: Path, encoder: str) -> FirstResult:
    taxonomy, teams = folder / "taxonomy.csv", folder / "teams.txt"
    model = train(graphs=taxonomy, task="classification", labels=teams, encoder=encoder)
    best, *_ = model.explain(shop.SAMPLE_TICKET)["labels"]
    return {
        "score": model.evaluate(folder / "new_tickets.csv")["score"],
        "ticket": shop.SAMPLE_TICKET,
        "answer": best["label"],
        "confidence": best["confidence"],
        "matched": best["matched_name"],
    }
