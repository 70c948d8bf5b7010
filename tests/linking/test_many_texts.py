"""`link` on a list, a column, a table or a file, and the list of results that it returns."""

import dataclasses
import inspect
import json
import pickle
import sys

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

import knowgraft
from knowgraft.linking.mentions import MentionOptions
from knowgraft.mapping.options import LookupOptions
from knowgraft.retrieval.records import FactOptions

TEXTS = ["Flu, then pneumonia.", None, "Nothing here.", " A cold"]
IDS = [["D:1", "D:2"], [], [], ["D:3"]]
INPUTS = {
    "list": lambda: TEXTS,
    "tuple": lambda: tuple(TEXTS),
    "generator": lambda: (text for text in TEXTS),
    "column": lambda: pd.Series(TEXTS),
    "nullable column": lambda: pd.Series(TEXTS, dtype="string"),
    "categories": lambda: pd.Series(TEXTS, dtype="category"),
    "numpy": lambda: np.array(TEXTS),
    "arrow": lambda: pa.chunked_array([TEXTS]),
    "frame": lambda: pd.DataFrame({"text": TEXTS, "year": 2020}),
    "records": lambda: [{"text": text} for text in TEXTS],
}


@pytest.fixture
def terms(write):
    return write("terms.csv", "id,name\nD:1,Flu\nD:2,Pneumonia\nD:3,Cold\nD:4,1040\n")


@pytest.fixture
def frame():
    return pd.DataFrame({"id": list("abcd"), "text": TEXTS}, index=[40, 10, 30, 20])


@pytest.mark.parametrize("kind", INPUTS)
def test_each_item_is_what_its_text_gives_alone(terms, kind):
    found = knowgraft.link(INPUTS[kind](), terms)
    assert found == [knowgraft.link(text or "", terms) for text in TEXTS]
    assert found.to_pandas()["ids"].tolist() == IDS


def test_a_path_is_a_file_and_a_string_is_a_text(terms, write):
    path = write("notes.csv", "id,body\na,Flu\nb,No\n")
    assert knowgraft.link(path, terms).to_pandas()["ids"].to_dict() == {"a": ["D:1"], "b": []}
    assert knowgraft.link(str(path), terms) == []


def test_numbers_are_read_as_text(terms):
    assert knowgraft.link(pd.Series([1040, None]), terms).to_pandas()["ids"].tolist() == [
        ["D:4"],
        [],
    ]


@pytest.mark.parametrize("value", [None, 3, b"flu"])
def test_what_is_no_text_is_refused(terms, value):
    with pytest.raises(knowgraft.KnowgraftError, match="Expected a text"):
        knowgraft.link(value, terms)


@pytest.mark.parametrize("empty", [[], pd.Series([], dtype=str), pd.DataFrame({"text": []})])
def test_no_texts_give_a_frame_with_no_rows(terms, empty):
    found = knowgraft.link(empty, terms)
    assert found.to_pandas().shape == (0, 3)
    assert "confidence" in found.to_pandas(explode=True)


def test_the_frame_joins_back_to_the_input(terms, frame):
    joined = frame.join(knowgraft.link(frame["text"], terms).to_pandas())
    assert joined["ids"].tolist() == IDS
    assert joined.loc[40, "names"] == ["Flu", "Pneumonia"]
    assert joined.loc[20, "mentions"] == knowgraft.link(TEXTS[3], terms)


def test_exploding_gives_each_mention_a_row(terms, frame):
    mentions = knowgraft.link(frame, terms).to_pandas(explode=True)
    assert list(mentions[["id", "start"]].itertuples(name=None)) == [
        (40, "D:1", 0),
        (40, "D:2", 10),
        (20, "D:3", 3),
    ]


def test_results_stay_with_their_inputs_when_sorted_and_pickled(terms, frame, tmp_path):
    found = knowgraft.link(frame, terms)
    found.sort(key=len, reverse=True)
    del found[2:]
    found = pickle.loads(pickle.dumps(found))
    assert found.to_pandas()["ids"].to_dict() == {40: IDS[0], 20: IDS[3]}
    found.save(tmp_path / "out.json")
    assert [row["id"] for row in json.loads((tmp_path / "out.json").read_text())] == ["a", "d"]
    found.append([])
    with pytest.raises(knowgraft.KnowgraftError, match="input is not known"):
        found.to_pandas()


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("out.jsonl", {}),
        ("out.parquet", {}),
        ("out.csv", {"keep": True}),
        ("out.csv", {"to": "mentions"}),
        ("out.txt", {"to": "pubtator"}),
    ],
)
def test_saving_writes_what_streaming_writes(terms, frame, tmp_path, name, options):
    out, frame = tmp_path / name, frame.assign(ward=[1, 2, 3, 4])
    knowgraft.link_to(out, frame, terms, **options)
    streamed = out.read_bytes()
    out.write_text("old")
    found = knowgraft.link(frame, terms)
    with pytest.raises(knowgraft.KnowgraftError, match="already exists"):
        found.save(out, **options)
    found.save(out, force=True, **options)
    assert out.read_bytes() == streamed


def test_saving_never_replaces_an_input(terms, write):
    notes = write("notes.csv", "text\nFlu\n")
    for path in (notes, terms):
        with pytest.raises(knowgraft.KnowgraftError, match="would replace the input"):
            knowgraft.link(notes, terms).save(path, force=True)


def test_only_to_pandas_needs_pandas(terms, monkeypatch):
    monkeypatch.setitem(sys.modules, "pandas", None)
    found = knowgraft.link(TEXTS, terms)
    with pytest.raises(knowgraft.KnowgraftError, match="pip install pandas"):
        found.to_pandas()


@pytest.mark.parametrize(
    ("name", "group"),
    [("link", MentionOptions), ("lookup", LookupOptions), ("facts", FactOptions)],
)
def test_keywords_have_the_defaults_of_the_flags(name, group):
    keywords = inspect.signature(getattr(knowgraft, name)).parameters
    defaults = {f.name: f.default for f in dataclasses.fields(group) if f.name in keywords}
    assert defaults and defaults == {option: keywords[option].default for option in defaults}
