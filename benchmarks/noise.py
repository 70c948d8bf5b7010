"""How much of a graph's gain over plain is left under noise, with an arbiter and without.

  clean       the task's own graph
  irrelevant  beside it, one that links most words and tells nothing: WordNet for the demo's
              tickets, and for MoNLI a copy of WordNet with every edge led to a random entity
  corrupted   30% of its edges led to random entities, in training and in the test
  both        that corrupted copy beside the clean graph

In the row `catalogues`, two shops give the demo's product names to different things, and a ticket
says in passing which shop it is about. Its test has only names that are new and in dispute.
"""

import csv
import itertools
import random
from dataclasses import replace
from functools import partial
from statistics import fmean

import gains
import numpy as np

import knowgraft
from knowgraft._support.files.atomic import new_folder
from knowgraft._support.files.cache import digest
from knowgraft._support.ragged import distinct_rows
from knowgraft.cli.demo import shop
from knowgraft.graph import store
from knowgraft.graph.indexing import index_edges

from common import parser, remembered

CONDITIONS = ("clean", "irrelevant", "corrupted", "both")
SHOPS = {
    "catalogue": ("I got it at your main store.", "It is from the high street shop."),
    "outlet": ("I got it at the outlet.", "It is from your clearance sale."),
}


def rewired(source, share, out):
    """Each chosen fact takes the tail of another of its relation. Its mirror image follows it."""
    graph = knowgraft.KnowledgeGraph(knowgraft.open_graph(source).path)
    about, triples, draw = graph.about, graph.triples(), np.random.default_rng(0)
    name, parts = f"{about.name}-{share:.0%}-rewired".replace("%", ""), []
    if (out / name).exists():
        return out / name
    for number, relation in enumerate(about.relations):
        mirror = about.relations.index(about.mirrors.get(relation, relation))
        own = triples[triples[:, 1] == number]
        if mirror < number:
            continue
        if about.mirrors.get(relation) == relation:
            own = own[own[:, 0] < own[:, 2]]
        chosen = draw.random(len(own)) < share
        own[chosen, 2] = draw.choice(own[:, 2], chosen.sum())
        parts.append(own)
        if relation in about.mirrors:
            parts.append(np.stack([own[:, 2], np.full(len(own), mirror), own[:, 0]], axis=1))
    edited = distinct_rows(np.concatenate(parts)).astype(np.int32)
    edges = index_edges(edited, len(graph), len(about.relations))
    graph.arrays = replace(graph.arrays, **dict(zip(store.STORED_ARRAYS, edges, strict=False)))
    about.name, about.triples, about.fingerprint = (
        name,
        len(edited),
        digest(about.fingerprint, name),
    )
    with new_folder(out / name, store.MANIFEST) as folder:
        graph.write(folder)
    return out / name


def conditions(graph, irrelevant, out):
    corrupted = rewired(graph, 0.3, out)
    return dict(
        zip(
            CONDITIONS, ([graph], [graph, irrelevant], [corrupted], [graph, corrupted]), strict=True
        )
    )


def demo(_, out):
    shop.write_files(out)
    graphs = conditions(out / "catalogue.csv", "wordnet", out)
    return out / "tickets.csv", out / "new_tickets.csv", graphs, {"epochs": 6}


def monli(data, out):
    train, test, graph = gains.monli(data / "tasks", data / "graphs", tuning=False)
    return train, test, conditions(graph, rewired(graph, 1, out), out), {}


def catalogues(_, out):
    def read(name):
        return list(csv.DictReader((out / name).read_text().splitlines()))

    shop.write_files(out)
    draw, parent = random.Random(0), {row["name"]: row["parent"] for row in read("taxonomy.csv")}
    products = [row for row in read("catalogue.csv") if row["name"] in parent]
    others = draw.sample([row["category"] for row in products], len(products))
    outlet = [row | {"category": other} for row, other in zip(products, others, strict=True)]
    graphs = [out / "catalogue.csv", knowgraft.open_graph(outlet, name="outlet")]

    def tickets(name, only_disputed):
        for ticket in read(name):
            (mention,) = knowgraft.link(ticket["text"], graphs[1], approximate=False)
            other = next(row for row in outlet if row["id"] == mention["id"])
            teams = ticket["label"], parent[other["category"]]
            if not only_disputed or len(set(teams)) == 2:
                team, remarks = draw.choice(list(zip(teams, SHOPS.values(), strict=True)))
                yield {"text": f"{draw.choice(remarks)} {ticket['text']}", "label": team}

    train, test = [*tickets("tickets.csv", False)], [*tickets("new_tickets.csv", True)]
    return train, test, {"clean": graphs}, {"epochs": 8}


ROWS = {row.__name__: row for row in (demo, monli, catalogues)}


def score(train, test, **options):
    return {"score": knowgraft.train(train, dev_fraction=0, **options).evaluate(test)["score"]}


def main():
    options = parser(__doc__, parts=ROWS)
    options.add_argument("--methods", nargs="+", default=["graft", "kelm"])
    options.add_argument("--conditions", nargs="+", choices=CONDITIONS, default=CONDITIONS)
    options.add_argument("--arbiter", nargs="+", choices=["off", "on"], default=["off", "on"])
    options.add_argument("--seeds", type=int, default=3)
    args = options.parse_args()
    out = args.out / "noise"
    (out / "inputs").mkdir(parents=True, exist_ok=True)
    for row in args.only:
        train, test, graphs, own = ROWS[row](args.data, out / "inputs")

        def mean(arm, row=row, run=partial(score, train, test, **own), **settings):  # noqa: B008
            return fmean(
                remembered(out, f"{row}-{arm}-{seed}", partial(run, seed=seed, **settings))["score"]
                for seed in range(args.seeds)
            )

        plain = mean("plain", method="plain")
        for method in args.methods:
            clean = mean(f"{method}-clean-off", method=method, graphs=graphs["clean"])
            wanted = [condition for condition in args.conditions if condition in graphs]
            for condition, arbiter in itertools.product(wanted, args.arbiter):
                settings = {"graphs": graphs[condition], method: {"arbiter": arbiter == "on"}}
                found = mean(f"{method}-{condition}-{arbiter}", method=method, **settings)
                kept = f"{(found - plain) / (clean - plain):.0%}" if clean > plain else "nothing"
                print(f"{row} {method} {condition}, arbiter {arbiter}: {found:.1f}, keeps {kept}")


if __name__ == "__main__":
    main()
