import torch

import knowgraft
from knowgraft.network.features import pairs
from knowgraft.network.layers.relations import pair_bias, relation_summary

ZOO = [
    ("robin", "is_a", "bird"),
    ("wren", "is_a", "bird"),
    ("bird", "is_a", "animal"),
    ("robin", "eats", "worm"),
    ("mole", "eats", "worm"),
    ("bird bath", "is_a", "basin"),
]


def related(encoder, *texts):
    _, processor = knowgraft.wrap(encoder, graphs=[ZOO], method="graft", graft={"vectors": "none"})
    (row,) = processor.dataset([texts], labelled=False)[0].rows
    names = pairs.kind_names(processor.channels[0].spec)

    def words(first, end):
        return row.texts[row.segments[first] - 1][row.offsets[first, 0] : row.offsets[end - 1, 1]]

    found = processor.channels[0].related([row.links[0].mentions])
    return {(words(a, b), names[kind], words(c, d)) for _, a, b, c, d, kind in found.spans}


def test_relations_carry_their_direction(encoder):
    found = related(encoder, "robin, wren, animal")
    assert {pair for pair in found if "wren" in pair[0]} == {
        ("wren", "sibling", "robin"),
        ("wren", "ancestor", "animal"),
    }
    assert ("animal", "descendant", "robin") in found


def test_two_hop_paths_join_only_different_texts(encoder):
    path = ("robin", "eats, and one more edge", "mole")
    assert path in related(encoder, "robin", "mole")
    assert path not in related(encoder, "robin and mole")


def test_a_name_inside_a_longer_one_has_relations_too(encoder):
    assert ("bird", "~is_a", "wren") in related(encoder, "bird bath", "wren")


def test_bias_and_summary_agree_with_plain_loops():
    torch.manual_seed(0)
    pairs = torch.stack([torch.randint(high, (30,)) for high in (2, 5, 5, 3)])
    weights, table = torch.rand(30), torch.randn(3, 4)
    segments = torch.tensor([[1, 1, 2, 2, 2]] * 2)
    bias, summary = torch.zeros(2, 4, 5, 5), torch.zeros(2, 5, 6)
    for (row, i, j, kind), weight in zip(pairs.T.tolist(), weights, strict=True):
        bias[row, :, i, j] += weight * table[kind]
        summary[row, i, kind + 3 * (segments[row, i] != segments[row, j])] += weight
    torch.testing.assert_close(pair_bias(pairs, weights, table, segments > 0), bias)
    torch.testing.assert_close(relation_summary(pairs, weights, 3, segments), summary.clamp(max=1))


def test_step_0_of_graft_is_the_pretrained_encoder(graph, encoder):
    model, processor = knowgraft.wrap(encoder, graphs=graph, method="graft")
    batch = processor.collate(
        processor.dataset([("ba ko is a bird", "mi tu is a tool")], labelled=False)
    )
    assert batch["knowledge"]["0.pair_weights"].any()
    torch.testing.assert_close(model.eval()(**batch)[0], model.encoder_states(batch))


def test_path_features_count_the_second_texts_mentions_that_the_first_reaches(encoder):
    _, processor = knowgraft.wrap(encoder, graphs=[ZOO], method="graft", graft={"vectors": "none"})
    texts = [("robin", "worm, bird, animal, mole"), ("robin", "basin"), ("we", "robin, worm")]
    found = processor.collate(processor.dataset(texts, labelled=False))["knowledge"]["0.paths"]
    # Two ancestors and two direct edges. Two steps lead on through nodes of degree 3 and 2.
    expected = torch.tensor([0, 2, 0, 0, 2, 3**-0.5 + 2**-0.5])
    torch.testing.assert_close(found[0, :6].expm1(), expected)
    assert not found[1, :12].any()
    assert found[1, 12] == 1
    assert not found[2].any()
