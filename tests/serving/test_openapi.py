"""Real requests and responses match the OpenAPI schema, and have no field that it lacks."""

import json

import jsonschema
import pytest

import knowgraft

import toy

TEXT = "we saw ba ko and leaf rust, and want a refund"


class CheckedClient:
    """A client that checks each body against the server's own schema."""

    def __init__(self, client):
        self.client, self.schema, self.seen = client, client.get("openapi.json").json(), set()

    def __call__(self, verb, path, status=200, **request):
        answer, operation = (
            self.client.request(verb, path, **request),
            self.schema["paths"][path][verb],
        )
        assert answer.status_code == status, answer.text
        if status == 200 and "json" in request:
            self.check(request["json"], operation["requestBody"]["content"]["application/json"])
        media = answer.headers["content-type"].partition(";")[0]
        body = answer.json() if media == "application/json" else answer.text
        self.check(body, operation["responses"][str(status)]["content"][media])
        self.seen.add((verb, path))
        return body

    def check(self, body, content):
        assert content["schema"]
        jsonschema.Draft202012Validator(
            content["schema"] | {"components": self.schema["components"]}
        ).validate(body)


@pytest.mark.parametrize("task", [*knowgraft.TASKS, "nodes"])
def test_each_tasks_answers(client, model_for, task):
    checked = CheckedClient(client(model_for(task)))
    fields = checked("get", "/health")["fields"]
    row = {"text": TEXT} if fields == ["text"] else toy.task_rows(task, 1)[0]
    if task in ("typing", "relation"):
        row = {"text": TEXT} | {
            role: {"start": 7, "end": 12, "text": "ba ko"} for role in ("mention", "head")
        }
        row["tail"] = {"start": 17, "end": 26, "text": "leaf rust", "ids": ["P:1"]}
    given = {name: row[name] for name in fields}
    checked("post", "/explain", json={"inputs": [given], "html": True})
    for path in ("/predict", "/link", "/draft"):
        assert checked("post", path, json={"inputs": [given]})["outputs"][0]
    (read,) = checked("post", "/upload", params={"name": "a.jsonl"}, content=json.dumps(given))[
        "texts"
    ]
    assert read["input"] == given
    checked("get", "/about")
    if task in ("classification", "nodes"):
        checked("post", "/predict", json={"inputs": [TEXT, ""], "top": 2, "min_confidence": 1})


def test_every_route_and_its_refusals(client, plants):
    checked = CheckedClient(client(plants, approximate=True, max_inputs=2))
    for path in ("/predict", "/link", "/draft"):
        checked("post", path, json={"inputs": [TEXT]})
        checked("post", path, 422, json={"input": TEXT})
        checked(
            "post", path, 400, content=b"\xff\xfe\xfd", headers={"Content-Type": "application/json"}
        )
    checked("post", "/explain", 413, json={"inputs": ["a"] * 3})
    checked("post", "/upload", params={"name": "a.txt"}, content=TEXT)
    checked("post", "/upload/columns", params={"name": "a.csv"}, content=f'id,text\n1,"{TEXT}"')
    checked("post", "/upload/decisions", params={"name": "a.csv"}, content="phrase,id\nfuzz,P:3")
    decisions = [{"phrase": "refund", "id": "P:3"}, {"phrase": "leaf rust", "id": None}]
    checked("post", "/draft", json={"inputs": [TEXT], "decisions": decisions})
    assert checked("post", "/phrases", json={"texts": ["There is canker."] * 3})["phrases"]
    checked("post", "/places", json={"phrase": "leaf rust", "texts": [TEXT]})
    checked("post", "/lookup", json={"terms": ["rot", "no rust"]})
    checked("post", "/lookup", 413, json={"terms": ["rot"] * 3})
    checked("post", "/statuses", json={"text": TEXT, "spans": [{"start": 7, "end": 12}]})
    checked("post", "/under", json={"id": "P:1", "ids": ["P:9"]})
    checked("post", "/csv", json={"rows": [{"term": "rot", "negated": False}]})
    checked("get", "/node", 404, params={"id": "none"})
    checked("get", "/search", 422, params={"limit": 0})
    checked("post", "/reconcile", data={"queries": '{"q": {"query": "rot"}}'})
    checked(
        "post", "/reconcile", data={"extend": '{"ids": ["P:1"], "properties": [{"id": "parents"}]}'}
    )
    for path, verbs in checked.schema["paths"].items():
        if "get" in verbs:
            checked("get", path, params={"id": "P:1", "q": "brown", "prefix": "r"})
    assert checked.seen == {
        (verb, path) for path, verbs in checked.schema["paths"].items() for verb in verbs
    }


def test_the_schema_is_strict_enough_to_tell_a_wrong_body(client, plants):
    checked = CheckedClient(client(plants))
    content = checked.schema["paths"]["/predict"]["post"]["responses"]["200"]["content"][
        "application/json"
    ]
    right = {"id": 0, "answer": "a", "probabilities": {}}
    checked.check({"outputs": [right]}, content)
    for wrong in ({"id": 0}, right | {"more": 1}, right | {"answer": [{"start": 0}]}):
        with pytest.raises(jsonschema.ValidationError):
            checked.check({"outputs": [wrong]}, content)
