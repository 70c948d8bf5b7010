"""Taggers trained with a graph on no labels, a few and all, beside their baselines.

Every run has the defaults. The scores are counted here, independently of `evaluate`.
"""

import random
import time
from dataclasses import replace
from types import SimpleNamespace

import linking_corpora
import numpy as np
from linking import scores

import knowgraft
from knowgraft._support.processes import keep_freed_memory

from common import parser, remembered

# The labelled file, how many of its documents keep their labels, and whether the rest is raw text.
PARTS = {
    "ncbi-none": ("ncbi/train", 0, False),
    "ncbi-raw": ("ncbi/train", 0, True),
    "ncbi-30": ("ncbi/train", 30, False),
    "ncbi-30-raw": ("ncbi/train", 30, True),
    "ncbi-all": ("ncbi/train", None, False),
    "gscplus": ("gscplus/dev", None, False),
}


def examples(data, name):
    """NCBI-disease's four types count as one."""
    found = linking_corpora.examples(data, name)
    return [replace(e, label=tuple(s._replace(label="entity") for s in e.label)) for e in found]


def scored(corpus, predictions):
    def mention(span):
        node = corpus.graph.index(span["id"] or "")
        return SimpleNamespace(**span, entities=() if node is None else (node,))

    return scores(corpus, [[(mention(s), s["confidence"]) for s in p.answer] for p in predictions])


def measure(data, seed, method, name, labelled, with_raw):
    test_name = name.partition("/")[0] + "/test"
    corpus, pool, test = (
        linking_corpora.read(data, test_name),
        examples(data, name),
        examples(data, test_name),
    )
    random.Random(seed).shuffle(pool)
    raw = [example.texts[0] for example in pool[labelled:]] if with_raw else None
    knowgraft.lookup("a first term builds the index", corpus.graph)
    started, started_cpu = time.perf_counter(), time.process_time()
    model = knowgraft.train(
        pool[:labelled] or None,
        task="tagging",
        graphs=corpus.graph,
        unlabelled=raw,
        seed=seed,
        method=method if labelled != 0 else None,
    )
    result = {"training_seconds": time.perf_counter() - started}
    result |= {"training_cpu_seconds": time.process_time() - started_cpu}
    tagger = model.predictor.tagger
    result |= scored(corpus, model.predict(test, task="tagging")) | {"voice": tagger.source}
    for source, baseline in tagger.baselines().items():
        result |= {
            f"{source}_{k}": v for k, v in scored(corpus, baseline(test)).items() if "f1" in k
        }
    evaluated = model.evaluate(test, task="tagging")
    result |= {"evaluate_id_f1": evaluated["id_f1"], "id_accuracy": evaluated["id_accuracy"]}
    return result | {f"unseen_{key}": value for key, value in evaluated["unseen"].items()}


def main():
    options = parser(__doc__, parts=PARTS)
    options.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    options.add_argument("--method", choices=["lexicon"], help="train no network")
    args = options.parse_args()
    keep_freed_memory()
    for part in args.only:
        runs = [
            remembered(
                args.out,
                f"tagging{'-lexicon' if args.method else ''}/{part}-{seed}",
                lambda p=part, s=seed: measure(args.data, s, args.method, *PARTS[p]),
            )
            for seed in args.seeds[: 1 if part == "ncbi-none" else None]
        ]
        means = {key: np.mean([run[key] for run in runs]) for key in runs[0] if key != "voice"}
        print(
            part, [run["voice"] for run in runs], {k: round(float(v), 3) for k, v in means.items()}
        )


if __name__ == "__main__":
    main()
