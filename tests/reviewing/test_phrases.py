"""`phrases` lists what is worth deciding in a corpus, or in a column of terms."""

import csv
import random
import re
import zipfile
from collections import Counter

import pandas as pd
import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft.graph.decisions import read_decisions
from knowgraft.reviewing.phrases import candidates, sample

import garden

FRAMES = [
    *garden.FRAMES,
    "Is {} spreading?",
    "Signs of {}, as before.",
    "She sprayed against {} and left.",
]
SAID = {"grey fuzz": 30, "sooty black stem tip canker": 20, "leaf rust": 15, "late root rot": 9}
COLUMNS = "phrase count proposed name alternatives examples decision decided_by".split()


@pytest.fixture(scope="module")
def plants(tmp_path_factory):
    mercury = [{"id": f"M:{n}", "name": "mercury", "parents": ["P:0"]} for n in (1, 2)]
    return garden.build(tmp_path_factory.mktemp("phrases"), garden.NODES + mercury)


def corpus(said=SAID):
    draw = random.Random(0)
    texts = [draw.choice(FRAMES).format(name) for name in Counter(said).elements()]
    draw.shuffle(texts)
    return texts


def by_phrase(rows):
    return {row["phrase"]: row for row in rows}


def small_graph(folder, names, language):
    path = folder / "graph.csv"
    path.write_text("id,name\n" + "".join(f"N{i},{n}\n" for i, n in enumerate(names)), "utf-8")
    return knowgraft.open_graph(path, language=language)


def test_frequent_unlinked_phrases_come_first_whole_and_with_their_counts(plants):
    rows = knowgraft.phrases(corpus(), plants, count=5)
    counts = {row["phrase"]: row["count"] for row in rows}
    assert len(rows) == 5
    assert counts.items() >= {"grey fuzz": 30, "sooty black stem tip canker": 20}.items()
    assert not counts.keys() & {"grey", "fuzz", "sooty black", "stem tip canker"}


def test_a_link_is_listed_with_its_node_and_its_namesakes(plants):
    rows = knowgraft.phrases(corpus({"mercury": 10, "leaf rust": 10}), plants)
    order, row = [row["phrase"] for row in rows], by_phrase(rows)["mercury"]
    assert order.index("mercury") < order.index("leaf rust")
    assert {row["proposed"], row["alternatives"][0]["id"]} == {"M:1", "M:2"}
    assert (row["name"], row["parent"], row["decision"]) == ("mercury", None, None)


def test_a_phrase_that_narrows_a_name_has_that_node_as_its_parent(plants):
    row = by_phrase(knowgraft.phrases(corpus(), plants, approximate=False))["late root rot"]
    assert (row["parent"], row["parent_name"]) == ("P:2", "root rot")


def test_inflections_and_cases_are_one_row_in_the_commonest_spelling(plants):
    texts = corpus({"Tar Spots": 2, "tar spots": 5, "tar spot": 3, "US": 4, "us": 6})
    rows = by_phrase(knowgraft.phrases(texts, plants))
    assert [name for name in rows if name.lower() in ("tar spot", "tar spots")] == ["tar spots"]
    assert (rows["tar spots"]["count"], rows["US"]["count"]) == (10, 4)
    assert "us" not in rows


def test_an_abbreviation_keeps_its_full_stop_and_a_sentences_last_word_does_not(plants):
    texts = [f"In the U.S. and in Calif., number {n} fell to Smut." for n in range(4)]
    assert by_phrase(knowgraft.phrases(texts, plants)).keys() >= {"U.S.", "Calif.", "Smut"}


def test_examples_differ_and_point_into_the_texts_as_they_were_given(plants):
    texts = [
        f"<p class='note'>Bed&nbsp;{n}: <b>🌱 {text}</b></p>" for n, text in enumerate(corpus())
    ]
    rows = knowgraft.phrases(texts, plants)
    assert not any(re.search("class|nbsp", row["phrase"]) for row in rows)
    examples = by_phrase(rows)["grey fuzz"]["examples"]
    assert len({one["id"] for one in examples}) == 3
    assert all(texts[one["id"]][one["start"] : one["end"]] == "grey fuzz" for one in examples)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("language", "name", "phrase", "frames"),
    [
        ("es", "roya", "podredumbre de raíz", ["Hay {} en el huerto.", "Vimos {}.", "Sin {}, ya."]),
        ("sw", "kutu", "ukungu mweupe", ["Tuliona {} jana.", "Kuna {} hapa?", "Tena {}."]),
        ("ru", "ржавчина", "серая гниль", ["Видна {} здесь.", "Это {}.", "Снова {} растёт."]),
        ("zh", "锈病", "灰霉菌", ["我们今天看到{}了。", "叶子上有{}。", "防治{}很难。"]),
    ],
)
def test_phrases_are_found_in_any_language(tmp_path, language, name, phrase, frames):
    texts = [frame.format(phrase) for frame in frames * 4]
    rows = knowgraft.phrases(texts, small_graph(tmp_path, [name], language), count=3)
    assert by_phrase(rows)[phrase]["count"] == 12


@pytest.mark.parametrize("terms", [False, True])
@pytest.mark.parametrize("texts", [[], ["", None], ["?!"], ["12 13", "12 13"], ["\ud83d rot"] * 2])
def test_texts_with_few_words_or_none_are_no_error(plants, tmp_path, texts, terms):
    rows = knowgraft.phrases_to(tmp_path / "out.csv", texts, plants, terms=terms)
    assert len(pd.read_csv(tmp_path / "out.csv")) == len(rows) <= 1


@pytest.mark.parametrize("terms", [False, True])
def test_a_corpus_past_the_sample_is_counted_whole(plants, monkeypatch, terms):
    monkeypatch.setattr(sample, "MAX_CHARACTERS", 1500)
    said = {"grey fuzz": 200, "Grey fuzzes": 20, "tar spot": 150}
    texts = list(Counter(said).elements()) if terms else sorted(corpus(said), key=len)
    rows = by_phrase(knowgraft.phrases(texts, plants))
    assert (rows["grey fuzz"]["count"], rows["tar spot"]["count"]) == (220, 150)
    passages = sample.passages_of((knowgraft.Example(0, (text,)) for text in texts), plants)
    assert len(sample.Sample(passages).passages) <= 50


def test_long_frequent_phrases_survive_the_limit_on_occurrences(plants, monkeypatch):
    monkeypatch.setattr(candidates, "_MAX_OCCURRENCES", 4000)
    rows = by_phrase(knowgraft.phrases(corpus() * 30, plants, count=5))
    assert rows["sooty black stem tip canker"]["count"] == 600


def test_a_column_of_terms_has_a_row_for_each_whole_term_the_doubtful_first(plants):
    terms = ["leaf rust"] * 4 + ["Grey fuzz", "grey fuzz", "grey fuzz", None, "wet root rot"]
    rows = knowgraft.phrases(pd.Series(terms), plants)
    assert (rows[0]["phrase"], rows[0]["count"]) == ("grey fuzz", 3)
    assert {phrase: row["proposed"] for phrase, row in by_phrase(rows).items()} == {
        "grey fuzz": None,
        "leaf rust": "P:1",
        "wet root rot": "P:2",
    }
    assert "wet root rot" not in by_phrase(knowgraft.phrases(terms, plants, terms=False))


@pytest.mark.parametrize("encoding", [{}, {"encoder": "none"}], ids=["encoder", "none"])
def test_deciding_a_negated_term_leaves_it_negated(tmp_path, encoding):
    graph = small_graph(tmp_path, ["saddle", "mudguard", "no entry sign"], "en")
    terms = ["no saddle", "no saddle", "Saddles", "without fender", "no entry sign"]
    rows = knowgraft.phrases(terms, graph, terms=True, **encoding)
    counts = {row["phrase"]: row["count"] for row in rows}
    assert counts == {"Saddles": 3, "fender": 1, "no entry sign": 1}
    for row in rows:
        row["decision"] = "N1" if row["phrase"] == "fender" else "yes"
    linked = knowgraft.link("It has no saddle. It came without fender.", graph, decisions=rows)
    answers = knowgraft.lookup(["no saddle", "without fender"], graph, decisions=rows)
    assert [(one["id"], one["negated"]) for one in linked] == [("N0", True), ("N1", True)]
    assert [(one["answer"], one["negated"]) for one in answers] == [("N0", True), ("N1", True)]
    assert knowgraft.phrases(terms, graph, terms=True, decisions=rows, **encoding) == []


def test_negated_terms_past_the_sample_are_counted_with_what_they_deny(plants, monkeypatch):
    monkeypatch.setattr(sample, "MAX_CHARACTERS", 1500)
    (row,) = knowgraft.phrases(["no leaf rust", "leaf rust"] * 200, plants, terms=True)
    assert (row["phrase"], row["count"]) == ("leaf rust", 400)


def test_the_drop_down_tells_a_node_whose_id_is_no_from_a_rejection(write, tmp_path):
    graph = write("languages.csv", "id,name\nnb,Norwegian\nno,Norwegian\n")
    knowgraft.phrases_to(path := tmp_path / "sheet.xlsx", ["Norwegian"], graph, terms=True)
    assert b"yes,no,no (Norwegian)" in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")
    assert knowgraft.lookup("x", graph, decisions={"x": "no (Norwegian)"})[0]["answer"] == "no"


def test_a_column_called_term_holds_terms_whatever_stands_beside_it(plants, write):
    path = write("terms.csv", "note,term\n" + "Seen by the wall of the shed in May.,tar spot\n" * 2)
    assert [row["phrase"] for row in knowgraft.phrases(path, plants)] == ["tar spot"]


def fill(path, answers):
    with path.open(newline="", encoding="utf-8-sig") as stream:
        rows = [row | {"decision": answers.get(row["phrase"])} for row in csv.DictReader(stream)]
    pd.DataFrame(rows).to_csv(path, index=False)


def test_a_filled_sheet_corrects_links_and_the_next_sheet_passes_over_it(plants, write, cli):
    data = write("notes.txt", "\n".join(corpus(SAID | {"Grey fuzzes": 2})))
    first, second = data.with_name("first.csv"), data.with_name("second.csv")
    given = "phrases", "--graph", plants.path, data
    assert cli(*given, "--out", first, "--count", 4, "--json").json["count"] == 4
    assert list(pd.read_csv(first))[:8] == COLUMNS
    fill(first, {"grey fuzz": "P:3"})
    (mention,) = knowgraft.link("More grey fuzzes.", plants, decisions=first)
    assert mention["id"] == "P:3"
    assert cli(*given, "--out", second, "--decisions", first).status == 0
    listed = set(pd.read_csv(second)["phrase"].str.lower())
    assert "sooty black stem tip canker" in listed
    assert not listed & {"grey fuzz", "grey fuzzes", "grey", "fuzz"}
    assert "grey fuzz" in cli(*given).out


@pytest.mark.parametrize("is_passed", [False, True])
def test_a_sheet_with_decisions_is_never_replaced(plants, tmp_path, is_passed):
    path = tmp_path / "sheet.csv"
    knowgraft.phrases_to(path, corpus(), plants)
    knowgraft.phrases_to(path, corpus(), plants, force=True)
    fill(path, {"grey fuzz": "no"})
    before = path.read_bytes()
    with pytest.raises(KnowgraftError, match="holds decisions"):
        knowgraft.phrases_to(path, corpus(), plants, force=True, decisions=[path] * is_passed)
    assert path.read_bytes() == before


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".jsonl", ".parquet"])
def test_users_text_stays_text_and_reads_back_unchanged(plants, tmp_path, suffix):
    terms = ["=SUM(A1)", "@home", "-1 spot", "007", "NA", 'a "big", spot', "<r>x</r>"]
    rows, path = knowgraft.phrases(terms, plants, terms=True), tmp_path / f"sheet{suffix}"
    for row in rows:
        row["decision"] = "P:5"
    rows.save(path)
    from_file = read_decisions(path, plants)
    assert sorted(decision.phrase for decision in from_file) == sorted(terms)
    assert len(knowgraft.phrases(terms, plants, terms=True, decisions=rows)) == 0
    if suffix == ".csv":
        cells = [
            cell for row in csv.reader(path.read_text("utf-8-sig").splitlines()) for cell in row
        ]
        assert not any(cell.startswith(("=", "@", "-", "+")) for cell in cells)
    if suffix == ".xlsx":
        assert b"<f>" not in zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml")


def test_a_workbook_offers_each_rows_answers_and_takes_any_other(plants, tmp_path):
    path = tmp_path / "sheet.xlsx"
    rows = knowgraft.phrases_to(path, ["mercury", "tar spot", "tar spot"], plants)
    xml = zipfile.ZipFile(path).read("xl/worksheets/sheet1.xml").decode()
    offered = re.findall(r'sqref="(\w+)"><formula1>"(.*?)"', xml)
    assert offered == [("G2", "no"), ("G3", f"yes,no,{rows[1]['alternatives'][0]['id']}")]
    assert "showErrorMessage" not in xml


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--count", 0], "count must be at least 1"),
        (["--out", "sheet.docx"], "expected a name that ends in"),
        (["--out", "notes.csv", "--force"], "would replace the input"),
    ],
)
def test_mistakes_get_one_message(plants, write, cli, monkeypatch, flags, message):
    monkeypatch.chdir(write("notes.csv", "text\nWe saw rot.\n").parent)
    outcome = cli("phrases", "--graph", plants.path, "notes.csv", *flags)
    assert outcome.status == 2
    assert message in outcome.err


@pytest.mark.slow
@pytest.mark.pretrained
def test_the_encoder_ranks_likely_concepts_first_and_suggests_parents(write, monkeypatch):
    monkeypatch.delenv("KNOWGRAFT_LINK_ENCODER")
    kinds = {"fruit": "apple pear plum cherry lemon", "tool": "hammer saw drill chisel pliers"}
    rows = [f"{name},{name},{kind}" for kind, names in kinds.items() for name in names.split()]
    graph = write("shop.csv", "\n".join(["id,name,parent", "fruit,fruit,", "tool,tool,", *rows]))
    said = {"apple": 9, "hammer": 9, "peach": 8, "screwdriver": 8, "Tuesday": 9, "weather": 9}
    for data in (corpus(said), list(Counter(said).elements())):
        found = by_phrase(knowgraft.phrases(data, graph))
        assert (found["peach"]["parent"], found["screwdriver"]["parent"]) == ("fruit", "tool")
    order = list(by_phrase(knowgraft.phrases(corpus(said), graph)))
    assert max(map(order.index, ["peach", "screwdriver"])) < order.index("Tuesday")
