"""A table as people really save it reads the same as a clean one."""

import bz2
import csv
import gzip
import io
import json
import lzma
import zipfile

import datasets
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from knowgraft import KnowgraftError
from knowgraft._support.files.cells import as_text
from knowgraft._support.files.source import single
from knowgraft._support.files.table import TableOptions
from knowgraft._support.files.table_readers import memory_table, open_table

from helpers import jsonl

HEADER = ["id", "text", "label"]
ROWS = [["007", 'Café, "au lait"; hot', "NA"], ["8", "two\nlines", "null"], ["9", "naïve", "1.50"]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows=(HEADER, *ROWS), separator=",", end="\n", **options):
    stream = io.StringIO()
    csv.writer(stream, delimiter=separator, lineterminator=end, **options).writerows(rows)
    return stream.getvalue()


def zipped(content):
    stream = io.BytesIO()
    with zipfile.ZipFile(stream, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("data.csv", content)
        archive.writestr("__MACOSX/._data.csv", "junk")
    return stream.getvalue()


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    book.remove(book.active)
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


def content_of(table):
    return [table.columns, *([as_text(cell) for cell in cells] for _, cells in table)]


def read(path, **options):
    return content_of(
        open_table(single(path, options.get("encoding")), TableOptions(**options), lambda *_: True)
    )


SAVED = {
    "semicolons": as_csv(separator=";"),
    "tabs": as_csv(separator="\t"),
    "bars": as_csv(separator="|"),
    "crlf": as_csv(end="\r\n"),
    "all quoted": as_csv(quoting=csv.QUOTE_ALL),
    "sep line": "sep=;\n" + as_csv(separator=";"),
    "bom": as_csv().encode("utf-8-sig"),
    "utf-16": as_csv(separator="\t").encode("utf-16"),
    "bare utf-16": as_csv().encode("utf-16-le"),
    "windows-1252": as_csv().encode("cp1252"),
    "title": "Export of tickets\n\n" + as_csv(),
    "padded title": "Export of tickets,,\n,,\n" + as_csv(),
    "title with a comma": "Tickets, May 2026\n" + as_csv(),
    "commented header": "# notes\n# " + as_csv().replace("\n", "\n#\n", 1),
    "blank rows": as_csv([HEADER, [], ROWS[0], ["", "", ""], *ROWS[1:], []]),
    "empty columns": as_csv([["", *row, ""] for row in (HEADER, *ROWS)]),
    "spaces": as_csv([[f" {cell} " for cell in row] for row in (HEADER, *ROWS)]),
    "joined files": as_csv([HEADER, ROWS[0], HEADER, *ROWS[1:]]),
    "gzip": gzip.compress(as_csv().encode()),
    "bz2": bz2.compress(as_csv().encode()),
    "xz": lzma.compress(as_csv().encode()),
    "zip": zipped(as_csv()),
    "jsonl": jsonl(RECORDS),
    "json": json.dumps(RECORDS, indent=1),
    "wrapped json": json.dumps({"version": 1, "data": RECORDS}),
    "json columns": pd.DataFrame(RECORDS).to_json(),
    "parquet": pd.DataFrame(RECORDS).to_parquet(),
    "xlsx": workbook(cover=[["Tickets"]], data=[["A title"], [], HEADER, *ROWS]),
}


@pytest.mark.parametrize("form", SAVED)
def test_every_saved_form_gives_the_same_cells(form, write):
    assert read(write("data.dat", SAVED[form])) == [HEADER, *ROWS]


def test_tables_in_memory_give_the_same_cells():
    columns = {name: [record[name] for record in RECORDS] for name in HEADER}
    for table in (
        RECORDS,
        columns,
        pd.DataFrame(RECORDS),
        pa.table(columns),
        datasets.Dataset.from_dict(columns),
    ):
        assert content_of(memory_table(table, "data")) == [HEADER, *ROWS]


CELLS = st.text("ab ,;|\"'é東\n#", min_size=1, max_size=8).map(str.strip).filter(bool)


@settings(max_examples=150, derandomize=True, deadline=None)
@given(
    rows=st.lists(st.lists(CELLS, min_size=3, max_size=3), min_size=1, max_size=6),
    separator=st.sampled_from(",;\t|"),
    end=st.sampled_from(["\n", "\r\n"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_whatever_csv_writes_is_read_back(tmp_path_factory, rows, separator, end, encoding):
    path = tmp_path_factory.mktemp("csv") / "data.csv"
    path.write_bytes(as_csv([HEADER, *rows], separator, end).encode(encoding))
    assert read(path) == [HEADER, *rows]


def test_unbalanced_quotes_in_a_tsv_are_text(write):
    rows = [["1", '" He left , she said', "a"], ["2", 'the end "', "b"], ["3", '"Whole"', "c"]]
    assert (
        read(write("glue.tsv", "".join("\t".join(row) + "\n" for row in [HEADER, *rows])))[1:]
        == rows
    )


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Здравствуйте, мой заказ до сих пор не пришёл и я хочу вернуть деньги", "cp1251"),
        ("Przesyłka nie dotarła, proszę o zwrot pieniędzy", "cp1250"),
        ("Sjögren’s syndrome and Ménière’s disease", "cp1252"),
        ("注文がまだ届いていません", "cp932"),
    ],
)
def test_a_legacy_encoding_is_read_with_a_warning_that_quotes_it(write, notes, text, encoding):
    assert read(write("data.csv", as_csv([HEADER, ["1", text, "a"]]), encoding))[1][1] == text
    assert notes.text.count(text) == notes.text.count("--encoding") == 1


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_an_accent_late_in_a_large_file_is_read(write, encoding):
    path = write("data.txt", ("plain " * 200 + "\n") * 3000 + "café au lait", encoding)
    assert list(single(path).lines())[-1] == "café au lait"


@pytest.mark.parametrize("text", ["plain", "\x1b[0m" + "plain " * 99 + "text", "café"])
def test_ascii_and_utf8_are_read_without_a_warning(write, notes, text):
    assert read(write("data.csv", as_csv([HEADER, ["1", text, "a"]])))[1][1] == text
    assert "--encoding" not in notes.text


def test_a_file_that_mixes_encodings_is_not_read_in_silence(write, notes):
    read(write("data.csv", "a,b\nné,1\n".encode() + "café,2\n".encode("cp1252")))
    assert "is not UTF-8" in notes.text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_a_named_encoding_drops_the_byte_order_mark(write, encoding):
    path = write("data.txt", "é".encode("utf-16" if "16" in encoding else "utf-8-sig"))
    assert single(path, encoding).text() == "é"


@pytest.mark.parametrize(("encoding", "message"), [("utf-8", "not valid"), ("x", "Unknown")])
def test_a_wrongly_named_encoding_is_refused(write, encoding, message):
    with pytest.raises(KnowgraftError, match=message):
        read(write("data.csv", as_csv(), "cp1252"), encoding=encoding)


def test_numbers_in_a_workbook_read_as_they_look(write):
    assert read(write("data.xlsx", workbook(a=[HEADER, [7, "x", 2.5]])))[1] == ["7", "x", "2.5"]


def test_several_sheets_need_the_option(write):
    path = write("data.xlsx", workbook(may=[HEADER, ROWS[0]], june=[HEADER, ROWS[2]]))
    with pytest.raises(KnowgraftError, match=r"may, june.*--sheet"):
        read(path)
    assert read(path, sheet="june") == [HEADER, ROWS[2]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "the file is empty"),
        ("a,b\n1,2\n3,4\n5,6,7\n", "line 4: expected 2 columns"),
        ('a,b\n1,2\n3,"open\n5,6\n', "line 3: a quote is not closed"),
        ("a,a\n1,2\n", "two columns are called 'a'"),
        ('{"a": 1}\n{"a": 2}\n{"a": }\n', "line 3: not valid JSON"),
        (gzip.compress(b"a,b\n1,2\n" * 99, mtime=0)[:-9], "damaged or cut short"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "binary data"),
        (b"PAR1 and then nothing", "not valid Parquet"),
    ],
)
def test_a_broken_file_is_refused_with_its_line(write, content, message):
    with pytest.raises(KnowgraftError, match=message):
        read(write("data.csv", content))
