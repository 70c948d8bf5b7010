"""Two workers against one, through the command line, on Ohsumed's abstracts with MEDIC.

Seconds count from the command's start to its end, so they need two idle cores. CPU seconds do not:
`bound` is the gain that they allow, were the parent's work and the workers' spread over two cores.
"""

import gzip
import itertools
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

import knowgraft

from common import parser

TEXTS = {"approximate": 6000, "exact": 15000, "parquet": 15000, "predict": 1500}
"""Enough texts to take one worker most of a minute, plus a few seconds to start."""
TIMED = """
import resource, sys
from knowgraft.cli import main
if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    finally:
        used = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
        print(*(usage.ru_utime + usage.ru_stime for usage in used))
"""


def abstracts(count):
    """Return `count` abstracts, repeating the 7,400 that there are if need be."""
    texts = []
    for name in ("train", "test"):
        with gzip.open(ARGS.data / f"tasks/ohsumed/{name}.jsonl.gz", "rt") as stream:
            texts += [row["text"] for row in map(json.loads, stream)]
    return list(itertools.islice(itertools.cycle(texts), count))


def timed(folder, *words):
    """Run a command with one thread a process. Return its seconds and CPU seconds.

    The CPU seconds are two figures: the parent's and its workers'.
    """
    (script := folder / "timed.py").write_text(TIMED)  # workers import it as the main module
    command = [sys.executable, script, *map(str, words), "--force"]
    started, environment = time.perf_counter(), os.environ | {"OMP_NUM_THREADS": "1"}
    done = subprocess.run(command, check=True, stdout=subprocess.PIPE, env=environment)
    return time.perf_counter() - started, *map(float, done.stdout.split())


def job(part, folder):
    """Fill the command's caches, and return its first arguments."""
    if part == "predict":
        rows = [{"text": text, "label": str(n % 2)} for n, text in enumerate(abstracts(8))]
        knowgraft.train(rows, method="plain", steps=1, dev_fraction=0, out=folder / "model")
        return ["predict", folder / "model"]
    graph = knowgraft.open_graph(next((ARGS.data / "graphs/medic").glob("*.tsv*")))
    knowgraft.link("flu", graph, approximate=part == "approximate")
    return ["link", "--graph", graph.path, *["--no-approximate"] * (part != "approximate")]


def compare(part, folder):
    data, count = folder / "texts.parquet", round(ARGS.scale * TEXTS[part])
    pq.write_table(pa.table({"text": abstracts(count)}), data)
    words = (
        *job(part, folder),
        data,
        "--out",
        folder / ("out" if part == "parquet" else "out.jsonl"),
    )
    (one, alone, _), (two, parent, workers) = (
        timed(folder, *words, "--workers", n) for n in (1, 2)
    )
    print(
        f"{part}, {count:,} abstracts: {one:.1f} s with one worker and {two:.1f} s with two, "
        f"{one / two:.2f} times. CPU seconds: {alone:.1f}, against {parent:.1f} in the parent and "
        f"{workers:.1f} in the workers; bound {2 * alone / (parent + workers):.2f}.",
        flush=True,
    )


if __name__ == "__main__":
    options = parser(__doc__, parts=list(TEXTS))
    options.add_argument("--scale", type=float, default=1, help="times as many abstracts")
    options.set_defaults(only=["approximate"])
    ARGS = options.parse_args()
    for part in ARGS.only:
        with tempfile.TemporaryDirectory() as folder:
            compare(part, Path(folder))
