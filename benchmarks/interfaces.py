"""Time every job through each of its interfaces, and beside other libraries.

Run it once with --prepare, which trains two models and fills the cache. Then run it without.
Every interface starts in a new process, and meets each input for the first time. The inputs are
one-line examinations and Ohsumed's abstracts with the Human Phenotype Ontology, and Banking77.
Times are printed as wall / CPU, and ratios are of CPU time unless they say otherwise.
"""

import gzip
import json
import logging
import os
import random
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import httpx
import psutil

import knowgraft
from knowgraft._support.batching import batched
from knowgraft._support.files.cache_home import cache_home
from knowgraft.linking.link import LinkJob

from common import parser
from timing import Seconds, in_new_process, passages, timed, timed_command

WARM_UP, ALONE, USUAL, LARGE = 20, 100, 100, 1000
"""How many inputs are used to warm up, given one by one, and given in each of two batches."""
TRAINING_ROWS, ABSTRACTS, WORKERS_ABSTRACTS, DECISIONS = 300, 800, 4000, 200
PER_REQUEST, TURNS = 250, 5
HPO, INTENTS = "graphs/ontologies/hp.obo.gz", "fields/banking77/graph.jsonl.gz"

os.environ["OMP_NUM_THREADS"] = "1"  # for each process that is started from this one
logging.getLogger("knowgraft").setLevel(logging.WARNING)


def shuffled(args, folder, *splits):
    rows = []
    for split in splits:
        with gzip.open(args.data / folder / f"{split}.jsonl.gz", "rt") as stream:
            rows += map(json.loads, stream)
    return random.Random(0).sample(rows, len(rows))


def examinations(args):
    rows = shuffled(args, "fields/dysmorphology", "train", "dev", "test")
    return list({row["text"]: row for row in rows}.values())


def questions(args):
    return shuffled(args, "fields/banking77", "train")


def abstracts(args, count):
    return [row["text"] for row in shuffled(args, "tasks/ohsumed", "train", "test")[:count]]


def inputs_of(args, job):
    """Return distinct inputs, which the job's model was not trained on."""
    if job == "lookup":
        texts = [mention["text"] for row in examinations(args) for mention in row["mentions"]]
    else:
        rows = questions(args) if job == "classify" else examinations(args)
        texts = [row["text"] for row in rows[TRAINING_ROWS:]]
    texts, needed = list(dict.fromkeys(texts)), WARM_UP + ALONE + USUAL + LARGE
    assert len(texts) >= needed, f"{job} has only {len(texts)} inputs"
    return texts[:needed]


def write_rows(args, rows):
    path = args.out / "interfaces/input.jsonl"
    rows = ({"text": row} if isinstance(row, str) else row for row in rows)
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def output(args, name="output.jsonl"):
    return "--out", args.out / "interfaces" / name, "--force"


def model_folder(args, job):
    return args.out / "interfaces" / job


def training(args, job, count):
    """Return the rows, the keywords and the flags that train a job's model."""
    if job == "tag":
        keywords = {"graphs": args.data / HPO, "task": "tagging", "method": "lexicon"}
        flags = ["--graph", args.data / HPO, "--task", "tagging", "--method", "lexicon"]
        return examinations(args)[:count], keywords, flags
    rows = [{"text": row["text"], "label": row["labels"][0]} for row in questions(args)[:count]]
    keywords = {"graphs": args.data / INTENTS, "labels": "all", "fast": True}
    return rows, keywords, ["--graph", args.data / INTENTS, "--labels", "all", "--fast"]


# An interface yields a function that takes a list of inputs, and the clock of its CPU time.


@contextmanager
def by_function(args, job):
    """Name the graph's source file at every call."""
    function = knowgraft.lookup if job == "lookup" else knowgraft.link
    options = {"approximate": False} if job == "exact" else {}
    call = partial(
        function, **{"graph" if job == "lookup" else "graphs": args.data / HPO}, **options
    )
    yield lambda texts: call(texts if len(texts) > 1 else texts[0]), time.process_time


@contextmanager
def by_object(args, job):
    """Open everything once: the linkers behind `link`, the index, or the model."""
    if job == "lookup":
        run = partial(knowgraft.lookup, graph=knowgraft.open_index(args.data / HPO))
    elif job in ("link", "exact"):
        run = LinkJob(args.data / HPO, {"approximate": job == "link"}).mentions
    else:
        run = knowgraft.load(model_folder(args, job)).predict
    yield run, time.process_time


@contextmanager
def by_spacy(args, job):
    import spacy

    config = {"graph": str(args.data / HPO), "approximate": job == "link"}
    if job in ("tag", "classify"):
        config = {"model": str(model_folder(args, job))}
    nlp = spacy.blank("en")
    nlp.add_pipe("knowgraft", config=config)
    yield lambda texts: list(nlp.pipe(texts)), time.process_time


@contextmanager
def by_http(args, job):
    """Start `knowgraft serve` on loopback. The CPU time is the server's, to the nearest 10 ms."""
    subject = [model_folder(args, job)] if job in ("tag", "classify") else graph_flags(args, job)
    command = [sys.executable, "-m", "knowgraft", "serve", *subject, "--port", "0"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            port = next(filter(None, map(re.compile(r":(\d+)/").search, server.stderr)))[1]
            address, process = f"http://127.0.0.1:{port}", psutil.Process(server.pid)
            with httpx.Client(base_url=address, timeout=300, trust_env=False) as client:
                yield partial(send, client, job), lambda: sum(process.cpu_times()[:2])
        finally:
            server.terminate()


def send(client, job, texts):
    for batch in batched(texts, PER_REQUEST):
        if job == "lookup":
            queries = {f"q{n}": {"query": term} for n, term in enumerate(batch)}
            response = client.post("/reconcile", data={"queries": json.dumps(queries)})
        else:
            route = "/link" if job in ("link", "exact") else "/predict"
            response = client.post(route, json={"inputs": batch})
        response.raise_for_status()


def graph_flags(args, job):
    return ["--graph", args.data / HPO, *["--no-approximate"] * (job == "exact")]


INTERFACES = {
    "exact": [by_function, by_object, by_http, by_spacy],
    "link": [by_function, by_object, by_http, by_spacy],
    "lookup": [by_function, by_object, by_http],
    "tag": [by_object, by_http, by_spacy],
    "classify": [by_object, by_http, by_spacy],
}


def measure_interface(args, job, interface):
    texts = inputs_of(args, job)
    alone, usual, large = texts[WARM_UP:][:ALONE], texts[:-LARGE][-USUAL:], texts[-LARGE:]
    with interface(args, job) as (run, clock):
        for batch in [texts[:WARM_UP], texts[:1]]:
            run(batch)
        one_by_one = timed(lambda: [run([text]) for text in alone], clock)
        return {
            "one": Seconds(*(seconds / ALONE for seconds in one_by_one)),
            USUAL: timed(lambda: run(usual), clock),
            LARGE: timed(lambda: run(large), clock),
        }


def measure_command(args, job):
    texts = inputs_of(args, job)
    words = ["lookup" if job == "lookup" else "link", *graph_flags(args, job)]
    if job in ("tag", "classify"):
        words = ["predict", model_folder(args, job)]
    return {
        "one": timed_command(*words, "--text", texts[WARM_UP]),
        **{
            count: timed_command(*words, write_rows(args, texts[-count:]), *output(args))
            for count in (USUAL, LARGE)
        },
    }


def answering(args, job):
    rows = {"command": measure_command(args, job)}
    for interface in INTERFACES[job]:
        name = interface.__name__.removeprefix("by_")
        rows[name] = in_new_process(measure_interface, args, job, interface)
    return rows


def turns(args):
    """Time again, in turns, the interfaces that are compared with each other. Keep the medians."""
    arms = [(job, by) for job in ("exact", "link", "lookup") for by in (by_function, by_object)]
    runs = {arm: [] for arm in [*arms, ("tag", by_object)]}
    for arm in [*runs] * TURNS:
        runs[arm].append(in_new_process(measure_interface, args, *arm))
    return {
        f"{job}, {interface.__name__.removeprefix('by_')}": {
            size: statistics.median_low(run[size] for run in own) for size in own[0]
        }
        for (job, interface), own in runs.items()
    }


def phrases(args):
    texts, rows = inputs_of(args, "link"), {"command": {}, "function": {}}
    for count in (USUAL, LARGE):
        words = ["phrases", write_rows(args, texts[-count:]), "--graph", args.data / HPO]
        rows["command"][count] = timed_command(*words, *output(args, "phrases.csv"))
        rows["function"][count] = timed(partial(knowgraft.phrases, texts[-count:], args.data / HPO))
    return rows


def train(args):
    rows = {}
    for job in ("tag", "classify"):
        command, function = rows[f"{job}, command"], rows[f"{job}, function"] = {}, {}
        for count in (USUAL, LARGE):
            data, keywords, flags = training(args, job, count)
            words = ["train", write_rows(args, data), *flags, *output(args, "model")]
            command[count] = timed_command(*words)
            function[count] = timed(partial(knowgraft.train, data, **keywords))
    return rows


class Passes(NamedTuple):
    first: Seconds
    later: Seconds


def two_passes(make, texts):
    """Time a first pass, which includes `make`, and the fastest of some later ones."""
    made = []
    first = timed(lambda: made.append(make()) or made[0](texts))
    return Passes(
        first, min((timed(lambda: made[0](texts)) for _ in range(2)), key=lambda s: s.cpu)
    )


def linker_passes(graph, texts):
    return two_passes(lambda: knowgraft.Linker(graph).link_many, texts)


def link_passes(graph, texts, options):
    return two_passes(lambda: partial(knowgraft.link, graphs=graph, **options), texts)


def phrase_matcher_passes(graph, texts):
    """Match the lower-cased names only. Loading them is not counted."""
    import spacy
    from spacy.matcher import PhraseMatcher

    english = spacy.blank("en")
    matcher = PhraseMatcher(english.vocab, attr="LOWER")
    matcher.add("NAME", list(english.tokenizer.pipe({*(n for own in names(graph) for n in own)})))
    return two_passes(lambda: lambda own: [*map(matcher, english.tokenizer.pipe(own))], texts)


def names(graph):
    pairs = zip(graph.column("label"), graph.column("aliases"), strict=True)
    return [[label, *aliases] for label, aliases in pairs]


def matcher(args):
    """Exact linking beside spaCy's PhraseMatcher: as arrays, as dicts, and with decisions."""
    hpo, wordnet = knowgraft.open_graph(args.data / HPO), knowgraft.open_graph("wordnet")
    texts, paragraphs = abstracts(args, ABSTRACTS), passages(args.data)
    labelled = [m for row in examinations(args) for m in row["mentions"]]
    decided = {m["text"].lower(): m["labels"][0] for m in labelled if m["labels"][0] in hpo}
    decisions = dict(list(decided.items())[:DECISIONS])
    exactly = {"approximate": False, "assertions": False}
    arms = {
        "WordNet, link_many": (linker_passes, wordnet, paragraphs),
        "WordNet, spaCy": (phrase_matcher_passes, wordnet, paragraphs),
        "HPO, link_many": (linker_passes, hpo, texts),
        "HPO, spaCy": (phrase_matcher_passes, hpo, texts),
        "HPO, link": (link_passes, hpo, texts, exactly),
        "HPO, decisions": (link_passes, hpo, texts, exactly | {"decisions": decisions}),
    }
    runs = [{name: in_new_process(*arm) for name, arm in arms.items()} for _ in range(TURNS)]
    by_arm = {name: zip(*(run[name] for run in runs), strict=True) for name in arms}
    return {name: Passes(*map(statistics.median_low, by_arm[name]))._asdict() for name in arms}


def uncached_passes(graph, texts):
    """Link approximately, with all the cache's entries but the vectors of phrases."""
    with tempfile.TemporaryDirectory() as folder:
        for entry in cache_home().iterdir():
            if entry.name != "text-vectors":
                (Path(folder) / entry.name).symlink_to(entry)
        os.environ["KNOWGRAFT_CACHE"] = folder
        return link_passes(graph, texts, {"assertions": False})


def gilda(args):
    """Approximate linking beside gilda's `annotate`, whose loading is not counted."""
    graph, texts = knowgraft.open_graph(args.data / HPO), abstracts(args, ABSTRACTS)
    rows = {"link": in_new_process(uncached_passes, graph, texts)._asdict()}
    if args.gilda:
        with tempfile.TemporaryDirectory() as folder:
            job, peers = Path(folder) / "job.json", Path(__file__).with_name("lookup_peers.py")
            job.write_text(json.dumps({"nodes": names(graph), "batches": [texts, texts]}))
            words = [args.gilda, "-I", peers, "gilda-annotate", job]
            results = subprocess.check_output(words, env=os.environ | {"PYSTOW_HOME": folder})
        passes = (Seconds(result["wall"], result["cpu"]) for result in json.loads(results))
        rows["gilda"] = Passes(*passes)._asdict()
    return rows


def workers(args):
    data = write_rows(args, abstracts(args, WORKERS_ABSTRACTS))
    words = ["link", data, *graph_flags(args, "link"), *output(args)]
    runs = [{n: timed_command(*words, "--workers", n) for n in (1, 2)} for _ in range(3)]
    return {"link": {n: statistics.median_low(run[n] for run in runs) for n in (1, 2)}}


PARTS = {job: partial(answering, job=job) for job in INTERFACES}
PARTS |= {part.__name__: part for part in (turns, phrases, train, matcher, gilda, workers)}


def prepare(args):
    """Train the models, and run each job once, so that the cache has what it would keep."""
    jobs = INTERFACES.keys() if "turns" in args.only else INTERFACES.keys() & args.only
    for job in jobs & {"tag", "classify"}:
        data, keywords, _ = training(args, job, TRAINING_ROWS)
        knowgraft.train(data, **keywords, out=model_folder(args, job), force=True)
    for job in jobs:
        with by_object(args, job) as (run, _):
            run(inputs_of(args, job))
    for part in {"phrases", "train"}.intersection(args.only):
        PARTS[part](args)
    if "matcher" in args.only:
        knowgraft.Linker("wordnet").link_many(passages(args.data))
    if {"workers", "gilda", "matcher"}.intersection(args.only):
        knowgraft.link(abstracts(args, WORKERS_ABSTRACTS), args.data / HPO)


def ratios(results):
    """Yield the name and the value of each ratio whose parts were run."""

    def ratio(name, above, below, clock="cpu"):
        if all(row in results.get(part, ()) for part, row, _ in (above, below)):
            one, other = (results[part][row][column] for part, row, column in (above, below))
            yield name, getattr(one, clock) / getattr(other, clock)

    for job in ("exact", "link", "lookup"):
        name = f"{job}, a call in a loop beside a reused object"
        rows = (("turns", f"{job}, {side}", "one") for side in ("function", "object"))
        yield from ratio(name, *rows)
    for size in ("one", LARGE):
        name = f"tag beside link, {size} at a time"
        yield from ratio(name, ("turns", "tag, object", size), ("turns", "link, object", size))
    name = "classify's first answer beside exact link's"
    yield from ratio(name, ("classify", "command", "one"), ("exact", "command", "one"))
    for turn in Passes._fields:
        for graph, ours in [("WordNet", "link_many"), ("HPO", "link_many"), ("HPO", "link")]:
            rows = (("matcher", f"{graph}, {side}", turn) for side in ("spaCy", ours))
            yield from ratio(f"{graph}, {ours}, {turn} pass, times as fast as spaCy", *rows)
        rows = (("matcher", f"HPO, {side}", turn) for side in ("decisions", "link"))
        yield from ratio(f"{DECISIONS} decisions beside none, {turn} pass", *rows)
        rows = (("gilda", side, turn) for side in ("gilda", "link"))
        yield from ratio(f"link, {turn} pass, times as fast as gilda", *rows)
    if "workers" in results:
        one, two = results["workers"]["link"].values()
        yield "two workers, times as fast, by the wall clock", one.wall / two.wall
        yield "two workers, the most that their CPU time allows on two cores", 2 * one.cpu / two.cpu
        yield "two workers, the parent's share of the CPU time", 1 - two.workers_cpu / two.cpu


def show(part, rows):
    print(f"\n{part}, milliseconds (wall / CPU)")
    for name, cells in rows.items():
        times = (f"{size}: {1000 * s.wall:,.1f} / {1000 * s.cpu:,.1f}" for size, s in cells.items())
        print(f"  {name:20}", *(f"{cell:28}" for cell in times), flush=True)


def main():
    options = parser(__doc__, parts=PARTS)
    options.add_argument("--prepare", action="store_true", help="train and cache, and time nothing")
    options.add_argument("--gilda", help="a Python that has gilda")
    args = options.parse_args()
    (folder := args.out / "interfaces").mkdir(parents=True, exist_ok=True)
    if args.prepare:
        prepare(args)
        return
    results = {}
    for part in args.only:
        rows = results[part] = PARTS[part](args)
        show(part, rows)
        kept = {name: {size: s._asdict() for size, s in row.items()} for name, row in rows.items()}
        (folder / f"{part}.json").write_text(json.dumps(kept, indent=1))
    print("", *(f"{value:6.2f}  {name}" for name, value in ratios(results)), sep="\n")


if __name__ == "__main__":
    main()
