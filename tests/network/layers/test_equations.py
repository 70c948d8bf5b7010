"""Each layer against its equation, written as plain loops."""

import numpy as np
import pytest
import torch
from torch.nn import functional as F
from torch_geometric.nn import RGCNConv

import knowgraft
from knowgraft.network.features.subgraph import subgraph
from knowgraft.network.layers.graph_attention import GraphAttention
from knowgraft.network.layers.kelm_candidate_attention import CandidateAttention
from knowgraft.network.layers.rgcn import RGCN, Block, RGCNLayer
from knowgraft.network.layers.self_matching import SelfMatching

NODES, RELATIONS, WIDTH = 9, 3, 5


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)


def random_block():
    sources, targets = torch.randint(NODES, (2, 30))
    relations = torch.randint(RELATIONS, (30,))
    group = targets * RELATIONS + relations
    weights = 1 / torch.bincount(group)[group]
    return Block(torch.stack([sources, relations, targets]), weights, torch.arange(NODES))


def slot_matrices(layer):
    return layer.neighbours.weight.T.reshape(layer.slots, -1, layer.own.out_features).contiguous()


def as_geometric(layer, relations):
    bases = None if layer.mixtures is None else layer.slots
    sizes = layer.own.in_features, layer.own.out_features
    reference = RGCNConv(*sizes, relations, num_bases=bases, bias=False)
    reference.weight.data, reference.root.data = slot_matrices(layer).data, layer.own.weight.data.T
    if bases:
        reference.comp.data = layer.mixtures.data
    return reference


def test_rgcn_is_equation_1_with_a_self_loop():
    layer, nodes, block = RGCNLayer(WIDTH, 4, RELATIONS), torch.randn(NODES, WIDTH), random_block()
    for i, state in enumerate(layer(nodes, block)):
        expected = layer.own.weight @ nodes[i]
        for r in range(RELATIONS):
            neighbours = [j for j, kind, to in block.edges.T.tolist() if (kind, to) == (r, i)]
            for j in neighbours:
                expected = expected + nodes[j] @ slot_matrices(layer)[r] / len(neighbours)
        torch.testing.assert_close(state, expected)


@pytest.mark.parametrize("bases", [None, 2])
def test_rgcn_agrees_with_torch_geometric(bases):
    layer, block = RGCNLayer(WIDTH, 4, RELATIONS, bases), random_block()
    nodes = torch.randn(NODES, WIDTH, requires_grad=True)
    ours = layer(nodes, block)
    theirs = as_geometric(layer, RELATIONS)(nodes, block.edges[::2], block.edges[1])
    torch.testing.assert_close(ours, theirs)
    gradients = [torch.autograd.grad(output.square().sum(), nodes)[0] for output in (ours, theirs)]
    torch.testing.assert_close(*gradients)


@pytest.mark.parametrize("hops", [1, 2, 3])
def test_a_subgraph_gives_what_the_whole_graph_would(hops):
    draw = np.random.default_rng(hops)
    graph = knowgraft.open_graph(
        [(f"e{h}", f"r{r % 2}", f"e{t}") for h, r, t in draw.integers(40, size=(50, 3))]
    )
    types, vectors = graph.both_ways(), torch.randn(len(graph), WIDTH)
    network = RGCN(WIDTH, 4, len(types), hops)

    heads, kinds, tails = torch.from_numpy(graph.triples()).T
    edges = torch.stack([torch.cat([tails, heads]), torch.cat([heads, tails])])
    whole = vectors
    for index, layer in enumerate(network.layers):
        whole = as_geometric(layer, 4)(
            whole.relu() if index else whole, edges, torch.cat([kinds, kinds + 2])
        )

    seeds = np.array([2, 7, 11])
    nodes, arrays = subgraph(graph, seeds, hops, types, cap=100)
    parts = ("edges", "weights", "targets")
    blocks = [Block(*(torch.from_numpy(arrays[f"{p}_{n}"]) for p in parts)) for n in range(hops)]
    torch.testing.assert_close(
        network(F.pad(vectors[nodes], (0, 0, 1, 0)), blocks)[1:], whole[seeds]
    )


@pytest.mark.parametrize(("scorer", "trained"), [("paper", False), ("bilinear", True)])
def test_candidate_attention_is_equations_2_and_3(scorer, trained):
    layer = CandidateAttention(6, WIDTH, scorer, trained)
    sentinel = layer.sentinel.data.normal_()[0] if trained else torch.zeros(WIDTH)
    tokens, entities = torch.randn(1, 4, 6), torch.randn(NODES, WIDTH)
    candidates = torch.randint(NODES, (1, 4, 3))
    real = torch.arange(3) < torch.tensor([[[3], [1], [0], [2]]])
    knowledge, weights = layer(tokens, entities, candidates, real)

    W, P = layer.transform.weight, layer.project.weight
    for i in (0, 1, 3):
        options = [sentinel, *entities[candidates[0, i][real[0, i]]]]
        if scorer == "paper":
            a = layer.attend.weight.flatten()
            scores = [
                F.leaky_relu(a @ torch.cat([W @ P @ tokens[0, i], W @ s]), 0.2) for s in options
            ]
        else:
            scores = [(P @ tokens[0, i]) @ s for s in options]
        alphas = [score.exp() / sum(other.exp() for other in scores) for score in scores]
        torch.testing.assert_close(weights[0, i, : len(options)], torch.stack(alphas))
        expected = sum(alpha * (W @ s) for alpha, s in zip(alphas, options, strict=True))
        torch.testing.assert_close(knowledge[0, i], expected)
    assert not knowledge[0, 2].any()


@pytest.mark.parametrize(("scorer", "context_matters"), [("paper", False), ("bilinear", True)])
def test_only_the_bilinear_scorer_ranks_by_context(scorer, context_matters):
    layer, candidates = CandidateAttention(6, WIDTH, scorer), torch.arange(4).expand(1, 50, 4)
    _, weights = layer(torch.randn(1, 50, 6), torch.randn(4, WIDTH), candidates, candidates >= 0)
    assert (len(weights[0].argsort(-1).unique(dim=0)) > 1) == context_matters


def test_self_matching_is_kt_nets_layer_and_passes_over_padding():
    layer, u = SelfMatching(WIDTH), torch.randn(6, WIDTH)
    layer.weight.data.normal_()
    w = torch.cat([torch.randn(WIDTH), *layer.weight])
    r = torch.stack([torch.stack([w @ torch.cat([a, b, a * b]) for b in u]) for a in u])
    A = r.softmax(1)
    v, v2 = A @ u, A @ A @ u
    padded = torch.cat([u, 100 * torch.randn(2, WIDTH)])[None]
    output = layer(padded, (torch.arange(8) < 6)[None])
    torch.testing.assert_close(output[0, :6], torch.cat([u, v, u * v, u - v, v2, u - v2], 1))


def test_graph_attention_normalises_over_each_nodes_edges():
    layer = GraphAttention(WIDTH, 4, RELATIONS)
    nodes, block = torch.randn(NODES, WIDTH), random_block()
    for i, state in enumerate(layer(nodes, block)):
        centre = layer.own(nodes[i])
        messages = [
            layer.other(nodes[j]) + layer.relations[r] for j, r, to in block.edges.T if to == i
        ]
        scores = [
            10 * torch.tanh(F.leaky_relu(layer.attend(torch.cat([centre, m])), 0.2) / 10)
            for m in messages
        ]
        mixed = sum(s.exp() * m for s, m in zip(scores, messages, strict=True))
        torch.testing.assert_close(
            state, centre + mixed / sum(s.exp() for s in scores) if scores else centre
        )
