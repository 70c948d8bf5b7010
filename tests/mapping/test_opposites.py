"""Words, signs, numbers, case and order that change what a term means."""

import pytest

import knowgraft
from knowgraft.text.name_forms import plain_forms

# Each name, and its parent.
NAMES = {
    "arthrosis of knee": "",
    "arthrosis of right knee": "arthrosis of knee",
    "migraine": "",
    "migraine with aura": "migraine",
    "breast cancer": "",
    "receptor positive breast cancer": "breast cancer",
    "HER2+ breast cancer": "breast cancer",
    "abnormal serum lactate": "",
    "increased serum lactate": "abnormal serum lactate",
    "lymphoma": "",
    "Hodgkin lymphoma": "lymphoma",
    "typical pneumonia": "",
    "left-to-right shunt": "",
    "right-to-left shunt": "",
    "amlodipine 5 mg / benazepril 10 mg capsule": "",
    "folic acid 5 mg tablet": "",
    "albumin/creatinine ratio": "",
    "gallstones with cholecystitis without obstruction": "",
    "analog to digital conversion": "",
    "cyst of kidney": "",
    "head/neck tumor": "",
    "CD4+ CD25- T cell": "",
    "CD4- CD25+ T cell": "",
    "age < 18 years": "",
    "hepatitis B": "",
    "adduction weakness": "",
    "sodium nitrate": "",
    "ileum": "",
    "dysphagia": "",
    "seizure": "",
    "gait": "",
    "normal pressure hydrocephalus": "",
    "mM": "",
    "mm": "",
    "Shh": "",
    "SHH": "",
}


@pytest.fixture(scope="module")
def look_up(encoder):
    rows = [
        {
            "id": f"N{number}",
            "name": name,
            "parents": [f"N{[*NAMES].index(parent)}"] if parent else [],
        }
        for number, (name, parent) in enumerate(NAMES.items())
    ]
    index = knowgraft.open_index(rows, encoder=encoder)
    return lambda term: knowgraft.lookup(term, index)[0]


@pytest.mark.parametrize(
    ("term", "name"),
    [
        ("arthrosis of left knee", "arthrosis of knee"),
        ("migraine without aura", "migraine"),
        ("receptor negative breast cancer", "breast cancer"),
        ("decreased serum lactate", "abnormal serum lactate"),
        ("non-Hodgkin lymphoma", "lymphoma"),
        ("right to left shunts", "right-to-left shunt"),
        ("CD25+ CD4- T cells", "CD4- CD25+ T cell"),
        ("mM", "mM"),
        ("mm", "mm"),
        ("Shh", "Shh"),
        ("SHH", "SHH"),
    ],
)
def test_the_right_sibling_or_the_parent_wins(look_up, term, name):
    assert look_up(term)["label"] == name


@pytest.mark.parametrize(
    ("term", "name"),
    [
        ("HER2- breast cancer", "HER2+ breast cancer"),
        ("HER2 negative breast cancer", "HER2+ breast cancer"),
        ("atypical pneumonia", "typical pneumonia"),
        (
            "amlodipine 10 mg / benazepril 5 mg capsule",
            "amlodipine 5 mg / benazepril 10 mg capsule",
        ),
        ("folic acid 5 g tablet", "folic acid 5 mg tablet"),
        ("folic acid 0.5 mg tablet", "folic acid 5 mg tablet"),
        ("creatinine/albumin ratio", "albumin/creatinine ratio"),
        (
            "gallstones without cholecystitis with obstruction",
            "gallstones with cholecystitis without obstruction",
        ),
        ("digital to analog conversion", "analog to digital conversion"),
        ("age > 18 years", "age < 18 years"),
        ("age over 18 years", "age < 18 years"),
        ("hepatitis C", "hepatitis B"),
        ("abduction weakness", "adduction weakness"),
    ],
)
def test_an_opposite_is_never_the_answer(look_up, term, name):
    answer = look_up(term)
    assert answer["label"] != name
    assert all(c["score"] < 0.5 for c in answer["candidates"] if c["label"] == name)


@pytest.mark.parametrize("term", ["kidney cyst", "neck/head tumor", "migraines with auras"])
def test_order_that_carries_no_sense_is_free(look_up, term):
    assert look_up(term)["reason"] == "variant"


def test_a_word_that_may_be_real_is_not_corrected_with_confidence(look_up):
    for term in "sodium nitrite", "ilium", "dysphasia":
        assert look_up(term)["confidence"] < 0.9
    assert look_up("sodium nitrtae")["label"] == "sodium nitrate"


@pytest.mark.parametrize(
    ("term", "name", "negated"),
    [
        ("no seizures", "seizure", True),
        ("No evidence of dysphagia", "dysphagia", True),
        ("normal gait", "gait", True),
        ("gait is normal", "gait", True),
        ("seizure-free", "seizure", True),
        ("seizures", "seizure", False),
        ("normal pressure hydrocephalus", "normal pressure hydrocephalus", False),
        ("normal pressure hydrocephalus in adults", "normal pressure hydrocephalus", False),
    ],
)
def test_a_denied_term_is_marked(look_up, term, name, negated):
    answer = look_up(term)
    assert (answer["label"], answer["negated"]) == (name, negated)


def test_siblings_show_which_words_contrast(encoder):
    parts = [(side, part) for side in ("port", "starboard") for part in ("rail", "lamp", "cleat")]
    rows = [{"id": f"{side} {part}", "name": f"{side} {part}"} for side, part in parts[:-1]]
    index = knowgraft.open_index(rows, encoder=encoder)
    columns = index.quick_features(["starboard cleat", "brass cleat"], ["", ""])
    is_port_cleat = columns["node"] == index.graph.index("port cleat")
    assert columns["contrasts"][is_port_cleat].tolist() == [True, False]


@pytest.mark.parametrize(
    ("name", "forms"),
    [
        ("Koch/Köchin für Diät", ["Koch für Diät", "Köchin für Diät"]),
        ("chef de bus / cheffe de bus", ["chef de bus", "cheffe de bus"]),
        ("Maurer (m/w/d) Hochbau", ["Maurer Hochbau"]),
        ("Buchhalter*in", ["Buchhalter"]),
        ("Kassierer/-in", ["Kassierer"]),
        ("Carcinoma, NOS", ["Carcinoma"]),
        ("Melanoma, SAI, metástasis", ["Melanoma, metástasis"]),
        ("Adenoma, NOS - grade II", ["Adenoma - grade II"]),
        ("neuronal NOS inhibitor", ["neuronal NOS inhibitor"]),
        *((name, [name]) for name in ["aphasia/aphagia", "speed in m/h", "head/neck", "NOS"]),
    ],
)
def test_plain_forms(name, forms):
    assert plain_forms(name) == forms
