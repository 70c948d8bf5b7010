"""A tagger that the graph teaches: with no labels, with a few, and with raw text."""

import json
import pickle
import re
import shutil

import httpx
import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.network.training.updater import Updater

import garden
import toy
from helpers import BRISK, jsonl, python

TRAIN, TEST = garden.documents(12), garden.documents(8, seed=1)
TEXT = "We saw grey fuzz and fire blight. Some wilting is usual."
RATES = {name: value for name, value in BRISK.items() if name != "dev_fraction"}


def predicted(model, text=TEXT):
    return [(span["text"], span["id"]) for span in model.predict([text])[0].answer]


@pytest.fixture(scope="module")
def plants(tmp_path_factory):
    return garden.build(tmp_path_factory.mktemp("garden"))


@pytest.fixture(scope="module")
def train(plants, encoder):
    return lambda data=None, **options: knowgraft.train(
        data, **{"graphs": plants, "encoder": encoder} | RATES | options
    )


@pytest.fixture(scope="module")
def lexicon(train, tmp_path_factory):
    folder = tmp_path_factory.mktemp("lexicon") / "model"
    train(TRAIN, method="lexicon", out=folder)
    return folder


def test_the_graph_alone_gives_a_tagger(plants, encoder, cli, write, tmp_path):
    out = tmp_path / "model"
    flags = "--task", "tagging", "--graph", plants.path, "--encoder", encoder
    assert cli("train", *flags, "--out", out, "--json").json["method"] == "linker"
    (prediction,) = cli("predict", out, "--text", "A bad case of powdery mildw.", "--json").json
    (span,) = prediction["answer"]
    assert (span["text"], span["id"], span["label"]) == ("powdery mildw", "P:3", "entity")
    assert 0 < span["confidence"] <= span["score"] < 1
    # Its spans have no type, so those of the test set do not count against it.
    scores = cli("evaluate", out, write("test.jsonl", jsonl(TEST)), "--json").json
    assert 50 < scores["f1"] == scores["floors"]["linker"]["f1"] < 100


def test_labels_teach_new_names_and_names_never_to_link(lexicon):
    model = knowgraft.load(lexicon)
    assert predicted(model) == [("grey fuzz", "P:3"), ("fire blight", "P:4")]
    scores = model.evaluate(TEST)
    assert scores["f1"] == scores["id_f1"] == scores["id_accuracy"] == 100
    assert scores["floors"]["linker"]["f1"] < 90

    card = (lexicon / "README.md").read_text()
    assert re.search(r"- Names learnt from the labels: \d+\n", card)
    assert "grey fuzz" not in card and "wilt" not in card
    stored = b"".join(path.read_bytes() for path in (lexicon / "tagger").glob("*.*"))
    assert b"gardener" not in stored and b"wilt" not in stored


@pytest.mark.parametrize("text", ["grey fuzz", "Grey fuzz spreads.", "Plants with grey fuzz die."])
def test_a_learnt_name_is_found_in_new_sentences(lexicon, text):
    assert [id for _, id in predicted(knowgraft.load(lexicon), text)] == ["P:3"]


@pytest.mark.parametrize("method", ["lexicon", pytest.param(None, marks=pytest.mark.slow)])
def test_an_unseen_name_takes_its_type_from_the_graph(graph, encoder, method):
    seen, unseen = ({name: toy.KIND_OF[name] for name in own} for own in (toy.SEEN, toy.UNSEEN))
    options = {"graphs": graph, "encoder": encoder, "method": method, "steps": 2}
    model = knowgraft.train(toy.clue_rows("tagging", seen, 100), **options)
    assert model.evaluate(toy.clue_rows("tagging", unseen, 40))["f1"] > 90


def test_a_cut_training_set_is_cross_validated_and_stays_cut(train, notes):
    model = train(garden.documents(30), method="lexicon", max_examples=9)
    assert model.about["examples"] == 9
    assert "by cross-validation" in notes.text


def test_a_long_text_is_explained_a_stretch_at_a_time(lexicon):
    text = ("We saw apple scab today." + " Nothing else." * 40) * 12
    mentions = knowgraft.load(lexicon).explain(text)["mentions"]
    assert len(mentions) == 12
    assert all(m["effect"] > 0.4 and len(m["answer_without"]) < 4 for m in mentions)


def test_concepts_unseen_in_training_are_scored_apart(train):
    model = train(garden.documents(9, names=("leaf rust", "root rot")), method="lexicon")
    test = garden.documents(4, names=("leaf rust", "powdery mildew", "grey fuzz"))
    scores = model.evaluate(test)
    assert scores["unseen"]["spans"] == 8
    assert scores["unseen"]["id_accuracy"] == 50  # nothing says what "grey fuzz" is
    assert scores["id_accuracy"] == pytest.approx(100 * 8 / 12)


def test_an_acronym_keeps_the_meaning_that_its_document_gives(lexicon):
    model = knowgraft.load(lexicon)
    text = "We saw {} (FB) today. One bed has FB again."
    assert predicted(model, text.format("fire blight")) == [
        ("fire blight", "P:4"),
        *[("FB", "P:4")] * 2,
    ]
    assert predicted(model, text.format("flower beds")) == []


def test_ids_that_the_graph_lacks_are_counted_and_named(train, notes):
    rows = json.loads(json.dumps(TRAIN).replace("P:2", "X:9"))
    train(rows, method="lexicon")
    assert f"lacks 1 of the labels' ids, which {json.dumps(rows).count('X:9')} of the" in notes.text
    assert "X:9" in notes.text and "P:44" not in notes.text


def test_spans_have_ids_when_the_labels_have_none(train):
    rows = [r | {"spans": [s | {"id": None} for s in r["spans"]]} for r in TRAIN]
    model = train(rows, method="lexicon")
    assert ("fire blight", "P:4") in predicted(model)
    assert "id_f1" not in model.evaluate(rows)


@pytest.mark.parametrize("method", ["lexicon", pytest.param("plain", marks=pytest.mark.slow)])
def test_spans_nest_where_the_labels_do(train, method):
    model = train(garden.documents(24, nested=True), method=method, dev_fraction=0, steps=60)
    assert predicted(model, "We saw root rot today.") == [("root rot", "P:2"), ("rot", "P:6")]


def test_few_documents_are_all_used_and_cross_validated(train, notes):
    model = train(TRAIN, steps=2)
    about = model.about
    assert about["examples"] == len(TRAIN)
    assert [stage["name"] for stage in about["stages"]] == [f"Fold {n} of 3" for n in (1, 2, 3)]
    assert list(about["held_out"]) == ["linker", "lexicon", "blend", "network"]
    # Two steps teach a network nothing, and the model is none the worse for it.
    assert about["held_out"]["network"]["f1"] < 50
    assert about["method"] == "lexicon"
    assert "The network adds nothing" in notes.text
    assert model.evaluate(TEST)["f1"] == 100


def test_a_named_method_is_its_network_alone_and_is_held_to_the_floors(train, notes):
    model = train(TRAIN, dev=TEST, method="graft", steps=1, graft={"vectors": "distmult"})
    scores = model.evaluate(TEST)
    assert scores["f1"] < scores["floors"]["linker"]["f1"] < scores["floors"]["lexicon"]["f1"]
    assert "The network scores lower than the linker" in notes.text


@pytest.mark.parametrize(
    ("texts", "method"),
    [(3, "linker"), (12, "linker"), pytest.param(400, "taught", marks=pytest.mark.slow)],
)
def test_with_no_labels_a_network_is_kept_only_if_it_can_follow_the_linker(train, texts, method):
    raw = [f"{row['text']} {n}" for n, row in enumerate(garden.documents(texts, seed=2))]
    model = train(task="tagging", unlabelled=raw)
    assert model.about["method"] == method
    assert ("fire blight", "P:4") in predicted(model)


def by_context(count, seed):
    """A name is labelled only where its text begins with "red"."""
    rows = []
    for row in garden.documents(count, seed):
        name = row["text"][row["spans"][0]["start"] : row["spans"][0]["end"]]
        colour = ("red", "blue")[len(rows) % 2]
        text = f"{colour} bird we saw there again {name} today {'we ' * (len(rows) % 5)}"
        start = text.index(name)
        span = row["spans"][0] | {"start": start, "end": start + len(name)}
        rows.append({"text": text, "spans": [span] if colour == "red" else []})
    return rows


@pytest.fixture(scope="module")
def blended(train, tmp_path_factory):
    """Only a network can see that the colour, six words before a name, decides."""
    folder = tmp_path_factory.mktemp("blend") / "model"
    raw = [row["text"] + "again" for row in by_context(8, 3)]
    options = {"dev": by_context(40, 1), "unlabelled": raw, "steps": 80}
    train(by_context(60, 0), out=folder, **options)
    return folder


def test_the_network_is_kept_where_it_beats_the_lexicon(blended):
    model = knowgraft.load(blended)
    stages = [stage["name"] for stage in model.about["stages"]]
    assert stages == ["The linker's marks", "Training", "The model's own answers"]
    scores = model.evaluate(by_context(40, 2))
    assert scores["id_f1"] > 90 > 75 > scores["floors"]["lexicon"]["id_f1"]


@pytest.mark.slow
def test_a_tagger_exports_and_runs_without_torch(blended, lexicon, tmp_path):
    text = by_context(1, 5)[0]["text"]
    for name, folder in (("blend", blended), ("lexicon", lexicon)):
        knowgraft.export(folder, tmp_path / name)
    code = """
import json, sys, knowgraft
models = [knowgraft.load(f"{sys.argv[1]}/{name}") for name in ("blend", "lexicon")]
answers = [model.explain(sys.argv[2])["prediction"]["answer"] for model in models]
print(json.dumps([answers, "torch" in sys.modules]))
"""
    answers, used_torch = json.loads(python(code, tmp_path, text))
    assert not used_torch
    for (span,), folder in zip(answers, (blended, lexicon), strict=True):
        (expected,) = knowgraft.load(folder).predict([text])[0].answer
        assert span.pop("cues") == expected.pop("cues")
        assert span == pytest.approx(expected, abs=1e-3)


def test_a_tagger_serves_and_explains(lexicon, serve):
    model, text = knowgraft.load(lexicon), "We saw apple scab. Some wilting is usual."
    response = httpx.post(f"{serve(model)}/predict", json={"inputs": [text]})
    assert '"id":"P:5"' in response.text.replace(" ", "")
    explanation = model.explain(text)
    effects = {mention["text"]: mention["effect"] for mention in explanation["mentions"]}
    assert effects["apple scab"] > 0.4 > 0.05 > abs(effects["wilting"])
    assert explanation["without_knowledge"]["answer"] == []
    assert "apple scab (disease, P:5)" in str(explanation)
    assert "P:5" in explanation.to_html()


def test_an_edited_graph_gives_new_ids_at_once(lexicon, tmp_path):
    edited = garden.build(tmp_path, [*garden.NODES, {"id": "P:9", "name": "black spot"}])
    model = knowgraft.load(lexicon, graphs=edited)
    model.save(tmp_path / "model")
    for own in (model, knowgraft.load(tmp_path / "model")):
        found = predicted(own, "We saw black spot today. One bed has grey fuzz again.")
        assert found == [("black spot", "P:9"), ("grey fuzz", "P:3")]


def test_a_tagger_pickles_outlives_its_folder_and_replaces_it(lexicon, tmp_path):
    folder = shutil.copytree(lexicon, tmp_path / "model")
    model = knowgraft.load(folder)
    expected = predicted(pickle.loads(pickle.dumps(model)))
    model.save(folder, force=True)
    model = knowgraft.load(folder)
    shutil.rmtree(folder)
    assert predicted(model) == expected


@pytest.mark.parametrize("text", ["", " \n", "…", "\ud83d leaf rust", "x" * 3000, "a (B) " * 300])
def test_odd_texts_get_an_answer(lexicon, blended, text):
    for folder in (lexicon, blended):
        for span in knowgraft.load(folder).predict([text])[0].answer:
            assert span["text"] == text[span["start"] : span["end"]]


def test_given_mentions_stand_in_for_the_linkers(train):
    model = train(task="tagging")
    row = {
        "text": "We saw leaf rust and spots.",
        "mentions": [{"start": 21, "end": 26, "id": "P:5"}],
    }
    assert [(s["text"], s["id"]) for s in model.predict([row])[0].answer] == [("spots", "P:5")]


def test_unsure_spans_can_be_left_out(lexicon):
    model = knowgraft.load(lexicon)
    spans = model.predict([TEXT])[0].answer
    surest = max(spans, key=lambda span: span["confidence"])
    assert len(spans) > 1
    assert model.predict([TEXT], min_confidence=surest["confidence"])[0].answer == [surest]


@pytest.mark.parametrize(
    "stop", [2, *(pytest.param(n, marks=pytest.mark.slow) for n in (7, 12, 16))]
)
def test_a_run_resumes_from_any_stage_to_the_same_model(train, stop, tmp_path, monkeypatch):
    raw = [row["text"] for row in garden.documents(30, seed=5)]
    options = {"unlabelled": raw, "steps": 3, "checkpoint_seconds": 0, "out": tmp_path / "model"}
    # Random networks never win, so let the blend.
    monkeypatch.setattr("knowgraft.tagging.training.validation._best", lambda *_: "blend")
    unbroken, update, calls = train(TRAIN, **options), Updater.update, []

    def stopping(*arguments):
        calls.append(None)
        if len(calls) == stop:
            raise KeyboardInterrupt
        return update(*arguments)

    monkeypatch.setattr(Updater, "update", stopping)
    with pytest.raises(KeyboardInterrupt):
        train(TRAIN, force=True, **options)
    resumed = train(TRAIN, resume=True, force=True, **options)
    assert len(calls) == 1 + sum(stage["steps"] for stage in resumed.about["stages"])
    assert resumed.predict([TEXT]) == unbroken.predict([TEXT])


@pytest.mark.slow
def test_the_shuffled_control_takes_the_graphs_teaching_away(plants, encoder, tmp_path):
    rows = garden.documents(9, names=("leaf rust", "root rot"))
    test = garden.documents(30, names=("powdery mildew", "fire blight"))
    options = {"graphs": plants, "encoder": encoder, "steps": 1, "seeds": 1, "metric": "id_f1"}
    summary = knowgraft.compare(rows, test=test, methods="taught", out=tmp_path, **options)
    means = {name: arm["mean"] for name, arm in summary["arms"].items()}
    assert means["taught"] > 90
    assert max(means["taught:shuffled"], means["taught:unlinked"]) < 30
    assert list(summary["floors"]) == ["linker", "lexicon"]
    assert "lexicon (floor)" in (tmp_path / "report.html").read_text()


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (None, {}, "--task tagging"),
        (None, {"task": "tagging", "graphs": ()}, "--graph"),
        (None, {"task": "tagging", "method": "kelm"}, "--unlabelled"),
        (None, {"task": "tagging", "method": "lexicon"}, "labelled data"),
        (TRAIN, {"method": "lexicon", "graphs": ()}, "needs a graph"),
        (TRAIN, {"metric": "id_f1", "graphs": ()}, "needs a graph"),
        (TRAIN, {"method": "kelms"}, "Did you mean 'kelm'"),
        ([{"text": "a b", "spans": [[0, 1, "x"]]}], {}, "links nothing"),
    ],
)
def test_mistakes_are_named(train, data, options, message):
    with pytest.raises(KnowgraftError, match=message):
        train(data, **options)


def test_training_starts_from_exact_matching_where_that_does_better(train, notes, tmp_path):
    rows = [
        row | {"text": f"{row['text']} Powdery mildw, fire bligt and apple scabb are jokes."}
        for row in garden.documents(6, names=("leaf rust", "root rot"))
    ]
    train(rows, method="linker", out=tmp_path / "model")
    model = knowgraft.load(tmp_path / "model")
    assert model.about["linker"] == "exact" and "exact matching scores" in notes.text
    assert predicted(model, "We saw fire bligt and leaf rust.") == [("leaf rust", "P:1")]
    assert train(rows, method="linker", linker="approximate").about["linker"] == "approximate"
    assert train(TRAIN, method="linker").about["linker"] == "approximate"


def test_a_lexicon_that_scores_below_its_linker_is_not_kept(train):
    text = "We saw grey fuzz by the fire blight."
    dev = [{"text": text, "spans": [{"start": 24, "end": 35, "label": "disease", "id": "P:4"}]}]
    model = train(TRAIN, dev=dev, method="lexicon")
    scores = model.about["held_out"]
    assert scores["lexicon"]["f1"] < scores["linker"]["f1"] == model.about["dev"]
    assert predicted(model, text) == [("fire blight", "P:4")]


@pytest.mark.parametrize("text", ["Colour: grey\nFuzz: none", "grey\tfuzz", "Part: leaf\nRust: no"])
def test_no_name_crosses_a_form_field(lexicon, text):
    spans = [span for span, _ in predicted(knowgraft.load(lexicon), text)]
    assert not any("\n" in span or "\t" in span for span in spans)


@pytest.mark.slow
def test_a_tagger_holds_its_linkers_encoder(train, encoder, monkeypatch, tmp_path):
    copy = shutil.copytree(encoder, tmp_path / "encoder")
    monkeypatch.setenv("KNOWGRAFT_LINK_ENCODER", str(copy))
    expected = predicted(train(TRAIN, method="lexicon", out=tmp_path / "model"))
    shutil.rmtree(copy)
    code = "import sys, knowgraft; print(len(knowgraft.load(sys.argv[1]).predict([sys.argv[2]])"
    code += "[0].answer), 'torch' in sys.modules)"
    assert python(code, tmp_path / "model", TEXT).split() == [str(len(expected)), "False"]
