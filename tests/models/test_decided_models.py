"""A model keeps its decisions, obeys later ones, and keeps both with an edited graph."""

import json

import pytest

import knowgraft
from knowgraft import KnowgraftError

import garden
import toy
from helpers import QUICK

TEXT = "We saw leaf rust today. One bed has black spots again. There is grey fuzz by the wall."
DECISIONS = {"black spot": "P:5", "grey fuzz": "P:8", "leaf rust": None}
DECIDED = [("black spots", "P:5", 1), ("grey fuzz", "P:8", 1)]
HEADER = "code,caption,remark\n"
ROWS = "M1,centrifugal pump,\nM2,gate valve,\nM3,unit,\n"


def spans(model, **options):
    (prediction,) = model.predict(TEXT, **options)
    return [(span["text"], span["id"], span["confidence"]) for span in prediction.answer]


def linked(text, graph):
    return [(m["text"], m["id"]) for m in knowgraft.link(text, graph, nested=False)]


def test_decisions_overrule_a_tagger(quick_model, cli, write):
    model = knowgraft.load(quick_model("tagging"))
    assert spans(model, decisions=DECISIONS) == DECIDED
    assert [text for text, _, _ in spans(model)] == ["leaf rust", "grey fuzz"]
    table = write("decisions.csv", "term,id\nblack spot,P:5\n")
    printed = cli("predict", quick_model("tagging"), "--text", TEXT, "--decisions", table, "--json")
    found = json.loads(printed.out)[0]["answer"][1]
    assert (found["text"], found["label"], found["negated"]) == ("black spots", "disease", False)


@pytest.mark.slow
def test_a_tagger_keeps_the_decisions_that_it_was_trained_with(encoder, tmp_path):
    how = {"graphs": garden.build(tmp_path), "method": "lexicon", "encoder": encoder}
    knowgraft.train(garden.documents(12), decisions=DECISIONS, out=tmp_path / "model", **how)
    model = knowgraft.load(tmp_path / "model")
    assert spans(model) == DECIDED
    assert spans(model, decisions={"grey fuzz": None}) == DECIDED[:1]
    assert knowgraft.lookup("black spots", model=model)[0]["answer"] == "P:5"
    edited = [node for node in garden.NODES if node["id"] not in ("P:5", "P:8")]
    edited.append({"id": "P:50", "name": "scab", "alt_ids": ["P:5"]})
    assert spans(model.with_graphs(edited))[0] == ("black spots", "P:50", 1)


def test_a_text_that_is_a_decided_phrase_gets_its_label(quick_model):
    model = knowgraft.load(quick_model("classification"))
    first, last = model.labels[0], model.labels[-1]
    decisions = {"zork": first, "blip": last, "spam": None}
    found = model.predict(["Zork", "blips", "spam"], decisions=decisions)
    assert [(one.answer, one.confidence) for one in found] == [(first, 1), (last, 1), (None, None)]


@pytest.mark.slow
def test_a_network_sees_the_decided_links(kind_model):
    model, name = knowgraft.load(kind_model), toy.SEEN[0]
    (mention,) = model.explain(f"{name}")["mentions"]
    id = model.graphs[0].entity(model.graphs[0].find(name)[0]).id
    decided = model.with_decisions({name: None, "zork": id})
    assert [one["text"] for one in decided.explain(f"{name} zork")["mentions"]] == ["zork"]
    assert mention["text"] == name


@pytest.mark.slow
def test_a_saved_pipeline_and_a_mapper_obey_decisions(write, tmp_path, quick_model):
    import spacy

    table = write("decisions.csv", "term,id\nblack spot,P:5\n")
    sources = {"graph": str(garden.build(tmp_path).path), "model": str(quick_model("tagging"))}
    mapper = knowgraft.BatchMapper(model=sources["model"], decisions=table)
    assert mapper({"text": ["black spots"]})["answer"].to_pylist()[0][0]["id"] == "P:5"
    for name, path in sources.items():
        nlp = spacy.blank("en")
        nlp.add_pipe("knowgraft", config={name: path, "decisions": str(table)})
        nlp.to_disk(tmp_path / f"with-{name}")
    table.unlink()
    for name in sources:
        (entity,) = spacy.load(tmp_path / f"with-{name}")("We saw black spots.").ents
        assert (entity.text, entity.kb_id_) == ("black spots", "P:5")


def test_a_model_without_a_graph_refuses_decisions(encoder):
    with pytest.raises(KnowgraftError, match="there is none"):
        knowgraft.train(toy.kind_rows(toy.SEEN, 1), encoder=encoder, decisions={"a": "b"}, **QUICK)


@pytest.fixture
def parts(write, tmp_path):
    return knowgraft.build_graph(
        write("parts.csv", HEADER + ROWS),
        tmp_path / "graph",
        id_column="code",
        name_column="caption",
        definition_column="remark",
        aliases=write("aliases.csv", "concept_id,title\nM1,pmp\nM2,centrifugal pump\n"),
        never_link=write("never.txt", "units\n"),
    )


def test_aliases_and_terms_never_to_link_are_decisions(parts):
    assert linked("Title: PMPs, a unit, a centrifugal pump", parts) == [
        ("PMPs", "M1"),
        ("centrifugal pump", "M2"),
    ]
    assert parts["M1"].aliases == ["pmp"]
    assert knowgraft.link("unit", parts, approximate=False) == []
    assert [m["id"] for m in knowgraft.link("unit", parts, decisions={"unit": "M3"})] == ["M3"]


def test_an_alias_of_two_entities_is_a_name_of_both(write):
    aliases = write("aliases.csv", "M1,part\nM2,part\n")
    graph = knowgraft.open_graph(
        write("parts.csv", "id,name\nM1,pump\nM2,valve\n"), aliases=aliases
    )
    (mention,) = knowgraft.link("a part", graph, approximate=False)
    assert {candidate["id"] for candidate in mention["candidates"]} == {"M1", "M2"}


@pytest.mark.slow
def test_an_edited_source_is_built_as_the_old_one_was(parts, write, encoder):
    how = {"task": "classification", "labels": "all", "fast": True, "encoder": encoder}
    model = knowgraft.train(graphs=parts, **how)
    edited = write("new/parts.csv", HEADER + ROWS + "M4,gasket,a seal\n")
    (graph,) = model.with_graphs(edited).graphs
    assert linked("A pmp, a unit, a gasket", graph) == [("pmp", "M1"), ("gasket", "M4")]
    assert graph["M1"].aliases == ["pmp"] and graph["M4"].definition == "a seal"
