"""Graphs that disagree: the arbiter, what `explain` says of it, and `graph info`."""

import random

import pytest
import torch

import knowgraft
from knowgraft.network.layers.arbiter import Arbiter

import toy
from helpers import BRISK

SHOPS = dict(zip(toy.COLOURS, ("north", "south"), strict=True))
_draw = random.Random(1)
KIND_IN = {"north": toy.KIND_OF, "south": {name: _draw.choice(toy.KINDS) for name in toy.NAMES}}
DISPUTED = [name for name in toy.UNSEEN if KIND_IN["north"][name] != KIND_IN["south"][name]]


def tickets(names):
    """The colour says whose catalogue the name is from."""
    draw = random.Random(0)
    return [
        {"text": toy.sentence(draw, name, colour), "label": KIND_IN[shop][name]}
        for name in names
        for colour, shop in SHOPS.items()
    ]


@pytest.fixture(scope="module")
def catalogues(tmp_path_factory):
    graphs = []
    for shop, kinds in KIND_IN.items():
        triples = [(name, "is_a", kind) for name, kind in kinds.items()]
        graphs.append(
            knowgraft.build_graph(triples, tmp_path_factory.mktemp(shop) / "g", name=shop)
        )
        knowgraft.embed_graph(graphs[-1], dimensions=16)
    return graphs


def test_beliefs_times_weights_are_one_softmax_over_all_graphs_candidates():
    torch.manual_seed(0)
    scores = [torch.randn(1, 2, count) for count in (3, 2, 4)]
    linked = torch.tensor([[[True, True, False], [False, False, False]]])
    evidence = torch.stack([of_graph.logsumexp(-1) for of_graph in scores], -1)
    beliefs = Arbiter(8, 3)(torch.randn(1, 2, 8), torch.ones(1, 2).bool(), evidence, linked)
    ours = torch.cat(
        [of_graph[0, 0].softmax(0) * beliefs[0, 0, q] for q, of_graph in enumerate(scores[:2])]
    )
    torch.testing.assert_close(ours / ours.sum(), torch.cat(scores[:2], -1)[0, 0].softmax(0))
    assert not beliefs[~linked].any()


@pytest.mark.parametrize("method", ["graft", "kelm"])
@pytest.mark.slow
def test_the_context_tells_two_catalogues_apart(method, catalogues, encoder, tmp_path):
    options = BRISK | {"method": method, method: {"vectors": "auto"}}
    if method == "kelm":  # the paper has no arbiter. With several graphs, `graft` has by default.
        options[method]["arbiter"] = True
    options |= {"steps": 120, "new_learning_rate": 5e-3}
    options |= {"encoder": encoder, "frozen_epochs": 0, "out": tmp_path / "model"}
    knowgraft.train(tickets(toy.SEEN * 2), graphs=catalogues, **options)
    model = knowgraft.load(tmp_path / "model")
    assert model.evaluate(tickets(DISPUTED))["score"] > 90
    for colour, shop in SHOPS.items():
        found = model.explain(f"we saw {colour} {DISPUTED[0]}")
        (contest,) = found["contests"]
        assert (contest["believed"], contest["by"]) == (shop, "belief")
        assert contest["graphs"][0]["belief"] > 0.5 > contest["graphs"][1]["belief"]
        assert all(f"believed {shop}" in shown for shown in (str(found), found.to_html()))


def test_with_no_arbiter_the_larger_effect_is_what_was_believed(catalogues, encoder):
    options = BRISK | {"method": "kelm", "encoder": encoder, "steps": 20, "frozen_epochs": 0}
    model = knowgraft.train(toy.kind_rows(toy.SEEN, 2), graphs=catalogues[::-1], **options)
    (contest,) = model.explain(f"we saw {DISPUTED[0]}")["contests"]
    assert (contest["believed"], contest["by"]) == ("north", "effect")
