"""Decisions overrule both linkers, and similar phrases gain from them."""

import json
import pickle

import pytest

import knowgraft
from knowgraft.linking.link import LinkJob

NAMES = ["abdominal pain", "disease", "heart disease", "heart", "ultrasound", "cold", "common cold"]
NAMES += ["cold sore", "sore", "kidney stone", "kid. st."]
BOTH = pytest.mark.parametrize("approximate", [False, True])


@pytest.fixture(scope="module")
def graph():
    return knowgraft.open_graph([{"id": f"X:{n}", "name": one} for n, one in enumerate(NAMES, 1)])


def outer(text, graph, decisions, approximate=True):
    found = knowgraft.link(text, graph, decisions=decisions, approximate=approximate, nested=False)
    return [(mention["text"], mention["id"]) for mention in found]


@BOTH
def test_a_decided_phrase_links_in_every_form_with_its_statuses(graph, approximate):
    text = "No tummy ache. TUMMY ACHES, <b>Tummy</b>-ache. A tummy, ache."
    found = knowgraft.link(text, graph, decisions={"tummy ache": "X:1"}, approximate=approximate)
    assert [m["text"] for m in found] == ["tummy ache", "TUMMY ACHES", "Tummy</b>-ache"]
    assert {(m["id"], m["confidence"], m["match"]) for m in found} == {("X:1", 1, "decided")}
    assert [m["negated"] for m in found] == [True, False, False]


@BOTH
@pytest.mark.parametrize(
    ("text", "decisions", "expected"),
    [
        ("The US told us of US2.", {"US": "X:5"}, [("US", "X:5")]),
        ("A U.S. scan", {"U.S.": "X:5"}, [("U.S.", "X:5")]),
        ("A kid. st. passed", {"kid. st": "X:9"}, [("kid. st.", "X:9")]),
        ("PLEASE TELL US MORE", {"US": "X:5"}, []),
        ("Colds recur.", {"cold": "X:7"}, [("Colds", "X:7")]),
        ("A cold, a cold sore.", {"cold": "X:7"}, [("cold", "X:7"), ("cold sore", "X:8")]),
        ("Diseases, as heart disease.", {"disease": None}, [("heart disease", "X:3")]),
        ("A common cold.", {"common cold": None}, [("cold", "X:6")]),
        ("A cold sore.", {"cold sore": None, "cold": "X:7"}, [("cold", "X:7"), ("sore", "X:9")]),
        ("A common cold sore.", {"common cold": None}, [("cold sore", "X:8")]),
        ("A common cold sweat.", {"cold sweat": "X:5"}, [("cold sweat", "X:5")]),
        ("A heart scan.", {"heart scan": "X:5"}, [("heart scan", "X:5")]),
        ("A heart scan.", {"heart scan": None}, [("heart", "X:4")]),
        (
            "Tummy ache (TA). The TA eased.",
            {"tummy ache": "X:1"},
            [("Tummy ache", "X:1"), ("TA", "X:1"), ("TA", "X:1")],
        ),
    ],
)
def test_decisions_overrule_overlapping_matches(graph, approximate, text, decisions, expected):
    assert outer(text, graph, decisions, approximate) == expected


def test_a_decided_word_is_nested_in_a_longer_name(graph):
    found = knowgraft.link("A cold sore.", graph, decisions={"cold": "X:7"})
    assert ("cold", "X:7", True) in [(m["text"], m["id"], m["nested"]) for m in found]


def test_other_wordings_of_a_decided_phrase_link_approximately(graph):
    text, decisions = "An ache in the tummy, and nephrolyth.", {"tummy ache": "X:1"}
    decisions["nephrolith"] = "X:10"
    expected = [("ache in the tummy", "X:1"), ("nephrolyth", "X:10")]
    assert outer(text, graph, decisions) == expected
    assert outer(text, graph, decisions, approximate=False) == []


def test_a_rejection_lowers_the_near_variants(graph):
    text = "A stone in the kidney, and a kidny stone."
    assert len(outer(text, graph, None)) == 2
    assert outer("A stone in the kidney.", graph, {"kidney stone": None}) == []
    assert outer("A kidney stoen.", graph, {"kidney stone": None}) == []


def test_a_linker_takes_decisions(graph):
    linker = knowgraft.Linker(graph, decisions={"tummy ache": "X:1", "common cold": None})
    for one in (linker, pickle.loads(pickle.dumps(linker))):
        found = [(m.text, m.id) for m in one("Tummy aches and a common cold")]
        assert found == [("Tummy aches", "X:1"), ("cold", "X:6")]


def test_a_job_takes_further_decisions_and_keeps_its_linkers(graph):
    job = LinkJob(graph, {"decisions": {"tummy": "X:1", "heart": None}})
    later = job.with_decisions({"tummy": "X:9"})
    assert later.annotators is job.annotators
    assert [[m["id"] for m in one.mentions(["heart, tummy"])[0]] for one in (job, later)] == [
        ["X:1"],
        ["X:9"],
    ]


def test_the_flag_repeats_and_its_file_is_never_replaced(graph, tmp_path, cli):
    first, second = tmp_path / "first.csv", tmp_path / "second.csv"
    first.write_text("term,id\ntummy,X:9\nticker,X:4\n")
    second.write_text("phrase,decision\ntummy,X:1\n")
    flags = ["--graph", graph.path, "--text", "tummy, ticker", "--decisions", first]
    found = json.loads(cli("link", *flags, "--decisions", second, "--json").out)
    assert [mention["id"] for mention in found] == ["X:1", "X:4"]
    assert cli("link", *flags, "--out", first, "--force").status == 2
    assert "ticker" in first.read_text()
