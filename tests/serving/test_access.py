"""Who may call the server. No test listens anywhere but on loopback."""

import re
import socket

import pytest
import uvicorn
from fastapi import FastAPI
from fastapi.middleware.cors import CORSMiddleware
from fastapi.testclient import TestClient

import knowgraft

OWN, OTHER, REFINE = "http://127.0.0.1:8000", "https://other.example", "http://127.0.0.1:3333"
EXACT = {"approximate": False, "by_meaning": False}
BODY = {"inputs": ["root rot"]}


@pytest.fixture
def started(plants, cli, monkeypatch):
    """Run `serve` up to the server's start. Return a client of its application, and its output."""
    apps, create_server = [], socket.create_server
    monkeypatch.delenv("KNOWGRAFT_TOKEN", raising=False)
    monkeypatch.setattr(socket, "create_server", lambda *_, **__: create_server(("127.0.0.1", 0)))
    monkeypatch.setattr(uvicorn.Server, "run", lambda server, _: apps.append(server.config.app))

    def start(*flags):
        outcome = cli(
            "serve", "--graph", plants.path, "--no-approximate", "--no-by-meaning", *flags
        )
        assert outcome.status == 0, outcome.err
        return TestClient(apps.pop(), OWN), outcome.err

    return start


def health(client, host):
    return client.get("/health", headers={"Host": host}).status_code


def posted(client, origin, route="/link", **headers):
    return client.post(route, json=BODY, headers={"Origin": origin} | headers).status_code


@pytest.mark.parametrize("address", ["127.0.0.1", "localhost"])
def test_on_loopback_a_foreign_host_is_refused(started, address):
    client, printed = started("--host", address)
    for host in ("127.0.0.1:8000", "LocalHost:9000", "[::1]:8000", "localhost.", "app.localhost"):
        assert health(client, host) == 200
    for host in ("other.example", "localhost.other.example", "127.0.0.1.other.example:80", "[", ""):
        assert health(client, host) == 403
    assert "--allow-host" in client.get("/", headers={"Host": "other.example"}).text
    assert "token" not in printed


def test_a_proxy_is_let_in_by_its_name(started):
    client, _ = started("--allow-host", "https://Terms.example/")
    assert [health(client, host) for host in ("terms.example:8443", "other.example")] == [200, 403]
    assert [posted(client, origin) for origin in ("https://terms.example", OTHER)] == [200, 403]
    client, _ = started("--allow-host", "*")
    assert (health(client, "other.example"), posted(client, OTHER)) == (200, 403)


def test_another_sites_post_is_refused(started):
    client, _ = started()
    for origin in (OTHER, REFINE, "null"):
        assert {posted(client, origin, route) for route in ("/link", "/upload")} == {403}
    assert posted(client, OWN) == client.post("/link", json=BODY).status_code == 200
    assert posted(client, "https://proxy.example", **{"Sec-Fetch-Site": "same-origin"}) == 200


def test_openrefine_reconciles_from_its_own_page(started):
    client, _ = started("--allow-origin", REFINE)
    form = {"queries": '{"q": {"query": "root rot"}}'}
    headers = {"Origin": REFINE, "Sec-Fetch-Site": "same-site"}
    answer = client.post("/reconcile", data=form, headers=headers)
    assert answer.json()["q"]["result"][0]["id"] == "P:2"
    assert answer.headers["access-control-allow-origin"] == REFINE
    assert posted(client, OTHER) == 403


@pytest.mark.parametrize("address", ["0.0.0.0", "", "192.0.2.7"])
def test_beyond_loopback_a_token_is_made_and_printed(started, address):
    client, printed = started("--host", address)
    (token,) = re.findall(r"this token: (\w{32})\n", printed)
    assert client.post("/link", json=BODY).status_code == 401
    headers = {"Authorization": f"Bearer {token}", "Host": "terms.example"}
    assert client.post("/link", json=BODY, headers=headers).status_code == 200
    assert token not in started("--host", address)[1]


def test_no_token_is_made_for_a_user_who_has_one_or_wants_none(started, monkeypatch):
    client, printed = started("--host", "0.0.0.0", "--no-token")
    assert (client.post("/link", json=BODY).status_code, "token" in printed) == (200, False)
    monkeypatch.setenv("KNOWGRAFT_TOKEN", "let-me-in")
    client, printed = started("--host", "0.0.0.0")
    assert (posted(client, OWN, Authorization="Bearer let-me-in"), "token" in printed) == (
        200,
        False,
    )


def test_a_mounted_application_follows_its_hosts_rules_but_takes_no_foreign_form(plants):
    host = FastAPI()
    host.add_middleware(CORSMiddleware, [OTHER], ["POST"])
    host.mount("/terms", knowgraft.create_app(plants, **EXACT))
    client = TestClient(host, "https://terms.example")
    assert posted(client, OTHER, "/terms/link") == 200
    form = client.post("/terms/upload", content="root rot", headers={"Origin": "null"})
    assert form.status_code == 403
