import csv
import json
import pickle
import shutil
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.graph import store

import toy
from helpers import BRISK, forked

TEXTS = [f"we saw {name}" for name in toy.UNSEEN[:5]]
KINDS = [toy.KIND_OF[name] for name in toy.UNSEEN[:5]]


@pytest.fixture(scope="module")
def model(kind_model):
    return knowgraft.load(kind_model)


def answers(predictions):
    return [prediction.answer for prediction in predictions]


@pytest.mark.slow
def test_a_moved_folder_predicts_the_same_in_a_new_process_with_no_cache(
    model, kind_model, tmp_path
):
    moved = shutil.copytree(kind_model, tmp_path / "moved")
    code = (
        "import os, sys, json\n"
        "os.environ['KNOWGRAFT_CACHE'] = sys.argv[2]\n"
        "import knowgraft\n"
        "print(json.dumps([p.probabilities for p in knowgraft.load(sys.argv[1]).predict(sys.argv[3:])]))"
    )
    theirs = json.loads(forked(code, moved, tmp_path / "empty", *TEXTS))
    assert theirs == [pytest.approx(p.probabilities, abs=1e-6) for p in model.predict(TEXTS)]


def test_a_folder_holds_no_pickle_and_no_training_text(kind_model):
    files = [path for path in kind_model.rglob("*") if path.is_file()]
    assert {path.suffix for path in files} <= {
        ".json",
        ".safetensors",
        ".npy",
        ".arrow",
        ".trie",
        ".md",
    }
    text = max((row["text"] for row in toy.kind_rows(toy.SEEN, 2)), key=len).encode()
    assert not any(text in path.read_bytes() for path in files)


def test_predictions_keep_the_inputs_order_and_ids(model, write):
    rows = "".join(f"00{n},{text}{' again' * (9 - n)}\n" for n, text in enumerate(TEXTS))
    predictions = model.predict(write("new.csv", "id,text\n" + rows))
    assert [(p.id, p.answer) for p in predictions] == [(f"00{n}", k) for n, k in enumerate(KINDS)]
    assert predictions.to_pandas()["answer"].tolist() == KINDS


def test_inputs_come_in_many_forms(model, write):
    frame = pd.DataFrame({"note": ["a long and irrelevant remark"] * 5, "text": TEXTS})
    lines = write("new.txt", "\n".join(f"#tag, {text}" for text in TEXTS))
    for inputs in (TEXTS, iter(TEXTS), frame, frame["text"], {"text": TEXTS}, str(lines)):
        assert answers(model.predict(inputs)) == KINDS
    assert (
        answers(model.predict(TEXTS[0])) == answers(model.predict({"text": TEXTS[0]})) == KINDS[:1]
    )
    assert model.predict([]) == []
    assert len(model.predict(["", "\ud83d", "x " * 999])) == 3


@pytest.mark.parametrize("mark", ",;|")
def test_a_lone_column_keeps_its_texts_whole(model, write, mark):
    texts = [f"hello there{mark} {text}" for text in TEXTS]
    examples = model.examples(write("new.csv", "\n".join(["text", *texts])), labelled=False)
    assert [example.texts[0] for example in examples] == texts


def test_lines_to_predict_on_are_not_taken_for_another_layout(model, write):
    for lines in (["has hepatitis B", "blood group O"], ["ERROR:disk is full"], ["#help me"]):
        examples = model.examples(write("new.txt", "\n".join(lines)), labelled=False)
        assert [example.texts[0] for example in examples] == lines


def test_a_models_columns_are_remembered_and_not_replaced_in_silence(encoder):
    rows = [
        {"subject": "we saw", "body": row["text"], "team": row["label"]}
        for row in toy.kind_rows(toy.SEEN, 1)
    ]
    columns = {"text_columns": ["subject", "body"], "label_columns": "team"}
    model = knowgraft.train(rows, encoder=encoder, steps=1, **columns)
    assert model.evaluate(rows)["examples"] == 100
    with pytest.raises(KnowgraftError, match="trained on subject, body, but"):
        model.predict([{"title": "we saw", "body": "ba ko"}])


def test_a_pair_is_refused_by_a_model_of_single_texts(model):
    with pytest.raises(KnowgraftError, match="takes one text, but this has 2"):
        model.predict([("we saw", "ba ko")])


def test_another_linkers_mentions_replace_ours(model):
    def said(name):
        mention = {"start": 7, "end": 10, "id": name}
        return model.predict([{"text": "we saw one", "mentions": [mention]}])[0].answer

    assert [said(name) for name in toy.UNSEEN[:5]] == KINDS
    with pytest.raises(KnowgraftError, match="'nobody', which is not in toy"):
        said("nobody")
    with pytest.raises(KnowgraftError, match="row 1: expected a mention"):
        model.predict([{"text": "we", "mentions": [{"start": 0, "end": 9, "id": "ba ko"}]}])


def test_a_model_can_be_sent_to_another_process(model):
    assert answers(pickle.loads(pickle.dumps(model)).predict(TEXTS)) == KINDS


@pytest.mark.parametrize("can_replace_mapped", [True, False])
def test_saving_over_a_loaded_model(kind_model, tmp_path, monkeypatch, can_replace_mapped):
    monkeypatch.setattr(store, "CAN_REPLACE_MAPPED", can_replace_mapped)
    folder = shutil.copytree(kind_model, tmp_path / "model")
    model = knowgraft.load(folder)
    with pytest.raises(KnowgraftError, match="already exists"):
        model.save(folder)
    model.save(folder, force=True)
    assert answers(model.predict(TEXTS)) == answers(knowgraft.load(folder).predict(TEXTS)) == KINDS


def test_a_full_disk_leaves_the_earlier_model_whole(model, kind_model, tmp_path, monkeypatch):
    def fail(*_):
        raise OSError(28, "No space left on device")

    folder = shutil.copytree(kind_model, tmp_path / "model")
    monkeypatch.setattr("knowgraft.network.files.write", fail)
    with pytest.raises(KnowgraftError, match="No space left on device"):
        model.save(folder, force=True)
    assert answers(knowgraft.load(folder).predict(TEXTS)) == KINDS
    assert list(tmp_path.iterdir()) == [folder]


@pytest.mark.parametrize("name", ["knowgraft.json", "graphs/0/graph.json"])
def test_a_newer_format_is_refused_by_name(kind_model, tmp_path, name):
    manifest = shutil.copytree(kind_model, tmp_path / "model") / name
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"format_version": 99}))
    with pytest.raises(KnowgraftError, match=r"format 99, written by knowgraft .* is newer"):
        knowgraft.load(tmp_path / "model")


@pytest.mark.parametrize("name", ["model.safetensors", "tokenizer.json", "graphs/0/neighbours.npy"])
def test_a_damaged_folder_is_called_that(kind_model, tmp_path, name):
    path = shutil.copytree(kind_model, tmp_path / "model") / name
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(KnowgraftError, match="damaged or incomplete"):
        knowgraft.load(tmp_path / "model")


def test_prediction_files_keep_text_as_text(model, tmp_path):
    predictions = model.predict([{"id": id, "text": "we saw"} for id in ("007", "8")])
    first, second = predictions
    first.answer, first.probabilities = "=1+1", {"=1+1": 0.9, "-3": 0.1}
    second.answer, second.probabilities = "-3", {"=1+1": 0, "-3": 1}
    for suffix in ("csv", "json", "jsonl", "parquet"):
        predictions.save(tmp_path / f"out.{suffix}")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    assert [(row["id"], row["answer"]) for row in rows] == [("007", "'=1+1"), ("8", "-3")]
    assert json.loads((tmp_path / "out.json").read_text()) == [p.to_dict() for p in predictions]
    assert len((tmp_path / "out.jsonl").read_text().splitlines()) == 2
    assert pq.read_table(tmp_path / "out.parquet")["p(-3)"].to_pylist() == [0.1, 1]


@pytest.mark.parametrize("dtype", [object, "string", "string[pyarrow]", "category"])
def test_a_column_may_have_missing_values(model, dtype):
    column = pd.Series([TEXTS[0], None, TEXTS[1]], index=[30, 10, 20], dtype=dtype)
    predictions = model.predict(column)
    assert predictions == model.predict([TEXTS[0], "", TEXTS[1]])
    assert predictions.to_pandas().index.tolist() == [30, 10, 20]
    del predictions[1]
    predictions.reverse()
    assert predictions.to_pandas()["answer"].to_dict() == {20: KINDS[1], 30: KINDS[0]}
    assert model.predict(column[:0]) == []


def test_saving_never_replaces_the_input(model, write):
    path = write("new.csv", "text\nwe saw one\n")
    with pytest.raises(KnowgraftError, match="would replace the input"):
        model.predict(path).save(path, force=True)


def test_a_text_is_not_its_own_id_after_training_without_a_header(encoder, write):
    rows = toy.kind_rows(toy.SEEN, 1)
    lines = [f"t{number},{row['text']},{row['label']}\n" for number, row in enumerate(rows)]
    path = write("train.csv", "".join(lines))
    model = knowgraft.train(path, encoder=encoder, steps=1, header=False, id_column="1")
    for inputs in (TEXTS[:2], [(text,) for text in TEXTS[:2]], pd.Series(TEXTS[:2])):
        assert [prediction.id for prediction in model.predict(inputs)] == [0, 1]
    assert model.predict(path, header=False)[1].id == "t1"


class TestEditedGraphs:
    EDITED = (
        *[
            (name, "is_a", "tool" if name == toy.UNSEEN[0] else kind)
            for name, _, kind in toy.TRIPLES
        ],
        ("red one", "is_a", "bird"),
        ("blue one", "is_a", "tool"),
    )

    @pytest.mark.parametrize(
        "options",
        [
            pytest.param({"method": "kelm", "epochs": 2}, marks=pytest.mark.slow),
            {"method": "ktnet", "epochs": 2},
            {"method": "ktnet", "epochs": 5, "ktnet": {"vectors": "text"}},
            pytest.param({"method": "kbert", "epochs": 6}, marks=pytest.mark.slow),
        ],
    )
    def test_new_and_changed_entities_take_effect(self, options, graph, encoder, tmp_path):
        rows = toy.kind_rows(toy.SEEN, 3)
        model = knowgraft.train(rows, graphs=graph, encoder=encoder, **BRISK, **options)
        texts = ["we saw red one", "we saw blue one", *TEXTS]
        expected = ["bird", "tool", "tool", *KINDS[1:]]
        assert answers(model.predict(TEXTS)) == KINDS != expected[2:]
        model.with_graphs([self.EDITED]).save(tmp_path / "model")
        assert answers(knowgraft.load(tmp_path / "model").predict(texts)) == expected

    def test_untouched_entities_keep_their_vectors(self, model):
        edited = model.with_graphs([list(self.EDITED)])
        before, after = (m.network.processor.channels[0] for m in (model, edited))
        ids = [*toy.SEEN, "bird", "tool"]
        assert (
            before.vectors(before.graph.indices(ids)) == after.vectors(after.graph.indices(ids))
        ).all()

    def test_a_new_relation_is_refused(self, model):
        with pytest.raises(KnowgraftError, match=r"new relation types.*: eats"):
            model.with_graphs([[*toy.TRIPLES, ("ba ko", "eats", "mi tu")]])

    def test_an_update_that_loses_knowledge_says_so(self, model, notes):
        model.with_graphs([[*toy.TRIPLES[:9], ("aardwolf", "is_a", "mammal")]])
        assert "lacks most of it" in notes.text
        assert "No fact connects aardwolf, mammal" in notes.text

    def test_an_unrelated_graph_is_refused(self, model):
        with pytest.raises(KnowgraftError, match="shares no entity"):
            model.with_graphs([[("cat", "is_a", "animal")]])

    def test_retrained_distmult_vectors_are_not_mixed_in(self, model, tmp_path, notes):
        edited = knowgraft.build_graph(toy.TRIPLES, tmp_path / "graph")
        knowgraft.embed_graph(edited, dimensions=16, seed=5)
        assert answers(model.with_graphs(edited).predict(TEXTS)) == KINDS
        assert "another training run" in notes.text

    def test_imported_vectors_from_another_space_are_refused(self, encoder, write, tmp_path):
        def with_vectors(name, sign):
            lines = [
                f"{n.replace(' ', '_')} {sign} {toy.KINDS.index(k)}\n"
                for n, k in toy.KIND_OF.items()
            ]
            graph = knowgraft.build_graph(toy.TRIPLES, tmp_path / name)
            knowgraft.embed_graph(graph, source=write(f"{name}.txt", "".join(lines)), name="mine")
            return graph

        options = {"method": "ktnet", "encoder": encoder, "epochs": 1}
        model = knowgraft.train(toy.kind_rows(toy.SEEN, 1), graphs=with_vectors("a", 1), **options)
        assert model.with_graphs(with_vectors("b", 1)).predict(TEXTS) == model.predict(TEXTS)
        with pytest.raises(KnowgraftError, match="from another space"):
            model.with_graphs(with_vectors("c", -1))


def test_a_rare_class_that_training_lacked_counts_as_an_error(model, notes):
    rows = [{"text": text, "label": kind} for text, kind in zip(TEXTS, KINDS, strict=True)] * 3
    stranger = {"text": TEXTS[0], "label": "fish"}
    assert model.evaluate([*rows, stranger])["score"] == 100 * 15 / 16
    assert "1 of 16 examples have a label that was not in the training data (fish)" in notes.text
    with pytest.raises(KnowgraftError, match="row 16: unknown label 'fish'"):
        model.evaluate([*rows, stranger, stranger])


def test_the_model_card_names_the_encoder_and_each_graphs_licence(graph, encoder, tmp_path):
    licensed = knowgraft.build_graph(toy.TRIPLES, tmp_path / "g", name="a|<b>", licence="CC0 1.0")
    options = {"method": "kbert", "encoder": encoder, "steps": 1, "out": tmp_path / "model"}
    knowgraft.train(toy.kind_rows(toy.SEEN, 1), graphs=[graph, licensed], **options)
    card = (tmp_path / "model/README.md").read_text()
    assert f"- Encoder: {Path(encoder).name}\n" in card
    assert "| toy | 146 | not known |" in card
    assert r"| a\|\<b\> | 146 | CC0 1.0 |" in card


def test_a_blank_text_gets_a_warning_and_a_frame_keeps_its_index(kind_model, notes):
    model = knowgraft.load(kind_model)
    frame = pd.DataFrame(
        {"text": ["a cat", None, " "]}, index=pd.Index(["c", "a", "b"], name="key")
    )
    found = model.predict(frame).to_pandas()
    assert found.index.equals(frame.index) and found["warning"].notna().tolist() == [
        False,
        True,
        True,
    ]
    assert "2 inputs have an empty text" in notes.text
    assert ["warning" in p.to_dict() for p in model.predict(["a cat", None])] == [False, True]


def test_predictions_that_were_joined_still_make_a_table(kind_model):
    model = knowgraft.load(kind_model)
    predictions = model.predict(["we saw"])
    predictions += model.predict(["one", "two"])
    assert predictions.to_pandas()["answer"].tolist() == [p.answer for p in predictions]
