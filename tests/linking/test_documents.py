"""Statuses in `link`, the table of documents, and the page that sums up a corpus."""

import csv
import pickle

import pandas as pd
import pyarrow.parquet as pq
import pytest

import knowgraft
from knowgraft import KnowgraftError

TERMS = """id,name,parents
S:0,finding,
S:1,nervous,S:0
S:2,general,S:0
S:3,seizure,S:1
S:4,febrile fit,S:3|S:2
S:5,cough,S:2
"""
LETTERS = {
    "id": ["a", "b", "c"],
    "ward": ["007", "NA", "<b>"],
    "note": ["A febrile fit, a cough and a cough.", "No seizure. She has a cough.", "Well."],
}


@pytest.fixture
def signs(write):
    return write("signs.csv", TERMS)


@pytest.fixture
def letters(tmp_path):
    pd.DataFrame(LETTERS).to_csv(tmp_path / "letters.csv", index=False)
    return tmp_path / "letters.csv"


@pytest.fixture
def link(cli, signs, letters):
    return lambda *flags: cli("link", "--graph", signs, letters, "--text-column", "note", *flags)


def rows(path):
    return list(csv.reader(path.read_text().splitlines()))


def test_each_mention_has_its_statuses_unless_they_are_off(cli, signs):
    denied, stated = found = knowgraft.link("No seizure. She has a cough.", signs)
    assert denied["cues"] == [{"text": "No", "start": 0, "end": 2, "status": "negated"}]
    assert (denied["negated"], stated["negated"], stated["other_person"]) == (True, False, False)
    assert found._repr_html_().count("line-through") == 1
    command = "link", "--graph", signs, "--text", "No seizure."
    assert "negated (No)" in cli(*command).out
    assert "negated" not in cli(*command, "--no-assertions", "--json").json[0]


def test_a_user_adds_cues(cli, signs, write):
    cues = write("cues.ini", "[en]\nnegated before = zilch\n")
    assert knowgraft.link("zilch cough", signs, cues=cues)[0]["negated"]
    found = cli("link", "--graph", signs, "--text", "zilch cough", "--cues", cues, "--json")
    assert found.json[0]["negated"]


def test_documents_count_each_affirmed_concept_once_under_each_parent(link, tmp_path):
    out = tmp_path / "out.csv"
    assert link("--out", out, "--to", "documents", "--roll-up", "finding", "--keep").status == 0
    assert rows(out) == [
        ["id", "ward", "note", "concepts", "general", "nervous"],
        ["a", "007", LETTERS["note"][0], "S:4|S:5", "2", "1"],
        ["b", "NA", LETTERS["note"][1], "S:5", "1", "0"],
        ["c", "<b>", "Well.", "", "0", "0"],
    ]


@pytest.mark.parametrize("node", ["S:3", "Seizure"])
def test_under_keeps_one_branch(link, tmp_path, node):
    link("--under", node, "--out", tmp_path / "out.parquet", "--to", "documents")
    assert pq.read_table(tmp_path / "out.parquet")["concepts"].to_pylist() == [["S:4"], [], []]


def test_documents_are_a_frame_with_the_index_of_the_input(signs, tmp_path):
    notes = pd.DataFrame(LETTERS, index=[7, 8, 9])
    found = knowgraft.link(notes, signs, text_columns="note")
    frame = found.to_documents(roll_up="S:0", keep=True)
    assert frame["general"].to_dict() == {7: 2, 8: 1, 9: 0}
    assert frame.loc[8, ["ward", "concepts"]].tolist() == ["NA", ["S:5"]]
    assert list(pickle.loads(pickle.dumps(found)).to_documents()) == ["id", "concepts"]
    found.save(tmp_path / "out.csv", to="documents", roll_up="S:1")
    assert rows(tmp_path / "out.csv")[:2] == [["id", "concepts", "seizure"], ["a", "S:4|S:5", "1"]]


def test_children_with_one_name_get_their_ids(write):
    graph = write("g.csv", TERMS + "S:6,General,S:0\nS:7,concepts,S:0\n")
    frame = knowgraft.link(["cough"], graph).to_documents(roll_up="S:0")
    assert list(frame)[2:] == ["concepts (S:7)", "general (S:2)", "General (S:6)", "nervous"]
    with pytest.raises(KnowgraftError, match=r"several nodes: .*S:2"):
        knowgraft.link("cough", graph, under="general")


def test_an_id_of_another_graph_is_not_in_the_branch(signs, write):
    parts = write("parts.csv", "id,name\nS:4,gasket\n")
    found = knowgraft.link("gasket, febrile fit", [signs, parts], under="seizure")
    assert [mention["text"] for mention in found] == ["febrile fit"]


def test_a_language_with_no_cues_is_not_silently_affirmed(signs, notes, tmp_path):
    found = knowgraft.link(["nincs cough"], signs, language="hu")
    assert found[0][0]["negated"] is None
    assert found.to_documents()["concepts"].tolist() == [["S:5"]]
    assert "even those that are negated" in notes.text


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--roll-up S:0", "is for a file written with --to documents"),
        ("--roll-up S:0 --out x.csv --to mentions", "is for a file written with --to documents"),
        ("--roll-up S:5 --out x.csv --to documents", "has no nodes under"),
        ("--under S:9", "no node of signs has that id or name"),
        ("--out x.csv --to document", "Did you mean 'documents'"),
        ("--out x.csv --to summary", "ends in .html"),
    ],
)
def test_mistakes_are_refused(link, flags, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    outcome = link(*flags.split())
    assert outcome.status == 2
    assert message in " ".join(outcome.err.split())


def test_the_summary_page_counts_by_status_and_keeps_text_as_text(signs, tmp_path):
    page = tmp_path / "corpus.html"
    knowgraft.link_to(page, [*LETTERS["note"], "<script>x</script> a seizure"], signs)
    content = page.read_text()
    assert "negated: 1" in content
    assert "S:5, affirmed in 2 of 4 documents" in content
    assert content.count("<svg") == 2
    assert "<script" not in content
    knowgraft.link_to(page, ["Well."], signs, force=True)
    assert "Nothing was found" in page.read_text()


def test_a_tagger_gives_the_same_table(cli, quick_model, tmp_path):
    import garden

    folder, texts = quick_model("tagging"), [row["text"] for row in garden.documents(3)]
    model = knowgraft.load(folder)
    predictions = model.predict(texts)
    concepts = predictions.to_documents()["concepts"].tolist()
    id = concepts[0][0]
    assert {span["id"] for one in model.predict(texts, under=id) for span in one.answer} == {id}
    out = tmp_path / "out.csv"
    cli("predict", folder, "--text", texts[0], "--under", id, "--out", out, "--to", "documents")
    assert rows(out) == [["id", "concepts"], ["0", id]]
    predictions.save(tmp_path / "page.html")
    assert id in (tmp_path / "page.html").read_text()
