"""How often `evaluate --precision` misses its precision, and how much it covers.

Real answers to labelled terms and texts stand for all new data. Samples are drawn from them again
and again, each gives a threshold, and that threshold is judged on all the answers.
"""

import numpy as np
from scipy.stats import binom

import knowgraft
from knowgraft.data.options import DataOptions
from knowgraft.linking.approximate.linker import LIKELY
from knowgraft.models.evaluating.answers import check_spans
from knowgraft.models.evaluating.gold import read_gold
from knowgraft.scoring.thresholds import RISK, Answer, safe_threshold

from common import parser, remembered

NCBI = "tasks/ncbi_disease/NCBI"
SETS = {  # the graph, the files, and the sizes of samples
    "anatomy": ("fields/oaei_anatomy/graph.jsonl.gz", ["fields/oaei_anatomy/dev"], (150, 500)),
    "cells": ("graphs/cell_ontology/cl.jsonl.gz", ["tasks/craft_cells/train"], (150, 500)),
    "examinations": (
        "graphs/ontologies/hp.obo.gz",
        ["fields/dysmorphology/train", "fields/dysmorphology/dev"],
        (150, 500),
    ),
    "abstracts": (
        "graphs/medic/CTD_diseases.2017-06-06.tsv.gz",
        [f"{NCBI}trainset_corpus.txt.gz", f"{NCBI}developset_corpus.txt"],
        (50, 150),
    ),
    "news": (
        "fields/toponyms/graph.jsonl.gz",
        ["fields/toponyms/train", "fields/toponyms/dev"],
        (50, 150),
    ),
}
PRECISIONS = 0.8, 0.9, 0.95
GRID = np.arange(0, 1, 0.05)


def answer_rows(data, graph, files):
    """Return, for each term or text, its answers as (confidence, is right, id)."""
    graph, rows = knowgraft.open_graph(data / graph), []
    for name in files:
        path = data / (name if ".txt" in name else f"{name}.jsonl.gz")
        examples, are_terms = read_gold(path, DataOptions(), graph)
        texts = [example.texts[0] for example in examples]
        if are_terms:
            for example, one in zip(examples, knowgraft.lookup(texts, graph), strict=True):
                is_right = one["answer"] in example.label[0].ids
                rows.append([(one["confidence"], is_right, None)] if one["answer"] else [])
            continue
        is_flat = name.startswith(NCBI)
        found = knowgraft.link(texts, graph, assertions=False, nested=not is_flat)
        for example, mentions in zip(examples, found, strict=True):
            checked = check_spans([example], [example.label], [mentions])
            rows.append([(one.confidence, one.is_right, one.label) for one in checked])
    return {"rows": rows, "lowest": 0 if are_terms else LIKELY}


def naive(answers, precision, lowest):
    """The lowest threshold at which the sample itself is precise enough."""
    confidences, right = np.array(sorted((a[:2] for a in answers), reverse=True), float).T
    is_last = np.append(np.diff(confidences) < 0, True) & (confidences >= lowest)
    fits = is_last & (right.cumsum() >= precision * np.arange(1, len(right) + 1))
    return confidences[fits][-1] if fits.any() else None


def bonferroni(answers, precision, lowest):
    """Exact binomial tests of twenty thresholds or fewer, which share the risk equally."""
    confidences, right = np.array([a[:2] for a in answers], float).T
    grid = GRID[lowest <= GRID]
    kept = confidences >= grid[:, None]
    fits = binom.cdf(kept @ (1 - right), kept.sum(1), 1 - precision) <= RISK / len(grid)
    return grid[fits][0] if fits.any() else None


def unclustered(answers, precision, lowest):
    """Our test, with each mention taken as independent of the others in its text."""
    apart = [answer._replace(document=number) for number, answer in enumerate(answers)]
    return safe_threshold(apart, precision, lowest)


METHODS = {"naive": naive, "bonferroni": bonferroni, "unclustered": unclustered}
METHODS["knowgraft"] = safe_threshold


def resample(rows, lowest, size, precision, trials):
    confidences, right = np.array([one[:2] for row in rows for one in row], float).T
    whole = len(confidences) if lowest else len(rows)
    draw, outcomes = np.random.default_rng(0), {name: [] for name in METHODS}
    for _ in range(trials):
        drawn = enumerate(draw.integers(len(rows), size=size))
        answers = [Answer(c, ok, number, id) for number, row in drawn for c, ok, id in rows[row]]
        for name, method in METHODS.items():
            if method is unclustered and not lowest:
                continue
            threshold = method(answers, precision, lowest)
            kept = confidences >= (2 if threshold is None else threshold)
            outcomes[name].append(
                (kept.any() and right[kept].mean() < precision, kept.sum() / whole)
            )
    best = naive([one for row in rows for one in row], precision, lowest)
    result = {"possible": 0 if best is None else 100 * (confidences >= best).sum() / whole}
    for name, found in outcomes.items():
        if found:
            result[f"{name} misses"], result[f"{name} covers"] = 100 * np.mean(found, 0)
    return {name: float(value) for name, value in result.items()}


if __name__ == "__main__":
    options = parser(__doc__, parts=SETS)
    options.add_argument("--trials", type=int, default=300)
    given = options.parse_args()
    for name in given.only:
        graph, files, sizes = SETS[name]
        found = remembered(
            given.out,
            f"answers-{name}",
            lambda graph=graph, files=files: answer_rows(given.data, graph, files),
        )
        for size in sizes:
            for precision in PRECISIONS:
                case = found["rows"], found["lowest"], size, precision, given.trials
                remembered(
                    given.out,
                    f"thresholds-{name}-{size}-{precision}",
                    lambda case=case: resample(*case),
                )
