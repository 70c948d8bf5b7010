"""Linking beside other libraries, from the command's start, and at ten times the size.

All times are CPU seconds. `exact` needs spaCy. For `approximate`, name with --gilda a Python
that has gilda. Each of our first passes runs in a new process, once the cache has its tables.
"""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from multiprocessing import get_context
from pathlib import Path

import linking_corpora

import knowgraft
from knowgraft._support.files.cache_home import cache_home
from knowgraft.linking.link import LinkJob

from common import parser, remembered
from timing import examples, passages, two_graphs

TEXTS_AT_ONCE = 320
ABSTRACTS_AT_ONCE = 40


def seconds(work):
    started = time.process_time()
    work()
    return time.process_time() - started


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def medians(rounds, measure):
    """`measure` gives a dict of figures. Ratios are taken within a round."""
    runs = [measure() for _ in range(rounds)]
    return {name: statistics.median(run[name] for run in runs) for name in runs[0]}


def count_words(texts):
    return sum(len(text.split()) for text in texts)


def abstracts(data):
    """All 793 of NCBI-disease, and MEDIC."""
    parts = [linking_corpora.read(data, f"ncbi/{part}") for part in ("train", "dev", "test")]
    return [document.text for part in parts for document in part.documents], parts[0].graph


def exact_passes(graph, texts):
    made = []
    first = seconds(lambda: made.append(knowgraft.Linker(graph)) or made[0].link_many(texts))
    return first, seconds(lambda: made[0].link_many(texts))


def exact(args):
    """spaCy matches the lower-cased names only. We also match inflections, and rank candidates.

    Our first pass includes opening the linker, and spaCy's does not include building its own.
    """
    import spacy
    from spacy.matcher import PhraseMatcher

    graph, texts = knowgraft.open_graph("wordnet"), passages(args.data)
    names = {*graph.column("label"), *(name for own in graph.column("aliases") for name in own)}
    english = spacy.blank("en")
    matcher = PhraseMatcher(english.vocab, attr="LOWER")
    load = seconds(lambda: matcher.add("WORDNET", list(english.tokenizer.pipe(names))))
    knowgraft.Linker(graph).link_many(texts[:200])

    def spacy_pass():
        return seconds(lambda: [len(matcher(text)) for text in english.tokenizer.pipe(texts)])

    their_first = spacy_pass()

    def measure():
        (first, later), their_later = in_new_process(exact_passes, graph, texts), spacy_pass()
        return {
            "first pass, times as fast": their_first / first,
            "later passes, times as fast": their_later / later,
            "our first words a second": count_words(texts) / first,
            "our later words a second": count_words(texts) / later,
            "their later words a second": count_words(texts) / their_later,
        }

    return {"words": count_words(texts), "their load": load} | medians(args.rounds, measure)


def short_passes(graphs, texts, more):
    linkers = [knowgraft.Linker(graph) for graph in graphs]
    batches = [texts[n : n + TEXTS_AT_ONCE] for n in range(0, len(texts), TEXTS_AT_ONCE)]
    batched = seconds(lambda: [own.link_nested(batch) for batch in batches for own in linkers])
    alone = [seconds(lambda: [own(text) for text in more for own in linkers]) for _ in range(2)]
    return {
        "first texts in batches, s": batched,
        "a new text alone, ms": 1000 * alone[0] / len(more),
        "a known text alone, ms": 1000 * alone[1] / len(more),
    }


def short(args):
    """MRPC's sentences, linked to two graphs as a model's prediction links them."""
    graphs = [knowgraft.open_graph(source) for source in two_graphs(args.data)]
    pairs = examples(args.data / "tasks/glue/MRPC/train.tsv")
    sentences = [text for example in pairs for text in example.texts]
    texts, more = sentences[:640], sentences[640:840]
    short_passes(graphs, texts, more[:1])
    measure = partial(in_new_process, short_passes, graphs, texts, more)
    return {"texts": len(texts), "words": count_words(texts)} | medians(args.rounds, measure)


def approximate_passes(graph, texts):
    """What `link --approximate` does between reading the texts and writing their mentions."""
    job, size = LinkJob(graph, {"approximate": True}), ABSTRACTS_AT_ONCE
    batches = [texts[n : n + size] for n in range(0, len(texts), size)]
    return [seconds(lambda: [len(job.mentions(batch)) for batch in batches]) for _ in range(2)]


def uncached_passes(graph, texts):
    """The same, with all the cache's entries but the vectors of phrases."""
    with tempfile.TemporaryDirectory() as folder:
        for entry in cache_home().iterdir():
            if entry.name != "text-vectors":
                (Path(folder) / entry.name).symlink_to(entry)
        os.environ["KNOWGRAFT_CACHE"] = folder
        return approximate_passes(graph, texts)


def gilda_passes(python, graph, texts):
    names = zip(graph.column("label"), graph.column("aliases"), strict=True)
    nodes = [[label, *aliases] for label, aliases in names]
    with tempfile.TemporaryDirectory() as folder:
        job = Path(folder) / "job.json"
        job.write_text(json.dumps({"nodes": nodes, "batches": [texts, texts]}))
        words = [python, "-I", Path(__file__).with_name("lookup_peers.py"), "gilda-annotate", job]
        environment = os.environ | {"PYSTOW_HOME": folder}
        done = subprocess.run(words, check=True, stdout=subprocess.PIPE, env=environment)
    return [result["cpu"] for result in json.loads(done.stdout)]


def approximate(args):
    texts, graph = abstracts(args.data)
    words = count_words(texts)
    approximate_passes(graph, texts[:ABSTRACTS_AT_ONCE])

    def measure():
        first, later = in_new_process(uncached_passes, graph, texts)
        figures = {"first words a second": words / first, "later words a second": words / later}
        if args.gilda:
            their_first, their_later = gilda_passes(args.gilda, graph, texts)
            figures["gilda's later words a second"] = words / their_later
            figures["first pass, times as fast"] = their_first / first
            figures["later pass, times as fast"] = their_later / later
        return figures

    return {"words": words} | medians(args.rounds, measure)


def run(*words):
    """The CPU seconds and the peak megabytes of a Python process. Linux counts in kilobytes."""
    # A child inherits its parent's peak, so a small process stands between.
    between = (
        "import resource, subprocess, sys\n"
        "subprocess.run(sys.argv[1:], check=True, capture_output=True)\n"
        "used = resource.getrusage(resource.RUSAGE_CHILDREN)\n"
        "print(used.ru_utime + used.ru_stime, used.ru_maxrss / 1000)"
    )
    full = [sys.executable, "-c", between, sys.executable, *map(str, words)]
    return tuple(
        map(float, subprocess.run(full, check=True, stdout=subprocess.PIPE).stdout.split())
    )


def start(args):
    """The whole command, beside a process that only imports the libraries that it needs."""
    medic = knowgraft.open_graph(args.data / linking_corpora.MEDIC).path
    text = "Breast cancers and Wilson disease ran in two families from Sardinia."
    link = ["-m", "knowgraft", "link", "--text", text, "--graph"]
    exactly = "--no-approximate"
    arms = {
        "MEDIC": [*link, medic, exactly],
        "WordNet": [*link, knowgraft.open_graph("wordnet").path, exactly],
        "MEDIC, approximate": [*link, medic, "--approximate"],
        "numpy, pyarrow and typer alone": ["-c", "import numpy, pyarrow, typer"],
    }
    return medians(args.rounds + 2, lambda: {name: run(*words)[0] for name, words in arms.items()})


def scale(args):
    """Ten times the abstracts, as a corpus and as one text. The start-up's time is taken off."""
    (texts, graph), figures = abstracts(args.data), {}
    with tempfile.TemporaryDirectory() as folder:

        def link(rows, flags):
            data = Path(folder) / "texts.jsonl"
            data.write_text("".join(json.dumps({"text": row}) + "\n" for row in rows))
            out = ["--out", Path(folder) / "mentions.jsonl", "--force"]
            return run("-m", "knowgraft", "link", data, "--graph", graph.path, *out, *flags)

        for linker, flags in {"exact": ["--no-approximate"], "approximate": []}.items():
            link(texts, flags)  # fills the cache, so that every timed run finds the same there
            idle, _ = link(texts[:1], flags)
            for shape, rows in {"corpus": list, "one text": lambda own: ["\n".join(own)]}.items():
                few, all = (link(rows(own), flags) for own in (texts[::10], texts))
                figures |= {
                    f"{linker}, {shape}, times the time": (all[0] - idle) / (few[0] - idle),
                    f"{linker}, {shape}, MB": few[1],
                    f"{linker}, {shape}, MB at ten times": all[1],
                }
    return figures


PARTS = {part.__name__: part for part in (exact, short, approximate, start, scale)}


def main():
    arguments = parser(__doc__, parts=PARTS)
    arguments.add_argument("--gilda", help="a Python that has gilda")
    arguments.add_argument("--rounds", type=int, default=3)
    args = arguments.parse_args()
    for name in args.only:
        remembered(args.out, f"speed/linking-{name}", partial(PARTS[name], args))


if __name__ == "__main__":
    main()
