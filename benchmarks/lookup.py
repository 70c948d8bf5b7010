"""`lookup` beside TF-IDF, the frozen encoder, gilda and text2term: accuracy, speed and scale.

Every system gets the same terms, with their texts' abbreviations spelt out, and the same names.
Run lookup_fit.py first, with the same --out, for the weights that leave each set out.
"""

import json
import os
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import numpy as np
from lookup_data import (
    SETS,
    confidence_scores,
    graph_of,
    index_of,
    labelled_names,
    misspelt,
    questions,
    some,
)

import knowgraft
from knowgraft._support import ragged
from knowgraft._support.batching import batched
from knowgraft._support.numeric import unit
from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.name_index import LABEL, graph_names
from knowgraft.mapping.ranking import Ranker
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.vector_cache import cached_vectors

from common import parser, remembered
from timing import SMALL

PEERS = ("gilda", "text2term")
BATCH, SCALE_TERMS = 10_000, 1000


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


def scored(asked, nodes, confidence=None):
    """Score the first candidates. Confidence is judged on them too, whether or not it is null."""
    is_right = np.array([node in q.right for node, q in zip(nodes, asked, strict=True)])
    scores = {"terms": len(asked), "first": 100 * float(np.mean(is_right))}
    return scores | ({} if confidence is None else confidence_scores(is_right, confidence))


def ours(index, asked):
    found = index.search([q.term for q in asked], 5, [q.context for q in asked])
    listed = [not q.right.isdisjoint(n) for q, n in zip(asked, found.nodes.tolist(), strict=True)]
    answers = np.where(found.fits, found.nodes[:, 0], -1)
    return scored(asked, found.nodes[:, 0].tolist(), found.confidence.astype(float)) | {
        "answer": scored(asked, answers.tolist())["first"],
        "in_first_five": 100 * float(np.mean(listed)),
    }


def theirs(python, peer, graph, asked):
    # Each term goes once: repeats skew text2term's weights, and cost it 20 points on cell types.
    terms = sorted({question.term for question in asked})
    (result,) = run_peer(python, peer, graph, [terms])
    answers = dict(zip(terms, result["answers"], strict=True))
    return scored(asked, [answers[question.term][0] for question in asked])


def baselines(index, asked):
    """Score TF-IDF of 2- to 4-grams, the frozen encoder, and the sum of three cosines.

    The three are TF-IDF's and the encoder's with a node's best name, and the encoder's with the
    mean of its names. Text in capitals is put in lower case first.
    """
    from sklearn.feature_extraction.text import TfidfVectorizer

    names, terms = index.name_index.names, sorted({question.term for question in asked})
    order = np.argsort(names.nodes, kind="stable")
    starts = ragged.run_starts(names.nodes[order])
    texts = [names.texts[row] for row in order]
    vectorizer = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), dtype=np.float32)
    grams = vectorizer.fit_transform(texts).T.tocsr()

    def encoded(texts, role):
        lowered = [text.lower() if text.isupper() else text for text in texts]
        return cached_vectors(index.encodings.encoder, lowered, 48, role)

    vectors, label_bonus = encoded(texts, "document"), 1e-4 * (names.kinds[order] == LABEL)
    means, answers = unit(np.add.reduceat(vectors, starts)), defaultdict(dict)
    for batch in batched(terms, 256):
        queries = encoded(batch, "query")
        tfidf, encoder = (
            np.maximum.reduceat(cosines + label_bonus, starts, axis=1)
            for cosines in ((vectorizer.transform(batch) @ grams).toarray(), queries @ vectors.T)
        )
        total = tfidf + encoder + queries @ means.T
        for arm, scores in {"tfidf": tfidf, "encoder": encoder, "sum": total}.items():
            answers[arm] |= zip(batch, names.nodes[order][starts][scores.argmax(1)], strict=True)
    return {arm: scored(asked, [answers[arm][q.term] for q in asked])["first"] for arm in answers}


def left_out(index, name, out):
    """Give an index the weights that lookup_fit.py fitted without this set's family."""
    content = json.loads((out / "lookup_fit" / f"{SETS[name].family}.json").read_text())
    quick, full = (Ranker.from_dict(content[stage]) for stage in ("quick", "full"))
    return replace(index, ranker=quick, full_ranker=full)


def accuracy(args):
    for name in args.sets:
        index, asked = index_of(args.data, name), questions(args.data, name, args.split)
        asked = some(asked, 3000) if name == "job_titles" else asked
        arms = {
            "left out": partial(ours, left_out(index, name, args.out), asked),
            "shipped": partial(ours, index, asked),
            "quick": partial(ours, index.quick(), asked),
            "baselines": partial(baselines, index, asked),
        }
        if name in ("ncbi", "craft_cells"):
            # This is the index that a tagger keeps.
            taught = index.quick().with_names(labelled_names(args.data, name))
            arms["all labels"] = partial(ours, taught, asked)
        if args.peers and name in ("ncbi", "gscplus", "craft_cells", "anatomy", "job_titles"):
            arms |= {peer: partial(theirs, args.peers, peer, index.graph, asked) for peer in PEERS}
        for arm, measure in arms.items():
            remembered(args.out, f"lookup/{args.split}/{name}/{arm}", measure)


def abstaining(args):
    """Compare the anatomy's terms that have a partner with those that have none."""
    index = left_out(index_of(args.data, "anatomy"), "anatomy", args.out)
    matched, unmatched = (
        index.search([question.term for question in questions(args.data, "anatomy", split)])
        for split in (args.split, "unmatched")
    )

    def measure():
        confidence = np.concatenate([matched.confidence, unmatched.confidence]).astype(float)
        is_matched = np.arange(len(confidence)) < len(matched)
        scores = {"auroc": confidence_scores(is_matched, confidence)["auroc"]}
        for kind, found in {"matched": matched, "unmatched": unmatched}.items():
            for bar in (0, 0.5, 0.8):
                is_null = ~found.fits | (found.confidence < bar)
                scores[f"{kind} null at {bar}"] = 100 * float(is_null.mean())
        broader = unmatched.broader[unmatched.fits, 0]
        return scores | {"unmatched answers that are broader": 100 * float(broader.mean())}

    remembered(args.out, f"lookup/{args.split}/anatomy/abstaining", measure)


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
        peers = PEERS if args.peers else ()
        runs = {name: [] for name in ("knowgraft", *peers)}
        knowgraft.lookup("a phrase that needs the encoder", index)
        for batch in batches:
            runs["knowgraft"].append(timed(partial(knowgraft.lookup, batch, index)))
            for peer in peers:
                runs[peer] += run_peer(args.peers, peer, graph, [batch])
        figures = {f"{n} {k}": v for n, own in runs.items() for k, v in medians(own).items()}
        return figures | {"rounds": {n: [run["wall"] for run in own] for n, own in runs.items()}}

    remembered(args.out, "lookup/speed/batches", in_turns)
    remembered(args.out, "lookup/speed/index", lambda: in_new_process(indexed, graph))


def in_new_process(work, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def indexed(graph, folder=None):
    """Time the building and the writing of an index."""
    with tempfile.TemporaryDirectory() as scratch:
        folder = folder or Path(scratch)
        clocks = timed(lambda: TermIndex.build(graph, SentenceEncoder(SMALL)).write(folder))
        size = sum(path.stat().st_size for path in folder.iterdir())
    return clocks | {"peak_gb": peak_gb(), "disk_mb": size / 1e6}


def peak_gb():
    return int(re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())[1]) / 1e6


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
        encoder = SentenceEncoder(SMALL, precision="int8")
        index = TermIndex.read(folder / "index", graph).with_encoder(encoder)
        nodes = draw.choices(range(len(graph)), k=SCALE_TERMS)
        # With a word added, no table of spellings has the term, and it must be searched for.
        terms = [
            misspelt(f"{name} {draw.choice(words)}", draw) for name in graph.column("label", nodes)
        ]
        answers = []
        clocks = timed(lambda: answers.extend(knowgraft.lookup(terms, index)))
        right = [
            a["answer"] == id for a, id in zip(answers, graph.column("id", nodes), strict=True)
        ]
    clocks |= {"peak_gb": peak_gb(), "accuracy": 100 * np.mean(right)}
    return built | {f"lookup_{name}": value for name, value in clocks.items()}


def scale(args):
    graphs = [graph_of(args.data, name) for name in ("ncbi", "gscplus", "job_titles")]
    texts = [text for graph in graphs for text in graph_names(graph).texts]
    counts = Counter(word for text in texts for word in text.lower().split() if word.isalpha())
    words = [word for word, _ in counts.most_common()]
    for names in args.names:
        remembered(args.out, f"lookup/scale/{names}", partial(at_scale, words, names))


def main():
    parts = {"accuracy": accuracy, "abstaining": abstaining, "speed": speed, "scale": scale}
    options = parser(__doc__, parts=parts)
    options.add_argument("--split", choices=["dev", "test"], default="test")
    options.add_argument("--names", type=int, nargs="+", default=[10_000, 100_000, 1_000_000])
    options.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    options.add_argument("--peers", help="a Python with gilda and text2term")
    args = options.parse_args()
    for part in args.only:
        parts[part](args)


if __name__ == "__main__":
    main()
