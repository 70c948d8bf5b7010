"""The systems of KELM's Table 4 beside plain and graft, as docs/knowledge-models.md reports them.

openentity: all training mentions, with WordNet. 500 dev rows set the threshold.
fewrel: 10 random rows of each of val_wiki's 16 relations, with the graph of Wikidata types. It is
tested on 800 other rows, and on all the others whose two entities the graph holds.
speed: the time of an update on Open Entity. Run it alone.

Every method has its default options. Finished runs are kept, so a stopped command can be repeated.
"""

import itertools
import time
from collections import defaultdict
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from statistics import median

import knowgraft
from knowgraft.classification.training.train import fit_classifier
from knowgraft.comparing.arms import CONTROLS, control_edit
from knowgraft.data.options import DataOptions
from knowgraft.data.splitting import hold_out, sample
from knowgraft.network.training import auxiliary_stages, recipes, run, splits
from knowgraft.network.training.schedule import batches, plan_stage

from common import parser, remembered

METHODS = "plain graft ernie knowbert cokebert luke kadapter kepler colake wklm jaket".split()
ONLY_AT_THE_END = 10**6
DEV_ROWS, SHOTS, TEST_ROWS = 500, 10, 800
TIMED_UPDATES = 12


def read(path, task):
    return splits.read_task(path, DataOptions(task=task))


def open_entity(folder):
    data, task = read(folder / "openentity/train.jsonl.gz", "typing")
    dev, test = (
        splits.read_held_out(folder / f"openentity/{name}.jsonl.gz", data, task, DataOptions())
        for name in ("dev", "test")
    )
    split = splits.Split(data, task, sample(dev, DEV_ROWS, 0))
    return split, knowgraft.open_graph("wordnet"), {"test": test}, {"epochs": 2}


def fewrel(folder):
    data, task = read(folder / "fewrel/val_wiki.jsonl.gz", "relation")
    graph = knowgraft.open_graph(folder / "fewrel/wikidata_types.jsonl.gz")
    rest, train = hold_out(data.examples, SHOTS * len(task.labels), task.stratum, seed=0)
    held = [e for e in rest if all(graph.index(ids[0]) is not None for ids in e.marked_ids)]
    tests = {"test": sample(rest, TEST_ROWS, 0), "held": held}
    split = splits.Split(replace(data, examples=train), task, [])
    return split, graph, tests, {"main_epochs": 6}


def measure(study, method, control, seed):
    split, graph, tests, options = study
    started = time.process_time()
    options = options | {"method": method, "seed": seed, "eval_steps": ONLY_AT_THE_END}
    make_edit = partial(control_edit, control=control, examples=split.data.examples, seed=seed)
    settings, running = recipes.resolve(None, options), run.RunOptions(make_edit=make_edit)
    model = knowgraft.Model(fit_classifier(split, [graph], settings, running, only="network"))
    about = model.about
    scores = {
        name: split.task.score(rows, list(model.stream(rows)))["f1"] for name, rows in tests.items()
    }
    cost = {"cpu_seconds": round(time.process_time() - started)}
    return scores | {"dev": about["dev"], "losses": about.get("losses")} | cost


def speed(study, methods):
    """The methods take turns at the same batches. Each time is a median of ratios to plain's."""
    split, graph, _, _ = study
    split = replace(split.cut(20 * TIMED_UPDATES, 0), dev=[])
    updaters, seconds = {}, defaultdict(list)
    with ExitStack() as stack:
        for method in dict.fromkeys(["plain", *methods]):
            settings = recipes.resolve(None, {"method": method})
            loop = stack.enter_context(run.open_loop(split, [graph], settings))
            sizes = loop.options, len(loop.features), loop.network.encoder.config.hidden_size
            for own in auxiliary_stages.auxiliary_lessons(loop.network, loop.processor, split):
                updaters[f"{method} objective"] = partial(loop.updater, plan_stage(*sizes, own))
            updaters[method] = partial(loop.updater, plan_stage(*sizes, knowgraft.Lesson()))
        order = batches(loop.features.index.lengths, 16, [0])
        chosen = list(itertools.islice(order, TIMED_UPDATES))
        for names in ([n for n in updaters if n in methods], [n for n in updaters if " " in n]):
            ready = {name: updaters[name]() for name in dict.fromkeys(["plain", *names])}
            for batch, name in itertools.product(chosen, ready):
                started = time.process_time()
                ready[name].update(batch, 0, [0])
                seconds[name].append(time.process_time() - started)
                if name != "plain":
                    seconds[name][-1] /= seconds["plain"][-1]
    return {name: median(own) for name, own in seconds.items()}


def main():
    options = parser(__doc__, parts=["openentity", "fewrel", "speed"])
    options.add_argument("--methods", nargs="+", default=METHODS)
    options.add_argument("--seeds", nargs="+", type=int, default=[0])
    options.add_argument("--controls", nargs="+", choices=["none", *CONTROLS], default=["none"])
    given = options.parse_args()
    for part in given.only:
        study = (fewrel if part == "fewrel" else open_entity)(given.data / "tasks")
        if part == "speed":
            remembered(given.out, "update-times", partial(speed, study, given.methods))
            continue
        for seed, control, method in itertools.product(given.seeds, given.controls, given.methods):
            if method != "plain" or control == "none":
                name = f"{part}-{method}-{control}-{seed}"
                remembered(given.out, name, partial(measure, study, method, control, seed))


if __name__ == "__main__":
    main()
