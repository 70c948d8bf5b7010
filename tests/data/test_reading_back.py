"""What knowgraft writes reads back as it was, also after a reviewer has edited it."""

import csv
import re
import subprocess
import sys
from pathlib import Path

import pytest

from knowgraft import KnowgraftError
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data, read_data
from knowgraft.data.spans import id_cell
from knowgraft.data.writing import WRITERS, Mark, MarkedText
from knowgraft.data.writing.records import write_records

LEAKS = MarkedText("a", "No leak here, but a leak there.", [Mark(20, 24, "Fault", "F:1")])
RUST = MarkedText("b", "Rust on the valve.", [Mark(0, 4, "Fault", "F:2")])


def spans(path):
    examples = read_data(path, DataOptions()).examples
    return [(e.texts[0], [(*span, *span.ids) for span in e.label]) for e in examples]


def expected(*texts):
    return [(one.text, [mark[:4] for mark in one.marks]) for one in texts]


def sheet_rows(path, *texts):
    WRITERS["mentions"].write([one.with_fields(columns={}) for one in texts], path, True)
    with path.open(newline="") as stream:
        return list(csv.DictReader(stream))


@pytest.mark.parametrize(
    "deleted",
    ["left", "name", "confidence", "document", "start", "start end", "left right name confidence"],
)
def test_a_sheet_of_spans_needs_no_helper_column(tmp_path, deleted):
    path = tmp_path / "sheet.csv"
    rows = sheet_rows(path, LEAKS, RUST)
    write_records(
        [{k: v for k, v in r.items() if k not in deleted.split()} for r in rows], path, True
    )
    assert spans(path) == expected(LEAKS, RUST)


@pytest.mark.parametrize("deleted", ["text", "document_text"])
def test_a_sheet_without_its_words_or_texts_is_refused(tmp_path, deleted):
    path = tmp_path / "sheet.csv"
    rows = sheet_rows(path, LEAKS, RUST)
    write_records([{k: v for k, v in row.items() if k != deleted} for row in rows], path, True)
    with pytest.raises(KnowgraftError, match="this table of mentions lacks"):
        spans(path)


def test_a_row_that_is_added_with_only_its_text_joins_that_document(tmp_path):
    path = tmp_path / "sheet.csv"
    rows = sheet_rows(path, RUST)
    added = dict.fromkeys(rows[0], "") | {"text": "valve", "label": "Part"}
    write_records([*rows, added | {"document_text": RUST.text}], path, True)
    assert spans(path) == [(RUST.text, [(0, 4, "Fault", "F:2"), (12, 17, "Part")])]


def test_a_span_added_to_pasted_rounds_never_lands_on_the_wrong_text(tmp_path):
    path = tmp_path / "sheet.csv"
    other = MarkedText("b", "A valve and a pump.", [])
    rows = sheet_rows(path, RUST, other)
    added = dict.fromkeys(rows[0], "") | {"document": "b", "label": "Part"}
    write_records([*rows, added | {"text": "pump"}], path, True)
    assert spans(path) == [*expected(RUST), (other.text, [(14, 18, "Part")])]
    write_records([*rows, added | {"text": "valve"}], path, True)
    with pytest.raises(KnowgraftError, match="line 4: several texts have the id 'b'"):
        spans(path)


@pytest.mark.parametrize("suffix", [".csv", ".tsv"])
def test_cells_never_run_as_formulas_and_read_back(tmp_path, suffix):
    cells = ["+44 20 0000", "-5 mg", "=1+1", "'=1", "@home", "'-5", "-5", "'tis", "a\0b"]
    path = tmp_path / f"kept{suffix}"
    write_records([{"id": n, "text": c, "+/-": c} for n, c in enumerate(cells)], path)
    assert re.findall(r"(?m)[,\t]([=+@-].*?)(?=[,\t]|$)", path.read_text()) == ["-5", "-5"]
    examples = open_data(path, DataOptions(), labelled=False, keep=True).examples
    assert [e.row.cells for e in examples] == [{"text": c, "+/-": c} for c in cells]


def test_types_are_spelt_as_brat_allows_and_read_back(tmp_path):
    labels = ["gène", "gene", "body part", "body_part", "疾病", "薬", "a|b"]
    text = MarkedText(
        "a", "x " * 7, [Mark(2 * n, 2 * n + 1, one, "G:1") for n, one in enumerate(labels)]
    )
    WRITERS["brat"].write([text], tmp_path / "out", False)
    types = re.findall(r"(?m)^T\d+\t([A-Za-z0-9_-]+) \d", (tmp_path / "out/a.ann").read_text())
    assert len(set(types)) == len(labels)
    assert spans(tmp_path / "out") == spans(tmp_path / "out/a.ann") == expected(text)


def test_a_quoted_id_reads_back_from_a_json_span():
    rows = [{"text": "rust", "spans": [{"start": 0, "end": 4, "label": "F", "id": id_cell("X|1")}]}]
    assert spans(rows) == [("rust", [(0, 4, "F", "X|1")])]


def test_a_documents_id_reads_back_from_pubtator(tmp_path):
    WRITERS["pubtator"].write([RUST._replace(id="a|b c")], tmp_path / "out.txt", False)
    assert [e.id for e in read_data(tmp_path / "out.txt", DataOptions()).examples] == ["a|b c"]


def test_only_force_replaces_an_edited_configuration(tmp_path):
    tasks, config = tmp_path / "tasks.json", tmp_path / "tasks.config.xml"
    for _ in range(2):
        WRITERS["label-studio"].write([RUST], tasks, False)
        tasks.unlink()
    config.write_text(config.read_text().replace("Fault", "Defect"))
    with pytest.raises(KnowgraftError, match="has been edited"):
        WRITERS["label-studio"].write([RUST], tasks, False)
    assert "Defect" in config.read_text() and not tasks.exists()
    WRITERS["label-studio"].write([RUST], tasks, True)
    assert "Defect" not in config.read_text()


_FULL_DISK = """
import resource, sys
from pathlib import Path
from knowgraft import KnowgraftError
from knowgraft.data.writing.records import write_records
resource.setrlimit(resource.RLIMIT_FSIZE, (3000, 3000))
for rows in (1, 5000):
    try:
        write_records([{"text": f"row {n}"} for n in range(rows)], Path(sys.argv[1]))
    except KnowgraftError as error:
        print(error)
"""


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs Linux")
def test_a_full_disk_gives_one_message(tmp_path, write):
    def run(code, *arguments, stdout=subprocess.PIPE):
        command = [sys.executable, "-B", "-c", code, *map(str, arguments)]
        return subprocess.run(command, stdout=stdout, stderr=subprocess.PIPE, text=True)

    done = run(_FULL_DISK, tmp_path / "out.xlsx")
    assert (done.stdout.count("could not be written"), done.stderr) == (2, "")
    assert not any(tmp_path.iterdir())
    data = write("a.csv", "text,label\nthe pump,a\n")
    with Path("/dev/full").open("w") as full:
        done = run("from knowgraft.cli import main; main()", "data", "info", data, stdout=full)
    assert done.returncode == 2
    assert done.stderr == "error: the output could not be written (No space left on device).\n"
