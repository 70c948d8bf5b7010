"""A graph alone, its search, uploads, and what guards them."""

import asyncio
import gzip
import io
import json
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
import xlsxwriter

import knowgraft
from knowgraft.data.reading import read_texts
from knowgraft.mapping.index import TermIndex

import garden
from helpers import jsonl, python

TEXT = "😀 We saw\r\nleaf rust."
WITHOUT_TORCH = """
import sys, knowgraft
from fastapi.testclient import TestClient
client = TestClient(knowgraft.create_app(graphs=sys.argv[1], approximate=True, encoder=sys.argv[2]))
for route in ("predict", "link", "draft"):
    assert "P:3" in client.post(route, json={"inputs": ["There is powdry mildew."]}).text, route
assert "P:3" in client.get("search?q=mildw+powdery").text
assert "P:3" in client.post("reconcile", data={"queries": '{"q": {"query": "mildew"}}'}).text
assert client.post("upload?name=a.txt", content="rot").json()["texts"]
assert client.get("docs").status_code == 200
print(*{"torch", "transformers"} & set(sys.modules))
"""


def found(server, q, **more):
    return [node["id"] for node in server.get("search", params={"q": q, **more}).json()["nodes"]]


def upload(server, name, content, **reading):
    return server.post("upload", params={"name": name, **reading}, content=content)


def texts(answer):
    assert answer.status_code == 200, answer.text
    return [one["input"]["text"] for one in answer.json()["texts"]]


@pytest.mark.slow
def test_a_graph_alone_is_served_without_torch(plants, encoder):
    knowgraft.lookup("mildew", plants, encoder=encoder)  # exports the encoder, once
    assert python(WITHOUT_TORCH, plants.path, encoder).strip() == ""


def test_with_a_graph_alone_predict_gives_the_linkers_spans(client, plants):
    server = client(plants)
    (linked,) = knowgraft.link(TEXT, plants)
    said, blank = server.post("predict", json={"inputs": [{"text": TEXT}, " "]}).json()["outputs"]
    (span,) = said["answer"]
    assert (span["start"], span["end"], span["id"]) == (10, 19, "P:1")
    assert span["confidence"] == linked["confidence"]
    assert blank["warning"] == "the text is empty"
    for asked in ({"min_confidence": 1}, {"knowledge": False}):
        assert (
            server.post("predict", json={"inputs": [TEXT]} | asked).json()["outputs"][0]["answer"]
            == []
        )
    assert "no model" in server.post("explain", json={"inputs": [TEXT]}).json()["detail"]


def test_nested_mentions_can_be_left_out(client, plants):
    for nested, wanted in [(True, ["P:2", "P:6"]), (False, ["P:2"])]:
        server = client(plants, approximate=True, nested=nested)
        (mentions,) = server.post("link", json={"inputs": ["We saw root rot."]}).json()["outputs"]
        assert [mention["id"] for mention in mentions] == wanted


def test_the_command_takes_a_graph_as_a_flag_or_in_the_models_place(plants, cli, monkeypatch):
    served = []
    monkeypatch.setattr("uvicorn.Server.run", lambda server, _: served.append(server.config.app))
    for words in (["--graph", plants.path], [plants.path], [plants.path.parent / "garden.jsonl"]):
        assert cli("serve", *words, "--port", 0).status == 0
    assert ["/reconcile" in app.openapi()["paths"] for app in served] == [True] * 3
    assert "or a --graph" in cli("serve").err


@pytest.mark.parametrize(
    ("typed", "first"),
    [
        ("Leaf Rust", ["P:1"]),
        ("brown", ["P:1"]),
        ("rot", ["P:6", "P:2"]),
        ("mil pow", ["P:3"]),
        ("fier blihgt", ["P:4"]),
        ("P:5", ["P:5"]),
        ("p:44", ["P:4"]),
        ("A:", ["A:0", "A:1 & <b>"]),
        ("", ["P:0", "A:0"]),
    ],
)
def test_search(plants, client, typed, first):
    assert found(client(plants), typed)[: len(first)] == first


def test_search_reads_a_greek_letter_as_its_name(client):
    server = client(None, graphs=[(f"{name} chain", "is_a", "chain") for name in ("mu", "lambda")])
    assert found(server, "λ chain")[0] == "lambda chain"


def test_links_and_completions_do_not_wait_for_the_index(client, plants, monkeypatch):
    is_opening, may_open, open_index = threading.Event(), threading.Event(), TermIndex.open

    def open_slowly(*arguments):
        is_opening.set()
        assert may_open.wait(30)
        return open_index(*arguments)

    monkeypatch.setattr(TermIndex, "open", open_slowly)
    server = client(plants)
    assert "P:1" in server.post("link", json={"inputs": [TEXT]}).text
    assert not is_opening.is_set()
    assert found(server, "powd") == ["P:3"]
    with ThreadPoolExecutor(1) as pool:
        misspelt = pool.submit(found, server, "fier blihgt")
        assert "P:1" in server.post("link", json={"inputs": [TEXT]}).text
        assert not misspelt.done()
        may_open.set()
        assert misspelt.result()[0] == "P:4"


def test_with_no_encoder_a_search_finds_names_by_their_words(client, plants, tmp_path, notes):
    for options in ({"by_meaning": False}, {"encoder": str(tmp_path), "approximate": False}):
        server = client(plants, **options)
        assert found(server, "fier blihgt") == []
        assert found(server, "mildew powdery") == ["P:3"]
        assert ("by their words only" in notes.text) == ("encoder" in options)


def test_search_finds_categories_and_nothing_for_nonsense(client, write):
    rows = "".join(f"P{n},Halden {n},{['kettle', 'lamp'][n % 2]}\n" for n in range(120))
    server = client(write("catalogue.csv", "id,name,category\n" + rows))
    (kettle,) = server.get("search?q=kett").json()["nodes"]
    assert [found(server, q) for q in ("zzzz", "(", "\\", "😀")] == [[]] * 4
    pages = [server.get("node", params={"id": kettle["id"], "skip": n}).json() for n in (0, 50)]
    assert [page["child_count"] for page in pages] == [60, 60]
    assert {child["id"] for page in pages for child in page["children"]} == {
        f"P{n}" for n in range(0, 120, 2)
    }


def test_a_node_has_its_parents_children_and_facts(client):
    triples = [("oak", "is_a", "tree"), ("tree", "is_a", "plant"), ("tree", "has_part", "trunk")]
    server = client(None, graphs=[*triples, ("forest", "has_part", "tree")])
    tree = server.get("node?id=tree").json()
    assert [[node["id"] for node in tree[side]] for side in ("parents", "children")] == [
        ["plant"],
        ["oak"],
    ]
    assert [(f["relation"], f["node"]["id"], f["backwards"]) for f in tree["facts"]] == [
        ("has part", "trunk", False),
        ("has part", "forest", True),
    ]
    assert server.get("node?id=shrub").status_code == 404


def test_files_are_read_as_the_command_line_reads_them(client, plants, notes):
    server, wanted = client(plants), ["Tache brûlée, café", "leaf rust à côté"]
    workbook, packed = openpyxl.Workbook(), io.BytesIO()
    for row in (["id", "text"], *enumerate(wanted)):
        workbook.active.append(row)
    workbook.save(packed)
    legacy = "id;text\r\n1;Tache brûlée, café\r\n2;leaf rust à côté\r\n".encode("cp1252")
    for name, content in {
        "a.txt": "\n".join(wanted),
        "../../a b.jsonl": jsonl({"text": text} for text in wanted),
        "a.txt.gz": gzip.compress("\n".join(wanted).encode()),
        "a.xlsx": packed.getvalue(),
        "a.csv": legacy,
    }.items():
        assert texts(answer := upload(server, name, content)) == wanted, name
    assert answer.json()["notes"][0].startswith("a.csv is not UTF-8")
    assert "café" not in notes.text
    assert texts(upload(server, "a.txt", TEXT, whole=True)) == [TEXT]
    assert texts(upload(server, "a.csv", "one,two\nx y,z w\n", text_column="two")) == ["z w"]


def test_a_files_labels_are_read_on_request(client, plants):
    server, documents = client(plants), garden.documents(4)
    assert upload(server, "a.jsonl", jsonl(documents)).json()["texts"][0]["labels"] is None
    read = upload(server, "a.jsonl", jsonl(documents), labelled=True).json()["texts"]
    assert [[(m["start"], m["node"]["id"]) for m in one["labels"]["marks"]] for one in read] == [
        [(span["start"], span["id"].replace("44", "4")) for span in one["spans"]]
        for one in documents
    ]


def test_uploads_have_limits_of_their_own(client, plants):
    server = client(plants, max_body_bytes=50, max_upload_bytes=2000, max_upload_texts=3)
    archive = io.BytesIO()
    with zipfile.ZipFile(archive, "w", zipfile.ZIP_DEFLATED) as files:
        for name in "ab":
            files.writestr(f"{name}.txt", "a" * 1500)
    assert texts(upload(server, "a.txt", "a" * 2000)) == ["a" * 2000]
    for name, content, status, words in [
        ("a.txt", "a" * 2001, 413, "over 2,000 bytes"),
        ("a.txt.gz", gzip.compress(b"a" * 2001), 413, "over 2,000 bytes"),
        ("a.zip", archive.getvalue(), 413, "over 2,000 bytes"),
        ("a.txt", "a\nb\nc\nd", 413, "over 3 texts"),
        ("a.txt", "", 422, "a.txt: there are no texts"),
        ("a.jsonl", '{"text": "a"}\n{"text', 422, "a.jsonl, line 2"),
    ]:
        answer = upload(server, name, content)
        assert (answer.status_code, words in answer.text) == (status, True), answer.text
        assert "knowgraft-" not in answer.text


def padded_workbook(pad, rows):
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        sheet = book.add_worksheet()
        for number, row in enumerate([("text", "pad"), *[("leaf rust", pad)] * rows]):
            sheet.write_row(number, 0, row)
    return content.getvalue()


def test_what_a_file_stores_once_counts_each_time_and_before_loading(
    client, plants, monkeypatch, tmp_path
):
    server, pad = client(plants, max_upload_bytes=100_000), "x" * 32_000
    assert texts(upload(server, "a.xlsx", padded_workbook(pad, 2))) == ["leaf rust"] * 2
    monkeypatch.delattr("fastexcel.ExcelReader.load_sheet")
    pq.write_table(pa.table({"text": ["rot"] * 4, "pad": [pad] * 4}), parquet := io.BytesIO())
    for name, content in [
        ("repeats.xlsx", padded_workbook(pad, 4)),
        ("unpacks.xlsx", padded_workbook("x", 2000)),
        ("repeats.parquet", parquet.getvalue()),
    ]:
        answer = upload(server, name, content)
        assert len(content) < 100_000
        assert (answer.status_code, "over 100,000 bytes" in answer.text) == (413, True), name
    (path := tmp_path / "big.xlsx").write_bytes(padded_workbook(pad, 2500))
    with pytest.raises(knowgraft.KnowgraftError, match="KNOWGRAFT_MAX_EXPANSION"):
        read_texts(path)


@pytest.mark.slow
def test_the_token_guards_every_route_that_takes_input_or_tells_of_the_graph(client, plants):
    server = client(plants, token="let-me-in")
    paths = server.get("openapi.json").json()["paths"]
    query = {"id": "P:1", "name": "a.txt", "queries": json.dumps({"q": {"query": "rot"}})}
    routes = [(verb, path) for path, verbs in paths.items() for verb in verbs]
    for header, refused in [
        ("", len(routes) - 1),
        ("Bearer no", len(routes) - 1),
        ("Bearer let-me-in", 0),
    ]:
        headers = {"Authorization": header} if header else {}
        statuses = [
            server.request(*route, params=query, headers=headers).status_code for route in routes
        ]
        assert statuses.count(401) == refused  # all but /health
    for public in ("", "docs", "health", "openapi.json", "reconcile"):
        assert "garden" not in server.get(public).raise_for_status().text


def test_other_sites_are_let_in_only_on_request(client, plants):
    origin = "http://127.0.0.1:3333"
    closed, opened = client(plants), client(plants, allow_origins=f"{origin}/", token="let-me-in")

    def allowed(server, origin, verb="GET", **more):
        answer = server.request(verb, "reconcile?callback=f", headers={"Origin": origin} | more)
        assert not answer.text.startswith("f(")
        return answer.headers.get("access-control-allow-origin")

    asking = {
        "Access-Control-Request-Method": "POST",
        "Access-Control-Request-Headers": "authorization",
    }
    assert [allowed(closed, origin), allowed(closed, origin, "OPTIONS", **asking)] == [None] * 2
    assert [allowed(opened, origin), allowed(opened, origin, "OPTIONS", **asking)] == [origin] * 2
    assert allowed(opened, "http://127.0.0.1:4444") is None


def test_messages_about_an_upload_name_the_pages_controls_and_no_flag(client, plants):
    server, book = client(plants), openpyxl.Workbook()
    for sheet in (book.active, book.create_sheet("more")):
        sheet.append(["id", "text"])
        sheet.append([1, "leaf rust"])
    book.save(two_sheets := io.BytesIO())
    for name, content, control in [
        ("a.xlsx", two_sheets.getvalue(), "the box “Sheet”"),
        ("a.csv", "x,y\nrot,1\nrust,2\n", "the menu beside a column"),
    ]:
        message = upload(server, name, content).json()["detail"]
        assert control in message and "--" not in message


def test_a_client_that_leaves_during_an_upload_is_no_error(plants):
    chunks = [
        {"type": "http.disconnect"},
        {"type": "http.request", "body": b"a", "more_body": True},
    ]
    scope = {"type": "http", "method": "POST", "path": "/upload", "query_string": b"name=a.txt"}
    scope["headers"], sent = [(b"host", b"127.0.0.1")], []

    async def receive():
        return chunks.pop()

    async def send(message):
        sent.append(message)

    asyncio.run(knowgraft.create_app(plants)(scope, receive, send))
    assert sent[0]["status"] == 400
