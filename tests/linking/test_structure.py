"""Linking respects a text's layout, markup, script and case, with offsets into the given text."""

import json
import random

import pytest

import knowgraft
from knowgraft.linking.registry import LINKERS
from knowgraft.text.cleaning import clean

NAMES = """
    brake pad; oil filter; windscreen; screen; carburettor; rear windscreen wiper; type 2 plug;
    anti-lock brake; dual flumox-drive unit; driver's seat; NO2; nuts & bolts; amp; span; H2O
"""
EXACT_AND_APPROXIMATE = pytest.mark.parametrize("linker", ["exact", "approximate"])


def graph_of(*labels, **options):
    return knowgraft.open_graph([{"name": label.strip()} for label in labels], **options)


@pytest.fixture(scope="module")
def graph():
    return graph_of(*NAMES.split(";"))


def found(graph, text, linker="exact"):
    """Return the text and the name of each outermost mention."""
    mentions = knowgraft.link(text, graph, linker=linker, nested=False)
    return [(text[m["start"] : m["end"]], m["name"]) for m in mentions]


@EXACT_AND_APPROXIMATE
@pytest.mark.parametrize(
    "text",
    [
        "- new brake\n- pad worn",
        "– new brake\r\n  – pad worn",
        "1. plug of any type\n2. plug missing",
        "Stopped by: brake\nPad: worn",
        "stopped by: brake\npad: worn",
        "Check the brake\nPad wear: 3 mm",
        "Stopped by: brake\nPad is worn.",
        "Stopped by: brake    Pad: worn",
        "brake\tpad",
        "## Brake\npad worn",
        "<li>brake</li><li>pad</li>",
        "Stopped by: brake<br>Pad: worn",
    ],
)
def test_no_name_crosses_an_item_a_field_or_a_cell(graph, linker, text):
    assert found(graph, text, linker) == []


@EXACT_AND_APPROXIMATE
@pytest.mark.parametrize(
    ("before", "mention", "after", "name"),
    [
        ("We fitted a new ", "brake\npad", " today.", "brake pad"),
        ("We fitted a new ", "brake\r\n\tpad", ": the old one was worn.", "brake pad"),
        ("- a new ", "brake\n  pad", "\n- a lamp", "brake pad"),
        ("Work done: a new ", "brake\npad", "\nCost: 40", "brake pad"),
        ("A cracked ", "wind-\nscreen", ".", "windscreen"),
        ("Glass: ", "wind-\r\nscreens", ": two", "windscreen"),
        ("The ", "carbu\u00ad\n  rettor", ".", "carburettor"),
        ("A ", "REAR WIND-\nSCREEN WIPER", ".", "rear windscreen wiper"),
        ("An ", "anti-\nlock brake", ".", "anti-lock brake"),
        ("A ", "dual flumox-\ndrive unit", ".", "dual flumox-drive unit"),
        ("The ", "driver&#39;s seat", ".", "driver's seat"),
        ("The ", "driver&amp;#x27;s&nbsp;seat", ".", "driver's seat"),
        ("Some ", "nuts &amp; bolts", ".", "nuts & bolts"),
        ("Much ", "NO<sub>2", "</sub>.", "NO2"),
        ("Much ", "H<SUB>2</SUB>O", ".", "H2O"),
        ('An <span class="a b">', "oil</span> <b>filter", "</b>.", "oil filter"),
        ("A ", "windscreen", "<sup>12</sup>.", "windscreen"),
        ("If a<b and ", "windscreen", ">c &nosuch;", "windscreen"),
    ],
)
def test_a_name_is_found_across_layout_and_markup(graph, linker, before, mention, after, name):
    assert found(graph, before + mention + after, linker) == [(mention, name)]


def test_a_broken_word_is_not_its_last_syllables(graph):
    assert found(graph, "Wear sun-\nscreen.") == []


def test_a_name_may_have_markup_itself():
    assert len(found(graph_of("SO<sub>2</sub> gas"), "SO<sub>2</sub> gas, or SO2 gas")) == 2


@pytest.mark.parametrize("seed", range(3))
@EXACT_AND_APPROXIMATE
def test_offsets_point_into_the_text_as_given(graph, linker, seed):
    chance = random.Random(seed)
    noise = [
        "&lt;",
        "<p>",
        "😀",
        "\n- ",
        "\nKey: ",
        "some-\nthing",
        "<i>so</i>",
        "&#128512;",
        "x\t",
    ]
    inside = ["", "", "-\n", "\u00ad\r\n ", "<b>", "</i>", "&shy;"]
    texts, expected = [], []
    for _ in range(40):
        text, spans = "", []
        for _ in range(chance.randrange(5)):
            text += " ".join(chance.choices(noise, k=chance.randrange(4))) + " , "
            cut, first = chance.randrange(2, 9), chance.choice(["c", "&#99;"])
            name = first + "carburettor"[1:cut] + chance.choice(inside) + "carburettor"[cut:]
            spans.append((len(text), len(text) + len(name)))
            text += name + " , "
        texts.append(text)
        expected.append(spans)
    linker = LINKERS[linker](graph, knowgraft.LinkOptions())
    for link in {linker.link_many, getattr(linker, "link_nested", linker.link_many)}:
        assert [[m[:2] for m in in_text] for in_text in link(texts).by_text()] == expected


@pytest.mark.parametrize("piece", ["<a ", '<a b="', " ", "a", "\n ", "a-", "- ", "&a", "A  ", "\t"])
def test_long_runs_are_cleaned_without_backtracking(piece):
    text = "<b>\n" + piece * 30_000
    cleaned = clean(text, bool, bool)
    assert cleaned.original_span(0, len(cleaned.text)) == (3, len(text))


SPELLINGS = [
    ("ar", "أسبرين", "اسبرين"),
    ("ar", "اسبرين", "أسبرين"),
    ("ar", "إسهال", "إِسْهَال"),
    ("ar", "دمشق", "دمـــشق"),
    ("ar", "الأردن", "وبالاردن"),
    ("ar", "الكويت", "للكويت"),
    ("ar", "مدرسة", "مدرسه"),
    ("ru", "щётка", "щетка"),
    ("ru", "щетка", "щётка"),
    ("ru", "зелёная щётка", "зеленую щетку"),
]


@pytest.mark.parametrize(("language", "name", "written"), [*SPELLINGS, ("ar", "كِتَاب", "كتاب")])
def test_arabic_and_russian_spellings(language, name, written):
    assert found(graph_of(name, language=language), f"1 {written}.") == [(written, name)]


def test_a_clitic_inside_a_phrase_keeps_its_meaning():
    graph = graph_of("جامعة الكويت", language="ar")
    assert len(found(graph, "جامعة الكويت")) == 1
    assert found(graph, "جامعة بالكويت") == []


def test_each_language_of_a_graph_has_its_lemmas_and_stop_words():
    graph = graph_of("Haus", "cheval", "avec", "und", language="de,fr")
    assert [name for _, name in found(graph, "Häuser und chevaux avec")] == ["Haus", "cheval"]


@pytest.mark.parametrize("most", [None, 1])
def test_the_name_in_the_same_case_wins(most):
    symbols = ["mV", "MV", "Pa", "pA", "pa", "Pax6", "PAX6", "Wnt", "WNT"]
    rows = [
        {"id": symbol, "name": f"thing {n}", "synonyms": symbol, "prior": 1 + 50 * n}
        for n, symbol in enumerate(symbols)
    ]
    rows += [
        {"id": name, "name": name, "synonyms": "", "prior": 1} for name in ("Reading", "reading")
    ]
    linker = knowgraft.Linker(rows, knowgraft.LinkOptions(most))
    written = [row["id"] for row in rows]
    assert [mention.id for mention in linker(", ".join(written))] == written


def test_a_capitalised_label_still_beats_a_synonym():
    rows = [{"name": "Rust", "synonyms": ""}, {"name": "Leaf blight", "synonyms": "rust"}]
    assert found([rows], "some rust") == [("rust", "Rust")]


@EXACT_AND_APPROXIMATE
def test_an_abbreviation_follows_the_nearest_earlier_definition(linker):
    graph = graph_of("brake pad", "back panel")
    text = "BP. A brake pad (BP), BP. A back panel [<i>BP</i>], BP. A brake pad (BP), BP."
    meanings = [name for written, name in found(graph, text, linker) if written == "BP"]
    assert meanings == 3 * ["brake pad"] + 2 * ["back panel"] + 2 * ["brake pad"]


@pytest.mark.parametrize(
    ("name", "text"),
    [("brake pad", "brake&nbsp;pad"), ("Пётр", "Петр"), ("Петр", "Пётр"), ("الأردن", "بالاردن")],
)
def test_an_older_folder_keeps_its_rules_for_networks_but_not_for_link(tmp_path, name, text):
    folder = knowgraft.build_graph([{"name": name}], tmp_path / "graph", language="en").path
    manifest = json.loads((folder / "graph.json").read_text("utf-8"))
    (folder / "graph.json").write_text(json.dumps(manifest | {"link_rules": 2}))
    (folder / "spellings.trie").unlink(missing_ok=True)
    assert knowgraft.Linker(folder)(text) == []
    assert found(folder, text) == [(text, name)]
