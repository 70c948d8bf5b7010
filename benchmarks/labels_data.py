"""The rows and the draws that labels.py and labels_peers.py share."""

import gzip
import json
import random
from collections import defaultdict
from statistics import fmean

BANKING_SHOTS = 5


def read(data, name):
    with gzip.open(data / f"{name}.jsonl.gz", "rt", encoding="utf-8") as stream:
        return [row for row in map(json.loads, stream) if row["labels"]]


def sample(rows, size, seed=0):
    return random.Random(seed).sample(rows, min(size or len(rows), len(rows)))


def of_each_class(rows, count, seed):
    by_class = defaultdict(list)
    for row in sample(rows, None, seed):
        by_class[row["labels"][0]].append(row)
    return [row for group in by_class.values() for row in group[:count]]


def texts(rows):
    return [row["text"] for row in rows]


def first_labels(rows):
    return [row["labels"][0] for row in rows]


def ranking_scores(ranked, test):
    """An answer is right when it is among the row's labels."""
    pairs = [(labels[:5], set(row["labels"])) for labels, row in zip(ranked, test, strict=True)]
    return {
        "first": 100 * fmean(bool(gold & {*labels[:1]}) for labels, gold in pairs),
        "r_precision_5": 100
        * fmean(len(gold & {*labels}) / min(5, len(gold)) for labels, gold in pairs),
        "tested": len(test),
    }
