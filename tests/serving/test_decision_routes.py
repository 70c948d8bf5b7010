"""A server obeys the decisions that it starts with, and those that a request brings."""

import json

import pytest

import knowgraft

import garden

TEXT = "We saw grey mould and leaf rust."
DECIDED = {"grey mould": "P:5", "leaf rust": None}


def drafted(server, decisions=(), text=TEXT):
    rows = [{"phrase": phrase, "id": id} for phrase, id in dict(decisions).items()]
    return server.post("draft", json={"inputs": [text], "decisions": rows}).json()["outputs"][0]


def ids_in(draft):
    return [mark["node"]["id"] for mark in draft["marks"]]


@pytest.mark.parametrize("served", ["graph", pytest.param("tagger", marks=pytest.mark.slow)])
def test_every_route_obeys_the_servers_decisions(client, plants, model_for, served):
    server = client(plants if served == "graph" else model_for("tagging"), decisions=DECIDED)
    body = {"inputs": [TEXT]}
    assert [m["id"] for m in server.post("link", json=body).json()["outputs"][0]] == ["P:5"]
    (said,) = server.post("predict", json=body).json()["outputs"]
    assert [span["id"] for span in said["answer"]] == ids_in(drafted(server)) == ["P:5"]
    assert server.get("search", params={"q": "Grey moulds"}).json()["nodes"][0]["id"] == "P:5"
    queries = json.dumps({phrase: {"query": phrase} for phrase in DECIDED})
    reconciled = server.post("reconcile", data={"queries": queries}).json()
    matches = [[one["id"] for one in reconciled[p]["result"] if one["match"]] for p in DECIDED]
    assert matches == [["P:5"], []]
    assert ids_in(drafted(server, {"leaf rust": "P:2"})) == ["P:5", "P:2"]
    assert ids_in(drafted(server)) == ["P:5"]


def test_the_command_takes_files_of_decisions_and_names_a_bad_row(plants, cli, write, monkeypatch):
    monkeypatch.setattr("uvicorn.Server.run", lambda *_: None)
    for id, status in [("P:5", 0), ("P:404", 2)]:
        sheet = write("decisions.csv", f"phrase,decision\ngrey mould,{id}\n")
        done = cli("serve", plants.path, "--decisions", sheet, "--port", 0)
        assert (done.status, "line 2" in done.err) == (status, bool(status))


def test_a_decision_for_a_node_that_is_gone_is_named_and_stops_nothing(client, plants):
    draft = drafted(client(plants), {"grey mould": "P:404"})
    assert ids_in(draft) == ["P:1"]
    assert "grey mould" in draft["remarks"][0]


def test_a_decision_for_a_replaced_node_follows_its_successor(client, write):
    server = client(write("faults.csv", "id,name,replaced_by\nF1,Leak,\nF2,Seepage,F1\n"))
    draft = drafted(server, {"drip": "F2"}, "A drip.")
    assert (ids_in(draft), draft["remarks"]) == (["F1"], [])
    assert server.get("node", params={"id": "F2"}).json()["id"] == "F1"


def test_phrases_share_a_key_unless_the_graph_tells_them_apart(client, tmp_path):
    more = [{"id": "G:1", "name": "glass"}, {"id": "G:2", "name": "glasses"}]
    server = client(garden.build(tmp_path, [*garden.NODES, *more]))

    def key(phrase):
        return server.post("places", json={"phrase": phrase, "texts": []}).json()["key"]

    assert key("Leaf Rusts") == key("leaf rust")
    assert key("Glasses") == key("glasses") != key("glass")


def test_a_batch_gives_each_text_the_draft_that_it_has_alone(client, plants):
    server, texts = client(plants), [TEXT, " ", "No wilting."]
    together = server.post("draft", json={"inputs": texts}).json()["outputs"]
    assert together == [drafted(server, text=text) for text in texts]


def test_a_search_scores_as_lookup_does_and_calls_an_unlikely_node_weak(client, plants):
    server, term = client(plants), "fire engine on the road"
    first = server.get("search", params={"q": term}).json()["nodes"][0]
    best = knowgraft.lookup(term, plants)[0]["candidates"][0]
    assert (first["id"], first["is_weak"]) == (best["id"], True)
    assert first["score"] == pytest.approx(best["score"], abs=0.02)
    assert not server.get("search", params={"q": "fire bl"}).json()["nodes"][0]["is_weak"]
