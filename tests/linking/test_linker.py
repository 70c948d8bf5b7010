import itertools
import json
from functools import partial

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knowgraft
from knowgraft.text import names, tokens

link_exactly = partial(knowgraft.link, approximate=False)


def linked(labels, text, **options):
    """Each mention's text, and its best candidate."""
    graph = knowgraft.open_graph([{"name": label} for label in labels], **options)
    return [(m["text"], m["candidates"][0]["label"]) for m in link_exactly(text, graph)]


@pytest.mark.parametrize(
    ("label", "spellings", "others"),
    [
        (
            "Halden 40",
            ["Halden-40", "halden40", "HALDEN  40", "Ｈａｌｄｅｎ ４０"],
            ["Halden 400", "Halden 40x", "Halden 40.5", "Halden. 40"],
        ),
        ("AS", ["AS"], ["as", "As"]),
        ("A-T", ["A-T", "AT", "A - T"], ["at", "a t"]),
        ("BRCA1", ["brca1", "BRCA-1"], ["BRCA12"]),
        (
            "Neoplasms, Breast",
            ["breast neoplasms", "breast neoplasm", "Neoplasms, Breast"],
            ["breast"],
        ),
        (
            "Alzheimer's disease",
            [
                "Alzheimer disease",
                "Alzheimer’s disease",
                "Alzheimers disease",
                "Alzheimer ' s disease",
            ],
            [],
        ),
        ("email", ["e-mail", "emails"], ["e mail"]),
        ("ice cream", ["ice-cream", "icecream", "ice creams"], ["ice, cream", "ice\n\ncream"]),
        ("AeroBrew", ["aero brew", "aerobrew"], []),
        ("St. Ives", ["St Ives", "st. ives"], []),
        ("Mercury (planet)", ["mercury"], ["planet"]),
        ("C++", ["c++"], ["C", "C#"]),
        ("anemia", ["anaemia"], []),
        ("tumor", ["tumour", "tumours"], []),
        ("mouse", ["mice"], ["mousetrap"]),
        ("café", ["CAFÉ", "cafe\u0301", "cafe"], []),
        ("Straße", ["STRASSE"], []),
        ("don", ["Don"], ["don't"]),
        ("HER2", ["HER2", "her2", "HER-2", "HER 2"], ["her 2", "HER23"]),
        ("H5N8", ["H5N8", "h5n8"], ["H5"]),
        ("7M", ["7M"], ["7", "M"]),
        ("B-2", ["B-2", "B2"], ["b 2"]),
        ("IL-1beta", ["IL-1β", "IL1β"], ["IL-1α"]),
        ("TGFβ", ["TGF-beta", "TGFbeta", "TGFβ"], ["TGF-alpha"]),
        ("NF-kappa B", ["NF-κB"], []),
        ("ω-3 oil", ["omega-3 oil", "Omega 3 oils"], []),
        ("Bodø", ["Bodo", "BODØ", "Bodoe"], []),
        ("Wroclaw", ["Wrocław"], []),
        ("Đà Nẵng", ["Da Nang"], []),
        ("stage 4 cancer", ["stage IV cancer", "stage iv cancer"], ["stage VI cancer"]),
        ("factor X", ["factor 10"], []),
        ("MPS II", ["MPS 2"], []),
        ("Halden 1", ["Halden 1"], ["Halden I"]),
        ("IV drip", ["IV drip"], ["4 drip"]),
    ],
)
def test_spellings_of_a_name(label, spellings, others):
    for spelling in spellings:
        assert linked([label], f"see {spelling}, then") == [(spelling, label)]
    for spelling in others:
        assert linked([label], f"see {spelling}, then") == []


@pytest.mark.parametrize(
    "labels", list(itertools.permutations(["chest pain", "pain relief", "chest"]))
)
def test_the_leftmost_then_the_longest_wins_whatever_the_order_of_rows(labels):
    assert linked(labels, "chest pain relief") == [("chest pain", "chest pain")]


def test_names_that_share_an_ending_are_one_mention_with_both_candidates():
    graph = [{"name": name} for name in ("breast cancer", "ovarian cancer", "breast")]
    first, second = link_exactly("breast and ovarian cancer, age and ovarian cancer", [graph])
    assert (first["text"], len(first["candidates"])) == ("breast and ovarian cancer", 2)
    assert second["text"] == "ovarian cancer"


def test_stop_words_link_only_inside_phrases():
    assert linked(["the", "of the", "The Hague"], "one of the best in The Hague") == [
        ("The Hague", "The Hague")
    ]


def test_shouted_text_has_no_stop_word_acronyms():
    assert linked(["AS", "DVD"], "SEND THE DVD AS SOON AS YOU CAN") == [("DVD", "DVD")]


def test_a_vocabulary_in_capitals_is_not_all_acronyms():
    assert linked(["LAMP", "KITCHEN TABLE", "BOOKSHELF"], "a lamp") == [("lamp", "LAMP")]


@pytest.mark.parametrize(
    ("language", "label", "text", "mention"),
    [
        ("zh", "糖尿病", "他患有糖尿病多年", "糖尿病"),
        ("ja", "東京タワー", "昨日東京タワーへ行った", "東京タワー"),
        ("ja", "iPhone", "新しいiPhoneを買った", "iPhone"),
        ("th", "กรุงเทพ", "ฉันอยู่กรุงเทพมานาน", "กรุงเทพ"),
        ("ko", "서울", "나는 서울에서 산다", "서울"),
        ("hi", "दिल्ली", "मैं दिल्ली में हूँ", "दिल्ली"),
        ("de", "Haus", "Die Häuser dort", "Häuser"),
        ("ru", "кошка", "Я вижу кошку", "кошку"),
        ("fr", "hôpital", "à l'hôpital", "hôpital"),
        ("fr", "pomme verte", "Deux pommes vertes.", "pommes vertes"),
        ("de", "rote Blume", "mit einer roten Blume", "roten Blume"),
        ("de", "Flasche", "ALLE FLASCHEN HIER", "FLASCHEN"),
        ("ru", "красная книга", "в красной книге", "красной книге"),
        ("es-MX", "casa blanca", "las casas blancas", "casas blancas"),
    ],
)
def test_other_languages_and_scripts(language, label, text, mention):
    assert linked([label], text, language=language) == [(mention, label)]


def test_an_abbreviation_means_what_the_text_says():
    labels = ["Wilson disease", "WD"]
    text = "WD is rare. Wilson disease (WD) differs from aortic stenosis (AS), and AS is common."
    assert linked(labels, text) == [
        (mention, "Wilson disease") for mention in ("WD", "Wilson disease", "WD")
    ]


@pytest.mark.parametrize(
    ("synonyms", "text", "expected"),
    [
        ("", "An electrocardiogram (ECG) was taken. The ECG was normal.", ["ECG", "ECG"]),
        ("heart trace", "An electrocardiogram (ECG), then an ECG.", ["ECG", "ECG"]),
        ("electrocardiography", "An electrocardiogram (ECG), then an ECG.", ["ECG", "ECG"]),
        ("epicatechin gallate", "An electrocardiogram (ECG), then an ECG.", []),
        ("", "The ECG (taken at noon) was normal.", ["ECG"]),
    ],
)
def test_a_defined_abbreviation_links_unless_the_graph_means_another(synonyms, text, expected):
    graph = [{"name": "ECG", "synonyms": synonyms}]
    assert [mention["text"] for mention in link_exactly(text, [graph])] == expected


def test_an_abbreviation_may_come_before_its_long_form():
    found = linked(["deep vein thrombosis"], "DVT (deep vein thrombosis) is common. DVT hurts.")
    assert [text for text, _ in found] == ["DVT", "deep vein thrombosis", "DVT"]


def test_a_stored_graph_keeps_the_rules_that_it_was_built_with(tmp_path):
    rows = [{"name": name} for name in ("HER2", "MRI", "type 2 diabetes", "Bodø")]
    text = "HER2, type II diabetes, Bodo, Bodø and magnetic resonance imaging (MRI)"
    new = knowgraft.build_graph(rows, tmp_path / "new")
    (tmp_path / "copy").mkdir()
    new.write(tmp_path / "copy")
    assert len(link_exactly(text, tmp_path / "copy")) == 5
    manifest = json.loads((tmp_path / "copy/graph.json").read_text())
    del manifest["link_rules"], manifest["warnings"]
    (tmp_path / "copy/graph.json").write_text(json.dumps(manifest | {"format_version": 1}))
    assert [mention["text"] for mention in link_exactly(text, tmp_path / "copy")] == ["Bodø"]


@pytest.mark.parametrize(("is_strict", "mentions"), [(True, 1), (False, 3)])
def test_older_graphs_know_only_definitions_in_round_brackets(is_strict, mentions):
    graph = knowgraft.open_graph([{"name": "Wilson disease"}])
    graph = graph.with_link_rules({"strict_definitions": is_strict})
    assert len(knowgraft.Linker(graph)("Wilson disease [WD] is rare. WD is inherited.")) == mentions


def test_a_linker_opens_a_path(write):
    linker = knowgraft.Linker(write("tools.txt", "claw hammer\nfile\n"))
    assert [mention[:2] for mention in linker("a claw hammer")] == [(2, 13)]


def test_all_candidates_come_with_priors_that_sum_to_one():
    rows = [
        {"id": "river", "name": "Bank", "prior": 2},
        {"id": "money", "name": "bank", "prior": 5},
    ]
    rows.append({"id": "tilt", "name": "tilt", "synonyms": "bank", "prior": 1})
    (mention,) = link_exactly("banks", [rows])
    assert [(c["id"], round(c["score"], 3)) for c in mention["candidates"]] == [
        ("money", 0.6),
        ("river", 0.3),
        ("tilt", 0.1),
    ]


NOISE = st.text(" ßİﬁ😀👩‍👩‍👧e\u0301東\r\n\u00a0ǅ㈱.", max_size=12)


@settings(max_examples=200, derandomize=True, deadline=None)
@given(
    before=NOISE,
    between=NOISE,
    name=st.sampled_from(["Zürich", "ZU\u0308RICH", "ﬁg tree", "İzmir"]),
)
def test_offsets_point_into_the_text_as_given(before, between, name):
    text = f"{before} {name} {between} {name}"
    mentions = link_exactly(text, [[{"name": n} for n in ("Zürich", "fig tree", "Izmir")]])
    first, second = len(before) + 1, len(text) - len(name)
    assert [(m["start"], m["end"]) for m in mentions] == [
        (first, first + len(name)),
        (second, len(text)),
    ]


@settings(max_examples=300, derandomize=True, deadline=None)
@given(st.text("aZs't1.,-_/ \n\t+\x1c", max_size=12))
def test_the_fast_paths_for_ascii_agree_with_the_general_rules(text):
    fast, general = (
        [(m.span(), m.groups()) for m in p.finditer(text)]
        for p in (tokens._ASCII_WORD, tokens._WORD)
    )
    assert [m for m in fast if m[1][0] != "\x1c"] == [m for m in general if m[1][0] != "\x1c"]
    if names.key(text) and not names.is_acronym(text):
        assert names.name_keys(text)[0] == names.key(text)


class TestNell:
    @pytest.fixture
    def categories(self, write):
        rows = ["concept_person_gerald_ford", "concept_company_ford", "concept_book_pardon"]
        path = write(
            "nell.txt", "".join(f"{row}\tconcept:knows\tconcept_city_omaha\n" for row in rows)
        )
        graph = knowgraft.open_graph(path)
        linker = knowgraft.Linker(graph)
        return lambda text, *marked: [
            (text[m.start : m.end], *graph.column("label", m.entities))
            for m in linker(text, marked)
        ]

    def test_only_capitalised_spans_link_and_to_their_categories(self, categories):
        assert categories("A pardon for Ford in omaha") == [("Ford", "company")]

    def test_a_short_name_takes_the_longer_ones_categories(self, categories):
        assert categories("President Gerald Ford spoke. Then Ford left.") == [
            ("Gerald Ford", "person"),
            ("Ford", "person"),
        ]

    def test_marked_entities_replace_capitalised_spans(self, categories):
        assert categories("Ford in omaha", (8, 13)) == [("omaha", "city")]


def test_coverage_counts_what_links_and_what_does_not():
    rows = [{"text": "the cat naps", "label": "a"}, {"text": "a zebra naps", "label": "b"}]
    graph = [{"id": "1", "name": "cat"}, {"id": "2", "name": "Cat"}]
    (report,) = knowgraft.data_info(rows, [graph])["graphs"]
    assert (report["coverage"], report["word_coverage"], report["ambiguity"]) == (0.5, 0.25, 1)
    assert report["unlinked"] == {"naps": 2, "zebra": 1}
