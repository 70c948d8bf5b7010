"""Any bytes give a result or our own error, and a small file never takes much memory or time."""

import contextlib
import gzip
import random

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import knowgraft
from knowgraft import KnowgraftError, LimitError
from knowgraft.data import spans

from helpers import jsonl
from samples import SAMPLES, mutated, parse


@pytest.mark.parametrize("name", SAMPLES)
def test_any_bytes_give_a_result_or_our_own_error(tmp_path, name):
    content, rng = SAMPLES[name].encode(), random.Random(name)
    assert parse(name, content, tmp_path) > 0
    for changed in [rng.randbytes(40), *(mutated(content, rng) for _ in range(8))]:
        with contextlib.suppress(KnowgraftError):
            parse(name, changed, tmp_path)


def test_a_stray_value_in_a_workbooks_last_cell(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["text", "label"])
    book.active["XFD1048576"] = "x"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(LimitError, match="row 1,048,576 and column 16,384"):
        knowgraft.data_info(tmp_path / "a.xlsx")


@pytest.mark.parametrize(
    ("rows", "length", "nested"), [(3000, 10**6, False), (3000, 10**6, True), (3 * 10**6, 1, False)]
)
def test_parquet_that_repeats_a_value_endlessly(tmp_path, rows, length, nested):
    texts = pa.DictionaryArray.from_arrays(
        pa.repeat(pa.scalar(0, pa.int32()), rows), ["a" * length]
    )
    column = pa.ListArray.from_arrays(list(range(rows + 1)), texts) if nested else texts
    options = {
        "compression": "zstd",
        "store_schema": False,
        "write_statistics": False,
        "dictionary_pagesize_limit": 10**7,
    }
    pq.write_table(pa.table({"name": column}), tmp_path / "a.parquet", **options)
    with pytest.raises(LimitError, match="KNOWGRAFT_MAX_EXPANSION"):
        knowgraft.open_graph(tmp_path / "a.parquet")


@pytest.mark.parametrize("name", ["a.ttl", "a.nt"])
def test_deeply_nested_quoted_triples(write, name):
    def statement(depth):
        return "<u:a> <u:r> " + "<<( <u:a> <u:r> " * depth + '">>"' + " )>>" * depth + " .\n"

    with pytest.raises(LimitError, match="nesting"):
        knowgraft.open_graph(write(name, statement(100_000)))
    shallow = statement(2) * 200 + f'<u:a> <u:r> "{"<<" * 300}" .\n<u:a> <u:r> <u:b> .\n'
    assert len(knowgraft.open_graph(write(name, shallow))) == 2


def test_a_gzip_of_blank_lines(write):
    with pytest.raises(LimitError, match="KNOWGRAFT_MAX_EXPANSION"):
        knowgraft.data_info(write("a.csv.gz", gzip.compress(b"text,label\n" + b"\n" * 2**23)))


def test_a_row_with_many_keys_is_read_and_many_rows_with_their_own_are_refused(write):
    row = {"text": "a cat", "label": "pet"}
    wide = write("a.jsonl", jsonl([row | {f"k{number}": "v" for number in range(20_000)}, row]))
    assert knowgraft.data_info(wide)["examples"] == 2
    with pytest.raises(LimitError, match="KNOWGRAFT_MAX_SPARSENESS"):
        knowgraft.data_info([row | {f"k{number}": "v"} for number in range(3000)])


def test_a_texts_offsets_are_recounted_once_for_all_its_spans():
    listed = [[3 + 4 * number, 6 + 4 * number, "PET", "cat"] for number in range(500)]
    spans._ends.cache_clear()
    assert knowgraft.data_info([{"text": "😀 " + "cat " * 500, "spans": listed}])["spans"] == 500
    assert spans._ends.cache_info().misses == 1
