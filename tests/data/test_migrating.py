"""`graph migrate` rewrites replaced ids, and leaves every other byte as it was."""

import csv
import gzip
import io
import json
import re
import zipfile

import fastexcel
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

import knowgraft
from knowgraft import KnowgraftError

OLD = "id,name\nF1,Leak\nF2,Seepage\nF3,Gremlin\nF4,Noise\nF5,Hum\nF6,Rattle\n"
NEW = """id,name,replaced_by,obsolete
F1,Leak,,\nF2,Seepage,F1,true\nF3,Gremlin,,true\nF4,Noise,F5|F6,true\nF5,Hum,,\nF6,Rattle,,
"""


@pytest.fixture(scope="module")
def releases(tmp_path_factory):
    folder = tmp_path_factory.mktemp("releases")
    (folder / "old.csv").write_text(OLD)
    (folder / "new.csv").write_text(NEW)
    return knowgraft.open_graph(folder / "old.csv"), knowgraft.open_graph(folder / "new.csv")


@pytest.fixture
def migrated(releases, tmp_path):
    def migrate(path, graph=releases[1], **options):
        out = tmp_path / f"new-{path.name}"
        knowgraft.graph_migrate(path, graph, out, force=True, **options)
        return out

    return migrate


# In these files, @ marks where F2 must become F1.
FILES = {
    "labels.csv": 'id;text;label\r\n1;"F2";@\r\n\r\n2; see F2; "@" \r\n3;"a\n""b"";F2";F5|@',
    "title.csv": "Labels, as of May\n\nrow_id,note,text,gold\nF2,F2,café,@\nF5,,b,F5\n".replace(
        ",", ";"
    ),
    "row-ids.csv": "id,text,label\nF2,a,@\nF5,b,F5\n",
    "remarks.csv": 'remark,label\n"F2, I think",@\n"F2, or not",F5\n',
    "python.csv": "text,labels\na,\"['F5', '@']\"\n",
    "annif.tsv": 'a 5" F2\t<@> <F5>\nb\t<F6>\n',
    "phrases.csv": "phrase,proposed,alternatives,decision\nF2,@,F5 (F2) | @ (Seepage),yes\nb,,,Seepage (@)\n",
    "a.jsonl": '{"id": "F2", "text":"F2 \\u00e9", "answer" : "@", "p": 1.50}\n\n{"answer":null}\n',
    "a.json": '[\n ["F2 here", {"entities": [[0, 2, "@"], [3, 7, "F5"]]}]\n]',
    "decisions.json": '{"drip": "@", "buzz": "F5"}',
    "a.pubtator": "F2|t|F2\nF2|a|x\nF2\t0\t2\tF2\tFault\tF1|@\tnegated\nF2\tCID\t@\tF5\n",
    "a.ann": "T1\tFault 0 2\tF2\nN1\tReference T1 knowgraft:@\tF2\n",
    "fasttext.txt": "__label__@ __label__F5 F2\n",
}


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be", "cp1252"])
def test_only_the_ids_change(write, migrated, name, encoding):
    old, new = (FILES[name].replace("@", id).encode(encoding) for id in ("F2", "F1"))
    path = write(name, old)
    assert migrated(path).read_bytes() == new
    assert path.read_bytes() == old


_CELL = st.one_of(st.text(' ,;"\n\r\té|F2', max_size=6), st.just("F2"))
_ROWS = st.lists(st.tuples(_CELL, st.sampled_from(["F1", "F2", "F3", ""]), _CELL), max_size=5)


@settings(max_examples=60, derandomize=True, deadline=None)
@given(
    _ROWS, st.sampled_from(",;"), st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]), st.booleans()
)
def test_a_copy_is_what_the_same_writer_gives_for_the_new_ids(
    releases, tmp_path_factory, rows, separator, quoting, as_json
):
    def content(successor):
        table = [("text", "label", "note"), *[("a", "F5", "b")] * 6]
        table += [(text, label.replace("F2", successor), note) for text, label, note in rows]
        if as_json:
            return json.dumps(
                [dict(zip(table[0], r, strict=True)) for r in table[1:]], indent=quoting
            )
        csv.writer(stream := io.StringIO(), delimiter=separator, quoting=quoting).writerows(table)
        return stream.getvalue()

    path = tmp_path_factory.mktemp("table") / ("a.json" if as_json else "a.csv")
    path.write_bytes(content("F2").encode())
    knowgraft.graph_migrate(path, releases[1], path.with_stem("b"))
    assert path.with_stem("b").read_bytes() == content("F1").encode()


def test_merged_labels_are_listed_once_and_their_probabilities_add_up(write, migrated):
    assert migrated(write("a.csv", "text,labels\na,F1|F5|F2\n")).read_text().endswith("a,F1|F5\n")
    row = {"answer": ["F2", "F1"], "probabilities": {"F1": 0.25, "F5": 0.25, "F2": 0.5}}
    assert json.loads(migrated(write("a.json", json.dumps(row))).read_text()) == {
        "answer": ["F1"],
        "probabilities": {"F1": 0.75, "F5": 0.25},
    }


@pytest.mark.parametrize(
    ("name", "to"),
    [
        *((f"a.{suffix}", None) for suffix in ("csv", "tsv", "json", "jsonl", "parquet", "xlsx")),
        *((f"a.{suffix}", "mentions") for suffix in ("csv", "jsonl", "parquet", "xlsx")),
        ("a.csv", "documents"),
        ("a.json", "label-studio"),
        ("a.txt", "pubtator"),
        ("a", "brat"),
    ],
)
def test_every_format_of_links_is_migrated(releases, migrated, tmp_path, name, to):
    def content(path):
        if path.is_dir():
            return "".join(file.read_text() for file in sorted(path.glob("[!.]*")))
        if path.suffix == ".xlsx":
            return str(fastexcel.read_excel(path).load_sheet(0).to_arrow().to_pylist())
        return (
            str(pq.read_table(path).to_pylist()) if path.suffix == ".parquet" else path.read_text()
        )

    texts = ["Seepage and hum", "no rattle", "nothing"]
    knowgraft.link(texts, releases[0], approximate=False).save(tmp_path / name, to=to)
    before = content(tmp_path / name)
    assert "F2" in before
    assert content(migrated(tmp_path / name)) == re.sub(r"(?<!\()F2", "F1", before)  # not in prose


def test_sssom_keeps_its_prefixes(write, migrated):
    graph = write("g.csv", NEW.replace("F", "http://x.org/f/F"))
    header = '# curie_map:\n#   "ns2": "http://x.org/f/"\n#   term: https://example.org/knowgraft/term/\n'
    content = header + "subject_id\tsubject_label\tobject_id\nterm:F2\tF2\tns2:@\n"
    out = migrated(write("a.sssom.tsv", content.replace("@", "F2")), graph)
    assert out.read_text() == content.replace("@", "F1")


def test_numeric_ids_change_only_where_they_are_ids(write, migrated):
    graph = write("g.csv", NEW.replace("F", ""))
    table = write("a.csv", "id,end,quantity,label\n2,2,2,2\n1,1,1,2.0\n")
    assert migrated(table, graph).read_text() == "id,end,quantity,label\n2,2,2,1\n1,1,1,1.0\n"
    assert migrated(table, graph, columns="Quantity").read_text().splitlines()[1] == "2,2,1,2"
    records = write("a.jsonl", '{"id": 2, "label": 2}\n')
    assert migrated(records, graph).read_text() == '{"id": 2, "label": 1}\n'


def test_a_workbook_keeps_its_other_parts_and_a_text_that_shares_the_ids_string(migrated, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write("B1", "Checked in May")
        sheet.write_row("B3", ["text", "label", "size"])
        sheet.write_row("B4", ["F2", "F2", "=1+1"], book.add_format({"bold": True}))
        sheet.data_validation("C4", {"validate": "list", "source": ["yes", "no"]})
    out = migrated(tmp_path / "a.xlsx")
    rows = fastexcel.read_excel(out).load_sheet(0, header_row=None).to_arrow().to_pylist()
    assert list(rows[-1].values())[:2] == ["F2", "F1"]
    with zipfile.ZipFile(tmp_path / "a.xlsx") as old, zipfile.ZipFile(out) as new:
        [changed] = [name for name in old.namelist() if old.read(name) != new.read(name)]
        assert all(part in new.read(changed) for part in (b'r="C4" s="1"', b"<f>1+1", b"yes,no"))


def test_parquet_keeps_its_types_and_a_datasets_classes_merge(migrated, tmp_path):
    features = {
        "info": {"features": {"label": {"_type": "ClassLabel", "names": ["F2", "F5", "F1"]}}}
    }
    columns = {"label": [0, 1, 2], "gold": pa.array(["F2", None, "F5"]).dictionary_encode()}
    table = pa.table(columns, metadata={"huggingface": json.dumps(features)})
    pq.write_table(table, tmp_path / "a.parquet", row_group_size=2)
    found = pq.read_table(migrated(tmp_path / "a.parquet"))
    assert found.schema.types == table.schema.types
    assert found.to_pydict() == {"label": [0, 1, 0], "gold": ["F1", None, "F5"]}
    assert b'["F1", "F5"]' in found.schema.metadata[b"huggingface"]


def test_the_command_names_what_needs_a_person(write, cli, tmp_path):
    labels = write("a.csv.gz", gzip.compress(b"text,label\na,F2\nb,F3\nc,F4\nd,F9\ne,F2\n"))
    command = "graph", "migrate", labels, "--graph", write("new.csv", NEW), "--out"
    assert json.loads(cli(*command, tmp_path / "b.csv", "--json").out) == {
        "out": str(tmp_path / "b.csv"),
        "columns": ["label"],
        "rewritten": 2,
        "replaced": {"F2": "F1"},
        "split": {"F4": ["F5", "F6"]},
        "no_successor": {"F3": []},
        "unknown": ["F9"],
    }
    assert "split\tF4\tinto F5, F6\nno successor\tF3" in cli(*command, tmp_path / "c.csv.gz").out
    assert gzip.decompress((tmp_path / "c.csv.gz").read_bytes()).endswith(b"F4\nd,F9\ne,F1\n")


def test_the_old_release_shows_a_merge_that_the_new_one_omits(write, migrated, releases):
    graph = write("g.csv", "id,name,synonyms\nF1,Leak,seepage\nF5,Hum,\n")
    labels = write("a.csv", "text,label\na,F2\nb,F5\n")
    assert migrated(labels, graph).read_text() == labels.read_text()
    assert migrated(labels, graph, old=releases[0]).read_text() == "text,label\na,F1\nb,F5\n"


@pytest.mark.parametrize(
    ("name", "content", "out", "problem"),
    [
        ("a.csv", "order,text\n1,F2\n", "b.csv", "no column with ids of new among order, text"),
        ("a.csv", 'text,label\na,F2\n"b,F2\n', "b.csv", "line 3: a quote is not closed"),
        ("a.json", '{"label": "F2\\ud800"}', "b.json", "no column with ids"),
        ("a.csv", "", "b.csv", "no column with ids"),
        ("a.csv", "label\nF2\n", "a.csv", "would replace the input"),
        ("a.csv", "label\nF2\n", "b.xlsx", "has the same format"),
        ("a.json", '[{"label": "F2"', "b.json", "not valid JSON"),
        ("a.json", "[" * 5000, "b.json", "levels of nesting"),
    ],
    ids=lambda value: value[:12],
)
def test_bad_input_is_refused_and_nothing_is_written(write, releases, name, content, out, problem):
    path = write(name, content)
    with pytest.raises(KnowgraftError, match=problem):
        knowgraft.graph_migrate(path, releases[1], path.with_name(out), force=True)
    assert [file.read_text() for file in path.parent.iterdir()] == [content]
