"""Coding text to a taxonomy: ATT&CK, ESCO, MeSH, banking77, GS1, a Finnish scheme, and TREC.

Times are CPU seconds, with the graph's vectors cached after the first run of each part. Start with
an empty KNOWGRAFT_CACHE to count all the embedding. labels_peers.py runs SetFit and Annif.
"""

import os
import tempfile
import time
from statistics import fmean, median

import labels_data
import numpy as np
from labels_data import BANKING_SHOTS, first_labels, of_each_class, ranking_scores, sample, texts
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline, make_union
from sklearn.svm import LinearSVC

import knowgraft
from knowgraft.network.training.options import DEFAULT_ENCODER
from knowgraft.scoring.encoder import SentenceEncoder
from knowgraft.scoring.vector_cache import cached_vectors

from common import command, parser, remembered

PARTS = ("tram", "titles", "skills", "ohsumed", "trec", "banking77", "products", "finnish", "speed")
ARMS = {"peers": None, "fast": {"fast": True}, "default": {}}


def read(name, folder="tasks"):
    return labels_data.read(ARGS.data / folder, name)


def read_trec(name):
    lines = (ARGS.data / "tasks/trec" / name).read_text("latin-1").splitlines()
    return [{"text": text, "labels": [label]} for label, text in (x.split(" ", 1) for x in lines)]


def graph(name, folder="graphs"):
    return knowgraft.open_graph(ARGS.data / folder / f"{name}.jsonl.gz")


def frozen(strings):
    return cached_vectors(ENCODER, strings, 256)


def labelled(rows):
    return [{"text": row["text"], "label": row["labels"][0]} for row in rows]


def trained(rows, test, **options):
    """Train on each row's first label, or on nothing."""
    data = rows and labelled(rows)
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
    labels = first_labels(rows)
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


def banking77():
    rows, test = read("banking77/train", "fields"), read("banking77/test", "fields")
    options = {"graphs": graph("banking77/graph", "fields"), "labels": "all"}
    without_examples("banking77", options["graphs"], test)
    with_examples(
        "banking77", lambda seed: of_each_class(rows, BANKING_SHOTS, seed), test, **options
    )


def products():
    """No weight or setting of the classifier was chosen on this set."""
    rows, test = read("products_gpc/train", "fields"), read("products_gpc/test", "fields")
    classes, test = graph("products_gpc/graph", "fields"), sample(test, 1000)
    without_examples("products", classes, test)
    options = {"graphs": classes, "labels": "all"}
    with_examples("products", lambda seed: sample(rows, 300, seed), test, **options)


def finnish():
    rows, test = read("makupalat_fi/train", "fields"), read("makupalat_fi/test", "fields")
    options = {"graphs": graph("makupalat_fi/graph", "fields"), "labels": "all"}
    # The first run embeds the graph and all the texts, and the others find them in the cache.
    for name in ("cold", "cached"):
        keep(f"finnish-all-{name}", trained, rows, test, fast=True, **options)
    keep("finnish-graph", trained, None, test, **options)
    keep("finnish-3000", trained, sample(rows, 3000), test, fast=True, **options)
    for seed in ARGS.seeds:
        keep(f"finnish-300-{seed}", trained, sample(rows, 300, seed), test, fast=True, **options)


def cpu_seconds(arms):
    """Return each arm's median over three turns, with the time of its child processes."""
    times = {name: [] for name in arms}
    for name, work in [*arms.items()] * 3:
        started = sum(os.times()[:4])
        work()
        times[name].append(sum(os.times()[:4]) - started)
    return {name: median(seconds) for name, seconds in times.items()}


def speed():
    """A `--fast` model's first answer beside exact linking's, and its batches beside a peer's."""
    from sentence_transformers import SentenceTransformer

    rows = of_each_class(read("banking77/train", "fields"), BANKING_SHOTS, 0)
    test = texts(sample(read("banking77/dev", "fields"), 1000))
    with tempfile.TemporaryDirectory() as folder:
        built, saved = f"{folder}/graph", f"{folder}/model"
        taxonomy = knowgraft.build_graph(ARGS.data / "fields/banking77/graph.jsonl.gz", built)
        model = knowgraft.train(labelled(rows), graphs=taxonomy, labels="all", fast=True, out=saved)
        first = {
            "link": lambda: command(
                "link", "--graph", built, "--no-approximate", "--text", test[0]
            ),
            "predict": lambda: command("predict", saved, "--text", test[0]),
        }
        keep("speed-first-answer", cpu_seconds, first)
    encoder = SentenceTransformer(DEFAULT_ENCODER, device="cpu")
    head = LogisticRegression(C=100, max_iter=1000).fit(frozen(texts(rows)), first_labels(rows))
    batch = {
        "ours": lambda: model.predict(test),
        "sentence_transformers": lambda: head.predict_proba(encoder.encode(test)),
    }
    keep("speed-batch", cpu_seconds, batch)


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
