"""Each of the nine mechanisms against its formula, written as plain loops."""

import itertools
import math

import numpy as np
import pytest
import torch
from torch.nn import functional as F

import knowgraft
from knowgraft.network.features.requests import ChannelSpec, Request
from knowgraft.network.layers.attention import visible_matrix
from knowgraft.network.layers.losses import ContrastiveHead
from knowgraft.network.methods import (
    cokebert,
    colake,
    ernie,
    jaket,
    kadapter,
    kepler,
    knowbert,
    wklm,
)
from knowgraft.network.methods.inputs import EncoderShape, Inputs, Knowledge
from knowgraft.tasks.encoding.rows import RowEncoder, TokenOptions

import toy

HIDDEN, WIDTH, VECTOR, LENGTH = 12, 8, 6, 7
SHAPE = EncoderShape(hidden=HIDDEN, embedding=HIDDEN, layers=4, heads=2, head_size=6)
EDGE_TYPES = ("is_a", "part_of", "~is_a")
CHANNEL = ChannelSpec(0, 0, Request(), EDGE_TYPES, VECTOR)
# One row. Mention 1 is tokens 1 and 2, mention 2 is token 4, and mention 3 is padding.
TOKENS = {1: [1, 2], 2: [4]}
CANDIDATES = {1: {1: 0.7, 2: 0.3}, 2: {3: 1.0}}
EDGES = {1: [(4, 0), (3, 1)], 2: [], 3: [(1, 2)], 4: [(5, 0), (1, 2)], 5: []}
"""Each node's neighbours, with the edge types."""


@pytest.fixture(autouse=True)
def _seed():
    torch.manual_seed(0)
    with torch.no_grad():
        yield


def knowledge(width=VECTOR):
    mention, vectors = torch.zeros(1, LENGTH).long(), torch.randn(6, width)
    candidates, priors = torch.zeros(1, 4, 2).long(), torch.zeros(1, 4, 2)
    neighbours, relations = torch.zeros(2, 6, 2).long()
    vectors[0] = 0
    for number, tokens in TOKENS.items():
        mention[0, tokens] = number
        for rank, (node, prior) in enumerate(CANDIDATES[number].items()):
            candidates[0, number, rank], priors[0, number, rank] = node, prior
    for node, edges in EDGES.items():
        for rank, (other, kind) in enumerate(edges):
            neighbours[node, rank], relations[node, rank] = other, kind
    tensors = {"mention": mention, "candidates": candidates, "priors": priors, "vectors": vectors}
    return Knowledge(tensors | {"neighbours": neighbours, "relations": relations})


def inputs_of(graph, spans=None):
    mask = torch.ones(1, LENGTH, dtype=torch.bool)
    return Inputs(mask, mask.long(), [graph], spans=spans)


def randomised(module):
    """Weights that start at zero would hide what follows them."""
    for weights in module.parameters():
        weights.normal_(std=0.5)
    return module


def close(ours, expected):
    torch.testing.assert_close(ours, expected, atol=1e-4, rtol=1e-4)


def softmax_sum(scores, values):
    total = sum(math.exp(score) for score in scores)
    return sum(math.exp(s) / total * value for s, value in zip(scores, values, strict=True))


def attention(layer, state, items):
    heads = []
    for part in torch.arange(len(state)).chunk(layer.heads):
        query = layer.query(state)[part]
        scores = [query @ layer.key(item)[part] / len(part) ** 0.5 for item in items]
        heads.append(softmax_sum(scores, [layer.value(item)[part] for item in items]))
    return layer.out(torch.cat(heads))


def self_attention(layer, items):
    return [layer.norm(item + attention(layer.attend, item, items)) for item in items]


def normed_sum(state, addition):
    total = state + addition
    return state.mean() + state.std() * (total - total.mean()) / total.std()


def test_ernie_fuses_words_with_entities_that_attend_to_each_other():
    layer, graph = randomised(ernie.Aggregator(HIDDEN, WIDTH)), knowledge()
    words, entities = torch.randn(LENGTH, HIDDEN), torch.randn(4, WIDTH)
    new_words, new_entities = layer(words[None], entities[None], graph)

    attended, expected = self_attention(layer.attend, list(entities[:3])), words.clone()
    for number, tokens in TOKENS.items():
        e = attended[number]
        fused = [F.gelu(layer.of_word(words[t]) + layer.of_entity(e)) for t in tokens]
        for token, h in zip(tokens, fused, strict=True):
            expected[token] = normed_sum(words[token], layer.to_word(h))
        close(new_entities[0, number], layer.norm(e + layer.to_entity(sum(fused) / len(fused))))
    close(new_words[0], expected)


def test_ernie_acts_in_the_upper_layers_alone():
    graft = randomised(ernie.Ernie(ernie.Ernie.Options(width=WIDTH), SHAPE, [CHANNEL], HIDDEN))
    inputs, states = inputs_of(knowledge()), torch.randn(1, LENGTH, HIDDEN)
    acts = [graft.hidden(layer, states, inputs) is not None for layer in range(4)]
    assert acts == [False, False, True, True]


def test_cokebert_lets_the_text_weigh_two_hops_of_facts():
    options = cokebert.CokeBertOptions(width=WIDTH)
    layer, graph = randomised(cokebert.ContextualEntities(options, HIDDEN, CHANNEL)), knowledge()
    words, nodes = torch.randn(LENGTH, HIDDEN), layer.project(graph.vectors)
    ours = layer(graph, words[None], torch.ones(1, LENGTH, dtype=torch.bool))
    signed = [-layer.relations[0], -layer.relations[1], +layer.relations[0]]

    def state(node, hops):
        if hops == 0:
            return nodes[node]
        hop, scores, messages = layer.hops[hops - 1], [], []
        for other, kind in EDGES[node]:
            scores.append(hop.key(signed[kind]) @ hop.query(words.mean(0)).tanh() / WIDTH**0.5)
            both = nodes[other] + signed[kind], state(other, hops - 1)
            messages.append(hop.message(torch.cat(both)))
        return softmax_sum(scores, messages) if scores else torch.zeros(WIDTH)

    for number, node in ((1, 1), (2, 3)):
        close(ours[0, number], layer.join(torch.cat([nodes[node], state(node, 2)])))


@pytest.mark.parametrize(("threshold", "passing"), [(None, 3), (2.0, None), (100, 0)])
def test_knowbert_links_mentions_and_lets_every_word_attend_to_them(threshold, passing):
    options = knowbert.KnowBertOptions(width=WIDTH, threshold=threshold)
    layer, graph = randomised(knowbert.Recontextualiser(options, HIDDEN, CHANNEL)), knowledge()
    layer.trust.copy_(torch.tensor([0.2, 4.0]))
    states = torch.randn(LENGTH, HIDDEN)
    ours, weights, _ = layer(states[None], graph)

    words, nodes = layer.down(states), layer.project(graph.vectors)
    pooled = [
        softmax_sum([layer.salience(words[t]) for t in tokens], words[tokens])
        for tokens in TOKENS.values()
    ]
    spans = [layer.span_norm(span) for span in [torch.zeros(WIDTH), *pooled]]
    enhanced, passed = [], 0
    for number, span in enumerate(self_attention(layer.among_spans, spans)):
        scores = {
            node: 0.2 * span @ nodes[node] / WIDTH**0.5 + 4 * prior
            for node, prior in CANDIDATES.get(number, {}).items()
        }
        kept = {n: score for n, score in scores.items() if threshold is None or score >= threshold}
        entity = softmax_sum(kept.values(), nodes[list(kept)]) if kept else layer.null
        enhanced.append(layer.norm(span + entity))
        passed += len(kept)
        assert weights[0, number, 0] == (not kept)
    assert passed == (2 if passing is None else passing)
    for token, word in enumerate(words):
        addition = layer.up(attention(layer.attend, word, enhanced))
        size = states[token].norm() / HIDDEN**0.5  # the addition's unit, and twice its bound
        addition = size * addition / (1 + 4 * addition.square().mean()).sqrt()
        close(ours[0, token], normed_sum(states[token], addition))


def test_knowberts_candidates_get_a_gradient_however_low_they_score():
    options = knowbert.KnowBertOptions(width=WIDTH)
    layer = randomised(knowbert.Recontextualiser(options, HIDDEN, CHANNEL))
    layer.trust.copy_(torch.tensor([0.2, -20.0]))
    with torch.enable_grad():
        states, _, _ = layer.requires_grad_()(torch.randn(1, LENGTH, HIDDEN), knowledge())
        states[..., 0].sum().backward()
    assert all(weights.grad.any() for weights in layer.project.parameters())


def test_knowberts_way_up_starts_as_the_pseudo_inverse_of_its_way_down():
    layer = knowbert.Recontextualiser(knowbert.KnowBertOptions(width=WIDTH), HIDDEN, CHANNEL)
    close(layer.up.weight, torch.linalg.pinv(layer.down.weight))


def test_luke_has_a_query_for_each_kind_of_pair_inside_a_real_encoder(graph, encoder):
    network, processor = knowgraft.wrap(encoder, graphs=graph, method="luke")
    changes = randomised(network.eval().grafts[0]).changes[0]
    (row,) = processor.rows(knowgraft.Example(0, (f"we saw {toy.SEEN[0]} today",)))
    layer, seen, trace = network.encoder.encoder.layer[0], [], {}
    layer.register_forward_pre_hook(lambda _, arguments: seen.append(arguments[0][0]))
    batch = processor.arrays([row])
    network(**knowgraft.network.model.as_tensors(batch), trace=trace)

    words, stock = len(row.ids), layer.attention.self
    real = [*range(words), words + 1]  # the entity token after the words is mention 0's: padding
    for head, i in itertools.product(range(2), real):
        part, scores = slice(16 * head, 16 * head + 16), []
        for j in real:
            query = stock.query(seen[0][i])[part]
            kind = {(False, True): 0, (True, False): 1, (True, True): 2}.get((i > words, j > words))
            query = query if kind is None else query + query @ changes[kind, head]
            scores.append(query @ stock.key(seen[0][j])[part] / 4)
        close(trace["attention"][0][1][0, head, i, real], torch.stack(scores).softmax(0))


def test_lukes_entity_tokens_stand_in_their_spans_and_heads_read_them():
    kind = knowgraft.METHODS["luke"]
    graft, graph = randomised(kind(kind.Options(), SHAPE, [CHANNEL], HIDDEN)), knowledge()
    inputs = inputs_of(graph, spans=torch.tensor([[[3, 6]]]))
    (extra,) = graft.text(inputs)
    real = extra.groups[0] > 0
    assert extra.positions[0, real].tolist() == [1, 4, 4]
    assert extra.owners[0, real].all()
    assert not extra.owners[0, ~real].any()
    nodes = graft.projections[0](graph.vectors[[1, 3, 0]])  # the marked span is a masked entity
    close(extra.vectors[0, real], 0.05 * (nodes + graft.entity_type))

    states, tokens = torch.randn(1, LENGTH, HIDDEN), torch.randn(1, 5, HIDDEN)
    inputs.notes["extra_states"], expected = [tokens], states.clone()
    for number, words in (TOKENS | {4: [3, 4, 5]}).items():
        expected[0, words] += graft.to_words(tokens[0, number])
    close(graft.output(states, inputs), expected)


def test_colake_hangs_each_fact_from_its_anchor():
    part, graph = randomised(colake.NodeEmbeddings(SHAPE, CHANNEL)), knowledge()
    extra, entities = part.facts(graph), part.entities(graph)
    visible = visible_matrix(torch.ones(1, LENGTH, dtype=torch.bool), extra.owners, extra.groups)[0]
    count, real = extra.ids.shape[1] // 2, []
    for number, anchor in ((1, 1), (2, 3)):
        for rank, (other, kind) in enumerate(EDGES[anchor]):
            relation = 2 * (number - 1) + rank
            tail, last = relation + count, TOKENS[number][-1]
            real += [relation, tail]
            assert extra.positions[0, [relation, tail]].tolist() == [last + 1, last + 2]
            close(extra.vectors[0, relation], 0.05 * (part.relations[kind] + part.relation_type))
            close(extra.vectors[0, tail], 0.05 * entities[other])
            fact = [LENGTH + relation, LENGTH + tail]
            assert visible[LENGTH + relation].nonzero()[:, 0].tolist() == [*TOKENS[number], *fact]
            assert visible[LENGTH + tail].nonzero()[:, 0].tolist() == fact
    assert extra.groups[0].nonzero()[:, 0].tolist() == sorted(real)
    assert visible[0].nonzero()[:, 0].tolist() == [*range(LENGTH)]
    close(part.anchors(graph)[0, 4], part.anchor(entities[3]))
    assert not part.anchors(graph)[0, [0, 3, 5, 6]].any()


def test_jaket_attends_over_relations_and_adds_the_result_at_mentions():
    graft = randomised(jaket.Jaket(jaket.JaketOptions(width=WIDTH), SHAPE, [CHANNEL], HIDDEN))
    graph, states = knowledge(2 * HIDDEN), torch.randn(LENGTH, HIDDEN)
    assert graft.hidden(1, states[None], inputs_of(graph)) is None
    ours = states + graft.hidden(2, states[None], inputs_of(graph))[0]

    part, expected = graft.parts[0], states.clone()
    layer, memory = part.layers[0], part.project(graph.vectors[:, :HIDDEN])
    for number, node in ((1, 1), (2, 3)):
        heads = []
        for head, columns in enumerate(torch.arange(WIDTH).chunk(4)):
            messages = [
                layer.linear(memory[n] + part.relations[r])[columns] for n, r in EDGES[node]
            ]
            pairs = [torch.cat([layer.linear(memory[node])[columns], m]) for m in messages]
            scores = [F.leaky_relu(layer.attend[:, head].flatten() @ pair, 0.2) for pair in pairs]
            heads.append(F.elu(softmax_sum(scores, messages)))
        entity = layer.norm(memory[node] + torch.cat(heads))
        for token in TOKENS[number]:
            expected[token] = normed_sum(states[token], part.to_words(entity))
    close(ours, expected)


def test_kadapter_chains_small_transformers_beside_the_encoder():
    options = kadapter.KAdapterOptions(width=WIDTH)
    graft = randomised(kadapter.KAdapter(options, SHAPE, [CHANNEL, CHANNEL], HIDDEN))
    inputs, states = inputs_of(knowledge()), torch.randn(5, LENGTH, HIDDEN)
    assert [graft.hidden(layer, states[layer][None], inputs) for layer in range(4)] == [None] * 4

    expected = [states[4]]
    for adapter in graft.adapters:
        a = 0
        for layer, h in zip(adapter.layers, states[[0, 2, 3]], strict=True):
            small = layer.transformer
            x = torch.stack(self_attention(small.attend, list(layer.down(h + a))))
            a = h + a + layer.up(small.norm(x + small.narrow(F.gelu(small.widen(x)))))
        expected.append(a / 3)
    close(graft.output(states[4][None], inputs)[0], torch.cat(expected, 1))


def test_keplers_loss_is_transe_with_negative_samples():
    heads, relations, tails = torch.randn(3, 4, WIDTH)
    is_false = ~torch.eye(4, dtype=torch.bool)
    is_false[0, 1] = False

    def score(h, r, t):
        return 4 - (heads[h] + relations[r] - tails[t]).norm()

    true = [-F.logsigmoid(score(i, i, i)) for i in range(4)]
    false = [
        -F.logsigmoid(-corrupted)
        for i, j in is_false.nonzero().tolist()
        for corrupted in (score(i, i, j), score(j, i, i))
    ]
    expected = sum(true) / len(true) + sum(false) / len(false)
    close(kepler.transe_loss(heads, relations, tails, is_false), expected)


@pytest.mark.parametrize(
    ("names", "most", "text", "mentions"),
    [
        (["red", None, None], 20, "we red saw mi one tu ze", [("red", 1), ("mi", 0), ("tu ze", 0)]),
        ([None, "a great war", None], 20, "we ba ko saw a great war one tu ze", None),
        (
            ["red", "blue", "bird"],
            20,
            "we red saw mi one bird",
            [("red", 1), ("mi", 0), ("bird", 1)],
        ),
        ([None, "a great war", None], 11, "we ba ko saw mi one tu ze", None),
    ],
)
def test_wklm_swaps_mentions_that_are_apart_and_that_fit(names, most, text, mentions):
    tokenizer = toy.make_tokenizer("wordpiece").backend_tokenizer
    tokens = RowEncoder(tokenizer, TokenOptions(max_length=most), 1)
    spans = np.array([[2, 4], [5, 6], [7, 9]])
    row, found = wklm.swap_mentions(tokens.row("we ba ko saw mi one tu ze"), spans, names, tokens)
    assert row.ids.tolist() == tokens.row(text).ids.tolist()
    assert row.segments.tolist() == tokens.row(text).segments.tolist()
    decoded = [(tokenizer.decode(row.ids[one.first : one.end]), one.is_swapped) for one in found]
    assert mentions is None or decoded == mentions


def test_the_contrastive_head_is_a_softmax_over_the_choices():
    head = randomised(ContrastiveHead(HIDDEN, VECTOR))
    states, choices = torch.randn(3, HIDDEN), torch.randn(5, VECTOR)
    losses = []
    for state, right in zip(states, [4, 0, 4], strict=True):
        scores = [math.exp(head.linear(state) @ option / option.norm()) for option in choices]
        losses.append(-math.log(scores[right] / sum(scores)))
    assert head(states, choices, torch.tensor([4, 0, 4])) == pytest.approx(
        sum(losses) / 3, rel=1e-5
    )
    assert head(states[:0], choices, torch.zeros(0).long()) == 0
