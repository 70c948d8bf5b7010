"""`knowgraft.facts` and the command."""

import csv
import json

import pandas as pd
import pytest

import knowgraft

from helpers import python

ANIMALS = [
    ("poodle", "subclass_of", "dog"),
    ("dog", "subclass_of", "mammal"),
    ("dog", "AtLocation", "kennel"),
    ("dog", "CapableOf", "guard a house"),
    ("dog", "CapableOf", "pull a sledge"),
    ("straw", "AtLocation", "kennel"),
    ("aspirin", "treats", "fever"),
]
SHOP = """id,name,synonyms,category,definition
1,Halden 40,H-Forty,kettle,A jug that boils water. It comes with a base.
2,Arvik 10,,kettle,
3,Corvo,,drink,A dry red wine from the south.
4,Corvo,,drink,A small island in the ocean.
"""


def sentences(text, graph=ANIMALS, **options):
    return [fact["text"] for fact in knowgraft.facts(text, graph, **options)]


@pytest.fixture
def shop(write):
    return write("shop.csv", SHOP)


def test_a_tie_comes_first_and_says_where_its_ends_are():
    text = "😀 Does Aspirin help a dog with a fever?"
    first = knowgraft.facts(text, ANIMALS)[0]
    assert (first["text"], first["kind"]) == ("aspirin treats fever.", "tie")
    assert [(text[m["start"] : m["end"]], m["id"]) for m in first["mentions"]] == [
        ("Aspirin", "aspirin"),
        ("fever", "fever"),
    ]


@pytest.mark.parametrize(
    ("texts", "tie"),
    [
        (("I saw a poodle", "I saw a mammal"), "poodle is a kind of mammal."),
        (("I saw a mammal", "I saw a poodle"), "mammal includes poodle."),
        (("kennel", "Where do dogs sleep?"), "dog is found at kennel."),
        (("straw", "a dog"), "straw is found at kennel, and dog is found at kennel."),
    ],
)
def test_what_ties_two_texts(texts, tie):
    assert sentences(texts, background=False) == [tie]


def test_an_edge_is_stated_once():
    found = sentences(("kennel", "dog"), count=10)
    assert found.count("dog is found at kennel.") == 1
    assert len(found) == len(set(found)) > 1


@pytest.mark.parametrize(
    ("word", "ability"), [("sledge", "pull a sledge"), ("house", "guard a house")]
)
def test_the_context_chooses_among_an_entitys_facts(word, ability):
    assert sentences(f"The dog by the {word}", count=1) == [f"dog can {ability}."]


@pytest.mark.parametrize(("word", "other"), [("island", "wine"), ("wine", "island")])
def test_the_context_chooses_one_sense(word, other, shop):
    found = " ".join(sentences(f"Tell me of the {word} Corvo", shop))
    assert word in found
    assert other not in found


def test_a_fact_uses_the_texts_own_name_and_a_definition_gives_the_label(shop):
    assert sentences("my h-forty leaks", shop) == [
        "H-Forty has category kettle.",
        "H-Forty: Halden 40, A jug that boils water.",
    ]
    assert sentences("my h-forty leaks", shop, definitions=False) == [
        "H-Forty has category kettle."
    ]


def test_each_mention_gets_a_fact_before_any_gets_two(shop):
    found = knowgraft.facts("Halden 40 or Arvik 10", shop, count=2)
    assert {fact["mentions"][0]["id"] for fact in found} == {"1", "2"}


def test_several_graphs_share_the_count(shop):
    found = knowgraft.facts("a poodle, an Arvik 10", [ANIMALS, shop], count=2)
    assert {fact["graph"] for fact in found} == {"table", "shop"}
    assert str(found) == "\n".join(fact["text"] for fact in found)


def test_wordnet_is_stated_upwards_in_plain_words(wordnet):
    assert (
        sentences(("a spaniel barks", "an animal barks"), wordnet)[0]
        == "spaniel is a kind of animal."
    )
    assert not any(
        "hyponym" in text or "hypernym" in text for text in sentences("dog", wordnet, count=20)
    )


@pytest.mark.parametrize("text", ["", "  ", "nothing here", (), ("", "")])
def test_no_mention_gives_no_fact(text):
    assert sentences(text) == []


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        (None, {}, "Expected a text"),
        ("dog", {"count": 0}, "at least 1"),
        ("dog", {"cont": 2}, "count"),
    ],
)
def test_bad_input_is_named(text, options, message):
    with pytest.raises(knowgraft.KnowgraftError, match=message):
        sentences(text, **options)


def test_the_command_prints_sentences_or_json(shop, cli):
    asked = "facts", "--graph", shop, "--text"
    assert cli(*asked, "the Arvik 10").out == "Arvik 10 has category kettle.\n"
    assert cli(*asked, "the Arvik 10", "--json").json == knowgraft.facts("the Arvik 10", shop)
    assert "kettle" in cli(*asked, "the Haldenn 40", "--approximate").out
    assert cli("facts", "--graph", shop).status == 2


def test_the_command_reads_and_writes_files(shop, write, cli, tmp_path):
    data = write("tickets.csv", "id,text\na,My Arvik 10 leaks\nb,Hello\n")
    asked = "facts", data, "--graph", shop
    assert cli(*asked).out == "a\tArvik 10 has category kettle.\n"
    for name in ("out.csv", "out.jsonl", "out.parquet"):
        assert cli(*asked, "--out", tmp_path / name).status == 0
    rows = list(csv.reader((tmp_path / "out.csv").read_text().splitlines()))
    assert rows == [["id", "facts"], ["a", "Arvik 10 has category kettle."], ["b", ""]]
    lines = (tmp_path / "out.jsonl").read_text().splitlines()
    assert [*map(json.loads, lines)] == cli(*asked, "--json").json
    assert cli(*asked, "--out", data, "--force").status == 2


def test_it_needs_no_torch(shop):
    code = "import sys, knowgraft; print(knowgraft.facts('Arvik 10', sys.argv[1]), 'torch' in sys.modules)"
    assert python(code, shop) == "Arvik 10 has category kettle. False\n"


def test_min_score_leaves_out_only_the_weaker_facts():
    texts = "a poodle sleeps", "a mammal sleeps"
    best, *rest = knowgraft.facts(texts, ANIMALS, count=8)
    assert rest
    assert sentences(texts, count=8, min_score=best["score"] - 1e-3) == [best["text"]]
    assert sentences(texts, count=8, min_score=best["score"] + 1e-3) == []


def test_a_list_is_many_inputs_and_a_tuple_is_one():
    inputs = ["a poodle", None, ("straw", "a dog")]
    found = knowgraft.facts(inputs, ANIMALS)
    assert found == [knowgraft.facts(one or "", ANIMALS) for one in inputs]
    assert found[0] and not found[1] and found[2][0]["kind"] == "tie"
    with pytest.raises(knowgraft.KnowgraftError, match="a tuple of texts"):
        knowgraft.facts(("dog", ["cat"]), ANIMALS)


def test_a_columns_facts_join_back_and_save_as_the_command_does(shop, tmp_path):
    column = pd.Series(["My Arvik 10 leaks", None], index=["a", "b"])
    found = knowgraft.facts(column, shop)
    assert found.to_pandas()["facts"].to_dict() == {"a": "Arvik 10 has category kettle.", "b": ""}
    found.save(tmp_path / "saved.csv")
    knowgraft.facts_to(tmp_path / "streamed.csv", column, shop)
    assert (tmp_path / "saved.csv").read_text() == (tmp_path / "streamed.csv").read_text()
    with pytest.raises(knowgraft.KnowgraftError, match="cannot be written as brat"):
        found.save(tmp_path / "brat", to="brat")
