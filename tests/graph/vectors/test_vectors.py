import numpy as np
import pytest
import torch

import knowgraft
from knowgraft import KnowgraftError
from knowgraft._support.files.source import single
from knowgraft.graph.vectors import distmult, embed, storage
from knowgraft.graph.vectors.distmult_vectors import PENALTY
from knowgraft.graph.vectors.importing import word_graph
from knowgraft.graph.vectors.link_prediction import filtered_ranking
from knowgraft.graph.vectors.word2vec import read_vectors
from knowgraft.scoring.encoder import SentenceEncoder

import toy
from helpers import BRISK, forked, public_data

KEYS, VALUES = ["##", "new\u00a0york", "é"], [[0.5, -1], [2, 10], [0, 0.25]]


def test_filtered_ranks_agree_with_a_plain_loop():
    draw = np.random.default_rng(0)
    entities, relations = draw.normal(size=(12, 4)), draw.normal(size=(2, 4))
    triples = np.unique(draw.integers([12, 2, 12], size=(90, 3)), axis=0)
    true, ranks = set(map(tuple, triples.tolist())), []
    for h, r, t in triples[::5].tolist():
        for rivals in ([(h, r, e) for e in range(12)], [(e, r, t) for e in range(12)]):
            own, *others = [
                (entities[a] * relations[r] * entities[b]).sum()
                for a, _, b in [(h, r, t), *set(rivals) - true]
            ]
            ranks.append(1 + sum(score > own for score in others))
    scores = filtered_ranking(
        entities, relations, triples[::5], np.delete(triples, slice(0, None, 5), 0)
    )
    assert scores["mrr"] == pytest.approx(np.mean(1 / np.array(ranks)))
    assert scores["hits@3"] == pytest.approx(np.mean(np.array(ranks) <= 3))


def test_distmults_written_out_gradients_are_autograds():
    torch.manual_seed(0)
    nodes, edges = torch.randn(9, 4, requires_grad=True), torch.randn(2, 4, requires_grad=True)
    batch, negatives = torch.tensor([[0, 1, 2], [3, 0, 0]]), torch.tensor([4, 5, 2])
    loss = 0
    for anchor, relation, answer in [*batch.tolist(), *batch.flip(1).tolist()]:
        query = nodes[anchor] * edges[relation]
        scores = torch.cat([nodes[[answer, anchor]] @ query, nodes[negatives] @ query + np.log(3)])
        loss += -scores.log_softmax(0)[0] + PENALTY / 2 * (
            nodes[anchor] @ nodes[anchor] + edges[relation] @ edges[relation]
        )
    loss.backward()

    class Recorded:
        def __init__(self, values):
            self.values, self.gradient = values.detach(), torch.zeros_like(values)

        def update(self, rows, gradients):
            self.gradient.index_add_(0, rows, gradients)

    ours = Recorded(nodes), Recorded(edges)
    distmult._step(*ours, batch, negatives)
    torch.testing.assert_close([rows.gradient for rows in ours], [nodes.grad, edges.grad])


def test_distmult_predicts_held_out_facts(write, tmp_path, cli):
    pairs = [(f"a{n}", f"b{n}") for n in range(200)]
    lines = [f"{a}\tpartner\t{b}\n" for a, b in pairs] + [f"{b}\tpartner\t{a}\n" for a, b in pairs]
    cli("graph", "build", write("all.tsv", "".join(lines)), "--out", tmp_path / "graph")
    outcome = cli(
        "graph",
        "embed",
        tmp_path / "graph",
        "--test",
        write("test.tsv", "".join(lines[:30])),
        "--json",
    )
    assert outcome.json["mrr"] > 0.9
    assert "30 test triples are in the graph, and are held out" in outcome.err
    assert "already exists" in cli("graph", "embed", tmp_path / "graph").err


def binary(newline):
    rows = [
        k.encode() + b" " + np.array(v, "<f4").tobytes() + newline
        for k, v in zip(KEYS, VALUES, strict=True)
    ]
    return b"3 2\n" + b"".join(rows)


GLOVE = "".join(f"{key} {a} {b}\n" for key, (a, b) in zip(KEYS, VALUES, strict=True))


@pytest.mark.parametrize(
    "content", [GLOVE, "3 2\n" + GLOVE.replace("\n", " \r\n"), binary(b"\n"), binary(b"")]
)
def test_every_vector_format_gives_the_same_keys_and_vectors(write, content):
    read = [
        (key, vector.tolist()) for key, vector in read_vectors(single(write("vectors", content)))
    ]
    assert read == list(zip(KEYS, VALUES, strict=True))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("a 1 2\nb 1\n", "line 2: expected a key and 2"),
        ("a 1 2\nb 1.0 2 3\n", "line 2"),
        ("a 1 2\nb nan 2\n", "line 2"),
        ("4 2\n" + GLOVE, "expected 4 vectors, found 3"),
        (binary(b"")[:-2], "expected 3 vectors, found 2"),
    ],
)
def test_a_broken_vector_file_is_refused(write, content, message):
    with pytest.raises(KnowgraftError, match=message):
        list(read_vectors(single(write("vectors", content))))


def test_imported_keys_match_ids_then_labels_and_digit_patterns(write, tmp_path):
    rows = [("x1", "1040 form"), ("x2", "Ice cream"), ("x3", "sorbet"), ("x4", "other")]
    graph = knowgraft.build_graph([{"id": id, "name": name} for id, name in rows], tmp_path / "g")
    source = write("v.txt", "####_form 1\n/c/fr/ice_cream 9\n/c/en/ice_cream 2\nsorbet 9\nx3 3\n")
    assert knowgraft.embed_graph(graph, source=source)["entities"] == 3
    assert embed.open_or_build(graph, "v").raw(np.arange(4)).ravel().tolist() == [1, 2, 3, 0]
    assert (
        knowgraft.link("my 1040 form", word_graph(source))[0]["candidates"][0]["id"] == "####_form"
    )
    with pytest.raises(KnowgraftError, match="none of its keys"):
        knowgraft.embed_graph(graph, source=write("w.txt", "zebra 1\n"))


def test_the_published_formats_of_word2vec_agree():
    text = dict(read_vectors(single(public_data("graphs/vectors/word2vec_googlenews.5000.txt.gz"))))
    found = dict(read_vectors(single(public_data("graphs/vectors/word2vec_googlenews.800.bin"))))
    assert len(found) == 800
    np.testing.assert_allclose(found["the"], text["the"], atol=1e-5)


def test_text_vectors_join_an_entitys_description_and_its_ancestors(encoder, tmp_path, monkeypatch):
    rows = [
        {"name": "red", "definition": "a colour", "parent": "colour"},
        {"name": "colour", "definition": "we saw"},
    ]
    graph = knowgraft.build_graph(rows, tmp_path / "graph")
    knowgraft.embed_graph(graph, method="text", encoder=encoder)
    red, colour = SentenceEncoder(encoder)(["red: a colour", "colour: we saw"])
    monkeypatch.delattr(SentenceEncoder, "_encoded")  # from here on, only the cache can answer
    vectors = embed.open_or_build(graph, "text").raw(graph.indices(["red", "colour"]))
    np.testing.assert_allclose(vectors, [[*red, *colour], [*colour, *0 * colour]], atol=1e-5)


@pytest.mark.slow
def test_a_model_embeds_new_entities_without_its_sentence_encoders_folder(
    encoder, tmp_path, monkeypatch
):
    monkeypatch.setattr(
        "knowgraft.graph.vectors.text._MAX_MISSING_TO_COMPLETE", 0
    )  # as for a large graph
    toy.save_encoder("bert", tmp_path / "sentences")
    graph = knowgraft.build_graph(toy.TRIPLES, tmp_path / "graph")
    knowgraft.embed_graph(graph, method="text", encoder=tmp_path / "sentences")
    options = {"method": "ktnet", "encoder": encoder, "epochs": 5, **BRISK}
    knowgraft.train(toy.kind_rows(toy.SEEN, 2), graphs=graph, out=tmp_path / "model", **options)
    (tmp_path / "sentences").rename(tmp_path / "gone")
    code = (
        "import os, sys; os.environ['KNOWGRAFT_CACHE'] = sys.argv[2]\n"
        "import knowgraft\n"
        "print(*(p.answer for p in knowgraft.load(sys.argv[1]).predict(sys.argv[3:])))"
    )
    said = forked(
        code, tmp_path / "model", tmp_path / "empty", *(f"we saw {n}" for n in toy.UNSEEN[:6])
    )
    assert said.split() == [toy.KIND_OF[name] for name in toy.UNSEEN[:6]]


def test_on_a_huge_graph_only_the_datas_neighbourhood_is_trained(encoder, tmp_path, monkeypatch):
    monkeypatch.setattr(embed, "HUGE_TRIPLES", 100)
    far = [(f"far{n}", "is_a", "faraway") for n in range(300)]
    graph = knowgraft.build_graph([*toy.TRIPLES, *far], tmp_path / "graph")
    options = {"method": "ktnet", "encoder": encoder, "epochs": 3, **BRISK}
    model = knowgraft.train(toy.kind_rows(toy.SEEN, 2), graphs=graph, **options)
    assert len(model.network.processor.channels[0].vectors.entities) < len(toy.NAMES)
    assert storage.stored_sets(graph) == {}
    assert model.evaluate(toy.kind_rows(toy.UNSEEN, 1))["score"] > 90
