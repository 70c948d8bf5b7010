"""What the speed benchmarks share: clocks, side-by-side medians, and real text with two graphs."""

import json
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data

SMALL = "sentence-transformers/all-MiniLM-L6-v2"
BASE = "google-bert/bert-base-uncased"
_MEASURED_COMMAND = """
import json, resource, sys
from knowgraft.cli import main
if __name__ == "__main__":
    try:
        main(sys.argv[1:])
    finally:
        used = map(resource.getrusage, [resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN])
        own, workers = (usage.ru_utime + usage.ru_stime for usage in used)
        with open("/proc/self/status") as status:  # ru_maxrss would count the parent's peak
            peak = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
        print("\\n" + json.dumps([own, workers, peak / 1000]))
"""


class Seconds(NamedTuple):
    wall: float
    cpu: float


class CommandCost(NamedTuple):
    wall: float
    cpu: float
    """With that of its workers."""
    workers_cpu: float
    megabytes: float


def timed(work, cpu_clock=time.process_time):
    wall, cpu = time.perf_counter(), cpu_clock()
    work()
    return Seconds(time.perf_counter() - wall, cpu_clock() - cpu)


def timed_command(*words):
    """Run the command line, from the process's start to its end. This needs Linux."""
    with tempfile.TemporaryDirectory() as folder:
        (script := Path(folder) / "timed.py").write_text(_MEASURED_COMMAND)  # workers import it
        started = time.perf_counter()
        done = subprocess.run([sys.executable, script, *map(str, words)], capture_output=True)
    if done.returncode:
        sys.exit(done.stderr.decode())
    own, workers, megabytes = json.loads(done.stdout.splitlines()[-1])
    return CommandCost(time.perf_counter() - started, own + workers, workers, megabytes)


def in_new_process(function, *arguments):
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def side_by_side(arms, rounds, warm_up=1):
    """Each arm's median seconds. The arms take turns, so that a slow spell hits them all.

    An arm is called with the round's number. It may return its own seconds, as a float.
    """
    seconds = {name: [] for name in arms}
    for number in range(warm_up + rounds):
        for name, arm in arms.items():
            started = time.perf_counter()
            own = arm(number)
            seconds[name].append(own if isinstance(own, float) else time.perf_counter() - started)
    return {name: statistics.median(times[warm_up:]) for name, times in seconds.items()}


def ratios(figures, beside, label="ratio"):
    return {
        f"{name} {label}": figures[name] / figures[beside] for name in figures if name != beside
    }


def two_graphs(data):
    return ["wordnet", data / "graphs/conceptnet/conceptnet_en_merged.tsv.gz"]


def examples(path):
    return read_data(path, DataOptions()).examples


def passages(data):
    """The 2,067 Wikipedia paragraphs of SQuAD's dev file."""
    return list(dict.fromkeys(e.texts[1] for e in examples(data / "tasks/squad/dev-v1.1.json.gz")))
