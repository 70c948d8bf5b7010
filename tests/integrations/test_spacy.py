"""The spaCy component."""

import pickle
import shutil

import pytest
import spacy
from spacy.lang.en import English
from spacy.tokens import Doc, DocBin, Span

import knowgraft
from knowgraft.integrations.pipeline_annotator import PipelineAnnotator

import garden
from helpers import python

TEXT = "😀 The root rot, then powdery mildw and grey fuzz."


def pipeline(**config):
    nlp = spacy.blank("en")
    nlp.add_pipe("knowgraft", config=config)
    return nlp


def named(spans):
    return [(span.text, span.kb_id_) for span in spans]


@pytest.mark.slow
def test_spacy_finds_the_factory_and_pays_little_for_it():
    code = """
import sys, spacy
assert spacy.blank("en").has_factory("knowgraft")
print(*(name for name in sys.modules if name.startswith("knowgraft.graph")))
"""
    assert python(f"import sys; sys.modules['torch'] = None\n{code}").strip() == ""


@pytest.mark.parametrize("approximate", [False, True])
def test_outermost_mentions_are_entities_and_nested_ones_are_in_the_group(plants, approximate):
    doc = pipeline(graph=str(plants.path), approximate=approximate)(TEXT)
    misspelt = [("powdery mildw", "P:3")] * approximate
    assert named(doc.ents) == [("root rot", "P:2"), *misspelt]
    assert named(doc.spans["knowgraft"]) == [("root rot", "P:2"), ("rot", "P:6"), *misspelt]
    linked = knowgraft.link(TEXT, plants, approximate=approximate)[0]
    (back,) = DocBin(docs=[doc], store_user_data=True).get_docs(doc.vocab)
    first = back.ents[0]
    assert (first.label_, first._.kb_name) == ("garden", "root rot")
    assert (
        first._.kb_confidence == linked["confidence"] == doc.spans["knowgraft"].attrs["scores"][0]
    )


@pytest.mark.parametrize("overwrite", [True, False])
def test_other_components_entities_stay_unless_they_overlap(plants, overwrite):
    nlp = pipeline(graph=str(plants.path), overwrite_ents=overwrite, label="DISEASE")
    doc = nlp.make_doc("Kew has root rot")
    doc.ents = [Span(doc, 0, 1, "ORG"), Span(doc, 2, 3, "PART")]
    assert [e.label_ for e in nlp(doc).ents] == ["ORG", "DISEASE" if overwrite else "PART"]


def test_pipe_works_in_batches(plants, monkeypatch):
    sizes, call = [], PipelineAnnotator.__call__
    monkeypatch.setattr(
        PipelineAnnotator, "__call__", lambda m, t: sizes.append(len(t)) or call(m, t)
    )
    nlp, texts = pipeline(graph=str(plants.path)), [row["text"] for row in garden.documents(9)]
    docs = list(nlp.pipe([*texts, ""], batch_size=4))
    assert sizes == [4, 4, 2]
    copy = pickle.loads(pickle.dumps(nlp))
    assert [named(doc.ents) for doc in docs] == [named(copy(text).ents) for text in [*texts, ""]]


@pytest.mark.parametrize("source", ["graph", "model"])
def test_a_saved_pipeline_needs_no_other_file(plants, quick_model, tmp_path, source):
    original = plants.path if source == "graph" else quick_model("tagging")
    nlp = pipeline(**{source: str(shutil.copytree(original, tmp_path / "source"))})
    found = named(nlp(TEXT).ents)
    assert (("grey fuzz", "P:3") in found) == (source == "model") and ("root rot", "P:2") in found
    nlp.to_disk(tmp_path / "saved")
    shutil.rmtree(tmp_path / "source")
    spacy.load(tmp_path / "saved").to_disk(tmp_path / "saved")
    moved = (tmp_path / "saved").rename(tmp_path / "moved")
    assert named(spacy.load(moved)(TEXT).ents) == found


def test_a_classifier_sets_cats(quick_model):
    folder, text = quick_model("classification"), "a late parcel"
    (predictions,) = knowgraft.load(folder).predict([text])
    assert pipeline(model=str(folder))(text).cats == predictions.probabilities


def test_what_a_pipeline_cannot_take_is_refused(quick_model):
    with pytest.raises(knowgraft.KnowgraftError, match="either a graph or a model"):
        pipeline()
    with pytest.raises(knowgraft.KnowgraftError, match="the task relation"):
        pipeline(model=str(quick_model("relation")))("a text")


def test_spans_have_their_statuses():
    nlp = spacy.blank("en")
    nlp.add_pipe("knowgraft", config={"graph": [{"id": "D1", "name": "pneumonia"}]})
    denied, stated = nlp("No pnuemonia then. She has pneumonia.").ents
    assert (denied._.negated, stated._.negated, stated._.other_person) == (True, False, False)
    assert denied._.cues == [{"text": "No", "start": 0, "end": 2, "status": "negated"}]


@pytest.fixture
def two_graphs(write):
    planets = write("planets.csv", "id,name,synonyms\nA1,Mercury planet,mercury\nA2,Venus,\n")
    metals = write("metals.csv", "id,name,synonyms\nB1,Quicksilver,mercury\nA2,Copper,Venus\n")
    return pipeline(graph=[str(planets), str(metals)], approximate=False)


def test_spans_of_the_same_words_each_have_their_own_node(two_graphs):
    doc = Doc.from_docs([two_graphs("Look up."), two_graphs("We saw mercury and Venus.")])
    (stored,) = DocBin(docs=[doc], store_user_data=True).get_docs(doc.vocab)
    planets, metals = (
        [("A1", "Mercury planet"), ("A2", "Venus")],
        [("B1", "Quicksilver"), ("A2", "Copper")],
    )
    for one in (doc, stored):
        assert [(span.kb_id_, span._.kb_name) for span in one.ents] == planets
        assert {(s.kb_id_, s._.kb_name) for s in one.spans["knowgraft"]} == {*planets, *metals}
    span = doc.spans["knowgraft"][0]
    span.label_ = "BODY"
    span._.negated = True
    assert (span._.kb_name, span._.negated) == ("Mercury planet", True)


def test_existing_entities_stand(two_graphs):
    doc = two_graphs.make_doc("Venus Williams saw mercury.")
    doc.ents = [Span(doc, 0, 2, "PERSON")]
    assert named(two_graphs(doc).ents) == [("Venus Williams", ""), ("mercury", "A1")]


@pytest.mark.parametrize("source", ["graph", "model"])
def test_bytes_and_pickles_need_no_other_file(plants, quick_model, tmp_path, source):
    original = plants.path if source == "graph" else quick_model("tagging")
    nlp = pipeline(**{source: str(shutil.copytree(original, tmp_path / "source"))})
    found, content, pickled = named(nlp(TEXT).ents), nlp.to_bytes(), pickle.dumps(nlp)
    shutil.rmtree(tmp_path / "source")
    for copy in (English.from_config(nlp.config).from_bytes(content), pickle.loads(pickled)):
        assert named(copy(TEXT).ents) == found != []


def test_cue_files_are_saved_too(plants, write, tmp_path):
    cues = write("cues.ini", "[en]\nnegated before = zilch\n")
    nlp = pipeline(graph=str(plants.path), approximate=False, options={"cues": [str(cues)]})
    nlp.to_disk(tmp_path / "saved")
    cues.unlink()
    assert spacy.load(tmp_path / "saved")("Zilch root rot.").ents[0]._.negated
