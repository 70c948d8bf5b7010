"""`evaluate` on a graph, and the threshold for a precision, from the sample to its use."""

import csv
import io
import json

import pytest

import knowgraft
from knowgraft import KnowgraftError

import garden
import helpdesk
from helpers import jsonl

SURE = [(names[0], id) for id, names in garden.TERMS.items()]
MISSPELT = [("powdry mildew", "P:5"), ("aple scab", "P:1")]
VAGUE = [("brown apple", "P:2"), ("mildew", "P:1")]


@pytest.fixture(scope="module")
def plants(tmp_path_factory):
    return garden.build(tmp_path_factory.mktemp("garden")).path


def table(header, rows):
    written = io.StringIO()
    csv.writer(written).writerows([header, *rows])
    return written.getvalue()


def correct(path, change):
    rows = list(csv.DictReader(io.StringIO(path.read_text("utf-8-sig"))))
    path.write_text(table(rows[0], [(row | change(row)).values() for row in rows]))
    return rows


@pytest.mark.parametrize("column", ["id", "concept_id", "code"])
def test_terms_are_scored_as_lookup_answers_them(plants, encoder, write, column):
    rows = [*SURE[:6], ("fire blight", "P:44"), ("aple scab", "P:1"), ("wilting", ""), ("", "")]
    scores = knowgraft.evaluate(
        plants, write("t.csv", table(["term", column], rows)), encoder=encoder
    )
    assert (scores["scored_as"], scores["examples"]) == ("lookup", 9)
    assert scores["score"] == pytest.approx(700 / 9) == scores["coverage"]["0"]["precision"]
    assert {(one["text"], one["answer"]) for one in scores["wrong"]} == {
        ("aple scab", "P:5 (apple scab)"),
        ("wilting", "P:8 (wilting)"),
    }


def test_spans_are_scored_as_link_finds_them(plants):
    texts = garden.documents(10)
    spans = [span for text in texts for span in text["spans"]]
    known = len(spans) - sum("grey fuzz" in text["text"] for text in texts)
    scores = knowgraft.evaluate(plants, texts, approximate=False)
    assert (scores["scored_as"], scores["metric"]) == ("link", "id_f1")
    assert scores["id_recall"] == pytest.approx(100 * known / len(spans))
    assert scores["id_precision"] == pytest.approx(100 * known / (known + 10))  # wilting
    decided = {"grey fuzz": "P:3", "wilting": None}
    assert knowgraft.evaluate(plants, texts, approximate=False, decisions=decided)["score"] == 100


@pytest.mark.parametrize("to", [[], ["--to", "mentions"], ["--to", "mentions", "--keep"]])
def test_a_sample_of_terms_is_checked_and_its_threshold_applied(
    plants, encoder, cli, write, tmp_path, to
):
    right, sheet = dict(SURE + VAGUE), tmp_path / "check.csv"
    terms = write("terms.csv", table(["term"], [[term] for term in [*right] * 30]))
    lookup = "lookup", terms, "--graph", plants, "--encoder", encoder
    assert cli(*lookup, "--sample", 120, "--out", sheet, *to).status == 0
    rows = correct(sheet, lambda row: {"id" if to else "answer": right[row["text"]]})
    assert len(rows) == 120 and {row["text"] for row in rows} == set(right)
    scores = cli(
        "evaluate", plants, sheet, "--precision", 0.95, "--encoder", encoder, "--json"
    ).json
    found = scores["at_precision"]
    sure = sum(row["text"] in dict(SURE) for row in rows)
    assert found["coverage"] == pytest.approx(sure / 120, abs=1e-3)
    answers = cli(*lookup, "--min-confidence", found["min_confidence"], "--json").json
    assert {(one["text"], one["answer"]) for one in answers if one["answer"]} == set(SURE)


@pytest.mark.parametrize("name", ["check.csv", "check.jsonl"])
def test_a_sample_of_links_is_checked_and_its_threshold_applied(plants, cli, write, tmp_path, name):
    names = [name for name, _ in SURE[:5] + MISSPELT]
    texts = [f"Bed {number} has {name}." for number, name in enumerate(names * 20)]
    link = "link", write("t.csv", table(["text"], zip(texts))), "--graph", plants, "--no-nested"
    sheet = tmp_path / name
    assert cli(*link, "--sample", 100, "--out", sheet).status == 0
    if name == "check.csv":
        correct(sheet, lambda row: {} if row["text"] in dict(SURE) else {"text": ""})
    else:
        rows = [*map(json.loads, sheet.read_text().splitlines())]
        for row in rows:
            row["mentions"] = [one for one in row["mentions"] if one["text"] in dict(SURE)]
        sheet.write_text(jsonl(rows))
    scores = cli("evaluate", plants, sheet, "--precision", 0.9, "--no-nested", "--json").json
    assert scores["examples"] == 100 and scores["id_precision"] < 90
    linked = cli(*link, "--min-confidence", scores["at_precision"]["min_confidence"], "--json").json
    assert {one["text"] for row in linked for one in row["mentions"]} == set(names[:5])


def test_a_sample_keeps_the_text_that_explains_a_term(plants, encoder, tmp_path):
    rows = [{"text": "Fire blight (FB) spreads. FB is back.", "start": 26, "end": 28}]
    knowgraft.lookup_to(tmp_path / "check.csv", rows, plants, sample=1, encoder=encoder)
    assert correct(tmp_path / "check.csv", lambda row: {})[0]["answer"] == "P:4"
    assert knowgraft.evaluate(plants, tmp_path / "check.csv", encoder=encoder)["score"] == 100


def test_a_taggers_decisions_count(quick_model):
    texts, model = garden.documents(5, seed=2), quick_model("tagging")
    decided = knowgraft.evaluate(model, texts, decisions={"leaf rust": None})
    assert decided["id_recall"] < knowgraft.evaluate(model, texts)["id_recall"]


def test_a_larger_sample_begins_with_the_smaller(plants, tmp_path):
    texts, drawn = [f"rot {number}" for number in range(50)], []
    for size in (5, 9):
        knowgraft.link_to(tmp_path / f"{size}.jsonl", texts, plants, sample=size, approximate=False)
        drawn.append((tmp_path / f"{size}.jsonl").read_text().splitlines())
    assert drawn[1][:5] == drawn[0] and max(json.loads(row)["id"] for row in drawn[0]) > 9


def test_a_small_sample_says_how_many_more_rows_it_needs(plants, encoder, cli, write, tmp_path):
    def run(count, *flags):
        terms = write("t.csv", table(["term", "id"], SURE[:1] * count))
        return cli("evaluate", plants, terms, "--precision", 0.95, "--encoder", encoder, *flags)

    scores = run(20, "--json").json
    assert scores["at_precision"] is None
    assert f"about {scores['rows_needed']} more rows" in run(20).out
    assert "nine times in ten" in run(20 + scores["rows_needed"], "--html", tmp_path / "e.html").out
    assert "Precision against coverage" in (tmp_path / "e.html").read_text()


@pytest.mark.parametrize("task", ["classification", "multilabel", "tagging"])
def test_a_models_threshold_covers_what_predict_keeps(quick_model, task):
    model = knowgraft.load(quick_model(task))
    rows = {
        "classification": helpdesk.tickets(15, seed=1),
        "multilabel": helpdesk.tagged_tickets(80, seed=1),
        "tagging": garden.documents(30, seed=1),
    }[task]
    found = knowgraft.evaluate(model, rows, precision=0.8)["at_precision"]
    kept = [p.answer for p in model.predict(rows, min_confidence=found["min_confidence"])]
    if task == "tagging":
        share = sum(map(len, kept)) / sum(len(p.answer) for p in model.predict(rows))
    else:
        share = sum(map(bool, kept)) / len(rows)
    assert found["coverage"] == pytest.approx(share, abs=1e-3)


def test_review_draws_at_random_with_repeats(quick_model):
    texts = ["zorp"] * 90 + [f"moke {number}" for number in range(10)]
    drawn = knowgraft.review(quick_model("classification"), texts, count=20, random=True)
    assert 14 <= sum(query.example.texts == ("zorp",) for query in drawn) < 20


@pytest.mark.parametrize(
    ("rows", "flags", "message"),
    [
        ("term,id\nrot,P:6\n", ["--precision", 95], "above 0 and below 1"),
        ("term,id\nrot,P:6\n", ["--precision", "high"], "above 0 and below 1"),
        ("term,id\nrot,P:6\n", ["--precision", 0], "above 0 and below 1"),
        ("term,id\nrot,P:1\n", ["--precision", 0.9], "No answer"),
        ("start,text,id,document_text\n,,,Some rot.\n", ["--precision", 0.9], "no right mention"),
        ("term\nrot\nwilting\n", [], "no column has ids"),
        ("term,note\nrot,wet\n", [], "no column has ids"),
        ("term,label\nrot,Q:6\n", [], "none of its ids"),
        ("term,id\nrot,P:6\n", ["--no-nested"], "has no --nested"),
        ("term,id\nrot,P:6\n", ["--precision", 0.9, "--min-confidence", 0.5], "one of them"),
    ],
)
def test_bad_input_is_named(plants, encoder, cli, write, rows, flags, message):
    outcome = cli("evaluate", plants, write("t.csv", rows), "--encoder", encoder, *flags)
    assert outcome.status == 2 and message in outcome.err


def test_a_model_with_no_confidence_has_no_threshold(quick_model):
    with pytest.raises(KnowgraftError, match="gives no confidence"):
        knowgraft.evaluate(quick_model("regression"), "unread.csv", precision=0.9)
