"""`review` chooses the texts to label next."""

import json
import random

import pytest

import knowgraft
from knowgraft.reviewing.texts import pick_diverse

import helpdesk
import toy
from helpers import exported, jsonl

SURE = ["a refund please", "the invoice again", "late parcel today"]
TORN = ["refund invoice", "late parcel damaged parcel"]


def texts(queries):
    return [query.example.texts[0] for query in queries]


def test_the_narrowest_wins_come_first(quick_model):
    queries = knowgraft.review(quick_model("classification"), [*SURE, *TORN], count=2)
    assert sorted(texts(queries)) == sorted(TORN)
    first, second = sorted(queries[0].prediction.probabilities.values(), reverse=True)[:2]
    assert queries[0].doubt == pytest.approx(1 - (first - second))


def test_picks_are_spread_as_by_weighing_every_text_each_time():
    draw = random.Random(0)
    doubted = [{key: draw.random() for key in draw.sample("abcde", 2)} for _ in range(60)]
    chosen = []

    def worth(at):
        asked = [key for earlier in chosen for key in doubted[earlier]]
        return sum(doubt * 0.9 ** asked.count(key) for key, doubt in doubted[at].items())

    for _ in range(20):
        chosen.append(max(set(range(60)).difference(chosen), key=worth))
    assert list(pick_diverse(doubted, 20)) == chosen
    assert chosen != sorted(chosen, key=lambda at: -sum(doubted[at].values()))


def test_blank_repeated_and_labelled_texts_are_passed_over(quick_model, write, notes):
    done = write("done.jsonl", jsonl([{"text": "refund\ninvoice", "label": "11"}]))
    model, offered = quick_model("classification"), [" ", *TORN, *TORN, *SURE]
    assert sorted(texts(knowgraft.review(model, offered, exclude=done))) == sorted([TORN[1], *SURE])
    assert "only 4 texts" in notes.text
    assert texts(knowgraft.review(model, offered, exclude=[*SURE, TORN[1]])) == TORN[:1]
    with pytest.raises(knowgraft.KnowgraftError, match="nothing to review"):
        knowgraft.review(model, TORN[:1], exclude=[done, done])


def test_a_tagger_asks_about_its_least_sure_spans(quick_model):
    offered = ["Nothing at all.", "We saw leaf rust today.", "We saw powdery mildw today."]
    assert texts(knowgraft.review(quick_model("tagging"), offered)) == offered[::-1]


@pytest.mark.parametrize("task", ["multilabel", "typing", "relation", "choice"])
def test_every_task_with_a_confidence_can_be_reviewed(quick_model, task):
    rows = helpdesk.tagged_tickets(9, 1) if task == "multilabel" else toy.task_rows(task, 9)
    queries = knowgraft.review(quick_model(task), rows, count=3)
    assert len({query.example.id for query in queries}) == 3
    assert queries[0].doubt == max(query.doubt for query in queries) > 0


@pytest.mark.parametrize(
    ("task", "name", "more"),
    [
        ("classification", "o.json", ["--to", "label-studio"]),
        ("classification", "o.xlsx", []),
        ("tagging", "o.csv", ["--to", "mentions"]),
        ("tagging", "o", ["--to", "brat"]),
    ],
)
def test_the_loop_closes(cli, quick_model, encoder, write, tmp_path, task, name, more):
    pool = [f"We saw {w} and root rot. {t}" for w in ("leaf rust", "rot") for t in (*SURE, *TORN)]
    data, out = write("pool.txt", "\n".join(pool)), tmp_path / name
    start = "review", quick_model(task), data, "--json"
    first = [row["text"] for row in cli(*start, "--count", 6).json]
    assert cli(*start, "--count", 6, "--out", out, *more).json["count"] == 6
    if "label-studio" in more:
        out.write_text(json.dumps(exported(out)))
    assert sorted(first + [row["text"] for row in cli(*start, "--exclude", out).json]) == sorted(
        pool
    )
    how = ["--graph", quick_model(task) / "graphs" / "0", "--method", "lexicon"]
    how = how if task == "tagging" else ["--fast"]
    trained = cli("train", out, "--out", tmp_path / "next", "--encoder", encoder, *how, "--json")
    assert trained.json["task"] == task


@pytest.mark.parametrize(
    ("task", "words", "message"),
    [
        ("regression", "", "no confidence"),
        ("classification", "--to brat", "--out"),
        ("classification", "--out o --to brat", "tagging model"),
        ("classification", "--out pool.csv --force", "would replace the input"),
        ("classification", "--out done.csv --exclude done.csv --force", "would replace the input"),
        ("classification", "--exclude missing.csv", "missing.csv"),
    ],
)
def test_mistakes(cli, quick_model, write, tmp_path, monkeypatch, task, words, message):
    monkeypatch.chdir(tmp_path)
    write("done.csv", "text\nan invoice\n")
    outcome = cli(
        "review", quick_model(task), write("pool.csv", "text\na refund\n"), *words.split()
    )
    assert outcome.status == 2 and message in outcome.err


def test_a_folder_is_excluded_beside_a_file(quick_model, write):
    done = write("r1.jsonl", jsonl([{"text": TORN[0]}]))
    folder = [write(f"r2/{n}.txt", text) for n, text in enumerate(SURE)][-1].parent
    model, offered = quick_model("classification"), [*TORN, *SURE]
    assert texts(knowgraft.review(model, offered, exclude=[str(done), str(folder)])) == TORN[1:]
    with pytest.raises(knowgraft.KnowgraftError, match="no such file or folder"):
        knowgraft.review(model, offered, exclude=[str(done), f"{folder}x"])
