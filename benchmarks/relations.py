"""Entity typing and relations with no graft, as docs/results.md reports them.

Settings come from the literature and from dev files. Each test file is scored once.
"""

import random
import time
from functools import partial

import knowgraft
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data
from knowgraft.data.splitting import sample

from common import arguments, remembered

BERT = "google-bert/bert-base-uncased"
DEV_ROWS, FEWREL_ROWS, SHOTS = 500, 1000, 5
ONLY_AT_THE_END = 10**6


def examples(path, task):
    return list(read_data(path, DataOptions(task=task)).examples)


def fitted(out, data, **options):
    """A stopped run goes on from its checkpoint, and a finished one is opened."""
    if out.exists():
        return knowgraft.load(out)
    return knowgraft.train(data, out=out, resume=True, checkpoint_seconds=600, **options)


def scored(model, test, started):
    scores = model.evaluate(test)
    kept = {name: value for name, value in scores.items() if isinstance(value, int | float)}
    cost = {"cpu_seconds": round(time.process_time() - started)}
    return kept | {"dev": model.about["dev"]} | cost


def open_entity(tasks, out, encoder):
    started, folder = time.process_time(), tasks / "openentity"
    dev = sample(examples(folder / "dev.jsonl.gz", "typing"), DEV_ROWS, 0)
    options = {"task": "typing", "method": "plain", "encoder": encoder, "epochs": 2}
    model = fitted(out, folder / "train.jsonl.gz", dev=dev, eval_steps=ONLY_AT_THE_END, **options)
    return scored(model, folder / "test.jsonl.gz", started)


def semeval(tasks, out):
    started, folder = time.process_time(), tasks / "semeval2010"
    options = {"task": "relation", "method": "plain", "epochs": 2, "dev_fraction": 0.04}
    model = fitted(out, folder / "train.jsonl.gz", **options)
    return scored(model, folder / "test.jsonl.gz", started)


def fewrel(tasks, out):
    """val_wiki's 16 relations, from pid2name's descriptions and then with a few examples."""
    folder = tasks / "fewrel"
    rows = examples(folder / "val_wiki.jsonl.gz", "relation")
    random.Random(0).shuffle(rows)
    test, rest = rows[:FEWREL_ROWS], rows[FEWREL_ROWS:]
    tested, relations = {row.texts for row in test}, sorted({row.label for row in rows})
    rest = [row for row in rest if row.texts not in tested]
    few = [row for name in relations for row in [r for r in rest if r.label == name][:SHOTS]]
    nodes = {"graphs": folder / "pid2name.json.gz", "labels": relations, "task": "relation"}
    models = {
        "descriptions": knowgraft.train(**nodes),
        "examples": knowgraft.train(few, task="relation", fast=True),
        "both": knowgraft.train(few, fast=True, **nodes),
    }
    return {name: model.evaluate(test)["accuracy"] for name, model in models.items()}


PARTS = {
    "openentity-bert": partial(open_entity, encoder=BERT),
    "semeval": semeval,
    "fewrel": fewrel,
}

if __name__ == "__main__":
    given = arguments(__doc__, parts=PARTS)
    for name in given.only:
        remembered(given.out, name, partial(PARTS[name], given.data / "tasks", given.out / name))
