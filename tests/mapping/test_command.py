"""`knowgraft lookup` on users' files."""

import csv
import json

import pandas as pd
import pyarrow.parquet as pq
import pytest
import yaml

import knowgraft

import toy
from helpers import jsonl

TABLE = "id,term\na,pnuemonia\nb,\nc,=budget review\nd,recurrent pneumonia\ne,renal stone\n"
IDS = ["X:03", None, None, "X:03", "X:05"]


def test_one_term_as_json_and_for_people(look_up):
    (answer,) = look_up("--text", "pnuemonia", "--json", "--candidates", 2).json
    assert (answer["id"], answer["text"], answer["answer"]) == (0, "pnuemonia", "X:03")
    assert answer["confidence"] > 0.8 and len(answer["candidates"]) == 2
    assert answer["candidates"][0]["label"] == "pneumonia"
    assert "broader than the term" in look_up("--text", "recurrent pneumonia").out
    assert "Nothing fits" in look_up("--text", "").out


def test_a_table_keeps_its_ids_and_its_blank_rows(look_up, write):
    answers = look_up(write("terms.csv", TABLE), "--json").json
    assert [(answer["id"], answer["answer"]) for answer in answers] == list(
        zip("abcde", IDS, strict=True)
    )
    assert look_up(write("terms.csv", TABLE)).out.splitlines()[0].startswith("a\tpnuemonia\tX:03\t")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("terms.txt", "\npneumonia\n \nkidney stone\ndiabetes\n\n"),
        ("terms.csv", 'term\r\n""\r\npneumonia\r\n\r\n"kidney\r\nstone"\r\ndiabetes\r\n'),
    ],
)
def test_answers_line_up_with_a_lone_column_that_has_gaps(look_up, write, name, content):
    answers = look_up(write(name, content), "--json").json
    assert [(a["id"], a["answer"]) for a in answers] == [
        *enumerate([None, "X:03", None, "X:05", "X:09"])
    ]


def test_each_span_of_a_corpus_is_a_term_and_its_ids_are_checked(look_up, write, notes):
    corpus = "7|t|Wilson disease (WD).\n7|a|WD and gout.\n"
    corpus += "7\t21\t23\tWD\tDisease\tOLD:907\n7\t28\t32\tgout\tDisease\tX:99\n"
    answers = look_up(write("corpus.txt", corpus), "--json").json
    assert [(a["id"], a["start"], a["answer"]) for a in answers] == [
        ("7", 21, "X:07"),
        ("7", 28, None),
    ]
    assert "Of 2 terms that come with ids, 1 got" in notes.text and "times: X:99" in notes.text


@pytest.mark.parametrize("suffix", ["jsonl", "json", "csv", "tsv", "parquet"])
def test_answers_go_to_a_file(look_up, write, tmp_path, suffix):
    out = tmp_path / f"answers.{suffix}"
    assert look_up(write("terms.csv", TABLE), "--out", out).status == 0
    if suffix == "parquet":
        rows = pq.read_table(out).to_pylist()
    elif suffix.startswith("json"):
        text = out.read_text()
        rows = json.loads(text) if suffix == "json" else [*map(json.loads, text.splitlines())]
    else:
        rows = list(
            csv.DictReader(
                out.read_text().splitlines(), dialect="excel-tab" if suffix == "tsv" else "excel"
            )
        )
        assert rows[2]["text"] == "'=budget review"
    assert [row["answer"] or None for row in rows] == IDS


def read_sssom(path):
    lines = path.read_text().splitlines()
    about = yaml.safe_load("\n".join(line[2:] for line in lines if line.startswith("#")))
    return about, list(csv.DictReader((x for x in lines if x[0] != "#"), dialect="excel-tab"))


def test_sssom_says_how_each_term_maps(look_up, write, tmp_path):
    out = tmp_path / "terms.sssom.tsv"
    assert look_up(write("terms.csv", TABLE), "--out", out, "--to", "sssom").status == 0
    about, rows = read_sssom(out)
    assert set(about["curie_map"]) == {"term", "graph", "X"}
    assert [row["object_id"] for row in rows] == [id or "sssom:NoTermFound" for id in IDS]
    assert [rows[row]["predicate_id"] for row in (0, 3, 4)] == [
        "skos:closeMatch",
        "skos:broadMatch",
        "skos:closeMatch",
    ]


def test_sssom_gives_every_kind_of_id_a_prefix(encoder, tmp_path):
    ids = ["http://purl.obolibrary.org/obo/CL_0000540", "https://shop.test/parts#bolt", "hex nut"]
    names = ["neuron", "bolt", "nut"]
    graph = [{"id": id, "name": name, "synonyms": ""} for id, name in zip(ids, names, strict=True)]
    knowgraft.lookup_to(tmp_path / "out.tsv", names, graph, to="sssom", encoder=encoder)
    about, rows = read_sssom(tmp_path / "out.tsv")
    parts = [row["object_id"].split(":") for row in rows]
    assert [about["curie_map"][prefix] + code for prefix, code in parts[:2]] == ids[:2]
    assert parts[2] == ["node", "hex%20nut"] and "node" in about["curie_map"]


def test_a_model_without_an_index_uses_its_graph_and_is_left_as_it_was(cli, kind_model, encoder):
    before = sorted(kind_model.rglob("*"))
    name = toy.UNSEEN[0]
    outcome = cli("lookup", "--model", kind_model, "--text", name, "--encoder", encoder, "--json")
    assert outcome.json[0]["answer"] == name and sorted(kind_model.rglob("*")) == before
    assert knowgraft.lookup(name, model=knowgraft.load(kind_model), encoder=encoder) == outcome.json


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--text flu", "either --graph or --model"),
        ("--text flu --graph g.obo --model m", "either --graph or --model"),
        ("--graph g.obo", "either a data file or --text"),
        ("terms.csv --text flu --graph g.obo", "either a data file or --text"),
        ("missing.csv --graph g.obo", "missing.csv"),
        ("spans.jsonl --graph g.obo", "spans.jsonl, line 2"),
        ("terms.csv --graph g.obo --to sssom", "--out"),
        ("terms.csv --graph g.obo --out x.tsv --to bart", "expected one of: sssom"),
        ("terms.csv --graph g.obo --out x.docx", "ends in .jsonl"),
        ("terms.csv --graph g.obo --out spans.jsonl", "already exists"),
        ("terms.csv --graph g.obo --out terms.csv --force", "would replace the input"),
        ("terms.csv --graph g.obo --max-characters 15", "terms.csv, line 5: a term of 19"),
        ("terms.csv --graph g.obo --candidates 0", "at least 1"),
    ],
)
def test_mistakes_are_reported_before_the_graph_is_opened(
    cli, write, tmp_path, monkeypatch, words, message
):
    monkeypatch.chdir(tmp_path)
    write("terms.csv", TABLE)
    write("spans.jsonl", jsonl({"text": "has flu", "start": 4, "end": end} for end in (7, 70)))
    outcome = cli("lookup", *words.split())
    assert (outcome.status, outcome.out) == (2, "") and message in outcome.err


def test_a_tagger_looks_up_with_the_names_that_it_learnt(cli, ailments, encoder, tmp_path):
    span = {"start": 4, "end": 18, "label": "ailment", "id": "X:09"}
    rows = [
        {"text": f"Has sugar sickness since {year}.", "spans": [span]} for year in range(2000, 2006)
    ]
    knowgraft.train(
        rows, graphs=ailments, encoder=encoder, method="lexicon", out=tmp_path / "model"
    )
    (answer,) = cli(
        "lookup", "--model", tmp_path / "model", "--text", "suger sickness", "--json"
    ).json
    assert (answer["answer"], answer["reason"]) == ("X:09", "spelling")


def test_answers_for_a_column_or_a_frame_keep_its_index(index):
    frame = pd.DataFrame({"code": [7, 8, 9], "said": ["pnuemonia", None, "renal stone"]})
    frame = frame.convert_dtypes().set_axis(["x", "y", "x"])
    for terms, options in [
        (frame["said"], {}),
        (frame[["said"]], {}),
        (frame, {"text_columns": "said"}),
    ]:
        answers = knowgraft.lookup(terms, index, **options).to_pandas()
        assert answers.index.equals(frame.index)
        assert answers[["confidence", "broader"]].dtypes.tolist() == [float, bool]
        assert answers["answer"].fillna("").tolist() == ["X:03", "", "X:05"]


@pytest.mark.parametrize(
    ("name", "options"),
    [("out.csv", {"keep": True}), ("out.tsv", {"to": "sssom"}), ("out.txt", {"to": "pubtator"})],
)
def test_saved_answers_equal_streamed_ones(index, write, tmp_path, name, options):
    terms, out = write("terms.csv", TABLE), tmp_path / name
    knowgraft.lookup_to(out, terms, index, **options)
    streamed = out.read_bytes()
    out.write_text("old")
    knowgraft.lookup(terms, index).save(out, force=True, **options)
    assert out.read_bytes() == streamed


def test_half_a_character_does_not_stop_the_frame(index):
    assert len(knowgraft.lookup(["pneumonia \ud83d"], index).to_pandas()) == 1
