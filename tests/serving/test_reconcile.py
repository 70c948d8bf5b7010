"""The W3C Reconciliation Service API 0.2."""

import json
import os
from pathlib import Path
from urllib.parse import quote

import jsonschema
import pytest
import referencing
from fastapi import FastAPI
from referencing.jsonschema import DRAFT7

import knowgraft

PEST = "A:1 & <b>"
FULL_BATCH = {
    "q0": {"query": "brown rust"},
    "q1": {"query": "canker", "type": ["P:0"], "type_strict": "all", "limit": 3},
    "q2": {"properties": [{"pid": "parents", "v": [{"id": "P:1", "name": "leaf rust"}, 7, True]}]},
    "q3": {"query": "zzzz"},
}
SIGNS = """
[Term]
id: S:1
name: seizure
synonym: "fit" EXACT []
synonym: "spell" BROAD []
synonym: "attack" RELATED []

[Term]
id: S:2
name: panic
synonym: "attack" RELATED []
"""
EXTEND = {"ids": ["P:1", "gone"], "properties": [{"id": "synonyms"}, {"id": "parents"}]}


@pytest.fixture
def server(client, plants):
    return client(plants, max_inputs=20, max_text_length=100)


def reconcile(server, batch, address="reconcile"):
    return server.post(address, data={"queries": json.dumps(batch)}).raise_for_status().json()


def ask(server, **query):
    """The candidates' ids, and the one that matches."""
    found = reconcile(server, {"q": query})["q"]["result"]
    assert [one["score"] for one in found] == sorted((one["score"] for one in found), reverse=True)
    return [one["id"] for one in found], [one["id"] for one in found if one["match"]]


def suggested(server, manifest, kind, **query):
    service = manifest["suggest"][kind]
    return server.get(service["service_url"] + service["service_path"], params=query).json()


def test_a_batch_by_post_or_get(server):
    answer = reconcile(server, FULL_BATCH)
    assert answer == server.get("reconcile", params={"queries": json.dumps(FULL_BATCH)}).json()
    assert list(answer) == list(FULL_BATCH)
    assert answer["q0"]["result"][0] == {
        "id": "P:1",
        "name": "leaf rust",
        "description": "",
        "type": [
            {"id": "knowgraft:concept", "name": "Any concept"},
            {"id": "P:0", "name": "plant disease"},
        ],
        "score": 100,
        "match": True,
    }
    assert [one["id"] for one in answer["q2"]["result"]] == ["P:9"]
    assert answer["q3"] == {"result": []}


def test_only_a_sure_answer_is_a_match(server):
    for query, first, match in [
        ("FIRE BLIGHT ", "P:4", ["P:4"]),
        ("P:44", "P:4", ["P:4"]),
        ("blight, fire", "P:4", ["P:4"]),
        ("powdry", "P:3", []),
        ("some apple scab on the old tree", "P:5", []),
    ]:
        ids, matched = ask(server, query=query)
        assert (ids[0], matched) == (first, match), query
    assert ask(server, query="canker", limit=2) == ([PEST, "P:10"], [])
    assert ask(server, query="rust", limit=1)[0] in (["P:1"], ["P:9"])
    assert reconcile(server, {"q": {"query": "fire brigade"}})["q"]["result"][0]["score"] < 50
    assert ask(server, query="") == ([], [])


def test_a_denied_term_or_an_inexact_synonym_is_no_match(client, write):
    server = client(write("signs.obo", SIGNS))
    assert ask(server, query="fit")[1] == ["S:1"]
    for query in ("no seizure", "spell", "severe seizure"):
        ids, matched = ask(server, query=query)
        assert (ids[0], matched) == ("S:1", []), query
    assert ask(server, query="attack", type="S:1") == (["S:1"], [])


def test_types_and_properties_tell_namesakes_apart(server):
    assert ask(server, query="canker", type="knowgraft:concept", limit=2) == ([PEST, "P:10"], [])
    assert ask(server, query="canker", type="P:0", limit=1) == (["P:10"], ["P:10"])
    assert ask(server, query="canker", type="knowgraft:type:pest") == ([PEST], [PEST])
    assert ask(server, query="canker", type=["P:0", "A:0"], type_strict="all") == ([], [])
    assert ask(server, query="canker", type="P:0", type_strict="should", limit=2) == (
        ["P:10", PEST],
        ["P:10"],
    )
    assert ask(server, query="stripe rust", type="P:0")[1] == ["P:9"]  # a grandchild
    parent = [{"pid": "parents", "v": "Plant disease"}]
    assert ask(server, query="canker", properties=parent, limit=2) == (["P:10", PEST], ["P:10"])
    assert ask(server, query="animal", properties=parent, limit=1) == (["A:0"], [])


def test_the_candidates_are_those_of_lookup(client, plants, encoder, model_for):
    (wanted,) = knowgraft.lookup("mildew, powdry", plants, encoder=encoder, candidates=10)
    ids, _ = ask(client(plants), query="mildew, powdry", limit=10)
    assert ids == [one["id"] for one in wanted["candidates"] if one["score"] >= 0.005]
    assert ask(client(model_for("tagging")), query="grey fuzz")[0][0] == "P:3"  # a name from labels


def test_the_manifests_addresses_work_under_a_prefix_and_with_a_key(client, plants):
    host = FastAPI()
    host.mount("/a", knowgraft.create_app(plants, token="let-me-in"))
    server = client(host)
    address = server.get("a/about", headers={"Authorization": "Bearer let-me-in"}).json()[
        "reconcile"
    ]
    manifest = server.get(f"a/{address}").json()
    assert (manifest["versions"], manifest["name"]) == (["0.2"], "garden")
    assert "let-me-in" not in json.dumps(manifest)
    assert reconcile(server, FULL_BATCH, f"a/{address}")["q0"]["result"]
    for kind, prefix, first in [
        ("entity", "app", "P:5"),
        ("type", "lea", "P:1"),
        ("property", "par", "parents"),
    ]:
        assert suggested(server, manifest, kind, prefix=prefix)["result"][0]["id"] == first
    for template in (manifest["preview"]["url"], manifest["view"]["url"]):
        page = server.get(template.replace("{{id}}", quote(PEST, safe=""))).text
        assert ("animal" in page, "&lt;img" in page, "<img" in page) == (True, True, False)
    assert server.get(f"a/{address.replace('reconcile', 'search')}").status_code == 404
    assert server.post(f"a/{address.replace('key/', 'key/0')}").status_code == 401
    assert server.get("a/reconcile", headers={"Authorization": "Bearer no"}).status_code == 401


def test_suggestions_go_on_from_a_cursor(client):
    server = client(None, graphs=[(f"oak {n}", "is_a", "tree") for n in range(15)])
    manifest = server.get("reconcile").json()
    pages = [
        suggested(server, manifest, "entity", prefix="oa", cursor=n)["result"] for n in (0, 10)
    ]
    assert [*map(len, pages)] == [10, 5]
    assert len({one["id"] for page in pages for one in page}) == 15


def test_columns_from_reconciled_values(server):
    assert server.post("reconcile", data={"extend": json.dumps(EXTEND)}).json()["rows"] == {
        "P:1": {
            "synonyms": [{"str": "brown rust"}],
            "parents": [{"id": "P:0", "name": "plant disease"}],
        },
        "gone": {"synonyms": [], "parents": []},
    }


def test_bad_batches_get_clear_answers(server):
    for queries, status, words in [
        ("{", 422, "queries: Invalid JSON"),
        ("[" * 5000, 422, "queries: Invalid JSON"),
        ('{"q": {}}', 422, "needs `query` or `properties`"),
        ('{"q": {"query": "a", "limit": 0}}', 422, "queries.q.limit"),
        (json.dumps({n: {"query": "a"} for n in range(21)}), 413, "At most 20 queries"),
        (json.dumps({"q": {"query": "a" * 101}}), 413, "At most 100 characters"),
    ]:
        answer = server.post("reconcile", data={"queries": queries})
        assert (answer.status_code, words in answer.text) == (status, True), answer.text
    assert "URL-encoded form" in server.post("reconcile", json=FULL_BATCH).json()["detail"]


def test_the_published_schemas(server):
    if not (folder := os.environ.get("KNOWGRAFT_RECONCILIATION_SCHEMAS")):
        pytest.skip(
            "set KNOWGRAFT_RECONCILIATION_SCHEMAS to 0.2/schemas of reconciliation-api/specs"
        )
    schemas = {path.stem: json.loads(path.read_bytes()) for path in Path(folder).glob("*.json")}
    registry = referencing.Registry().with_resources(
        (schema["$id"], DRAFT7.create_resource(schema)) for schema in schemas.values()
    )
    manifest = server.get("reconcile").json()
    bodies = {
        "manifest": manifest,
        "reconciliation-query-batch": FULL_BATCH,
        "reconciliation-result-batch": reconcile(server, FULL_BATCH),
        "suggest-entities-response": suggested(server, manifest, "entity", prefix="r"),
        "suggest-types-response": suggested(server, manifest, "type", prefix="p"),
        "suggest-properties-response": suggested(server, manifest, "property", prefix="p"),
        "data-extension-response": server.get(
            "reconcile", params={"extend": json.dumps(EXTEND)}
        ).json(),
    }
    for name, body in bodies.items():
        assert body.get("result", True)
        validator = jsonschema.Draft7Validator(schemas[name], registry=registry)
        validator.validate(body)
        assert not validator.is_valid({"q": {}}), name
