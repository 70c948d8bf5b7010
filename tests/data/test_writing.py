import csv
import json

import openpyxl
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knowgraft
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data
from knowgraft.data.terms import read_terms
from knowgraft.data.writing import WRITERS, LabelForm, Mark, MarkedText, TextLabel
from knowgraft.data.writing.records import write_records

import toy
from helpers import BRISK, QUICK, exported, jsonl

NAMES = {"label-studio": "out.json", "brat": "out", "pubtator": "out.txt", "mentions": "out.csv"}
DOCUMENT_FORMATS = list(NAMES)[:3]


def marked(id, text, *quoted):
    """Each of `quoted` is a span's words and its id."""
    places = [(text.index(words), text.index(words) + len(words), id) for words, id in quoted]
    return MarkedText(id, text, [Mark(start, end, "Thing", id, 0.5) for start, end, id in places])


TEXTS = [
    marked(
        "a", "😀 has flu.\r\nA 👩‍👧 had chest\r\npain", ("flu", "D:1"), ("chest\r\npain", "D:2")
    ),
    marked("b", "basal cell\tcarcinoma", ("basal cell\tcarcinoma", "C++"), ("carcinoma", None)),
    marked("c", 'Say "no" | yes. Żółć', ('"no" | yes', "two words"), ("Żółć", "http://x.org/a#b")),
    marked("d", "\ufeffStarts with a mark\u2028here", ("mark\u2028here", "100%")),
    marked("e", "Nothing"),
]


def spans_of(marks):
    return sorted((m.start, m.end, m.label, (m.id,) if m.id else ()) for m in marks)


def read_back(path):
    examples = read_data(path, DataOptions(use_predictions=True)).examples
    return [(e.id, e.texts[0], sorted((*span, span.ids) for span in e.label)) for e in examples]


@pytest.mark.parametrize("to", DOCUMENT_FORMATS)
def test_spans_and_ids_read_back(tmp_path, notes, to):
    WRITERS[to].write(iter(TEXTS), tmp_path / NAMES[to], False)
    for written, (id, text, spans) in zip(TEXTS, read_back(tmp_path / NAMES[to]), strict=True):
        assert (id, spans) == (written.id, spans_of(written.marks))
        if to == "pubtator":
            assert (len(text), text.split()) == (len(written.text), written.text.split())
        else:
            assert text.replace("\ufeff", " ") == written.text.replace("\ufeff", " ")
    assert ("3 texts have spaces for their line breaks" in notes.text) == (to == "pubtator")


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx", ".parquet", ".jsonl"])
def test_a_table_of_mentions_reads_back_with_its_whole_texts(tmp_path, suffix):
    odd = ["=1+1 flu", "'=1 flu", "  -flu", "\r\n\tflu", "<r>flu</r>", "_x000D_ flu", "007 flu"]
    texts = [*TEXTS, *(marked(f"-{n}x", text, ("flu", "007")) for n, text in enumerate(odd))]
    path = tmp_path / f"out{suffix}"
    WRITERS["mentions"].write([text.with_fields(columns={}) for text in texts], path, False)
    assert read_back(path) == [(one.id, one.text, spans_of(one.marks)) for one in texts]


def test_a_reviewer_corrects_the_table_by_its_words(write, notes):
    table = """document,start,end,left,text,right,label,id,name,confidence,document_text
b,4,7,,flu,,Thing,D:9,,0.5,Not flu
a,12,16,,chest pain,,Thing,D:2,,0.5,"Flu, chest pain"
c,4,7,,,,Thing,D:1,,0.5,The flu jab
a,,,,Flu,,Ailment,D:1,,,
"""
    assert read_back(write("edited.csv", table)) == [
        ("b", "Not flu", [(4, 7, "Thing", ("D:9",))]),
        ("a", "Flu, chest pain", [(0, 3, "Ailment", ("D:1",)), (5, 15, "Thing", ("D:2",))]),
        ("c", "The flu jab", []),
    ]
    assert "1 spans moved" in notes.text and "differ" not in notes.text
    assert len(read_back(write("two.csv", table.replace("D:1,,,", "D:1,,,Flu jab")))) == 4
    assert "1 documents whose rows differ in their text" in notes.text
    with pytest.raises(knowgraft.KnowgraftError, match="line 5: 'Flue' is not in the text"):
        read_back(write("wrong.csv", table.replace(",Flu,", ",Flue,")))


def long_text(id, words, count=200):
    line = f"{words} was seen again. "
    starts = range(0, count * len(line), len(line))
    marks = [Mark(start, start + len(words), "Thing", "D:1") for start in starts]
    text = MarkedText(id, line * count + "The end.", marks)
    return text.with_fields(columns={"page": "<p>" * 2000, "year": 1})


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".parquet", ".jsonl"])
def test_a_long_text_is_written_once(tmp_path, suffix):
    text, path = long_text("a", "flu"), tmp_path / f"out{suffix}"
    WRITERS["mentions"].write([text], path, False)
    assert path.stat().st_size < 400 * len(text.marks)
    assert read_back(path) == [("a", text.text, spans_of(text.marks))]


def test_a_long_texts_rows_may_be_sorted_but_its_first_must_stay(tmp_path):
    texts = [long_text("a", "flu"), long_text("b", "gout"), long_text("b", "mumps")]
    WRITERS["mentions"].write(texts, tmp_path / "out.jsonl", False)
    rows = [*map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines())]
    write_records(sorted(rows, key=lambda row: -row["start"]), tmp_path / "sorted.csv")
    expected = [(one.id, one.text, spans_of(one.marks)) for one in texts]
    assert sorted(read_back(tmp_path / "sorted.csv")) == expected
    write_records(rows[1:], tmp_path / "cut.csv")
    with pytest.raises(knowgraft.KnowgraftError, match="line 2: no row of the document 'a' has"):
        read_back(tmp_path / "cut.csv")


@pytest.mark.parametrize("to", NAMES)
def test_ids_that_look_like_several_or_none_read_back(tmp_path, to):
    ids = ["X|1", "D:1+2", "NIL", "-", "-1", "C++", '["a"]']
    texts = [
        marked(f"t{n}", "flu", ("flu", id)).with_fields(columns={}) for n, id in enumerate(ids)
    ]
    WRITERS[to].write(texts, tmp_path / NAMES[to], False)
    assert read_back(tmp_path / NAMES[to]) == [(t.id, t.text, spans_of(t.marks)) for t in texts]


@pytest.mark.parametrize("suffix", [".csv", ".xlsx"])
def test_a_label_that_holds_a_bar_reads_back(tmp_path, suffix):
    labels = [("a",), ("a", "b|c"), ("b|c",), ("[1]",), ("a", "b")]
    texts = [
        MarkedText(n, f"text {n}", []).with_fields(
            form=LabelForm("classes"), answers=[*map(TextLabel, own)]
        )
        for n, own in enumerate(labels)
    ]
    WRITERS["mentions"].write(texts, path := tmp_path / f"out{suffix}", False)
    assert [example.label for example in read_data(path, DataOptions()).examples] == labels


def test_json_has_null_for_numbers_that_it_lacks(tmp_path):
    record = {"a": float("nan"), "b": [{"c": float("-inf")}, 0.5], "é": "NaN"}
    for name in ("out.jsonl", "out.tsv"):
        write_records([record], tmp_path / name)
    expected = '{"a": null, "b": [{"c": null}, 0.5], "é": "NaN"}\n'
    assert (tmp_path / "out.jsonl").read_text("utf-8") == expected
    assert '[{""c"": null}, 0.5]' in (tmp_path / "out.tsv").read_text("utf-8")


def test_mentions_without_their_texts_are_no_training_data(tmp_path):
    WRITERS["mentions"].write(TEXTS, tmp_path / "out.csv", False)
    with pytest.raises(knowgraft.KnowgraftError, match="--keep"):
        read_back(tmp_path / "out.csv")


def test_a_workbook_holds_text_as_text_and_cuts_none(tmp_path):
    cells = ["=1+1", "007", "https://x.test", "<r><t>a</t></r>", "{=A1}", 2**60, 0.5, True, None]
    write_records([{f"={n}": cell for n, cell in enumerate(cells)}], tmp_path / "out.xlsx")
    header, row = openpyxl.load_workbook(tmp_path / "out.xlsx").active.rows
    assert [cell.value for cell in row] == [*cells[:5], str(2**60), *cells[6:]]
    assert not any(cell.data_type == "f" or cell.hyperlink for cell in (*header, *row))
    with pytest.raises(knowgraft.KnowgraftError, match="row 2: a cell holds at most 32,767"):
        write_records([{"text": "a" * 32_768}], tmp_path / "long.xlsx")
    assert [path.name for path in tmp_path.iterdir()] == ["out.xlsx"]


@pytest.mark.parametrize("to", DOCUMENT_FORMATS)
@settings(max_examples=40, deadline=None)
@given(parts=st.lists(st.text('ab. \r\n\t😀é|"\\', max_size=6), min_size=3, max_size=3))
def test_any_span_reads_back(tmp_path_factory, to, parts):
    before, inside, after = parts
    written = marked("x", f"{before}<{inside}>{after}", (f"<{inside}>", "D:1"))
    path = tmp_path_factory.mktemp("any") / NAMES[to]
    WRITERS[to].write([written], path, False)
    assert read_back(path)[0][2] == spans_of(written.marks)


def test_label_studio_gets_predictions_which_never_read_back_as_annotations(tmp_path, write, notes):
    WRITERS["label-studio"].write(TEXTS[:2], tmp_path / "out.json", False)
    reviewed, waiting = json.loads((tmp_path / "out.json").read_bytes())
    assert "annotations" not in reviewed
    export = [reviewed | {"annotations": [{"result": []}]}, waiting | {"annotations": []}]
    assert read_back(write("export.json", json.dumps(export))) == [("a", TEXTS[0].text, [])]
    assert "1 texts that nobody annotated" in notes.text


def test_a_reviewers_id_replaces_ours_and_the_document_keeps_its_own(tmp_path, write):
    WRITERS["label-studio"].write(TEXTS[:1], tmp_path / "out.json", False)
    (task,) = exported(tmp_path / "out.json")
    task["annotations"][0]["result"] += [
        {"id": region, "from_name": "corrected_id", "type": "textarea", "value": {"text": [id]}}
        for region, id in (("T1", "D:7"), ("T2", "-"))
    ]
    ((id, _, spans),) = read_back(write("export.json", json.dumps([task])))
    assert (id, [ids for *_, ids in spans]) == ("a", [("D:7",), ()])


def test_the_configuration_is_written_anew_but_never_over_a_users_file(tmp_path, write):
    for _ in range(2):
        WRITERS["label-studio"].write(TEXTS, tmp_path / "out.json", False)
        (tmp_path / "out.json").unlink()
    assert '<Label value="Thing" />' in (tmp_path / "out.config.xml").read_text()
    own = write("out.config.xml", "<View/>")
    with pytest.raises(knowgraft.KnowgraftError, match="did not write"):
        WRITERS["label-studio"].check(tmp_path / "out.json", True, inputs=[])
    assert own.read_text() == "<View/>"


def test_brat_gets_its_own_syntax(tmp_path):
    WRITERS["brat"].write(TEXTS[:1], tmp_path / "out", False)
    assert (tmp_path / "out/a.ann").read_text("utf-8").splitlines()[3:] == [
        "T2\tThing 22 27;29 33\tchest pain",
        "N2\tReference T2 D:2\tchest pain",
        "#2\tAnnotatorNotes T2\tconfidence 0.500",
    ]
    assert (tmp_path / "out/annotation.conf").read_text().startswith("[entities]\nThing\n")


def test_any_id_makes_a_file_of_its_own_inside_the_brat_folder(tmp_path, notes):
    ids = ["../up", "a/b", "A_B", "a_b", "a_b-2", ".hidden", "", "nul", "é" * 300, 7, "7"]
    WRITERS["brat"].write(
        [marked(id, f"text {n}") for n, id in enumerate(ids)], tmp_path / "o", False
    )
    assert [path.name for path in tmp_path.iterdir()] == ["o"]
    assert len({text for _, text, _ in read_back(tmp_path / "o")}) == len(ids)
    assert "not named exactly" in notes.text


def test_force_replaces_only_our_files_in_a_brat_folder(tmp_path, write):
    out = tmp_path / "out"
    WRITERS["brat"].write(TEXTS[:2], out, False)
    own = [write(f"out/{name}", "mine") for name in ("notes.txt", "c.txt", "c.ann")]
    WRITERS["brat"].write(TEXTS[:1], out, True)
    assert not (out / "b.txt").exists()
    with pytest.raises(knowgraft.KnowgraftError, match="unchanged"):
        WRITERS["brat"].write(TEXTS, out, True)
    assert [path.read_text() for path in own] == ["mine"] * 3
    for given_input in (out, out / "a.txt"):
        with pytest.raises(knowgraft.KnowgraftError, match="would replace the input"):
            WRITERS["brat"].check(out, True, inputs=[given_input])


@pytest.mark.parametrize("to", NAMES)
def test_a_failure_leaves_what_was_there(tmp_path, to):
    def failing():
        yield TEXTS[1]
        raise KeyboardInterrupt

    def contents():
        return {path: path.read_bytes() for path in tmp_path.rglob("*") if path.is_file()}

    WRITERS[to].write(TEXTS[:1], tmp_path / NAMES[to], False)
    before = contents()
    with pytest.raises(KeyboardInterrupt):
        WRITERS[to].write(failing(), tmp_path / NAMES[to], True)
    assert contents() == before


@pytest.mark.parametrize("name", [*NAMES.items(), ("mentions", "out.parquet")])
def test_a_lone_surrogate_shifts_no_offset(tmp_path, name):
    to, path = name[0], tmp_path / name[1]
    WRITERS[to].write([marked("a", "\ud83d has flu", ("flu", "D:1"))], path, False)
    (term,) = read_terms(path)
    assert (term.texts[0][slice(*term.marked[0])], term.label[0].ids) == ("flu", ("D:1",))


def test_a_table_of_mentions_holds_text_as_text(tmp_path):
    text = "=cmd() -flu\r@home"
    WRITERS["mentions"].write([marked("+1x", text, ("-flu", "D:1"))], tmp_path / "out.csv", False)
    with (tmp_path / "out.csv").open(newline="", encoding="utf-8") as stream:
        (row,) = csv.DictReader(stream)
    assert list(row.values())[:6] == ["'+1x", "7", "11", "'=cmd() ", "'-flu", "'\r@home"]
    assert (row["id"], row["confidence"]) == ("D:1", "0.5")


def test_a_table_of_no_mentions_has_its_columns(tmp_path):
    for name in ("out.csv", "out.parquet"):
        WRITERS["mentions"].write(TEXTS[-1:], tmp_path / name, False)
    header = (tmp_path / "out.csv").read_text().strip().split(",")
    assert pq.read_table(tmp_path / "out.parquet").column_names == header
    assert "confidence" in header


def test_a_tagging_model_writes_its_spans(cli, encoder, kind_model, tmp_path, write):
    rows, model = toy.task_rows("tagging", 48), tmp_path / "model"
    knowgraft.train(rows, encoder=encoder, method="plain", steps=30, out=model, **QUICK | BRISK)
    data = write("new.jsonl", jsonl({"text": row["text"]} for row in rows[:5]))
    predicted = cli("predict", model, data, "--json").json
    expected = [[(s["start"], s["end"], s["label"], ()) for s in p["answer"]] for p in predicted]
    assert any(expected)
    for to in DOCUMENT_FORMATS:
        assert cli("predict", model, data, "--out", tmp_path / NAMES[to], "--to", to).status == 0
        assert [spans for _, _, spans in read_back(tmp_path / NAMES[to])] == expected
    refused = cli("predict", kind_model, data, "--out", tmp_path / "x", "--to", "brat")
    assert (refused.status, "tagging model" in refused.err) == (2, True)


def test_a_label_studio_task_without_its_text_is_reported(write):
    region = {"value": {"start": 0, "end": 3, "labels": ["Thing"]}}
    task = {"data": {"text": None}, "predictions": [{"result": [region]}]}
    with pytest.raises(knowgraft.KnowgraftError, match="record 1: a text is missing"):
        read_back(write("tasks.json", json.dumps([task])))
