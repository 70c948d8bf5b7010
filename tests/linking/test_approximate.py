import itertools
import pickle
import random
import sys

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knowgraft

from helpers import ROOT, public_data, python

NAMES = """
    Pneumonia; Absent thumb; Basal cell carcinoma; Carcinoma; Palmar pits; Plantar pits; Flu;
    Patellar dysplasia; Wilson disease; Hypertension; Myocardial infarction|MI; Diabetes type 2;
    Breast cancer; Colon cancer; Ovarian cancer; Abnormality of the kidney; Pallor of skin;
    Pallor of hair; Microcephaly; Typical absence; Phenylalanine hydroxylase deficiency;
    Mitral insufficiency|MI; Halden kettle|HX200; Preauricular tag; Straße; Measles vaccine
"""


def graph_of(names, **options):
    listed = (entry.strip().split("|") for entry in names.split(";"))
    rows = [{"id": name, "name": name, "synonyms": others} for name, *others in listed]
    return knowgraft.open_graph(rows, **options)


def linker_of(graph, encoder=None, **options):
    return knowgraft.ApproximateLinker(graph, encoder=encoder, **options)


@pytest.fixture(scope="module")
def linker():
    return linker_of(graph_of(NAMES))


def chosen(linker, text):
    kept = [proposal for proposal in linker.proposals(text) if proposal.chosen]
    return [(text[p.start : p.end], linker.graph.entity(p.entities[0]).id, p.kind) for p in kept]


@pytest.mark.parametrize(
    ("words", "name", "kind"),
    [
        ("flu", "Flu", "exact"),
        ("HX200", "Halden kettle", "exact"),
        ("pnuemonia", "Pneumonia", "spelling"),
        ("neumonia", "Pneumonia", "spelling"),
        ("microcephally", "Microcephaly", "spelling"),
        ("myocardial infraction", "Myocardial infarction", "spelling"),
        ("thumbs were absent", "Absent thumb", "reordered"),
        ("cancer of the breast", "Breast cancer", "reordered"),
        ("vaccine for measles", "Measles vaccine", "reordered"),
        ("kidney abnormalities", "Abnormality of the kidney", "reordered"),
        ("type II diabetes", "Diabetes type 2", "reordered"),
        ("dysplastic patellae", "Patellar dysplasia", "reordered"),
        ("absence of the thumbs", "Absent thumb", "variant"),
        ("pre auricular tags", "Preauricular tag", "variant"),
    ],
)
def test_names_are_found_however_they_are_worded(linker, words, name, kind):
    assert chosen(linker, f"😀 ẞİ\r\nWe noted that: {words}.") == [(words, name, kind)]


@pytest.mark.parametrize(
    "text",
    [
        "hypotension",
        "atypical absence",
        "the thumbs were not absent",
        "He hurt his thumb. Absent friends wrote.",
        "diabetes type 1",
        "2 diabetes types",
        "the flue",
        "",
    ],
)
def test_near_misses_that_mean_something_else_are_not(linker, text):
    assert chosen(linker, text) == []


def test_nested_names_are_told_from_outermost_ones(linker):
    text = "A basal cell carcinoma, then a carcinoma."
    found = [(text[p.start : p.end], p.nested) for p in linker.proposals(text) if p.chosen]
    assert found == [("basal cell carcinoma", False), ("carcinoma", True), ("carcinoma", False)]
    assert linker(text) == [p.mention for p in linker.proposals(text) if p.chosen]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("palmar and plantar pits", ["Palmar pits", "Plantar pits"]),
        ("breast, colon and ovarian cancer", ["Breast cancer", "Colon cancer", "Ovarian cancer"]),
        ("breast/ovarian cancer", ["Breast cancer", "Ovarian cancer"]),
        ("pallor of skin or hair", ["Pallor of hair", "Pallor of skin"]),
    ],
)
def test_each_item_of_a_list_has_a_mention(linker, text, names):
    found = chosen(linker, text)
    assert found[0][0] == text
    assert [name for _, name, _ in found] == names


def test_a_short_form_keeps_one_meaning_before_and_after_its_definition(linker):
    for name in ("Mitral insufficiency", "Myocardial infarction"):
        found = chosen(linker, f"MI is common. {name} (MI) hurts, and two MIs more.")
        assert [words for words, _, _ in found] == ["MI", name, "MI", "MIs"]
        assert {found_name for _, found_name, _ in found} == {name}


def test_a_short_form_of_something_else_is_not_linked(linker):
    assert chosen(linker, "MI rose. Mutual information (MI) is a measure.") == []


def test_a_short_form_that_the_graph_never_spells_out_keeps_its_link():
    graph = knowgraft.open_graph([{"id": "E", "name": "ECG"}, {"id": "H", "name": "heart"}])
    mentions = linker_of(graph)("An electrocardiogram (ECG) was taken. The ECG was normal.")
    assert [(mention.text, mention.id) for mention in mentions] == [("ECG", "E")] * 2


def test_an_undefined_short_form_means_what_the_text_spells_out(linker):
    for name in ("Mitral insufficiency", "Myocardial infarction"):
        assert chosen(linker, f"An MI. {name} runs in the family.")[0][:2] == ("MI", name)


def test_a_short_form_is_read_inside_a_longer_name(linker):
    text = "Phenylalanine hydroxylase (PAH) is an enzyme. She has PAH deficiency."
    assert chosen(linker, text)[-1][:2] == (
        "PAH deficiency",
        "Phenylalanine hydroxylase deficiency",
    )


def test_shouted_text_is_read_as_any_other(linker):
    found = chosen(linker, "THE THUMBS WERE ABSENT")
    assert found == [("THUMBS WERE ABSENT", "Absent thumb", "reordered")]


def test_the_graphs_synonyms_teach_which_words_can_be_swapped():
    known = "cyst stone failure tumor infection injury agenesis abscess".split()
    taught = ";".join(f"Kidney {noun}|Renal {noun}" for noun in known)
    text = "renal calcification"
    for names, kinds in [(taught, ["synonym"]), ("Kidney cyst; Renal stone", [])]:
        linker = linker_of(graph_of(f"{names}; Kidney calcification"))
        assert [proposal.kind for proposal in linker.proposals(text)] == kinds


def test_losing_proposals_are_kept_and_are_less_sure(linker):
    text = "ovarian colon cancer"
    found = {text[p.start : p.end]: p for p in linker.proposals(text)}
    assert found[text].confidence < found["colon cancer"].confidence
    assert (found[text].chosen, found["colon cancer"].chosen) == (False, True)


def test_other_languages_and_scripts():
    german = linker_of(graph_of("Lungenentzündung", language="de"))
    assert chosen(german, "Eine Lungenentzündnug.")[0][1] == "Lungenentzündung"
    chinese = linker_of(graph_of("糖尿病;肺炎", language="zh"))
    assert chosen(chinese, "他患有糖尿病多年") == [("糖尿病", "糖尿病", "exact")]


def test_names_never_to_link_are_not_linked_in_any_wording(write):
    graph = graph_of("Pneumonia; Absent thumb", never_link=write("never.txt", "pneumonia\n"))
    assert chosen(linker_of(graph), "pneumonia, pnuemonia") == []


_PIECES = [*NAMES.replace(";", " ").split(), *"and or , ( ) (WD) WD of the / - İ 😀 \ud83d".split()]


@settings(max_examples=150, deadline=None)
@given(st.lists(st.sampled_from([*_PIECES, "\r\n\r\n"]), max_size=25), st.sampled_from([" ", ""]))
def test_outermost_mentions_never_overlap_and_nested_ones_lie_inside_them(linker, words, space):
    text = space.join(words)
    proposals = linker.proposals(text)
    assert all(0 <= p.start < p.end <= len(text) and 0 <= p.confidence <= 1 for p in proposals)
    assert all(sum(p.priors) == pytest.approx(1) for p in proposals)
    kept = [p for p in proposals if p.chosen]
    assert len({p[:2] for p in kept}) == len(kept)
    outer = [p for p in kept if not p.nested]
    assert all(one.end <= other.start for one, other in itertools.pairwise(outer))
    assert all(any(o.start <= p.start and p.end <= o.end for o in outer) for p in kept)


@pytest.mark.parametrize("name", ["exact", "approximate"])
def test_work_grows_in_step_with_the_text(linker, name):
    finder = knowgraft.Linker(linker.graph) if name == "exact" else linker

    def calls(times):
        events = []
        text = "Wilson disease (WD), or WD with breast and ovarian cancer; " * times
        sys.setprofile(lambda *_: events.append(None))
        try:
            finder.link_many([text])
        finally:
            sys.setprofile(None)
        return len(events)

    calls(1)
    assert calls(160) < 4.2 * calls(40)


def test_it_is_a_linker_like_any_other(linker):
    texts = ["pnuemonia", "", "a basal cell carcinoma"]
    linked = pickle.loads(pickle.dumps(linker)).link_many(texts)
    assert linked.by_text() == [linker(text) for text in texts]
    assert linked.confidence[0] == linker.proposals(texts[0])[0].confidence


def test_it_needs_no_torch(linker):
    code = """import sys, knowgraft
print(knowgraft.link("pnuemonia", sys.argv[1], approximate=True)[0]["id"], "torch" in sys.modules)"""
    assert python(code, linker.graph.path).split() == ["Pneumonia", "False"]


@pytest.mark.slow
def test_it_beats_exact_linking_on_abstracts_that_it_was_not_fitted_on(monkeypatch):
    data = public_data("tasks/ncbi_disease").parents[1]
    monkeypatch.syspath_prepend(ROOT / "benchmarks")
    import linking
    import linking_corpora

    corpus = linking_corpora.read(data, "ncbi/train")
    corpus = corpus._replace(documents=corpus.documents[-150:])
    exact, approximate = linking.exact(corpus), linking.approximate(corpus, encoder=None)
    assert approximate["id_f1"] > exact["id_f1"] + 1
    assert min(exact["auroc"], approximate["auroc"]) > 0.8


def test_a_batch_gives_what_its_texts_give_alone_and_no_path_crosses_between_them(monkeypatch):
    chance = random.Random(0)
    words = [*NAMES.replace(";", " ").lower().split(), *["and", ",", "of the", "(AB)", "("] * 4]
    texts = [" ".join(chance.choices(words, k=chance.randrange(12))) for _ in range(60)]
    texts += ["the thumbs were", "absent", "palmar and", "plantar pits", "palmar and plantar pits"]
    alone = list(map(linker_of(graph_of(NAMES)).proposals, texts))
    assert {proposal.kind for own in alone for proposal in own} >= {"exact", "coordinated"}
    monkeypatch.setattr("knowgraft.linking.approximate.paths._PATHS_PER_BATCH", 7)
    assert linker_of(graph_of(NAMES)).propose_many(texts) == alone
