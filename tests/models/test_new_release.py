"""A model under a new release follows merges, and never answers a retired id."""

import pytest

import knowgraft

OLD = (
    "id,name,parent\nF0,Fault,\nF1,Leak,F0\nF2,Seepage,F0\nF3,Gremlin,F0\nF4,Noise,F0\nF5,Rust,F0\n"
)
KEPT = "F0,Fault,,,\nF1,Leak,F0,seepage,\nF4,Noise,F0,,\nF5,Rust,F0,,\n"
HEADER = "id,name,parent,synonyms,replaced_by,obsolete\n"
RELEASES = {
    "stated": HEADER + KEPT.replace("\n", ",\n") + "F2,Seepage,F0,,F1,true\nF3,Gremlin,F0,,,true\n",
    "shown by the old one": HEADER + KEPT.replace("\n", ",\n"),
}
WORDS = {
    "F1": "puddle",
    "F2": "damp patch",
    "F3": "odd thing",
    "F4": "loud bang",
    "F5": "red flake",
}
ROWS = [
    {"text": f"{words} on {place}", "label": id}
    for id, words in WORDS.items()
    for place in ("the pump", "a fan", "line two", "the floor", "a pipe", "a fault")
]
TEXTS = [f"{words} on the tank" for words in WORDS.values()]


@pytest.fixture(scope="module")
def graphs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    for name, content in {"old": OLD, **RELEASES}.items():
        (folder / name).mkdir()
        (folder / name / "faults.csv").write_text(content)
    return {path.parent.name: path for path in folder.glob("*/faults.csv")}


def answers(model):
    return [prediction.answer for prediction in model.predict(TEXTS)]


@pytest.mark.slow
@pytest.mark.parametrize("release", RELEASES)
@pytest.mark.parametrize("labels", ["seen", "all"])
def test_a_classifier_follows_a_release_and_so_does_its_next_round(
    graphs, encoder, tmp_path, release, labels
):
    options = {"fast": True, "labels": labels, "encoder": encoder}
    knowgraft.train(ROWS, graphs=graphs["old"], out=tmp_path / "first", **options)
    knowgraft.load(tmp_path / "first", graphs=graphs[release]).save(tmp_path / "moved")
    moved = knowgraft.load(tmp_path / "moved")
    knowgraft.train(ROWS, from_model=tmp_path / "first", graphs=graphs[release], out=tmp_path / "2")
    again = knowgraft.train(ROWS[::2], from_model=tmp_path / "2")
    (tmp_path / "moved" / "training.json").unlink()  # so that training goes on from the weights
    continued = knowgraft.train(ROWS, from_model=tmp_path / "moved")
    for model in (moved, moved.with_graphs(graphs[release]), again, continued):
        assert answers(model)[:2] == ["F1", "F1"]
        assert {"F2", "F3"}.isdisjoint([*model.labels, *model.predict(TEXTS)[0].probabilities])
    assert moved.explain(TEXTS[1])["prediction"]["answer"] == "F1"
    assert moved.evaluate(ROWS[:14])["accuracy"] == 100


@pytest.mark.slow
@pytest.mark.parametrize("task", ["classification", "multilabel"])
def test_the_probabilities_of_a_networks_merged_classes_add_up(graphs, encoder, tmp_path, task):
    options = {"method": "graft", "encoder": encoder, "epochs": 1, "task": task}
    old = knowgraft.train(ROWS, graphs=graphs["old"], **options)
    old.with_graphs(graphs["stated"]).save(tmp_path / "moved")
    before, after = (
        model.predict(["nothing here"])[0].probabilities
        for model in (old, knowgraft.load(tmp_path / "moved"))
    )
    either = before["F1"] + before["F2"] - before["F1"] * before["F2"]
    together = (before["F1"] + before["F2"]) / (1 - before["F3"])
    (tmp_path / "moved" / "training.json").unlink()
    continued = knowgraft.train(ROWS, from_model=tmp_path / "moved", epochs=1)
    assert continued.labels == list(after) == ["F1", "F4", "F5"]
    assert after["F1"] == pytest.approx(either if task == "multilabel" else together, abs=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize("labels", ["seen", "all"])
def test_old_labels_train_a_model_of_the_new_release(graphs, encoder, notes, labels):
    options = {"fast": True, "labels": labels, "encoder": encoder, "dev": ROWS[::4]}
    model = knowgraft.train(ROWS, graphs=graphs["stated"], **options)
    assert answers(model)[:2] == ["F1", "F1"]
    assert {"F2", "F3"}.isdisjoint(model.labels)
    assert "left out: F3 (6)" in notes.text


@pytest.mark.slow
def test_classes_that_are_names_stay_names(graphs, encoder):
    names = {"F1": "Leak", "F2": "Seepage", "F3": "Gremlin", "F4": "Noise", "F5": "Rust"}
    rows = [row | {"label": names[row["label"]]} for row in ROWS]
    model = knowgraft.train(rows, graphs=graphs["old"], fast=True, encoder=encoder)
    assert model.with_graphs(graphs["stated"]).labels == ["Leak", "Noise", "Rust"]
    assert "Gremlin" in model.with_graphs(graphs["shown by the old one"]).labels


@pytest.mark.slow
def test_a_taggers_learnt_names_follow_a_merge(graphs, encoder):
    def marked(row):
        span = {"start": 0, "end": len(WORDS[row["label"]]), "label": "Fault", "id": row["label"]}
        return {"text": row["text"], "spans": [span]}

    documents, options = [*map(marked, ROWS)], {"method": "lexicon", "encoder": encoder}
    old = knowgraft.train(documents, graphs=graphs["old"], **options)
    again = knowgraft.train(documents, graphs=graphs["stated"], **options)
    for model in (*(old.with_graphs(graphs[release]) for release in RELEASES), again):
        ids = [[span["id"] for span in spans] for spans in answers(model)]
        assert ids[:2] == [["F1"], ["F1"]]
        assert "F3" not in ids[2]


@pytest.mark.slow
def test_an_estimator_fits_on_old_labels(graphs, encoder):
    from knowgraft.integrations.sklearn import KnowgraftClassifier

    estimator = KnowgraftClassifier(graphs=graphs["stated"], fast=True, encoder=encoder)
    estimator.fit([row["text"] for row in ROWS], [row["label"] for row in ROWS])
    assert estimator.predict(TEXTS[:2]).tolist() == ["F1", "F1"]
