"""The disease names of NCBI-disease's test file, reconciled against MEDIC in batches of ten."""

import json
import time
from statistics import mean

from fastapi.testclient import TestClient
from lookup_data import graph_of, questions

import knowgraft
from knowgraft._support.batching import batched

from common import arguments, remembered

BATCH = 10


def measure(data):
    graph, asked = graph_of(data, "ncbi"), questions(data, "ncbi", "test")
    client = TestClient(knowgraft.create_app(graph))

    def reconcile(terms):
        queries = json.dumps({term: {"query": term} for term in terms})
        return client.post("reconcile", data={"queries": queries}).raise_for_status().json()

    reconcile(["a first query opens the index"])
    terms, found, began = sorted({one.term for one in asked}), {}, time.process_time()
    for batch in batched(terms, BATCH):
        found |= reconcile(batch)
    seconds = time.process_time() - began
    results = [found[one.term]["result"] for one in asked]
    right = [
        [graph.index(candidate["id"]) in one.right for candidate in candidates]
        for one, candidates in zip(asked, results, strict=True)
    ]
    matched = [
        is_right[0]
        for is_right, candidates in zip(right, results, strict=True)
        if candidates and candidates[0]["match"]
    ]
    return {
        "mentions": len(asked),
        "first_right": 100 * mean(any(flags[:1]) for flags in right),
        "right_in_five": 100 * mean(map(any, right)),
        "matched": 100 * len(matched) / len(asked),
        "matches_right": 100 * mean(matched),
        "cpu_ms_a_term": 1000 * seconds / len(terms),
    }


if __name__ == "__main__":
    args = arguments(__doc__)
    remembered(args.out, "reconcile/ncbi", lambda: measure(args.data))
