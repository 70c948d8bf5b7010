"""What look-up answers, with an encoder too small to know any English."""

import json

import numpy as np
import pytest

import knowgraft
from knowgraft.mapping.context import spelt_out

from helpers import public_data


def one(term, index, **options):
    (answer,) = knowgraft.lookup(term, index, **options)
    return answer


@pytest.mark.parametrize(
    ("term", "id", "reason"),
    [
        ("pneumonia", "X:03", "exact"),
        ("  Renal   CALCULUS ", "X:05", "exact"),
        ("kidney stones", "X:05", "variant"),
        ("renal calculi", "X:05", "variant"),
        ("Tumours of the kidney", "X:06", "variant"),
        ("type II diabetes", "X:11", "variant"),
        ("meniere disease", "X:14", "variant"),
        ("α-thalassaemia", "X:15", "variant"),
        ("heartburn", "X:16", "variant"),
        ("shingles", "X:17", "variant"),
        ("pnuemonia", "X:03", "spelling"),
        ("kidny stone", "X:05", "spelling"),
        ("hipothermmia", "X:13", "spelling"),
        ("renal stone", "X:05", "meaning"),
        ("EG tumor", "X:18", "meaning"),
        ("X:07", "X:07", "exact"),
        ("old:907", "X:07", "exact"),
    ],
)
def test_a_term_gets_its_id_and_the_reason(index, term, id, reason):
    answer = one(term, index)
    assert (answer["answer"], answer["reason"], answer["text"]) == (id, reason, term)
    scores = [candidate["score"] for candidate in answer["candidates"]]
    assert answer["candidates"][0]["id"] == id and scores == sorted(scores, reverse=True)
    assert len({candidate["id"] for candidate in answer["candidates"]}) == len(scores)


@pytest.mark.parametrize(
    ("term", "id"), [("recurrent pneumonia", "X:03"), ("diabetes type 7", "X:09")]
)
def test_a_term_more_specific_than_any_node_gets_the_nearest_broader_one(index, term, id):
    answer = one(term, index)
    assert (answer["answer"], answer["broader"]) == (id, True)
    assert not one(answer["label"], index)["broader"]


def test_a_word_that_most_names_have_makes_no_term_more_specific(index):
    answer = one("pneumonia disease", index)
    assert (answer["answer"], answer["broader"]) == ("X:03", False)


def test_nothing_fits_a_foreign_term_but_candidates_are_listed(index):
    answer = one("quarterly budget review", index)
    assert (answer["answer"], answer["reason"]) == (None, None)
    assert answer["confidence"] < 0.1 and len(answer["candidates"]) == 5


def test_blank_terms_give_null_in_their_places(index):
    answers = knowgraft.lookup(["", "pneumonia", " \t", None, float("nan")], index)
    assert [answer["answer"] for answer in answers] == [None, "X:03", None, None, None]
    assert [answer["id"] for answer in answers] == [0, 1, 2, 3, 4]
    assert all((a["confidence"], a["candidates"]) == (0, []) for a in answers if not a["answer"])
    assert one("", index)["answer"] is None and knowgraft.lookup([], index) == []


@pytest.mark.parametrize("term", ["?!", "\ud83d", "\0", "肺炎", "😀 🫁", "the", "'s", "x" * 2000])
def test_odd_terms_give_null(index, term):
    answer = one(term, index)
    assert answer["answer"] is None
    json.dumps(answer, allow_nan=False)


def test_placeholders_fit_only_a_node_of_that_name(encoder):
    triples = [("tumor of unknown site", "is_a", "other")]
    answers = knowgraft.lookup(["Unknown", "N/A", "Other"], triples, encoder=encoder)
    assert [answer["answer"] for answer in answers] == [None, None, "other"]


def test_a_name_of_two_nodes_halves_the_confidence(index):
    shared, own = one("cold", index), one("hypothermia", index)
    assert {candidate["id"] for candidate in shared["candidates"][:2]} == {"X:12", "X:13"}
    assert 0.3 < shared["confidence"] < 0.75 < own["confidence"]
    assert one("cold", index, min_confidence=0.75)["answer"] is None


def test_the_texts_definition_of_an_abbreviation_overrules_the_graph(index):
    text = "Wilson disease (WD) is rare. WD is inherited."
    answer = one([{"text": text, "start": 29, "end": 31}], index)
    assert (answer["text"], answer["expanded"], answer["answer"]) == (
        "WD",
        "Wilson disease",
        "X:07",
    )
    assert (answer["start"], answer["end"]) == (29, 31)
    assert one("WD", index)["answer"] == "X:08"


def test_abbreviations_are_spelt_out_inside_terms_and_inside_each_other():
    text = "Familial polyposis (FP) and attenuated FP (AFP). Severe AFPs, FPX."
    spans = [(text.index(term), text.index(term) + len(term)) for term in ("Severe AFPs", "FPX")]
    assert spelt_out(text, [*spans, (0, 23)]) == [
        "Severe attenuated Familial polyposis",
        "FPX",
        "Familial polyposis",
    ]


def test_the_words_around_a_term_choose_between_candidates(index):
    for organ, id in ("kidney", "X:06"), ("embryonic germ", "X:18"):
        scores = [
            dict(zip(found.nodes[0], found.scores[0], strict=True))[index.graph.index(id)]
            for found in (index.search(["tumor"], contexts=[c]) for c in ("", f"{organ} tissue"))
        ]
        assert scores[0] < scores[1]


def test_an_answer_does_not_depend_on_the_other_terms(index):
    terms = ["renal stone", "pnuemonia", "", "lung", "WD", "renal stone", "wd", "heartburn"]
    together = index.search(terms)
    for row, term in enumerate(terms):
        alone = index.search([term])
        assert alone.nodes[0].tolist() == together.nodes[row].tolist()
        np.testing.assert_allclose(alone.confidence[0], together.confidence[row], atol=1e-5)


@pytest.mark.parametrize("family", ["bert", "roberta", "xlm-roberta"])
def test_a_graph_without_synonyms_or_parents_works(family, encoder_of):
    triples = [
        ("steel bolt", "fits", "hex nut"),
        ("copper pipe", "fits", "C++"),
        ("C", "fits", "C#"),
    ]
    answers = knowgraft.lookup(
        ["bolts, steel", "coper pipe", "c++"], triples, encoder=encoder_of(family)
    )
    assert [answer["label"] for answer in answers] == ["steel bolt", "copper pipe", "C++"]


def test_a_graph_in_another_language_is_inflected_by_its_rules(encoder):
    triples = [("rotes Haus", "neben", "alter Baum"), ("大学", "neben", "rotes Haus")]
    answers = knowgraft.lookup(["rote Häuser", "大学"], triples, language="de", encoder=encoder)
    assert [(a["label"], a["reason"]) for a in answers] == [
        ("rotes Haus", "variant"),
        ("大学", "exact"),
    ]


@pytest.mark.pretrained
@pytest.mark.slow
def test_a_real_ontologys_synonyms_teach_paraphrases():
    graph = public_data("graphs/cell_ontology/cl.jsonl.gz")
    answers = knowgraft.lookup(["heart muscle fibres", "red blood corpuscles", "tax return"], graph)
    assert [answer["label"] for answer in answers] == ["cardiac muscle cell", "erythrocyte", None]


def test_a_name_without_a_word_fits_nothing(edited_ailments, encoder):
    graph = edited_ailments(
        lambda _: [("X:01", "gout", ["-", "_"], ""), ("X:02", "flu", ["/"], "")]
    )
    index = knowgraft.open_index(graph, encoder=encoder).with_names([("--", 0)])
    answers = knowgraft.lookup(["", "-", "gout", "bird flu"], index)
    assert [answer["answer"] for answer in answers] == [None, None, "X:01", "X:02"]


def test_every_name_finds_its_own_node_as_exact(index):
    graph = index.graph
    names = [
        (name, e.id) for e in map(graph.entity, range(len(graph))) for name in (e.label, *e.aliases)
    ]
    answers = knowgraft.lookup([name for name, _ in names], index)
    assert {answer["reason"] for answer in answers} == {"exact"}
    assert all((answer["text"], answer["answer"]) in names for answer in answers)


@pytest.mark.parametrize("term", ["hyperthermia", "apneumonia"])
def test_an_opposite_is_not_a_misspelling(index, term):
    answer = one(term, index)
    assert (
        answer["reason"] != "spelling"
        and answer["confidence"] < one("hypothermya", index)["confidence"]
    )


def test_many_batches_give_what_one_gives(index, monkeypatch):
    terms = [
        f"{word} {name}" for word in ("", "mild", "renal") for name in index.graph.column("label")
    ]
    whole = index.search(terms)
    monkeypatch.setattr("knowgraft.mapping.index._WORK_PER_BATCH", 500)
    parts = index.search(terms)
    assert parts.nodes.tolist() == whole.nodes.tolist()
    np.testing.assert_allclose(parts.confidence, whole.confidence, atol=1e-5)
