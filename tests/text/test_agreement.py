"""One phrase gets one answer: `link` and `lookup` agree on each kind of variant of a name."""

import pytest

import knowgraft

# The graph's name, and the text's words for it. Exact linking finds these too.
VARIANTS = {
    "Roman numeral": ("Usher syndrome type 12", "Usher syndrome type XII"),
    "Arabic numeral": ("Halden ataxia XXXIV", "Halden ataxia 34"),
    "ten": ("factor X deficiency", "factor 10 deficiency"),
    "Greek letter": ("lambda chain disease", "λ chain disease"),
    "name of a Greek letter": ("β-thalassemia major", "beta thalassemia major"),
    "Greek letter in a word": ("NF-kappa B deficiency", "NF-κB deficiency"),
    "accents left out": ("Ménière disease", "Meniere disease"),
    "accents added": ("Behcet syndrome", "Behçet syndrome"),
    "stroke left out": ("Følling disease", "Folling disease"),
    "stroke added": ("Lodz fever", "Łódź fever"),
    "British -our": ("kidney tumor", "kidney tumour"),
    "British -ae-": ("aplastic anemia", "aplastic anaemia"),
    "British -tre": ("nodular goiter", "nodular goitre"),
    "plural": ("Wolman disease", "Wolman diseases"),
    "singular": ("renal anomalies", "renal anomaly"),
    "irregular plural": ("impacted tooth", "impacted teeth"),
    "plural of a verb's form": ("gunshot wound", "gunshot wounds"),
    "possessive": ("Wilson's disease", "Wilson disease"),
    "code with a filler": ("HER2 amplification", "her-2 amplification"),
}
LOOSER_VARIANTS = {
    "British name": ("pulmonary oedema", "pulmonary edema"),
    "British -ise": ("generalized seizure", "generalised seizures"),
    "Latin plural": ("renal calculus", "renal calculi"),
    "numeral in another order": ("porphyria type 14", "type XIV porphyria"),
    "stroke in another order": ("Bodø palsy", "palsy of Bodo"),
    "Greek letter in another order": ("gamma globulin deficiency", "deficiency of γ globulin"),
    "preposition": ("skin nodule", "nodules on the skin"),
    "verb": ("absent thumb", "thumbs were absent"),
}
MISSPELLINGS = {
    "four letters": ("lung abscess", "lnug abscess"),
    "one edit": ("viral pneumonia", "viral pnuemonia"),
    "two edits in nine letters": ("acute cystitis", "acute cyxstitus"),
    "two wrong letters": ("congenital hypothyroidism", "congenital hypothiroydism"),
    "two missing letters": ("juvenile osteoporosis", "juvenile osteoprsis"),
    "a word of the dictionary": ("myocardial infarction", "myocardial infraction"),
}
DIFFERENT = {
    "X as a letter": ("trisomy 10", "trisomy X"),
    "another numeral": ("Usher syndrome type 12", "Usher syndrome type XIII"),
    "another Greek letter": ("lambda chain disease", "κ chain disease"),
    "a particle": ("absent thumb", "thumbs not absent"),
    "an opposite": ("congenital hypothyroidism", "congenital hyperthyroidism"),
    "two edits in eight letters": ("acute cystitis", "acute cistitus"),
    "a short word of the dictionary": ("lung abscess", "long abscess"),
}


def cases(*tables):
    rows = [pytest.param(*pair, id=kind) for table in tables for kind, pair in table.items()]
    return pytest.mark.parametrize(("name", "phrase"), rows)


def graph_of(names, **options):
    return knowgraft.open_graph([{"id": name, "name": name} for name in names], **options)


@pytest.fixture(scope="module")
def index(encoder):
    tables = VARIANTS, LOOSER_VARIANTS, MISSPELLINGS, DIFFERENT
    names = sorted({name for table in tables for name, _ in table.values()})
    return knowgraft.open_index(graph_of(names), encoder=encoder)


def linked(phrase, graph, before="We saw: ", approximate=True):
    """The node of the mention that is the whole phrase, if there is one."""
    mentions = knowgraft.link(f"{before}{phrase}.", graph, approximate=approximate)
    span = len(before), len(before) + len(phrase)
    return next((m["id"] for m in mentions if (m["start"], m["end"]) == span), None)


def looked_up(term, index):
    (answer,) = knowgraft.lookup(term, index)
    return answer["answer"], answer["reason"]


@cases(VARIANTS)
def test_exact_linking_finds_a_variant(index, name, phrase):
    assert linked(phrase, index.graph, approximate=False) == name


@cases(VARIANTS, LOOSER_VARIANTS)
def test_both_are_sure_of_a_variant(index, name, phrase):
    assert linked(phrase, index.graph) == name
    assert looked_up(phrase, index) == (name, "variant")
    assert knowgraft.lookup(phrase, index)[0]["confidence"] > 0.9


@cases(MISSPELLINGS)
def test_both_correct_a_misspelling(index, name, phrase):
    assert linked(phrase, index.graph) == name
    assert looked_up(phrase, index) == (name, "spelling")


@cases(DIFFERENT)
def test_neither_takes_other_words_for_the_name(index, name, phrase):
    assert linked(phrase, index.graph) != name
    assert looked_up(phrase, index)[1] in ("meaning", None)


@pytest.mark.parametrize(
    "definition",
    [
        "Wolman disease (WD)",
        "Wolman disease [WD]",
        "WD (Wolman disease)",
        "Wolman diseases (WDs)",
        "Wilson disease (WD), or Wolman disease (WD)",
    ],
)
def test_all_read_the_same_definitions(index, definition):
    before = f"{definition} is rare. We saw: "
    row = {"text": f"{before}WD.", "start": len(before), "end": len(before) + 2}
    assert looked_up([row], index)[0] == "Wolman disease"
    for approximate in (False, True):
        assert linked("WD", index.graph, before, approximate) == "Wolman disease"


@pytest.mark.parametrize(
    ("language", "name", "phrase"),
    [
        ("de", "rotes Haus", "roten Häuser"),
        ("DE-at", "Sjögren Syndrom", "Sjoegren Syndrom"),
        ("fr", "lésion du rein", "lésions des reins"),
        ("pt_BR", "casa branca", "casas brancas"),
    ],
)
def test_both_follow_the_graphs_language(encoder, language, name, phrase):
    graph = graph_of([name, "Halden"], language=language)
    assert linked(phrase, graph) == name
    assert looked_up(phrase, knowgraft.open_index(graph, encoder=encoder)) == (name, "variant")
