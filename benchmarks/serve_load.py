"""32 clients send 2,000 requests, some malformed or oversized, to `knowgraft serve` on loopback."""

import json
import random
import re
import subprocess
import sys
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPConnection

import numpy as np
import psutil

import knowgraft

from common import arguments, remembered

CLIENTS, REQUESTS, ROUNDS = 32, 2000, 4
BAD = [
    (b"{", 422),
    (b'{"inputs": [7]}', 422),
    (b'{"inputs": [{"text": {}}]}', 422),
    (json.dumps({"inputs": ["a" * 30_000]}).encode(), 413),
    (b" " * 1_100_000, 413),
]


def measure(demo):
    tickets = [
        line.rpartition(",")[0] for line in (demo / "new_tickets.csv").read_text().splitlines()[1:]
    ]
    expected = dict(zip(tickets, knowgraft.load(demo / "router").predict(tickets), strict=True))
    command = [sys.executable, "-m", "knowgraft", "serve", demo / "router", "--port", "0"]
    server = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    port = int(re.search(r":(\d+)/", server.stderr.readline())[1])

    def ask(number):
        draw = random.Random(number)
        texts = draw.sample(tickets, draw.randint(1, 3))
        inputs = [{"id": f"{number}-{n}", "text": text} for n, text in enumerate(texts)]
        body, status = (
            draw.choice(BAD) if number % 5 == 0 else (json.dumps({"inputs": inputs}), 200)
        )
        connection, started = HTTPConnection("127.0.0.1", port, timeout=60), time.perf_counter()
        connection.request("POST", "/predict", body, {"Content-Type": "application/json"})
        response = connection.getresponse()
        outputs = json.load(response).get("outputs", [])
        connection.close()
        right = status != 200 or all(
            got["id"] == sent["id"] and abs(got["probabilities"][name] - share) < 1e-4
            for got, sent in zip(outputs, inputs, strict=True)
            for name, share in expected[sent["text"]].probabilities.items()
        )
        return response.status, right and response.status == status, time.perf_counter() - started

    results, memory, started = [], [], time.perf_counter()
    try:
        with ThreadPoolExecutor(CLIENTS) as pool:
            for part in np.array_split(np.arange(REQUESTS), ROUNDS):
                results += pool.map(ask, part.tolist())
                memory.append(round(psutil.Process(server.pid).memory_info().rss / 1e6))
    finally:
        server.terminate()
    statuses, rights, waits = zip(*results, strict=True)
    return {
        "right": sum(rights),
        **{f"status_{status}": count for status, count in Counter(statuses).items()},
        "requests_per_second": REQUESTS / (time.perf_counter() - started),
        "median_ms": 1000 * float(np.median(waits)),
        "p99_ms": 1000 * float(np.percentile(waits, 99)),
        **{f"megabytes_{number}": size for number, size in enumerate(memory, 1)},
    }


def main():
    args = arguments(__doc__, data=False)
    if not (args.out / "demo").exists():
        knowgraft.demo(args.out / "demo")
    remembered(args.out, "serve_load/demo", lambda: measure(args.out / "demo"))


if __name__ == "__main__":
    main()
