"""`knowgraft demo`: route tickets about new products from a graph alone, and then with examples."""

import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TypedDict

from knowgraft._support.files.atomic import check_output, new_folder
from knowgraft._support.report import log
from knowgraft.cli.demo import shop
from knowgraft.graph.opening import open_graph
from knowgraft.models.explaining.wording import by_effect
from knowgraft.models.train import train
from knowgraft.network.training.options import DEFAULT_ENCODER

_MARKER = "SYNTHETIC.txt"


class FirstResult(TypedDict):
    """The result of a model that was trained from the taxonomy alone, with no example."""

    score: float
    ticket: str
    answer: str
    confidence: float
    matched: str  # the name in the taxonomy that decided it


class DemoResult(TypedDict):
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
    on_first: Callable[[FirstResult], object] | None = None,
) -> DemoResult:
    """Route from the graph alone, and then train on examples, without the graph and with it.

    `out` keeps the data files and the last model, as `router`. `on_first` is given the first
    result, which takes seconds, before the training begins.
    """
    if out is None:
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            return _run(Path(folder), encoder, on_first, keep=False)
    check_output(Path(out), force, _MARKER)
    with new_folder(Path(out), _MARKER, force) as draft:
        return _run(draft, encoder, on_first, keep=True)


def _run(
    folder: Path, encoder: str, on_first: Callable[[FirstResult], object] | None, keep: bool
) -> DemoResult:
    shop.write_files(folder)
    (folder / _MARKER).write_text(f"{shop.__doc__}\n", "utf-8")
    log.info("The catalogue and the tickets are synthetic: see knowgraft/cli/demo/shop.py.")
    first = _from_the_graph_alone(folder, encoder)
    if on_first:
        on_first(first)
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
        "graph_alone": first,
        "tickets": results["with the graph"]["examples"],
        "scores": {name: result["score"] for name, result in results.items()},
        "ticket": ticket,
        "answers": {name: model.predict([ticket])[0].answer for name, model in models.items()},
        "effects": {mention["text"]: mention["effect"] for mention in mentions},
        "facts": mentions[0]["candidates"][0]["facts"] if mentions else [],
    }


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
