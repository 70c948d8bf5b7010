"""Coding text to a taxonomy: ATT&CK, ESCO's occupations and skills, MeSH, and TREC with no graph.

Times are CPU seconds, with the graph's vectors cached after the first run of each part.
"""

import gzip
import json
import random
import time
from collections import defaultdict
from statistics import fmean

import numpy as np
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import knowgraft
from knowgraft.network.training.options import DEFAULT_ENCODER
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.vector_cache import cached_vectors

from common import parser, remembered

PARTS = ("tram", "titles", "skills", "ohsumed", "trec", "speed")
ARMS = {"peers": None, "fast": {"fast": True}, "default": {}}


def read(name):
    with gzip.open(ARGS.data / "tasks" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as stream:
        return [row for row in map(json.loads, stream) if row["labels"]]


def read_trec(name):
    lines = (ARGS.data / "tasks/trec" / name).read_text("latin-1").splitlines()
    return [{"text": text, "labels": [label]} for label, text in (x.split(" ", 1) for x in lines)]


def graph(name):
    return knowgraft.open_graph(ARGS.data / "graphs" / f"{name}.jsonl.gz")


def sample(rows, size, seed=0):
    return random.Random(seed).sample(rows, min(size or len(rows), len(rows)))


def of_each_class(rows, count, seed):
    by_class = defaultdict(list)
    for row in sample(rows, None, seed):
        by_class[row["labels"][0]].append(row)
    return [row for group in by_class.values() for row in group[:count]]


def texts(rows):
    return [row["text"] for row in rows]


def frozen(strings):
    return cached_vectors(ENCODER, strings, 256)


def ranking_scores(ranked, test):
    """An answer is right when it is among the row's labels."""
    pairs = [(labels[:5], set(row["labels"])) for labels, row in zip(ranked, test, strict=True)]
    return {
        "first": 100 * fmean(labels[0] in gold for labels, gold in pairs),
        "r_precision_5": 100
        * fmean(len(gold & {*labels}) / min(5, len(gold)) for labels, gold in pairs),
        "tested": len(test),
    }


def trained(rows, test, **options):
    """Train on each row's first label, or on nothing."""
    data = rows and [{"text": row["text"], "label": row["labels"][0]} for row in rows]
    started = time.process_time()
    model = knowgraft.train(data, **{"task": "classification"} | options)
    seconds = time.process_time() - started
    candidates = [prediction.candidates for prediction in model.predict(texts(test), top=5)]
    scores = ranking_scores([[one["label"] for one in top] for top in candidates], test)
    confidence = 100 * fmean(top[0]["confidence"] for top in candidates)
    return scores | {"mean_confidence": confidence, "training_cpu": seconds}


def peers(rows, test):
    """scikit-learn's SVM on TF-IDF, and its logistic regression on the frozen encoder."""
    words = TfidfVectorizer(ngram_range=(1, 2), sublinear_tf=True)
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), sublinear_tf=True)
    labels = [row["labels"][0] for row in rows]
    svm = make_pipeline(make_union(words, letters), LinearSVC()).fit(texts(rows), labels)
    head = LogisticRegression(C=100, max_iter=1000).fit(frozen(texts(rows)), labels)
    predicted = {"svm": svm.predict(texts(test)), "frozen": head.predict(frozen(texts(test)))}
    return {
        name: ranking_scores(answers[:, None], test)["first"] for name, answers in predicted.items()
    }


def by_names(taxonomy, test):
    """The frozen encoder's cosine with each node's name."""
    nodes = [n for n, id in enumerate(taxonomy.column("id")) if not id.startswith("kind:")]
    cosines = frozen(texts(test)) @ frozen(taxonomy.column("label", nodes)).T
    ids = np.array(taxonomy.column("id", nodes))
    return ranking_scores(ids[np.argsort(-cosines, 1)[:, :5]].tolist(), test)


def without_examples(name, taxonomy, test, unlabelled=None, task="classification"):
    options = {"graphs": taxonomy, "labels": "all", "task": task}
    keep(f"{name}-names", lambda: by_names(taxonomy, test))
    keep(f"{name}-graph", lambda: trained(None, test, **options))
    if unlabelled:
        keep(f"{name}-unlabelled", lambda: trained(None, test, unlabelled=unlabelled, **options))


def with_examples(name, draw, test, **options):
    """Run each arm with the graph, if there is one, and knowgraft's arms without it too."""
    for seed in ARGS.seeds:
        rows = draw(seed)
        for arm in ARGS.arms:
            if ARMS[arm] is None:
                keep(f"{name}-peers-{seed}", peers, rows, test)
                continue
            keep(f"{name}-{arm}-{seed}", trained, rows, test, seed=seed, **ARMS[arm], **options)
            if options and arm in ARGS.without_graph:
                keep(f"{name}-{arm}-no-graph-{seed}", trained, rows, test, seed=seed, **ARMS[arm])


def keep(name, measure, *arguments, **options):
    remembered(ARGS.out / "labels", name, lambda: measure(*arguments, **options))


def tram():
    attack, test, rows = graph("attack/techniques"), read("tram/test"), read("tram/train")
    without_examples("tram", attack, test)
    with_examples("tram", lambda seed: sample(rows, 300, seed), test, graphs=attack, labels="all")


def titles():
    test = sample(read("job_titles/test"), ARGS.titles)
    unlabelled = texts(sample(read("job_titles/dev"), 3000))
    without_examples("titles", graph("esco/occupations"), test, unlabelled)


def skills():
    for name in ("tech", "house"):
        without_examples(name, graph("esco/skills"), read(f"skills/{name}_test"), task="multilabel")


def ohsumed():
    rows, test = read("ohsumed/train"), sample(read("ohsumed/test"), ARGS.abstracts)
    mesh = graph("mesh_diseases/mesh_diseases")
    with_examples("ohsumed", lambda seed: of_each_class(rows, 5, seed), test, graphs=mesh)


def trec():
    rows = read_trec("train.txt")
    with_examples("trec", lambda seed: of_each_class(rows, 5, seed), read_trec("test.txt"))


def speed():
    """Prediction among all of ESCO's skills, against that among five of them."""
    taxonomy, test = graph("esco/skills"), read("skills/tech_test")
    five = sorted({label for row in test for label in row["labels"]})[:5]

    def milliseconds(labels):
        model = knowgraft.train(graphs=taxonomy, task="classification", labels=labels)
        model.predict(texts(test[:8]))
        started = time.process_time()
        model.predict(texts(test))
        return 1000 * (time.process_time() - started) / len(test)

    keep("speed", lambda: {"five": milliseconds(five), "all": milliseconds("all")})


if __name__ == "__main__":
    options = parser(__doc__, parts=PARTS)
    options.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    options.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    options.add_argument("--without-graph", nargs="*", default=["fast", "default"])
    options.add_argument("--titles", type=int, help="test on a sample of this many job titles")
    options.add_argument("--abstracts", type=int, help="and on this many of Ohsumed's")
    ARGS, ENCODER = options.parse_args(), SentenceEncoder(DEFAULT_ENCODER)
    for part in ARGS.only:
        globals()[part]()
