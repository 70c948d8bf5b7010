import json

import pytest

import knowgraft
from knowgraft import KnowgraftError

import toy
from helpers import jsonl

PASSAGE = {"text": "we saw red", "entities": [{"start": 7, "end": 9}]}
ANSWERS = [{"idx": 4, "text": "red"}, {"idx": 5, "text": "blue"}]
QUESTIONS = [{"idx": n, "question": "colour ?", "answers": ANSWERS} for n in (2, 3)]
COPA = {"idx": 7, "premise": "we", "choice1": "red", "choice2": "blue", "question": "cause"}


@pytest.fixture
def submit(encoder, cli, write, tmp_path):
    def run(task, benchmark, name, content, rows=None):
        folder, out = tmp_path / "model", tmp_path / f"out.{name.split('.')[1]}"
        rows = rows or toy.task_rows(task, 20)
        model = knowgraft.train(rows, encoder=encoder, steps=1, dev_fraction=0, out=folder)
        data = write(name, content)
        done = cli("predict", folder, data, "--out", out, "--submission", benchmark)
        assert done.status == 0, done.err
        lines = out.read_text().splitlines()
        return lines if benchmark == "glue" else list(map(json.loads, lines)), model.predict(data)

    return run


def test_glue_gets_an_index_and_a_class(submit):
    lines, said = submit("classification", "glue", "t.tsv", "index\tsentence\n0\tred\n1\tblue\n")
    assert lines == ["index\tprediction", f"0\t{said[0].answer}", f"1\t{said[1].answer}"]


def test_a_similarity_stays_within_its_scale(submit):
    rows = [row | {"score": row["score"] + 50} for row in toy.task_rows("regression", 20)]
    assert submit("regression", "glue", "t.tsv", "index\ttext\n0\tred\n", rows)[0][1] == "0\t5.000"


def test_superglue_gets_true_and_false_in_small_letters(submit):
    rows = [{"text": f"we {n}", "label": str(n % 2 == 0)} for n in range(20)]
    test = jsonl([{"idx": 3, "text": "we"}])
    lines, said = submit("classification", "superglue", "t.jsonl", test, rows)
    assert lines == [{"idx": 3, "label": {"True": "true", "False": "false"}[said[0].answer]}]


def test_copa_gets_the_number_of_the_choice(submit):
    lines, said = submit("choice", "superglue", "t.jsonl", jsonl([COPA]))
    assert lines == [{"idx": 7, "label": ["red", "blue"].index(said[0].answer)}]


def test_record_gets_the_entity(submit):
    test = jsonl([{"idx": 0, "passage": PASSAGE, "qas": [{"idx": 9, "query": "@placeholder"}]}])
    assert submit("qa", "superglue", "t.jsonl", test)[0] == [{"idx": 9, "label": "red"}]


def test_multirc_is_nested_as_it_came(submit):
    test = jsonl([{"idx": 1, "passage": {"text": "we saw", "questions": QUESTIONS}}])
    lines, said = submit("multiresponse", "superglue", "t.jsonl", test)
    answers = [{"idx": n, "label": int(p.answer)} for n, p in zip((4, 5), said, strict=False)]
    questions = [{"idx": n, "answers": answers} for n in (2, 3)]
    assert lines == [{"idx": 1, "passage": {"questions": questions}}]


@pytest.mark.parametrize(
    ("name", "benchmark", "message"),
    [
        ("a.jsonl", "glue", "is a .tsv file"),
        ("a.tsv", "glu", "Did you mean 'glue'"),
        ("a.jsonl", "superglue", "not one of SuperGLUE's"),
    ],
)
def test_a_submission_that_cannot_be_right_is_not_written(
    kind_model, tmp_path, name, benchmark, message
):
    with pytest.raises(KnowgraftError, match=message):
        knowgraft.load(kind_model).predict_to(
            tmp_path / name, [{"id": "x", "text": "we"}], submission=benchmark
        )
    assert not list(tmp_path.iterdir())
