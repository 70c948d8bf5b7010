"""`lookup` beside gilda, text2term and character 3-gram TF-IDF: right ids, speed, and scale.

Every system gets the same terms, with their texts' abbreviations spelt out, and the same names.
"""

import json
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from lookup_data import (
    GRAPHS,
    confidence_scores,
    graph_of,
    labelled_names,
    misspelt,
    questions,
    some,
)

import knowgraft
from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.name_index import graph_names

from common import parser, remembered
from timing import SMALL

PEERS = ("gilda", "text2term", "tfidf")
BATCH = 10_000


def run_peer(python, peer, graph, batches):
    names = zip(graph.column("label"), graph.column("aliases"), strict=True)
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job.json"
        nodes = [[label, *aliases] for label, aliases in names]
        job.write_text(json.dumps({"nodes": nodes, "batches": batches}))
        command = [python, "-I", Path(__file__).with_name("lookup_peers.py"), peer, job]
        environment = os.environ | {"PYSTOW_HOME": folder}
        done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment)
    return json.loads(done.stdout)


def scored(asked, nodes, is_given, confidence):
    """A null answer is wrong. Confidence is judged on the first candidate."""
    is_right = np.array([node in q.right for node, q in zip(nodes, asked, strict=True)])
    scores = {"terms": len(asked), "accuracy": 100 * float(np.mean(is_right & is_given))}
    return scores | confidence_scores(is_right, np.asarray(confidence, float))


def ours(index, asked, with_context=True):
    contexts = [question.context for question in asked] if with_context else None
    found = index.search([question.term for question in asked], 5, contexts)
    listed = [not q.right.isdisjoint(n) for q, n in zip(asked, found.nodes.tolist(), strict=True)]
    scores = scored(asked, found.nodes[:, 0].tolist(), found.fits, found.confidence)
    return scores | {"in_first_five": 100 * float(np.mean(listed))}


def theirs(python, peer, graph, asked):
    # Each term goes once: repeats skew text2term's weights, and cost it 20 points on cell types.
    terms = sorted({question.term for question in asked})
    (result,) = run_peer(python, peer, graph, [terms])
    answers = dict(zip(terms, result["answers"], strict=True))
    nodes, scores = zip(*(answers[question.term] for question in asked), strict=True)
    return scored(asked, nodes, True, scores)


def accuracy(args):
    for corpus in GRAPHS:
        graph, asked = graph_of(args.data, corpus), questions(args.data, corpus, args.split)
        asked = some(asked, 3000)
        index = knowgraft.open_index(graph)
        arms = {"no labels": partial(ours, index, asked)}
        if any(question.context for question in asked):
            arms["no labels, no context"] = partial(ours, index, asked, with_context=False)
        if corpus in ("ncbi", "craft_cells"):
            taught = index.with_names(labelled_names(args.data, corpus))
            arms["all labels"] = partial(ours, taught, asked)
        arms |= {peer: partial(theirs, args.peers, peer, graph, asked) for peer in PEERS}
        for arm, measure in arms.items():
            remembered(args.out, f"lookup/{args.split}/{corpus}/{arm}", measure)


def timed(work):
    wall, cpu = time.perf_counter(), time.process_time()
    work()
    return {"wall": time.perf_counter() - wall, "cpu": time.process_time() - cpu}


def medians(runs):
    return {clock: statistics.median(run[clock] for run in runs) for clock in ("wall", "cpu")}


def batches_of(names, count):
    """No term repeats. Half of them are misspelt."""
    draw, terms = random.Random(0), some(sorted(set(names)), count * BATCH)
    terms = [misspelt(term, draw) if place % 2 else term for place, term in enumerate(terms)]
    return [terms[start : start + BATCH] for start in range(0, len(terms), BATCH)]


def speed(args):
    graph = graph_of(args.data, "ncbi")
    index, batches = knowgraft.open_index(graph), batches_of(graph_names(graph).texts, 3)

    def in_turns():
        """The systems take turns on each batch, so that a slow spell hits them all."""
        runs = {name: [] for name in ("knowgraft", *PEERS)}
        for batch in batches:
            runs["knowgraft"].append(timed(partial(knowgraft.lookup, batch, index)))
            for peer in PEERS:
                runs[peer] += run_peer(args.peers, peer, graph, [batch])
        figures = {f"{n} {k}": v for n, own in runs.items() for k, v in medians(own).items()}
        return figures | {"rounds": {n: [run["wall"] for run in own] for n, own in runs.items()}}

    remembered(args.out, "lookup/speed/batches", in_turns)
    remembered(args.out, "lookup/speed/index", lambda: in_new_process(indexed, graph))


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def indexed(graph, folder=None):
    """From importing torch to the index on disk."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = folder or Path(scratch)
        clocks = timed(lambda: TermIndex.build(graph, SMALL).write(folder))
        size = sum(path.stat().st_size for path in folder.iterdir())
    peak = int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1])
    return clocks | {"peak_gb": peak / 1e6, "disk_mb": size / 1e6}


def synthetic_graph(words, names, folder):
    """Nodes of two names each. Common words follow Zipf's law, and every fifth node coins one."""
    draw = random.Random(0)
    shares = np.cumsum(1 / np.arange(10, len(words) + 10)).tolist()
    with (folder / "nodes.jsonl").open("w") as stream:
        for node in range(names // 2):
            *name, other = draw.choices(words, cum_weights=shares, k=draw.randint(4, 6))
            if node % 5 == 0:
                name[0] = draw.choice(words)[:5] + draw.choice(words)[-5:]
            row = {"id": f"N{node}", "name": " ".join(name), "parents": [f"N{node // 20}"]}
            print(json.dumps(row | {"synonyms": [" ".join([*name[:-1], other])]}), file=stream)
    return knowgraft.build_graph(folder / "nodes.jsonl", folder / "graph")


def at_scale(words, names):
    with tempfile.TemporaryDirectory() as scratch:
        folder, draw = Path(scratch), random.Random(0)
        graph = in_new_process(synthetic_graph, words, names, folder)
        built = in_new_process(indexed, graph, folder / "index")
        index = TermIndex.read(folder / "index", graph)
        nodes = draw.choices(range(len(graph)), k=BATCH)
        # With a word added, no table of spellings has the term, and it must be searched for.
        terms = [
            misspelt(f"{name} {draw.choice(words)}", draw) for name in graph.column("label", nodes)
        ]
        answers = []
        clocks = timed(lambda: answers.extend(knowgraft.lookup(terms, index)))
        right = [
            a["answer"] == id for a, id in zip(answers, graph.column("id", nodes), strict=True)
        ]
    return (
        built | {f"lookup_{k}": v for k, v in clocks.items()} | {"accuracy": 100 * np.mean(right)}
    )


def scale(args):
    texts = [text for corpus in GRAPHS for text in graph_names(graph_of(args.data, corpus)).texts]
    counts = Counter(word for text in texts for word in text.lower().split() if word.isalpha())
    words = [word for word, _ in counts.most_common()]
    for names in args.names:
        remembered(args.out, f"lookup/scale/{names}", partial(at_scale, words, names))


def main():
    parts = {"accuracy": accuracy, "speed": speed, "scale": scale}
    options = parser(__doc__, parts=parts)
    options.add_argument("--split", choices=["dev", "test"], default="test")
    options.add_argument("--names", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    options.add_argument(
        "--peers", default=sys.executable, help="a Python with gilda, text2term and scikit-learn"
    )
    args = options.parse_args()
    for part in args.only:
        parts[part](args)


if __name__ == "__main__":
    main()
