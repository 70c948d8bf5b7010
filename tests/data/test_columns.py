"""Which column is the id, the label or a header, and which tables have no labels at all."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import knowgraft
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import open_data, read_data
from knowgraft.data.terms import read_terms
from knowgraft.tasks.relation import RelationClassification

ORDERS = [(f"WO{700 + n}", f"pump {n} leaks at the seal") for n in range(12)]


def table(header, rows):
    return "".join(",".join(row) + "\n" for row in [header, *rows])


def unlabelled(path):
    return [(e.id, e.texts[0]) for e in open_data(path, DataOptions(), labelled=False).examples]


@pytest.mark.parametrize("name", ["note_id", "NoteID", "MRN", "Ticket number", "Order #", "wo"])
def test_an_id_column_is_found_and_is_no_label(write, name):
    path = write("a.csv", table([name, "what happened"], ORDERS))
    assert unlabelled(path) == ORDERS
    info = knowgraft.data_info(path)
    assert (info["task"], info["examples"], info["labels"]) == (None, 12, [])
    with pytest.raises(knowgraft.KnowgraftError, match="--label-column"):
        read_data(path, DataOptions())


def test_of_two_id_columns_the_one_that_tells_rows_apart_is_taken(write):
    rows = [(f"P{n % 9}", *order) for n, order in enumerate(ORDERS)]
    assert unlabelled(write("a.csv", table(["patient_id", "note_id", "note"], rows))) == ORDERS


@pytest.mark.parametrize(("name", "form"), [("hpo_id", "HP:{}"), ("code", "E{}"), ("c", "A:{}")])
def test_concepts_with_one_example_each_are_still_labels(write, name, form):
    rows = [(text, form.format(n)) for n, (_, text) in enumerate(ORDERS)]
    found = read_data(write("a.csv", table(["text", name], rows)), DataOptions())
    assert [(e.id, e.label) for e in found.examples] == [(n, row[1]) for n, row in enumerate(rows)]


def test_a_folder_of_texts_is_described_as_unlabelled(write):
    paths = [write(f"notes/{id}.txt", text) for id, text in ORDERS]
    info = knowgraft.data_info(paths[0].parent)
    assert (info["task"], info["examples"], info["words"]["most"]) == (None, 12, 6)


@pytest.mark.parametrize("first", ["note", "Products", "Job title", "raw_input", "diagnosis"])
def test_the_name_of_an_only_column_is_its_header(write, first):
    path = write("a.csv", f"{first}\nred kettle\n\nhose, green\n")
    assert [e.texts[0] for e in read_terms(path)] == ["red kettle", "", "hose, green"]


@pytest.mark.parametrize("first", ["kettle", "heart disease", "dairy product", "See the note."])
def test_any_other_first_cell_is_a_term(write, first):
    assert [e.texts[0] for e in read_terms(write("a.csv", f"{first}\nhose\n"))] == [first, "hose"]


@pytest.mark.parametrize("blank", ["", ","])
def test_terms_line_up_with_the_rows_of_a_table(write, blank):
    path = write("a.csv", f'term,shop\nhose,"two\nlines\n"\n{blank}\nkettle,b\n{blank}\n')
    assert [(e.id, e.texts[0]) for e in read_terms(path)] == [(0, "hose"), (1, ""), (2, "kettle")]


@pytest.mark.parametrize("form", ["file", "folder", "memory"])
def test_numbered_classes_take_their_names_from_parquet(tmp_path, form):
    features = {"label": {"names": ["ham", "spam"], "_type": "ClassLabel"}}
    data = pa.table({"text": ["buy now", "see you"], "label": [1, 0]})
    data = data.replace_schema_metadata(
        {"huggingface": json.dumps({"info": {"features": features}})}
    )
    pq.write_table(data, tmp_path / "a.parquet")
    data = {"file": tmp_path / "a.parquet", "folder": tmp_path, "memory": data}[form]
    assert [e.label for e in read_data(data, DataOptions()).examples] == ["spam", "ham"]


@pytest.mark.parametrize(
    ("labels", "unrelated"),
    [
        ("positive negative no_relation", ["no_relation"]),
        ("positive negative neutral", []),
        ("treats other no_relation", ["no_relation"]),
        ("treats causes negative", ["negative"]),
        ("positive negative", ["negative"]),
    ],
)
def test_only_the_plainest_name_means_unrelated(labels, unrelated):
    task = RelationClassification(labels=labels.split())
    assert [label for label in task.labels if not task.is_relation(label)] == unrelated


@pytest.mark.parametrize("kind", ["labels", "choices"])
def test_the_ground_truth_stands_over_an_earlier_annotation(kind):
    place = {"start": 0, "end": 4, "text": "Mars"} if kind == "labels" else {}
    annotations = [
        {"result": [{"value": place | {kind: [label]}}], "ground_truth": label == "god"}
        for label in ("planet", "god", "sweet")
    ]
    tasks = [{"data": {"text": "Mars rose."}, "annotations": annotations}]
    assert knowgraft.data_info(tasks)["labels"] == ["god"]
