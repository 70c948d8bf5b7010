"""Arrow batches, folders of Parquet, and the workers of one machine."""

import pickle
import sys

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import knowgraft
from knowgraft import BatchMapper, KnowgraftError
from knowgraft.integrations.shards import ShardWorker, plan_shards

import toy

TEXTS = ["😀 We saw leaf rust.", "Nothing but a refund."]


def filled(value):
    """Arrow gives every field, where Python leaves out those that do not apply."""
    if isinstance(value, dict):
        return {key: filled(item) for key, item in value.items() if item is not None}
    return [*map(filled, value)] if isinstance(value, list) else value


def test_a_batch_gets_what_link_gives_beside_its_own_columns(plants):
    batch = pa.record_batch({"ticket_id": [7, 8], "body": TEXTS, "error": ["a", "b"]})
    mapper = BatchMapper(plants, approximate=True)
    table = mapper(batch)
    assert table.column_names == ["id", "ticket_id", "body", "input_error", "mentions", "error"]
    wanted = [knowgraft.link(text, plants, approximate=True) for text in TEXTS]
    assert filled(table["mentions"].to_pylist()) == wanted
    assert mapper(batch.to_pydict()) == mapper(batch.to_pandas()).cast(table.schema) == table
    assert mapper(batch[:0]).schema == mapper(batch[1:]).schema == table.schema
    assert BatchMapper(plants, keep=False)(batch).column_names == ["id", "mentions", "error"]


@pytest.mark.parametrize(
    "task",
    ["tagging", "classification", "multilabel", "regression", "choice", "typing", "relation"],
)
def test_a_batch_gets_what_predict_gives(quick_model, task):
    rows = [{"text": text} for text in TEXTS]
    rows = toy.task_rows(task, 2) if task in ("choice", "typing", "relation") else rows
    table = BatchMapper(model=quick_model(task))(pa.Table.from_pylist(rows))
    said = knowgraft.load(quick_model(task)).predict(rows)
    assert table["error"].to_pylist() == [None, None]
    assert table["answer"].to_pylist() == [one.answer for one in said]
    if "probabilities" in table.column_names:
        assert [*map(dict, table["probabilities"].to_pylist())] == [p.probabilities for p in said]


def test_bad_rows_are_told_and_the_rest_answered(plants, frail, quick_model):
    cells = [b"leaf rust", None, b"\xff rot", b"POISON", b"root rot"]
    table = BatchMapper(plants, linker="frail")(pa.table({"text": cells}))
    assert [own and own[0]["id"] for own in table["mentions"].to_pylist()] == [
        "P:1",
        None,
        None,
        None,
        "P:2",
    ]
    first, missing, undecodable, poisoned, last = table["error"].to_pylist()
    assert (first, missing, last) == (None, "text is missing.", None)
    assert "UTF8" in undecodable and poisoned == "RuntimeError: cannot digest that"
    typed = BatchMapper(model=quick_model("typing"))({"text": ["<e1>red</e1> war", "<e1>red"]})
    assert typed["error"].to_pylist()[0] is None
    assert typed["error"][1].as_py().startswith("<e1> is never closed")


def test_a_process_loads_once_however_often_the_mapper_is_sent(plants, frail):
    mapper = BatchMapper(plants, linker="frail")
    mapper({"text": TEXTS})
    for _ in range(3):
        pickle.loads(sent := pickle.dumps(mapper))({"text": TEXTS})
    assert len(sent) < 1000 and len((frail / "loads").read_text().splitlines()) == 1


@pytest.mark.parametrize(
    ("settings", "columns", "message"),
    [
        ({}, ["a", "b"], "--text-column"),
        ({"aproximate": True}, ["text"], "Did you mean 'approximate'"),
        ({"approximate": True, "phrases": False}, ["text"], "--no-phrases"),
    ],
)
def test_a_fault_that_is_no_rows_is_raised(plants, settings, columns, message):
    with pytest.raises(KnowgraftError, match=message):
        BatchMapper(plants, **settings)(dict.fromkeys(columns, TEXTS))


def test_a_folder_gives_a_folder_in_the_same_order(cli, plants, corpus, tmp_path):
    (folder, texts), out = corpus, tmp_path / "linked"
    words = "link", "--graph", plants.path, folder, "--json"
    assert cli(*words, "--out", out, "--keep").json == {"out": str(out), "rows": 2000, "failed": 0}
    table = pq.read_table(out)
    assert table["text"].to_pylist() == texts
    assert filled(table.select(["id", "mentions"]).to_pylist()) == cli(*words).json
    assert "already exists" in cli(*words, "--out", out).err
    (out / "_notes").write_text("mine")
    assert cli(*words, "--out", out, "--force").status == 0
    assert pq.read_table(out).column_names == ["id", "mentions", "error"]
    assert (out / "_notes").read_text() == "mine"


def test_partitions_stay_partitions(cli, quick_model, tmp_path):
    table = pa.table({"id": ["a", "b"], "text": TEXTS, "year": [2023, 2024]})
    pq.write_to_dataset(table, tmp_path / "in", ["year"])
    model = quick_model("classification")
    assert cli("predict", model, tmp_path / "in", "--out", tmp_path / "out").status == 0
    rows = pq.read_table(tmp_path / "out").to_pylist()
    assert [(row["id"], row["year"]) for row in rows] == [("a", 2023), ("b", 2024)]
    assert rows[1]["name"] == "refund"


@pytest.mark.slow
def test_workers_outlive_a_death_and_report_bad_rows(
    plants, corpus, bad_rows, frail, tmp_path, notes
):
    bad_rows(corpus[0])
    knowgraft.map_parquet(tmp_path / "one", corpus[0], plants, linker="frail")
    (frail / "armed").write_text("once")
    report = knowgraft.map_parquet(tmp_path / "two", corpus[0], plants, linker="frail", workers=2)
    assert not (frail / "armed").exists() and "A worker died" in notes.text
    assert pq.read_table(tmp_path / "two") == pq.read_table(tmp_path / "one")
    assert (report["rows"], report["failed"]) == (2005, 2)
    assert "c.parquet, row 4: RuntimeError" in notes.text
    loads = (frail / "loads").read_text().splitlines()
    assert 2 < len(loads) == len(set(loads)) <= 5


@pytest.mark.slow
def test_workers_write_the_same_file_as_one_process(cli, plants, quick_model, write, tmp_path):
    data = write("in.txt", "".join(f"{number} leaf rust\n" for number in range(1100)))
    for words in (("link", "--graph", plants.path), ("predict", quick_model("tagging"))):
        for workers in (1, 2):
            flags = "--out", tmp_path / f"{workers}.csv", "--workers", workers, "--keep", "--force"
            assert cli(*words, data, *flags).status == 0
        assert (tmp_path / "1.csv").read_bytes() == (tmp_path / "2.csv").read_bytes()


@pytest.mark.slow
def test_workers_that_keep_dying_leave_nothing(plants, frail, tmp_path):
    (frail / "armed").write_text("always")
    with pytest.raises(KnowgraftError, match="keep dying"):
        knowgraft.link_to(tmp_path / "out.json", ["FATAL"], plants, linker="frail", workers=2)
    assert [path.name for path in tmp_path.iterdir()] == ["plugin"]


def test_a_shard_that_has_outlived_three_workers_is_given_up(plants, corpus, tmp_path, monkeypatch):
    mapper = BatchMapper(plants)
    work, (shard, other, *_) = ShardWorker(mapper, tmp_path), plan_shards(corpus[0], mapper)
    with monkeypatch.context() as patch:
        patch.setattr(BatchMapper, "__call__", lambda *_: sys.exit())
        for _ in range(3):
            with pytest.raises(SystemExit):
                work(shard)
    with pytest.raises(KnowgraftError, match="rows 1 to 512: the workers keep dying"):
        work(shard)
    assert work(other).rows == 512


def test_a_lazy_model_is_sent_without_its_network(kind_model):
    lazy, texts = knowgraft.load(kind_model, lazy=True), ["we saw it"]
    assert lazy.predict(texts) == knowgraft.load(kind_model).predict(texts)
    assert b"torch" not in (sent := pickle.dumps(lazy))
    assert pickle.loads(sent).predict(texts) == lazy.predict(texts)


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("corpus --out corpus/inside", "part of the input"),
        ("corpus --out o --text-column body", "a.parquet: unknown column 'body'"),
        ("corpus --out o.csv --ray auto", "writes a folder"),
        ("damaged.parquet --out o", "not valid Parquet"),
        ("empty.parquet --out o", "No row could be answered"),
        ("corpus --keep", "--out"),
    ],
)
def test_mistakes_write_nothing(cli, plants, corpus, write, monkeypatch, words, message):
    monkeypatch.chdir(home := corpus[0].parent)
    write("damaged.parquet", (corpus[0] / "a.parquet").read_bytes()[:-9])
    pq.write_table(pa.table({"text": pa.nulls(3, pa.string())}), "empty.parquet")
    before = sorted(home.rglob("*"))
    outcome = cli("link", "--graph", plants.path, *words.split())
    assert (outcome.status, message in outcome.err) == (2, True), outcome.err
    assert sorted(home.rglob("*")) == before


def test_a_batch_is_linked_approximately_and_has_statuses():
    mapper = knowgraft.BatchMapper([{"id": "D1", "name": "pneumonia"}])
    ((mention,),) = mapper({"text": ["No pnuemonia."]})["mentions"].to_pylist()
    assert (mention["negated"], mention["cues"][0]["text"]) == (True, "No")
