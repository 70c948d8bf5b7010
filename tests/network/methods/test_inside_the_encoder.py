"""TDLR's and K-BERT's changes to a stock encoder."""

import numpy as np
import pytest
import torch
from transformers import AutoModel

import knowgraft
from knowgraft.network.methods import tdlr

import toy

WARS = [
    ("great war", "is_a", "conflict"),
    ("war", "is_a", "conflict"),
    ("tank", "used_in", "great war"),
]
SENTENCE = "the great war introduced a tank in battle"
LINKED = ["we saw ba ko today there again one found we saw mi tu", "ze lo"]


def batch_of(processor, texts):
    return processor.collate(processor.dataset(texts, labelled=False))


def stock_states(folder, batch):
    encoder = AutoModel.from_pretrained(folder).eval()
    return encoder(input_ids=batch["input_ids"], attention_mask=batch["attention_mask"])[0]


def attention_of(encoder, **options):
    model, processor = knowgraft.wrap(encoder, graphs=[WARS], recipe="tdlr-literal", tdlr=options)
    trace = {}
    model.eval()(**batch_of(processor, [SENTENCE]), trace=trace)
    return trace["attention"], processor.tokens.tokenizer.encode(SENTENCE).tokens


@pytest.mark.parametrize("last", [1, -1])
def test_war_attends_only_to_great_war_in_the_masked_layer(encoder, last):
    attention, tokens = attention_of(encoder, layers=[last])
    great, war = tokens.index("great"), tokens.index("war")
    before, after, _ = attention[1]
    row = after[0, :, war]
    assert (row > 0).nonzero()[:, 1].unique().tolist() == [great, war]
    torch.testing.assert_close(row.sum(-1), torch.ones(2))
    kept = before[0, :, war, great : war + 1]  # Eq. 1: A* = A K / Z
    torch.testing.assert_close(row[:, great : war + 1], kept / kept.sum(-1, keepdim=True))
    assert (after[0, :, [0, tokens.index("the")]] > 0).all()
    assert (attention[0][1] > 0).all()


def test_the_unnormalised_mask_is_the_bare_product(encoder):
    attention, tokens = attention_of(encoder, mask="unnormalised")
    (before, after, _), war = attention[0], tokens.index("war")
    mask = torch.tensor([token in ("great", "war") for token in tokens])
    torch.testing.assert_close(after[0, :, war], before[0, :, war] * mask)


def test_the_soft_mask_lowers_without_closing(encoder):
    attention, tokens = attention_of(encoder, mask="soft", strength=1)
    (before, after, _), war = attention[0], tokens.index("war")
    assert (after[0, :, war, 0] > 0).all()
    assert (after[0, :, war, 0] < before[0, :, war, 0]).all()


def test_the_mask_can_open_to_neighbours(encoder):
    attention, tokens = attention_of(encoder, neighbours=True)
    seen = (attention[0][1][0, 0, tokens.index("war")] > 0).nonzero().flatten()
    assert "".join(tokens[i].lstrip("#") for i in seen) == "greatwartank"


def test_each_graph_masks_a_layer_of_its_own(encoder):
    other = [("tank in battle", "is_a", "scene")]
    model, processor = knowgraft.wrap(encoder, graphs=[WARS, other], recipe="tdlr-literal")
    trace = {}
    model.eval()(**batch_of(processor, [SENTENCE]), trace=trace)
    war, last = 3, -2
    closed = [
        [bool((trace["attention"][n][1][0, 0, t] == 0).any()) for t in (war, last)] for n in (0, 1)
    ]
    assert closed == [[True, False], [False, True]]


@pytest.mark.parametrize("family", [*toy.FAMILIES, "electra"])
def test_an_open_mask_and_a_zero_projection_give_the_stock_encoder(
    family, graph, encoder_of, monkeypatch
):
    model, processor = knowgraft.wrap(encoder_of(family), graphs=graph, recipe="tdlr-literal")
    batch = batch_of(processor, LINKED)
    real, stock = batch["attention_mask"].bool(), stock_states(encoder_of(family), batch)
    assert not torch.allclose(model.eval()(**batch).last_hidden_state[real], stock[real], atol=1e-3)

    monkeypatch.setattr(
        tdlr, "concept_mask", lambda m: torch.ones(*m.shape, m.shape[1], dtype=bool)
    )
    torch.testing.assert_close(model(**batch).last_hidden_state[real], stock[real])


def test_by_default_tdlr_starts_as_the_stock_encoder_and_masks_the_last_layer(graph, encoder):
    model, processor = knowgraft.wrap(encoder, graphs=graph, method="tdlr")
    batch = batch_of(processor, LINKED)
    real, states = batch["attention_mask"].bool(), model.eval()(**batch).last_hidden_state
    torch.testing.assert_close(states[real], stock_states(encoder, batch)[real])
    states[real][:, 0].sum().backward()
    assert all(weights.grad.any() for weights in model.grafts.parameters())
    assert model.grafts[0].masks == [(1, 0)]


def test_a_concept_may_keep_sight_of_the_special_tokens(encoder):
    attention, tokens = attention_of(encoder, special=True)
    seen = (attention[0][1][0, 0, tokens.index("war")] > 0).nonzero().flatten()
    assert [tokens[place] for place in seen] == [tokens[0], "great", "war", tokens[-1]]


def test_vectors_never_add_more_than_their_share_of_a_word_piece(graph, encoder):
    model, processor = knowgraft.wrap(encoder, graphs=graph, method="tdlr", tdlr={"bound": 0.25})
    torch.nn.init.normal_(model.grafts[0].project.weight, std=1e4)
    given, batch = {}, batch_of(processor, LINKED[:1])
    model.encoder.register_forward_pre_hook(
        lambda _, __, kwargs: given.update(kwargs), with_kwargs=True
    )
    model(**batch)
    pieces = model.get_input_embeddings()(batch["input_ids"])
    shares = (given["inputs_embeds"] - pieces).norm(dim=-1) / pieces.norm(dim=-1)
    torch.testing.assert_close(
        shares, 0.25 * (batch["knowledge"]["0.mention"] > 0), atol=1e-3, rtol=0
    )


@pytest.mark.parametrize("family", toy.FAMILIES)
def test_kbert_is_plain_when_nothing_links(family, graph, encoder_of):
    model, processor = knowgraft.wrap(encoder_of(family), graphs=graph, method="kbert")
    batch = batch_of(processor, ["we saw one red today there again we found one blue", "we saw"])
    real, stock = batch["attention_mask"].bool(), stock_states(encoder_of(family), batch)
    torch.testing.assert_close(model.eval()(**batch).last_hidden_state[real], stock[real])
    assert not list(model.grafts.parameters())


def test_a_kbert_fact_follows_its_mention_and_is_hidden_from_the_rest(graph, encoder):
    model, processor = knowgraft.wrap(encoder, graphs=graph, method="kbert")
    batch, trace = batch_of(processor, ["we saw ba ko today"]), {}
    states = model.eval()(**batch, trace=trace).last_hidden_state
    ids, _, _, positions = batch["knowledge"]["0.facts"][:, 0].tolist()
    assert processor.tokens.tokenizer.decode(ids) == f"is a {toy.KIND_OF['ba ko']}"
    assert positions == [5, 6, 7]
    assert states.shape[1] == 7
    sees = trace["attention"][0][1][0, 0] > 0
    assert sees[:, 7].nonzero().flatten().tolist() == [3, 4, 7, 8, 9]
    assert sees[7].nonzero().flatten().tolist() == [3, 4, 7, 8, 9]


def test_word_and_graph_vectors_are_concatenated_at_the_input(graph, encoder, write):
    words = write("words.txt", "2 3\nwe 1 1 1\nsaw 2 -2 2\n")
    model, processor = knowgraft.wrap(encoder, graphs=graph, method="tdlr", word_vectors=[words])
    seen = []
    model.grafts[0].project.register_forward_hook(lambda _, args, __: seen.append(args[0]))
    model(**batch_of(processor, ["we saw ba ko"]))
    joined = seen[0][0].numpy() / model.grafts[0].scale
    entity = processor.channels[0].vectors(np.array([graph.index("ba ko")]))[0]
    np.testing.assert_allclose(joined[2], [*np.zeros(16), 1, -1, 1], atol=1e-5)
    np.testing.assert_allclose(joined[3], [*entity, 0, 0, 0], atol=1e-5)


def test_word_vectors_alone_are_enough(encoder, write):
    words = write("words.txt", "red 1 0\nblue 0 1\n")
    model, _ = knowgraft.wrap(encoder, method="tdlr", word_vectors=[words])
    assert model.grafts[0].project.in_features == 2
    assert model.grafts[0].masks == []
