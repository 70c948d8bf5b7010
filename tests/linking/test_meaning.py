"""What approximate linking makes of meaning, namesakes, opposites and long texts."""

import pickle
import tracemalloc

import pytest

import knowgraft
from knowgraft.linking.approximate import FrozenLinker
from knowgraft.linking.registry import network_linker
from knowgraft.mapping.index import TermIndex
from knowgraft.scoring.encoder_config import DEFAULT_SENTENCE_ENCODER

from helpers import public_data


def pretrained(test):
    return pytest.mark.pretrained(pytest.mark.slow(test))


def graph_of(*names, **options):
    return knowgraft.open_graph([{"id": name, "name": name} for name in names], **options)


def ids(graph, text, encoder=None):
    return [mention.id for mention in knowgraft.ApproximateLinker(graph, encoder=encoder)(text)]


@pytest.fixture(scope="module")
def places():
    rows = [{"id": state, "name": state} for state in ("Illinois", "Oregon")]
    for name, state in [("Chicago", "Illinois"), ("Eugene", "Oregon")]:
        rows.append({"id": name, "name": name, "parents": [state]})
        rows.append({"id": f"Springfield, {state}", "name": "Springfield", "parents": [state]})
    return knowgraft.open_graph(rows)


@pytest.mark.parametrize(
    ("names", "text", "expected"),
    [
        (["analog to digital conversion"], "It needs digital to analog conversion.", []),
        (["left-to-right shunt"], "A right to left shunt.", []),
        (["albumin/creatinine ratio"], "The creatinine/albumin ratio.", []),
        (["pain with fever without rash"], "Pain with rash without fever.", []),
        (["cyst of kidney"], "A kidney cyst.", ["cyst of kidney"]),
        (["blood group A+", "blood group A-"], "She is blood group A+.", ["blood group A+"]),
        (["blood group A+", "blood group A-"], "She is blood group A-.", ["blood group A-"]),
        (["Hodgkin lymphoma"], "A non-Hodgkin lymphoma.", []),
        (
            ["non-Hodgkin lymphoma", "Hodgkin lymphoma"],
            "Non Hodgkin lymphoma",
            ["non-Hodgkin lymphoma"],
        ),
        (["chest pain"], "knee pain\nchest clear", []),
        (["chest pain"], "She has chest\npain today.", ["chest pain"]),
        (["Bars & Restaurants"], "Bars and restaurants shut.", ["Bars & Restaurants"]),
        (["Carcinoma, NOS"], "Two carcinomas.", ["Carcinoma, NOS"]),
    ],
)
def test_order_signs_and_catalogue_marks(names, text, expected):
    assert ids(graph_of(*names), text) == expected


@pytest.mark.parametrize("text", ["Kopf- und Rückenschmerzen", "Kopf-, Hals- oder Rückenschmerzen"])
def test_compounds_share_their_ending(text):
    graph = graph_of("Kopfschmerzen", "Rückenschmerzen", "Kopfball", language="de")
    assert ids(graph, f"Sie hat {text}.") == ["Kopfschmerzen", "Rückenschmerzen"]


@pytest.mark.parametrize(
    ("other", "state"),
    [("Oregon", "Oregon"), ("Illinois", "Illinois"), ("Eugene", "Oregon"), ("Chicago", "Illinois")],
)
def test_the_texts_other_concepts_choose_among_namesakes(places, other, state):
    assert ids(places, f"From Springfield to {other}.") == [f"Springfield, {state}", other]


def test_a_name_of_fifty_entities_is_kept_with_a_low_confidence():
    graph = knowgraft.open_graph([{"id": f"n{n}", "name": "Springfield"} for n in range(50)])
    (found,) = knowgraft.link("In Springfield.", graph, approximate=True)
    assert found["confidence"] < 0.03
    assert len(found["candidates"]) == 50


def test_namesakes_do_not_make_a_graph_a_gazetteer():
    rows = [{"id": f"n{n}", "name": "Springfield"} for n in range(50)]
    graph = knowgraft.open_graph([*rows, {"id": "chain", "name": "Lambda chain"}])
    assert ids(graph, "Type XII has a λ chain today.") == ["chain"]


def test_a_gazetteer_keeps_the_names_that_it_writes_in_lower_case():
    cities = "Paris London Berlin Rome Madrid Chicago Boston Moscow Vienna Dublin".split()
    graph = graph_of(*cities, "lambda chain")
    assert ids(graph, "In Paris, a λ chain broke.") == ["Paris", "lambda chain"]


def test_an_encoder_that_knows_nothing_changes_nothing(encoder):
    graph, text = graph_of("Pneumonia", "Vibration", "Absent thumb"), "pnuemonia, thumbs absent"
    ignorant = knowgraft.ApproximateLinker(graph, encoder=encoder)
    expected = knowgraft.ApproximateLinker(graph, encoder=None).proposals(text)
    assert ignorant.proposals(text) == expected
    assert pickle.loads(pickle.dumps(ignorant)).encoder == encoder


def test_a_network_links_with_fixed_weights_and_no_encoder(monkeypatch):
    monkeypatch.setenv("KNOWGRAFT_LINK_ENCODER", "/no/such/encoder")
    linker = network_linker(graph_of("Pneumonia"), knowgraft.LinkOptions(linker="approximate"))
    linker = pickle.loads(pickle.dumps(linker))
    assert isinstance(linker, FrozenLinker)
    assert linker.link_many(["pnuemonia"]).confidence == pytest.approx([0.688], abs=0.001)


def test_memory_does_not_grow_with_a_texts_length(monkeypatch):
    monkeypatch.setattr("knowgraft.linking.approximate.linker._LONGEST_PASSAGE", 1000)
    monkeypatch.setattr("knowgraft.linking.approximate.linker.CHARACTERS_PER_BATCH", 1000)
    linker = knowgraft.ApproximateLinker(graph_of("Halden 40"), encoder=None)

    def working_memory(times):
        tracemalloc.start()
        (found,) = linker.propose_many(["Halden 40. " * times], only_chosen=True)
        kept, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        assert [p[:2] for p in found] == [(11 * n, 11 * n + 9) for n in range(times)]
        return peak - kept

    working_memory(1)
    assert working_memory(1000) < 2 * working_memory(200)


@pretrained
@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("The pump is vibrating.", ["Vibration"]),
        ("The flange is corroded.", ["Corrosion"]),
        ("The shaft is misaligned.", ["Misalignment"]),
        ("She has long lashes.", ["Long eyelashes"]),
        ("She has short lashes.", []),
        ("The organisers met.", []),
        ("It needs digital to analog conversion.", []),
    ],
)
def test_derived_and_reworded_names_are_found(text, expected):
    names = "Vibration", "Corrosion", "Misalignment", "Long eyelashes", "Organ"
    graph = graph_of(*names, "Analog to digital conversion")
    assert ids(graph, text, DEFAULT_SENTENCE_ENCODER) == expected


@pretrained
def test_a_word_that_denies_a_name_does_not_link_to_it():
    text = "She is symptomless and feverfree."
    assert ids(graph_of("symptom", "fever", "rash", "cough"), text, DEFAULT_SENTENCE_ENCODER) == []


@pretrained
def test_a_name_is_found_in_a_closed_compound():
    graph = graph_of("Dachdecker/Dachdeckerin", "Schmerz", "Elektriker", "Rind", language="de")
    text = "Ein Schiffselektriker und ein Dachdeckermeister, schmerzfrei an der Baumrinde."
    assert ids(graph, text, DEFAULT_SENTENCE_ENCODER) == ["Elektriker", "Dachdecker/Dachdeckerin"]


@pretrained
def test_context_chooses_among_namesakes_with_definitions():
    meanings = {"metal": "A toxic liquid metal.", "planet": "The planet nearest to the sun."}
    rows = [{"id": id, "name": "Mercury", "definition": text} for id, text in meanings.items()]
    graph, encoder = knowgraft.open_graph(rows), DEFAULT_SENTENCE_ENCODER
    assert ids(graph, "The probe went into orbit around Mercury.", encoder) == ["planet"]
    assert ids(graph, "The fish were poisoned by mercury.", encoder) == ["metal"]


@pretrained
def test_a_persons_name_is_judged_in_its_sentences():
    graph = knowgraft.open_graph(public_data("graphs/ontologies/hp.obo.gz"))
    expected = {
        "Amelia is a happy girl.": [],
        "Amelia is a happy girl. Amelia lives with her parents. Amelia has seizures.": ["seizures"],
        "Amelia has seizures.": ["seizures"],
        "Amelia has no scoliosis.": ["scoliosis"],
        "Amelia, 4, has scoliosis.": ["scoliosis"],
        "Amelia has been linked to thalidomide, and affects the limbs.": ["Amelia"],
        "Amelia is a rare birth defect.": ["Amelia"],
        "The girl was born with Amelia.": ["Amelia"],
        "Findings: Amelia": ["Amelia"],
        "She has amelia.": ["amelia"],
    }
    linker = knowgraft.ApproximateLinker(graph, encoder=DEFAULT_SENTENCE_ENCODER)
    assert {text: [mention.text for mention in linker(text)] for text in expected} == expected


@pretrained
def test_a_small_graph_keeps_a_name_that_a_person_may_have():
    graph = knowgraft.open_graph([{"id": "sofa", "name": "Amelia", "definition": "A wide sofa."}])
    assert ids(graph, "My daughter loves her Amelia.", DEFAULT_SENTENCE_ENCODER) == ["sofa"]


@pretrained
def test_a_given_index_is_used_and_no_other_is_opened(monkeypatch):
    graph, encoder = graph_of("Long eyelashes", "Organ"), DEFAULT_SENTENCE_ENCODER
    index = TermIndex.open(graph, encoder)
    monkeypatch.delattr(TermIndex, "open")
    linker = knowgraft.ApproximateLinker(graph, encoder=encoder, index=index)
    linker = pickle.loads(pickle.dumps(linker))
    assert [mention.id for mention in linker("She has long lashes.")] == ["Long eyelashes"]


@pretrained
def test_a_large_graph_keeps_plain_names_and_drops_chance_matches(monkeypatch, tmp_path):
    graph = knowgraft.open_graph(public_data("graphs/ontologies/hp.obo.gz"))
    texts = ["She has seizures.", "A mild left ptosis.", "Hypotonic, with long lashes."]
    linker = knowgraft.ApproximateLinker(graph, encoder=DEFAULT_SENTENCE_ENCODER)
    assert [mention.name for mention in linker(texts[0])] == ["Seizure"]
    assert [mention.text for mention in linker(texts[1])] == ["ptosis"]

    # Neither the batch nor the cache changes an answer.
    alone = list(map(linker.proposals, texts))
    monkeypatch.setenv("KNOWGRAFT_CACHE", str(tmp_path))
    fresh = knowgraft.ApproximateLinker(graph, encoder=DEFAULT_SENTENCE_ENCODER)
    assert fresh.propose_many(texts[::-1]) == alone[::-1]
