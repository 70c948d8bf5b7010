"""Ids as terms, limits on the answers, other languages, and what the encoder is used for."""

import numpy as np
import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.text.compounds import split_compounds


def answers(terms, graph, **options):
    return [answer["answer"] for answer in knowgraft.lookup(terms, graph, **options)]


def test_ids_are_terms(encoder):
    ids = ["E11.9", "S93401A", "01.12", "9000417", "I10", "B12", "X1"]
    names = ["diabetes", "sprain", "rice", "cough", "hypertension", "measles", "B12 deficiency"]
    rows = [{"id": id, "name": name} for id, name in zip(ids, names, strict=True)]
    terms = ["E119", "s93.401a", "01.12", "9000417", "i10", "B12", "X1"]
    assert answers(terms, rows, encoder=encoder) == ids
    assert answers(["E11.8", "01.13", "0112", "9000418"], rows, encoder=encoder) == [None] * 4


def test_under_and_leaves_limit_the_candidates(index):
    def listed(**options):
        found = knowgraft.lookup(["cold", "lung disease", "X:13", "kidney stone"], index, **options)
        return {candidate["id"] for answer in found for candidate in answer["candidates"]}

    assert listed(under="X:02") == {"X:02", "X:03", "X:12"}
    assert listed(under=["lung disease", "X:05"], leaves=True) == {"X:03", "X:12", "X:05"}
    assert listed(leaves=True).isdisjoint({"X:01", "X:02", "X:04", "X:09"})
    assert answers("cold", index, under="X:02") == ["X:12"]
    with pytest.raises(KnowgraftError, match="--under X:99: no node"):
        listed(under="X:99")


def test_the_command_takes_the_limits(look_up):
    result = look_up("--text", "cold", "--under", "X:02", "--leaves", "--json")
    assert "X:12" in result.out and "X:13" not in result.out


def test_sure_matches_do_not_run_the_encoder(index, encoder, monkeypatch):
    index = index.with_encoder(SentenceEncoder(encoder))
    monkeypatch.delattr("knowgraft.mapping.node_encodings.cached_vectors")
    assert answers(["pneumonia", "kidney stones", "pnuemonia"], index) == ["X:03", "X:05", "X:03"]


def test_an_encoder_that_only_adds_noise_is_not_used(index):
    assert knowgraft.lookup("renal stone", index) == knowgraft.lookup("renal stone", index.quick())


def test_the_encoders_answers_depend_on_neither_batch_nor_cache(
    index, encoder, monkeypatch, tmp_path
):
    monkeypatch.setattr("knowgraft.mapping.node_encodings.MAX_CHANCE_SPREAD", 1)
    together = index.with_encoder(SentenceEncoder(encoder)).search(["lung", "renal stone"])
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path))
    alone = index.with_encoder(SentenceEncoder(encoder)).search(["renal stone"])
    np.testing.assert_allclose(alone.scores[0], together.scores[1], atol=1e-4)
    assert alone.scores[0, 0] != index.quick().search(["renal stone"]).scores[0, 0]


def test_a_large_graph_encodes_only_its_candidates(index, encoder, monkeypatch):
    monkeypatch.setattr("knowgraft.mapping.node_encodings.MAX_CHARACTERS", 10)
    monkeypatch.setattr("knowgraft.mapping.node_encodings.MAX_CHANCE_SPREAD", 1)
    large = index.with_encoder(SentenceEncoder(encoder))
    alone, together = large.search(["renal stone"]), large.search(["lung", "renal stone"])
    assert not large.encodings.is_complete
    assert alone.nodes[0, 0] == index.graph.index("X:05")
    np.testing.assert_allclose(alone.scores[0], together.scores[1], atol=1e-4)


@pytest.mark.parametrize(
    ("term", "id"),
    [
        ("Bäckerin", "B"),
        ("Köchin (m/w/d)", "K"),
        ("Busfahrer*in", "F"),
        ("Linienbusfahrer (m/w/d)", "F"),
        ("Bäckergeselle", "B"),
    ],
)
def test_german_titles_in_any_gender_and_in_compounds(encoder, term, id):
    names = {"B": "Bäcker/Bäckerin", "K": "Koch/Köchin", "F": "Busfahrer/Busfahrerin"}
    rows = [{"id": id, "name": name} for id, name in names.items()]
    assert answers(term, rows, language="de", encoder=encoder) == [id]


def test_a_compound_is_split_into_the_words_of_the_names(encoder):
    names = ["Lehrer an Grundschulen", "Lehrer", "Bäcker", "Raucher", "Arbeit"]
    graph = [{"id": name, "name": name} for name in [*names, "Vermittler von Arbeit"]]
    terms = ["Arbeitsvermittler", "Grundschulenlehrer", "Feinbäcker", "Nichtraucher"]
    found = knowgraft.lookup(terms, graph, language="de", encoder=encoder)
    assert [answer["answer"] for answer in found] == [
        "Vermittler von Arbeit",
        "Lehrer an Grundschulen",
        "Bäcker",
        None,
    ]
    assert found[0]["reason"] == "variant"
    assert found[2]["broader"]


def test_a_word_that_denies_its_first_part_is_not_split():
    words = ["schmerzfreie", "schmerzmittel"]
    assert split_compounds(words, "de", lambda _: {"schmerz"}) == {1: ("schmerz", "mittel")}
    assert split_compounds(words, "en", lambda _: {"schmerz"}) == {}


@pytest.mark.pretrained
@pytest.mark.slow
def test_the_encoder_finds_what_no_spelling_shows():
    names = ["physician", "automobile mechanic", "attorney", "baker", "shop assistant"]
    rows = [{"id": name, "name": name} for name in names]
    assert answers(["doctor", "lawyer"], rows) == ["physician", "attorney"]


@pytest.mark.pretrained
def test_terms_in_another_language_get_a_note(notes):
    titles = """
        Leiter der Abteilung für Einkauf, Lehrer für Sport und Musik, Fahrer von Bussen, Bäcker,
        Verkäufer im Laden, Ärztin für Kinder, Gärtner und Förster, Köchin in der Schule, Maler,
        Helfer für kleine, große, alte, neue, schwere, leichte, lange, kurze oder runde Teile, ohne
        eigene Werkstatt
    """
    knowgraft.lookup(titles.split(","), [{"id": "B", "name": "baker"}, {"id": "C", "name": "cook"}])
    assert "'de'" in notes.text and "multilingual" in notes.text


def test_sssom_does_not_map_a_denied_term(index, tmp_path):
    knowgraft.lookup_to(tmp_path / "map.tsv", ["no pneumonia"], index, to="sssom")
    assert "sssom:NoTermFound" in (tmp_path / "map.tsv").read_text("utf-8")
