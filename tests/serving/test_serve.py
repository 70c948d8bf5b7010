import re
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from fastapi import FastAPI

import knowgraft

import toy
from helpers import QUICK

NAMES = toy.UNSEEN[:6]


def post(url, inputs, **more):
    return httpx.post(url, json={"inputs": inputs} | more, trust_env=False, timeout=30)


def test_the_routes(serve, kind_model):
    url, text = serve(kind_model), f"we saw {NAMES[0]}"
    said = post(f"{url}/predict", [text, {"id": "x", "text": f"one {NAMES[1]}"}]).json()["outputs"]
    assert [(p["id"], p["answer"]) for p in said] == [
        (0, toy.KIND_OF[NAMES[0]]),
        ("x", toy.KIND_OF[NAMES[1]]),
    ]
    (explained,) = post(f"{url}/explain", [text]).json()["outputs"]
    (without,) = post(f"{url}/predict", [text], knowledge=False).json()["outputs"]
    assert without["probabilities"] == pytest.approx(
        explained["without_knowledge"]["probabilities"], abs=1e-5
    )
    assert post(f"{url}/link", [text]).json()["outputs"][0][0]["candidates"][0]["id"] == NAMES[0]
    assert post(f"{url}/predict", []).json() == {"outputs": []}
    assert httpx.get(f"{url}/health", trust_env=False).json()["fields"] == ["text"]


def test_the_listed_fields_hold_whatever_the_training_columns_were_called(serve, encoder):
    rows = [
        {"title": "one", "body": r["text"], "label": r["label"]} for r in toy.kind_rows(NAMES, 2)
    ]
    options = {"text_columns": ["title", "body"], "method": "plain", "steps": 1, **QUICK}
    url = serve(knowgraft.train(rows, encoder=encoder, **options)) + "/predict"
    inputs = [{"text": "one\nwe saw"}, {"title": "one", "body": "we saw"}]
    listed, own = post(url, inputs).json()["outputs"]
    assert listed["probabilities"] == pytest.approx(own["probabilities"])


def test_the_routes_and_their_limits_work_inside_another_application(serve, kind_model):
    host = FastAPI()
    host.post("/own")(lambda: "mine")
    host.mount("/kinds", knowgraft.create_app(kind_model, max_body_bytes=100))
    url = serve(host)
    (said,) = post(f"{url}/kinds/predict", [f"we saw {NAMES[0]}"]).json()["outputs"]
    assert said["answer"] == toy.KIND_OF[NAMES[0]]
    assert post(f"{url}/kinds/predict", ["a" * 100]).status_code == 413
    assert post(f"{url}/own", ["a" * 100]).json() == "mine"


@pytest.mark.parametrize("task", ["qa", "choice", "multiresponse"])
def test_an_object_with_the_listed_fields_is_an_input(serve, encoder, task):
    rows = toy.task_rows(task, 16)
    model = knowgraft.train(rows, encoder=encoder, steps=1, **QUICK)
    url = serve(model)
    given = {
        name: rows[0][name] for name in httpx.get(f"{url}/health", trust_env=False).json()["fields"]
    }
    assert (
        post(f"{url}/predict", [given]).json()["outputs"][0]["answer"]
        == model.predict(rows[:1])[0].answer
    )
    assert post(f"{url}/predict", ["just a text"]).status_code == 422


def test_bad_requests_get_clear_answers(serve, kind_model):
    url = serve(kind_model, max_body_bytes=5000, max_text_length=100, max_inputs=3) + "/predict"
    mention = '{"inputs": [{"text": "we", "mentions": [{"start": 0, "end": 2, %s}]}]}'
    for body, status, words in [
        ("{", 422, "Expected JSON like"),
        (b"\xff\xfe\xfd", 400, "parsing"),
        ("[" * 4000, 400, "parsing"),
        ('{"inputs": "we saw"}', 422, "inputs"),
        ('{"inputs": [7]}', 422, "inputs.0"),
        ('{"inputs": ["ok", {}]}', 422, "input 1 cannot be read"),
        ('{"inputs": [{"text": ["a"]}]}', 422, "input 0 cannot be read"),
        (mention % '"id": "\\ud800"', 422, "input 0"),
        (mention % '"id": "ba ko", "score": "high"', 422, "input 0"),
        (mention % '"candidates": [7]', 422, "input 0"),
        ('{"inputs": ["a", "b", "c", "d"]}', 413, "At most 3 inputs"),
        (f'{{"inputs": ["{"a" * 101}"]}}', 413, "input 0 is over 100 characters"),
        (iter([b" " * 3000] * 2), 413, "over 5,000 bytes"),
        ('{"inputs": ["\\ud800", "", "a.csv"]}', 200, "outputs"),
    ]:
        answer = httpx.post(
            url, content=body, headers={"Content-Type": "application/json"}, trust_env=False
        )
        assert (answer.status_code, words in answer.text) == (status, True), answer.text


def test_a_token_is_required_once_it_is_set(serve, kind_model):
    url = serve(kind_model, token="let-me-in")
    for header, status in [("", 401), ("Bearer other", 401), ("Bearer let-me-in", 200)]:
        headers = {"Authorization": header} if header else {}
        assert (
            httpx.post(
                f"{url}/link", json={"inputs": ["a"]}, headers=headers, trust_env=False
            ).status_code
            == status
        )
    assert httpx.get(f"{url}/health", trust_env=False).json()["token_required"]


def test_waiting_requests_share_a_batch_and_a_full_queue_gives_503(serve, kind_model):
    model, sizes, release = knowgraft.load(kind_model), [], threading.Event()

    def hold(_, __, batch):
        sizes.append(len(batch["input_ids"]))
        release.wait(30)

    model.network.module.register_forward_pre_hook(hold, with_kwargs=True)
    url = serve(model, max_queue=4) + "/predict"
    with ThreadPoolExecutor(6) as pool:
        asked = [pool.submit(post, url, [f"we saw {NAMES[0]}"])]
        while not sizes and not asked[0].done():
            time.sleep(0.01)
        asked += [pool.submit(post, url, [f"we saw {name}"]) for name in NAMES[1:]]
        while not any(future.done() for future in asked):
            time.sleep(0.01)
        release.set()
    answers = {name: future.result() for name, future in zip(NAMES, asked, strict=True)}
    assert sorted(answer.status_code for answer in answers.values()) == [200] * 5 + [503]
    assert sizes == [1, 4]
    for name, answer in answers.items():
        assert (
            answer.status_code == 503 or answer.json()["outputs"][0]["answer"] == toy.KIND_OF[name]
        )


@pytest.mark.slow
def test_the_command_listens_on_loopback_and_logs_no_input(kind_model, cli):
    command = [sys.executable, "-m", "knowgraft", "serve", str(kind_model), "--port", "0"]
    with subprocess.Popen(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
    ) as server:
        try:
            url, port = re.search(r"(http://127\.0\.0\.1:(\d+))", server.stdout.readline()).groups()
            assert post(f"{url}/predict?q=private", ["private words"]).status_code == 200
            assert post(f"{url}/predict", [{"private": ["words"]}]).status_code == 422
            assert "Try another --port" in cli("serve", kind_model, "--port", port).err
        finally:
            server.send_signal(signal.SIGINT)
        assert "private" not in server.stdout.read()


def test_health_tells_when_the_worker_is_stuck(kind_model, serve, monkeypatch):
    model, began, freed = knowgraft.load(kind_model), threading.Event(), threading.Event()
    rows = knowgraft.Processor.rows
    monkeypatch.setattr(
        knowgraft.Processor, "rows", lambda *a: began.set() or (freed.wait(60) and rows(*a))
    )
    address = serve(model, stuck_seconds=0)
    assert httpx.get(f"{address}/health").status_code == 200
    with ThreadPoolExecutor(1) as client:
        answer = client.submit(httpx.post, f"{address}/predict", json={"inputs": [""]})
        assert began.wait(60)
        health = httpx.get(f"{address}/health")
        freed.set()
    assert (health.status_code, health.json()["status"]) == (503, "stuck")
    assert answer.result().json()["outputs"][0]["warning"] == "the text is empty"
