"""A table is read a batch at a time, and where a batch ends makes no difference."""

import csv
from dataclasses import replace

import pytest

import knowgraft
from knowgraft import KnowgraftError
from knowgraft._support.files.source import single
from knowgraft._support.files.table import BATCH_ROWS, TableOptions
from knowgraft._support.files.table_readers import open_table


def opened(path):
    return open_table(single(path), TableOptions(), lambda first, _: first[0] == "head")


def plain(count):
    return [f"e{n},near,e{n + 1}" for n in range(count)]


@pytest.mark.parametrize("above", range(BATCH_ROWS - 4, BATCH_ROWS + 1))
def test_a_record_may_span_two_batches(write, above):
    lines = ["head,relation,tail", *plain(above), 'a,b,"c\nd\ne" ', *plain(BATCH_ROWS + 5)]
    rows = list(opened(write("a.csv", "\n".join(lines))))
    assert rows[above] == (above + 2, ["a", "b", "c\nd\ne"])
    assert [number for number, _ in rows[above + 1 :]] == [*range(above + 5, len(lines) + 3)]


@pytest.mark.parametrize("line", ["HEAD,Relation,tail", ",,", " , ,", "", "```"])
def test_what_is_no_record_is_left_out_however_late_it_comes(write, line):
    lines = ["head,relation,tail", *plain(BATCH_ROWS + 5), line, "a,b,c"]
    rows = list(opened(write("a.csv", "\n".join(lines))))
    assert [",".join(cells) for _, cells in rows] == [*lines[1:-2], "a,b,c"]
    assert rows[-1][0] == len(lines)


@pytest.mark.parametrize(
    ("first", "second", "problem"),
    [
        ("a,b,", ",b,c", "one is empty"),
        ("a,b,", "a,b,c,d", "one is empty"),
        ("a,b,", 'a,b,"c', "one is empty"),
        ("a,b,c,d", 'a,b,"c', "found more"),
        ('a,b,"c', "a,b,", "not closed"),
    ],
)
def test_the_first_bad_row_of_a_batch_is_named(write, first, second, problem):
    lines = ["head,relation,tail", *plain(BATCH_ROWS + 5), first, second]
    with pytest.raises(KnowgraftError, match=f"line {len(lines) - 1}: .*{problem}"):
        knowgraft.open_graph(write("a.csv", "\n".join(lines)))


def test_a_table_with_another_reader_gives_that_ones_batches(write):
    table = opened(write("a.csv", "\n".join(["head,relation,tail", *plain(4)])))
    odd = replace(table, read=lambda: (row for row in table if row[0] % 2))
    assert [batch.keys(0) for batch in odd.batches()] == [["e1", "e3"]]


def test_a_long_cell_is_read_and_the_hosts_limit_stays(write):
    usual = csv.field_size_limit(100)
    try:
        table = opened(write("a.csv", f'head,tail\na,"{"b" * 200_000}"\n'))
        assert [len(cells[1]) for _, cells in table] == [200_000]
        assert csv.field_size_limit() == 100
    finally:
        csv.field_size_limit(usual)


def test_the_hosts_limit_and_ours_are_independent_while_a_file_is_read(write):
    """This fails on a Python whose instances of `_csv` share their state."""
    lines = ["head,relation,tail", *plain(3000), f'a,r,"{"b" * 200_000}"']
    usual = csv.field_size_limit()
    rows = iter(opened(write("a.csv", "\n".join(lines))))
    next(rows)
    try:
        assert csv.field_size_limit(100) == usual
        assert len(list(rows)[-1][1][2]) == 200_000
    finally:
        csv.field_size_limit(usual)
