"""Labels that are nodes of a graph: choosing them, answering them, and changing them."""

import csv
import json
import shutil

import httpx
import numpy as np
import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.tasks.labels.scheme import Scheme

import helpdesk
from helpers import BRISK, QUICK, jsonl, python

GRAPH, TICKETS = helpdesk.taxonomy(), helpdesk.tickets()
WARRANTY = ("4", "warranty", "", "guarantee", "Repairs within the warranty period.")


@pytest.fixture(scope="module")
def train(encoder):
    def train(data=None, **options):
        options = {"graphs": GRAPH, "labels": "all", "encoder": encoder} | options
        return knowgraft.train(data, **{"task": None if data else "classification"} | options)

    return train


@pytest.fixture(scope="module")
def untaught(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("untaught") / "model"
    train(labels="leaves", out=folder)
    return folder


@pytest.fixture(scope="module")
def blend(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("blend") / "model"
    train(TICKETS, out=folder, steps=6, **BRISK)
    return folder


def answers(model, *texts, **options):
    return [prediction.answer for prediction in model.predict(list(texts), **options)]


def test_the_graph_alone_answers_by_names_aliases_and_definitions(untaught):
    model = knowgraft.load(untaught)
    texts = "about my refund", "a reimbursement please", "it was crushed and torn", "locked login"
    assert answers(model, *texts) == ["11", "11", "22", "31"]
    assert not (untaught / "model.safetensors").exists()


@pytest.mark.parametrize(
    ("labels", "wanted"),
    [
        ("all", "1 11 12 2 21 22 3 31"),
        ("leaves", "11 12 21 22 31"),
        ("under:delivery", "21 22"),
        (["under:1", "password"], "11 12 31"),
    ],
)
def test_labels_picks_the_nodes(train, labels, wanted):
    assert train(labels=labels).labels == wanted.split()


@pytest.mark.parametrize(
    ("name", "content"), [("l.txt", "1\nDelivery\n\n"), ("l.csv", "note,id\na,1\nb,2\n")]
)
def test_the_nodes_under_a_listed_label_speak_for_it(train, write, name, content):
    model = train(labels=write(name, content))
    assert model.labels == ["1", "2"]
    assert answers(model, "a reimbursement", "crushed or torn open") == ["1", "2"]
    (label, _) = model.explain("a reimbursement")["labels"]
    assert (label["through"], label["matched_name"]) == ("11", "reimbursement")


def test_a_table_of_classes_is_a_graph_and_its_attributes_are_no_labels(train):
    classes = [
        {"name": "billing", "description": "Invoices and refunds.", "floor": "upper"},
        {"name": "shipping", "description": "Parcels on their way.", "floor": "lower"},
    ]
    model = train(graphs=classes)
    assert model.labels == ["billing", "shipping"]
    assert answers(model, "where are my parcels") == ["shipping"]


def test_ids_names_and_aliases_are_one_label(train):
    spellings = {"11": "Money Back", "12": "invoice"}
    rows = [row | {"label": spellings.get(row["label"], row["label"])} for row in TICKETS[:20]]
    model = train(rows + TICKETS[20:], fast=True)
    assert model.predictor.classifier.label_counts == dict.fromkeys(helpdesk.CLUES, 9)
    assert model.evaluate(rows)["accuracy"] == 100


@pytest.mark.parametrize(
    ("label", "id"),
    [
        ("Late Parcels", "21"),
        ("λ chains", "41"),
        ("Baker (m/f/d)", "43"),
        ("ages < 18", "42"),
        ("ages > 18", None),
        ("parcels late", None),
        ("late packet", None),
        ("non-refunds", None),
        ("BILLS", None),
    ],
)
def test_another_form_of_a_name_is_its_node_but_a_similar_name_is_not(label, id, tmp_path, notes):
    more = [("41", "lambda chain"), ("42", "age < 18"), ("43", "baker")]
    rows = helpdesk.taxonomy(*((*node, "1", "", "") for node in more))
    graph = knowgraft.build_graph(rows, tmp_path / "graph")
    assert Scheme.from_classes(graph, [label, "invoice"]).ids == [id, "12"]
    assert (f"{label!r} as {id}" in notes.text) == bool(id)
    assert not (graph.path / "lookup").exists()


def test_a_graph_with_an_index_suggests_nodes_as_lookup_does(encoder, tmp_path, notes):
    graph = knowgraft.build_graph(GRAPH, tmp_path / "graph")
    knowgraft.open_index(graph, encoder=encoder)
    assert Scheme.from_classes(graph, ["reimbursment", "invoice"]).ids == [None, "12"]
    assert "'reimbursment' is nearest to 11 (refund)" in notes.text


def test_a_window_is_no_longer_than_the_encoders_limit(train, encoder, tmp_path):
    short = shutil.copytree(encoder, tmp_path / "short")
    (short / "sentence_bert_config.json").write_text('{"max_seq_length": 16}')
    train(encoder=str(short), out=tmp_path / "model")
    embedder = knowgraft.load(tmp_path / "model").predictor.classifier.embedder
    assert embedder.window_size == 16
    assert len(embedder.read([("a " * 20,)]).windows) == 2


def test_by_default_answers_stay_as_the_data_spells_them(train, notes):
    names = {row["id"]: row["name"].upper() for row in GRAPH}
    rows = [row | {"label": names[row["label"]]} for row in TICKETS]
    (said,) = train(rows, labels="seen", fast=True).predict(["zorp"])
    assert said.to_dict().keys() == {"id", "answer", "probabilities"}
    assert (said.answer, set(said.probabilities)) == ("REFUND", {row["label"] for row in rows})
    assert "--labels all" in notes.text


@pytest.mark.parametrize(
    ("classes", "column", "are_nodes"),
    [
        ("0 1", "name", False),
        ("-1 0 1", "name", False),
        ("1 2 3", "name", False),
        ("1 2 3", "id", True),
        ("404 500", "name", True),
    ],
)
def test_classes_that_only_count_name_no_node(train, notes, classes, column, are_nodes):
    classes = classes.split()
    nodes = [
        {"id": f"N{at}", "name": f"fault {at}", "parent": "top", column: name}
        for at, name in enumerate(classes)
    ]
    graph = [{"id": "top", "name": "anything", "parent": ""}, *nodes]
    rows = [row | {"label": classes[at % len(classes)]} for at, row in enumerate(TICKETS)]
    model = train(rows, graphs=graph, labels="seen", task="classification", fast=True)
    assert ("hierarchical_f1" in model.evaluate(rows)) == are_nodes
    assert ("The labels are nodes" in notes.text) == are_nodes


def test_examples_add_slang_and_nodes_without_any_stay_in_reach(blend):
    model = knowgraft.load(blend)
    assert model.about["answers"] == "blend"
    assert answers(model, "zorp today", "vint", "forgotten password") == ["11", "21", "31"]


SLOW_METHODS = ["kelm", "ktnet", "skg", "tdlr", "kbert"]


@pytest.mark.parametrize(
    "method", ["plain", "graft", *(pytest.param(m, marks=pytest.mark.slow) for m in SLOW_METHODS)]
)
@pytest.mark.parametrize("rows", [TICKETS, helpdesk.tagged_tickets(36)], ids=["one", "several"])
def test_every_method_learns_with_the_graphs_labels(train, method, rows):
    steps = 60 if rows is TICKETS else 150  # several labels long stay at their base rates
    model = train(rows, method=method, steps=steps, frozen_steps=1, **QUICK)
    assert model.network.module.config.node_head
    assert model.about["answers"] == "network"
    assert model.evaluate(rows)["r_precision_at_1"] > 60


def test_a_named_method_learns_from_the_graphs_text_alone(train):
    model = train(labels="leaves", method="plain", steps=30, **BRISK)
    assert answers(model, "reimbursement", "The box was crushed or torn open.") == ["11", "22"]


def test_unlabelled_texts_make_their_labels_likelier(train, untaught):
    texts = [f"late parcel number {number}" for number in range(30)]
    models = knowgraft.load(untaught), train(labels="leaves", unlabelled=texts)
    before, after = (model.predict(["parcel"])[0].probabilities["21"] for model in models)
    assert after > before + 0.1


def test_labels_that_name_no_node_or_several_stay_ordinary_classes(train, notes):
    graph = helpdesk.taxonomy(("13", "other", "1", "", ""), ("23", "other", "2", "", ""))
    rows = TICKETS + helpdesk.tickets(3, clues={"refnud": ["blip"], "other": ["snark"]})
    model = train(rows, graphs=graph, fast=True)
    assert "'refnud' is nearest to 11 (refund)" in notes.text
    assert "'other' may be 13 (other), 23 (other)" in notes.text
    assert answers(model, "blip", "snark") == ["refnud", "other"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--labels", "all"], "2 of the 2 labels of the data name no single node"),
        (["--labels", "under:mony"], "nearest to 1 (money)"),
        (["--labels", "under:31"], "no nodes under"),
        (["--labels", "al"], "seen, all, leaves"),
        (["--labels", "missing.txt"], "missing.txt"),
        (["--labels", "all", "--task", "regression"], "number"),
        (["--fast", "--method", "plain"], "--fast"),
    ],
)
def test_a_mistake_in_the_labels_comes_before_the_encoder(cli, write, tmp_path, options, message):
    data = write("d.jsonl", jsonl(helpdesk.tickets(clues={"cats": ["a"], "dogs": ["b"]})))
    given = "--graph", write("g.jsonl", jsonl(GRAPH)), "--encoder", tmp_path / "absent"
    outcome = cli("train", data, "--out", tmp_path / "m", *given, *options)
    assert outcome.status == 2 and message in outcome.err


def test_cycles_and_several_parents(train):
    graph = helpdesk.taxonomy(("5", "yin", "6", "", ""), ("6", "yang", "5|1|2", "", ""))
    model = train(TICKETS, graphs=graph, steps=2, **BRISK)
    assert answers(model, "yin yin") == ["5"]
    assert model.evaluate(TICKETS)["hierarchical_f1"] > 90
    assert train(graphs=graph, labels="under:1").labels == ["11", "12", "5", "6"]


@pytest.mark.parametrize("kind", ["untaught", "blend"])
def test_nodes_that_are_added_reworded_or_removed_count_at_once(request, kind):
    reworded = ("31", "password", "3", "", "Trouble with the passphrase or the fingerprint.")
    edited = helpdesk.taxonomy(WARRANTY, without=["31", "12"]) + helpdesk.taxonomy(reworded)[-1:]
    model = knowgraft.load(request.getfixturevalue(kind), graphs=edited)
    assert "12" not in model.labels
    assert answers(model, "warranty repairs", "fingerprint passphrase", "refund") == [
        "4",
        "31",
        "11",
    ]


@pytest.mark.parametrize("labels", ["all", "seen"])
@pytest.mark.parametrize(
    "kind", [{"fast": True}, pytest.param({}, marks=pytest.mark.slow), {"method": "plain"}], ids=str
)
def test_training_goes_on_with_a_new_class(train, tmp_path, labels, kind):
    brisk = BRISK | {"steps": 40}
    train(TICKETS, labels=labels, out=tmp_path / "old", **brisk, **kind)
    new = helpdesk.tickets(clues={"4": ["frob"]}) + helpdesk.tickets(6, seed=1)
    graphs = () if labels == "seen" and "method" in kind else helpdesk.taxonomy(WARRANTY)
    knowgraft.train(new, from_model=tmp_path / "old", graphs=graphs, out=tmp_path / "new", **brisk)
    model = knowgraft.load(tmp_path / "new")
    assert model.evaluate(new[:9])["accuracy"] > 85
    assert model.evaluate(TICKETS)["accuracy"] > 85


def test_old_classes_outlast_data_that_has_only_a_new_one(train, tmp_path, notes):
    train(TICKETS, labels="seen", graphs=(), out=tmp_path / "old", steps=20, **BRISK)
    (tmp_path / "old" / "training.json").unlink()
    new = helpdesk.tickets(clues={"new": ["frob"]})
    model = knowgraft.train(new, from_model=tmp_path / "old", steps=20, **BRISK)
    assert "no example of 11" in notes.text
    assert model.evaluate(new)["accuracy"] > 85 and model.evaluate(TICKETS)["accuracy"] > 75


@pytest.mark.parametrize(
    "options", [{"method": "kelm"}, {"labels": "seen"}, {"fast": True}, {"task": "qa"}], ids=str
)
def test_going_on_keeps_what_the_model_is(blend, options):
    with pytest.raises(KnowgraftError, match=r"--from|--fast|task"):
        knowgraft.train(TICKETS, from_model=blend, **options)


def test_a_doubtful_answer_backs_off_to_an_ancestor_or_abstains(untaught):
    model = knowgraft.load(untaught)
    (said,) = model.predict(["late parcel, damaged parcel"])
    both = said.probabilities["21"] + said.probabilities["22"]
    assert [c["name"] for c in said.candidates if c["id"] == said.answer] == [said.name]
    (parent,) = model.predict(["late parcel, damaged parcel"], min_confidence=both - 1e-3)
    assert (parent.answer, parent.name) == ("2", "delivery")
    assert parent.confidence == pytest.approx(both)
    (unsure,) = model.predict(["hello"], min_confidence=0.999)
    assert unsure.to_dict()["answer"] is None and len(unsure.candidates) == 5


def test_a_large_scheme_gives_small_output_unless_asked(train, tmp_path):
    model = train(
        graphs=helpdesk.taxonomy(*((f"x{n}", f"item {n}", "", "", "") for n in range(200)))
    )
    assert len(model.predict(["refund"])[0].probabilities) == 10
    (whole,) = model.predict(["refund"], top=0)
    assert sum(whole.probabilities.values()) == pytest.approx(1, abs=1e-4)
    model.predict_to(tmp_path / "p.csv", ["refund", "hello"], top=2, min_confidence=0.5)
    first, second = csv.DictReader((tmp_path / "p.csv").read_text().splitlines())
    assert len(first) == 10 and None not in second
    assert (first["answer"], first["name"], second["answer"]) == ("11", "refund", "")


def test_explain_shows_the_sentence_that_matched(blend, cli, tmp_path):
    words = "explain", blend, "--text", "I lost my receipts for the invoice"
    label = cli(*words, "--json", "--html", tmp_path / "e.html").json["labels"][0]
    assert (label["id"], label["name"]) == ("12", "invoice")
    assert label["matched_definition"] in (tmp_path / "e.html").read_text()
    label = knowgraft.load(blend).explain("refund takes a week")["labels"][0]
    assert label["matched_definition"] == "It takes a week." and "week" in label["shared_words"]
    assert "tfidf: 12" in cli(*words).out


@pytest.mark.slow
def test_a_blend_exports_and_follows_its_graph_without_torch(blend, write, tmp_path):
    texts, edited = (
        ["zorp", "warranty repairs"],
        write("g.jsonl", jsonl(helpdesk.taxonomy(WARRANTY))),
    )
    knowgraft.export(blend, tmp_path / "onnx")
    code = """if True:
        import json, sys, knowgraft
        model = knowgraft.load(sys.argv[1], graphs=sys.argv[2])
        model.explain("zorp")
        print(json.dumps([p.probabilities for p in model.predict(sys.argv[3:])]))
        assert "torch" not in sys.modules"""
    said = json.loads(python(code, tmp_path / "onnx", edited, *texts))
    for theirs, ours in zip(said, knowgraft.load(blend, graphs=edited).predict(texts), strict=True):
        assert theirs == pytest.approx(ours.probabilities, abs=2e-3)


def test_each_request_gets_the_answers_that_it_asks_for(blend, serve):
    model = knowgraft.load(blend)
    address, wanted = f"{serve(model)}/predict", model.predict(["zorp"], top=2)[0]
    (said,) = httpx.post(address, json={"inputs": ["zorp"], "top": 2}).json()["outputs"]
    assert [c["id"] for c in said["candidates"]] == [c["id"] for c in wanted.candidates]
    np.testing.assert_allclose(said["confidence"], wanted.confidence, atol=1e-5)
    (said,) = httpx.post(address, json={"inputs": ["hi"], "min_confidence": 1}).json()["outputs"]
    assert said["answer"] is None


def test_compare_shows_floors_and_shuffles_the_labels_texts(encoder, tmp_path):
    test = [{"text": "forgotten password", "label": "password"}, *helpdesk.tickets(2, seed=1)]
    options = {"graphs": GRAPH, "labels": "leaves", "encoder": encoder, "steps": 2, "seeds": 1}
    summary = knowgraft.compare(TICKETS, test=test, out=tmp_path, methods="plain", **options)
    floors = {name: floor["mean"] for name, floor in summary["floors"].items()}
    assert list(summary["arms"]) == ["plain", "plain:shuffled-labels"]
    assert floors["linear"] >= floors["tfidf"] > 80 and floors["graph"] > 80
    assert "frozen (floor)" in (tmp_path / "report.html").read_text()


@pytest.mark.slow
def test_plain_words_stay_classes_with_wordnet(wordnet, encoder, notes):
    rows = [
        {"text": f"text {n}", "label": ["entailment", "contradiction"][n % 2]} for n in range(8)
    ]
    model = knowgraft.train(rows, graphs=wordnet, encoder=encoder, fast=True)
    assert model.predictor.scheme is None or (model.predictor.scheme.nodes < 0).all()
    assert "nodes of" not in notes.text and "single node" not in notes.text
