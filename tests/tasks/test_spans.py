"""`typing` and `relation`: their rows, their scores, and every use of their models."""

import json
import random

import httpx
import numpy as np
import pytest
import torch
from sklearn.metrics import f1_score

import knowgraft
from knowgraft import TASKS, Example, Prediction
from knowgraft.data.options import DataOptions
from knowgraft.network.heads import pool_spans
from knowgraft.network.training import splits
from knowgraft.tasks.encoding.markers import marked_row
from knowgraft.tasks.encoding.rows import RowEncoder, TokenOptions

import toy
from helpers import BRISK, entity, facts


def scores(task, gold, said):
    examples = [Example(0, ("",), label) for label in gold]
    return TASKS[task].fit(examples).score(examples, [Prediction(0, answer) for answer in said])


def test_relation_f1_leaves_out_the_unrelated_as_scikit_learn_does():
    draw, names = random.Random(0), ["per:title", "org:founded", "per:age"]
    gold, said = (draw.choices([*names, "no_relation"], [1, 1, 1, 4], k=200) for _ in range(2))
    found = scores("relation", gold, said)
    for metric, average in (("f1", "micro"), ("macro_f1", "macro")):
        wanted = f1_score(gold, said, labels=names, average=average)
        assert found[metric] == pytest.approx(100 * wanted)


def test_semevals_macro_f1_pools_the_two_directions_and_counts_a_wrong_one_as_wrong():
    gold = ["A(e1,e2)", "A(e2,e1)", "A(e2,e1)", "B(e1,e2)", "Other", "Other"]
    said = ["A(e1,e2)", "A(e1,e2)", "A(e2,e1)", "B(e1,e2)", "B(e2,e1)", "Other"]
    # A: 2 right of 3 said and 3 wanted. B: 1 right of 2 said and 1 wanted.
    assert scores("relation", gold, said)["macro_f1"] == pytest.approx(100 * (2 / 3 + 2 / 3) / 2)
    assert scores("relation", gold, gold)["macro_f1"] == 100
    assert scores("relation", gold, ["Other"] * 6)["macro_f1"] == 0


def test_typing_is_scored_by_label_and_by_mention():
    found = scores("typing", [("a", "b"), ("a",), ()], [["a"], [], ["b"]])
    assert found["f1"] == pytest.approx(40)  # 1 right, of 2 said and 3 wanted
    assert found["mention_f1"] == pytest.approx(100 / 3)  # precision 1/2, recall 1/4


@pytest.mark.parametrize("kind", ["wordpiece", "bpe", "unigram"])
def test_markers_enclose_each_span_in_a_text_of_any_length(kind):
    backend, draw = toy.make_tokenizer(kind).backend_tokenizer, random.Random(0)
    tokens = RowEncoder(backend, TokenOptions(max_length=24), 1)
    markers = [tokens.pieces(f" {marker}").ids[-1] for marker in "ab"]
    for _ in range(100):
        words = draw.choices(toy.FILLERS, k=draw.choice([3, 8, 200]))
        text, starts = " ".join(words), np.cumsum([0, *(len(word) + 1 for word in words)])
        firsts = draw.choices(range(len(words) - 1), k=2)  # they may nest, cross or be the same
        spans = [(starts[first], starts[first + draw.randint(1, 2)] - 1) for first in firsts]
        row = marked_row(tokens, text, spans, "ab")
        assert len(row.ids) <= 24 and row.truncated == (len(words) == 200)
        for (first, end), span, marker in zip(row.spans, spans, markers, strict=True):
            own = row.offsets[first:end][row.segments[first:end] > 0]
            assert (own[0, 0], own[-1, 1]) == span
            assert row.ids[first - 1] == row.ids[end] == marker


def test_a_span_longer_than_the_row_leaves_room_for_the_other():
    tokens = RowEncoder(toy.make_tokenizer("wordpiece").backend_tokenizer, TokenOptions(12), 1)
    text = "we " * 50 + "bird"
    row = marked_row(tokens, text, [(0, 149), (150, 154)], "ab")
    assert row.spans.tolist() == [[2, 7], [9, 10]]


def test_the_head_reads_the_row_the_markers_and_the_spans_own_tokens():
    states, mask = torch.randn(1, 9, 4), torch.arange(9)[None] < 8
    read = pool_spans(states, mask, torch.tensor([[[2, 4], [6, 7]]]), "mean")
    own = states[0]
    parts = [own[:8].mean(0), own[1], own[5], own[2:4].mean(0), own[6]]
    torch.testing.assert_close(read[0, 0], torch.cat(parts))


def pairs(names, count, seed=0):
    """A bird `uses` a tool. The text is the same either way round, so only the markers tell."""
    draw, rows = random.Random(seed), []
    birds, tools = ([n for n in names if toy.KIND_OF[n] == kind] for kind in toy.KINDS)
    for _ in range(count // 2):
        bird, tool = draw.choice(birds), draw.choice(tools)
        text = " saw ".join(draw.sample([bird, tool], 2))
        rows.append({"text": text, "head": bird, "tail": tool, "relation": "uses"})
        rows.append({"text": text, "head": tool, "tail": bird, "relation": "no_relation"})
    return rows


@pytest.fixture(scope="module")
def model(graph, encoder):
    options = BRISK | {"method": "kelm", "steps": 40, "frozen_epochs": 0, "encoder": encoder}
    return knowgraft.train(pairs(toy.SEEN, 200), graphs=graph, task="relation", **options)


BIRD, TOOL, OTHER_BIRD = toy.UNSEEN[:3]
ASKED = {"text": f"{TOOL} saw {BIRD}", "head": BIRD, "tail": TOOL}


def test_the_answer_is_about_the_marked_pair(model):
    found = model.evaluate(pairs(toy.UNSEEN, 40, seed=1))
    assert found["score"] > 90 and found["stated_examples"] == 0
    turned = ASKED["text"], TOOL, BIRD
    assert model.predict(turned)[0].answer == "no_relation"
    assert model.predict(f"<e2>{TOOL}</e2> saw <e1>{BIRD}</e1>")[0].answer == "uses"


def test_an_id_in_the_data_is_the_spans_link_unless_the_graph_lacks_it(model):
    rows = [ASKED | {"head_id": TOOL, "tail_id": BIRD}, ASKED | {"head_id": "Q1", "tail_id": "Q2"}]
    assert [prediction.answer for prediction in model.predict(rows)] == ["no_relation", "uses"]


def test_an_explanation_has_the_users_offsets(model):
    found = model.explain(ASKED)
    assert [ASKED["text"][m["start"] : m["end"]] for m in found["mentions"]] == [TOOL, BIRD]
    assert str(found).startswith(f"About: {BIRD} → {TOOL}\nAnswer: uses")
    assert f"About: {BIRD} → {TOOL}" in found.to_html()


def test_pairs_that_the_graph_joins_are_scored_apart(model, graph, notes):
    stated = {"text": f"{BIRD} saw bird", "head": "bird", "tail": BIRD, "relation": "uses"}
    rows = [stated, stated | {"relation": "no_relation"}, ASKED | {"relation": "uses"}]
    found = model.evaluate(rows)
    assert (found["stated_examples"], found["unstated_score"]) == (2, 100)
    assert found["stated_score"] < 100
    assert "The graph already joins 2 of the 3 pairs" in notes.text
    (covered,) = knowgraft.data_info(rows, graph, task="relation")["graphs"]
    assert (covered["stated_examples"], covered["span_coverage"]) == (2, 1)


def test_a_graph_that_only_taught_is_kept_to_count_its_pairs(graph, encoder, tmp_path, notes):
    options = {"method": "kepler", "kepler": {"steps": 1}, "steps": 1, "encoder": encoder}
    rows, folder = pairs(toy.SEEN, 8), tmp_path / "model"
    knowgraft.train(rows, graphs=graph, task="relation", out=folder, **options)
    assert notes.text.count("no relation, and are left out of F1: no_relation") == 1
    stated = {"text": f"{BIRD} saw bird", "head": BIRD, "tail": "bird", "relation": "uses"}
    for model in (knowgraft.load(folder), knowgraft.train(rows, from_model=folder, steps=1)):
        assert model.evaluate([stated, *rows])["stated_examples"] == 1
        assert not model.network.processor.channels and not model.explain(stated)["mentions"]


@pytest.mark.parametrize(
    ("labels", "said"),
    [
        ("0 1", "no relation, and are left out of F1: 0."),
        ("0 1 2", "The labels are bare numbers, so none is taken as unrelated"),
        ("makes uses", "No label is taken as unrelated"),
    ],
)
def test_training_says_which_label_is_unrelated(labels, said, notes):
    TASKS["relation"](labels.split()).log_unrelated_labels()
    assert said in notes.text


def test_unlabelled_texts_lose_their_tags_and_then_those_that_are_labelled():
    texts = [f"<e1>{name}</e1> saw <e2>one</e2>" for name in ("we", "you", "they", "it")]
    rows = [{"text": text, "label": label} for text, label in zip(texts, "ab", strict=False)]
    split = splits.Split(*splits.read_task(rows, DataOptions(task="relation")), [])
    raw, test = [*texts, "<e2>it</e2> saw <e1>one</e1>", "an [E2]"], [Example(0, ("they saw one",))]
    found = splits.with_unlabelled(split, raw, DataOptions(), test).unlabelled
    assert [example.texts[0] for example in found] == ["it saw one", "an [E2]"]


def test_a_comparison_shows_the_unstated_pairs(graph, encoder, tmp_path):
    stated = {"text": f"{BIRD} saw bird", "head": BIRD, "tail": "bird", "relation": "uses"}
    options = {"methods": "kelm", "controls": "none", "seeds": 1, "steps": 1, "encoder": encoder}
    test = [stated, *pairs(toy.UNSEEN, 10)]
    found = knowgraft.compare(
        pairs(toy.SEEN, 20), test=test, graphs=graph, task="relation", out=tmp_path, **options
    )
    assert found["stated_examples"] == 1 and "unstated" in found["arms"]["kelm"]
    assert "unstated pairs (10)" in (tmp_path / "report.html").read_text()


def test_it_is_served(model, serve):
    address = serve(model)
    assert httpx.get(f"{address}/health").json()["fields"] == ["text", "head", "tail"]
    inputs = [ASKED, f"<e1>{TOOL}</e1> saw <e2>{BIRD}</e2>"]
    outputs = httpx.post(f"{address}/predict", json={"inputs": inputs}).json()["outputs"]
    assert [output["answer"] for output in outputs] == ["uses", "no_relation"]
    refusal = httpx.post(f"{address}/predict", json={"inputs": ["<e1>we saw"]})
    assert refusal.status_code == 422 and "<e1> is never closed" in refusal.text


@pytest.mark.slow
def test_one_span_survives_export(encoder, tmp_path):
    rows = toy.task_rows("typing", 8)
    model = knowgraft.train(rows, task="typing", method="plain", encoder=encoder, steps=1)
    exported = knowgraft.export(model, tmp_path / "onnx")
    for ours, theirs in zip(model.predict(rows), exported.predict(rows), strict=True):
        assert theirs.probabilities == pytest.approx(ours.probabilities, abs=1e-4)


def test_relations_and_types_are_answered_from_their_descriptions(encoder, write):
    described = {"P19": ["place of birth", "where one was born"], "P50": ["author", "who wrote it"]}
    described["P1"] = ["rival", "No description defined"]
    graph = knowgraft.open_graph(write("pid2name.json", json.dumps(described)))
    assert entity(graph, "P19")[1:3] == ("place of birth", "where one was born")
    assert not entity(graph, "P1").definition
    model = knowgraft.train(graphs=graph, task="relation", encoder=encoder)
    text = "<e1>Ada</e1> was born in <e2>Rome</e2>, and so on"
    other = "<e1>Emma</e1>: its author, who wrote it, is <e2>Jane</e2>"
    assert [p.name for p in model.predict([text, other])] == ["place of birth", "author"]
    model = knowgraft.train(graphs=graph, task="typing", encoder=encoder)
    inputs = [("An author met a rival", mention) for mention in ("author", "rival")]
    assert [prediction.answer for prediction in model.predict(inputs)] == [["P50"], ["P1"]]


@pytest.mark.parametrize("task", ["typing", "relation"])
def test_a_network_takes_nodes_as_labels_and_goes_on_training(task, encoder, tmp_path):
    colours = [{"id": name[0], "name": name} for name in (*toy.COLOURS, "green")]
    rows, options = toy.task_rows(task, 40), {"task": task, "steps": 2}
    model = knowgraft.train(
        rows, graphs=colours, labels="all", encoder=encoder, out=tmp_path / "model", **options
    )
    assert model.labels == ["b", "g", "r"] and model.evaluate(rows)["score"] > 90
    red = [row for row in rows if "red" in row["text"].split()]
    later = knowgraft.train(red, from_model=tmp_path / "model", **options)
    assert later.evaluate(red)["score"] > 90


def test_new_facts_come_with_their_evidence_and_merge_into_the_graph(model, graph, tmp_path):
    texts = [f"We saw one. Today {TOOL} saw {BIRD}.", f"{BIRD} saw {TOOL}", f"{OTHER_BIRD} saw"]
    (fact,) = knowgraft.extract(model, texts)
    assert (fact["head"], fact["relation"], fact["tail"], fact["count"]) == (BIRD, "uses", TOOL, 2)
    assert f"<e1>{BIRD}</e1>" in fact["evidence"] and "We saw one" not in fact["evidence"]
    text = texts[int(fact["document"])]
    assert text[fact["tail_start"] : fact["tail_end"]] == TOOL
    assert 0 < fact["confidence"] <= fact["probability"] <= 1
    assert knowgraft.extract(model, texts, min_confidence=1) == knowgraft.extract(model, []) == []
    spans = [{"start": 0, "end": 2, "id": OTHER_BIRD}, {"start": 7, "end": 10, "id": TOOL}]
    (own,) = knowgraft.extract(model, [{"text": "we saw one", "mentions": spans}])
    assert (own["head"], own["evidence"]) == (OTHER_BIRD, "<e1>we</e1> saw <e2>one</e2>")

    for suffix in ("csv", "jsonl", "parquet"):
        knowgraft.extract_to(out := tmp_path / f"facts.{suffix}", model, texts)
        merged = knowgraft.build_graph([toy.TRIPLES, out], tmp_path / suffix)
        assert facts(merged) == facts(graph) | {(BIRD, "uses", TOOL)} and len(merged) == len(graph)
    assert knowgraft.extract(model, texts, merged) == []
    assert [fact["known"] for fact in knowgraft.extract(model, texts, merged, known=True)] == [True]


@pytest.mark.parametrize("style", ["directed", "all related"])
def test_a_fact_points_the_right_way_whatever_the_style_of_labels(style, encoder, tmp_path, notes):
    things = [{"id": n, "name": name} for n, name in enumerate(["bird", "tool", "war"], 1)]
    wordings = {"<e1>{}</e1> found <e2>{}</e2>": "found", "<e2>{}</e2> saw <e1>{}</e1>": "seen_by"}
    if style == "directed":
        wordings = {"<e1>{}</e1> found <e2>{}</e2>": "found(e1,e2)"}
        wordings["<e1>{}</e1> saw <e2>{}</e2>"] = "seen_by(e2,e1)"
    rows = [
        {"text": text.format(*names), "label": label}
        for text, label in wordings.items()
        for names in [("bird", "tool"), ("bird", "war"), ("red", "tool"), ("blue", "war")] * 3
    ]
    model = knowgraft.train(rows, task="relation", fast=True, encoder=encoder)
    with pytest.raises(knowgraft.KnowgraftError, match="no graph to link to"):
        knowgraft.extract(model, "bird saw tool")
    knowgraft.extract_to(tmp_path / "facts.csv", model, "bird saw tool", things)
    assert "no label for unrelated pairs" in notes.text
    merged = knowgraft.build_graph([things, tmp_path / "facts.csv"], tmp_path / "graph")
    assert len(merged) == 3 and len(facts(merged)) == 1
    assert style != "directed" or facts(merged) == {("2", "seen_by", "1")}


def test_extract_on_the_command_line(model, kind_model, cli, tmp_path):
    model.save(tmp_path / "model")
    (fact,) = cli("extract", tmp_path / "model", "--text", ASKED["text"], "--json").json
    assert fact["evidence"] == f"<e2>{TOOL}</e2> saw <e1>{BIRD}</e1>"
    assert fact["evidence"] in cli("extract", tmp_path / "model", "--text", ASKED["text"]).out
    outcome = cli("extract", kind_model, "--text", "we saw")
    assert outcome.status == 2 and "takes a relation model" in outcome.err
