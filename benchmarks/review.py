"""`review` against a random pick, on TRAM's passages with ATT&CK and the --fast classifier.

Both arms start from the same random passages. In each round an arm picks more from the training
file, is given their first labels, and trains anew. An answer is right if it is any of a row's.
"""

import gzip
import json
import logging
import random
from statistics import fmean

import knowgraft
from knowgraft.classification.embedding import TextEmbedder

from common import parser, remembered


def read(name):
    with gzip.open(ARGS.data / f"tasks/tram/{name}.jsonl.gz", "rt", encoding="utf-8") as stream:
        return [row for row in map(json.loads, stream) if row["labels"]]


def fit(texts, seed):
    rows = [{"text": text, "label": POOL[text]} for text in texts]
    model = knowgraft.train(rows, graphs=GRAPH, labels="all", fast=True, seed=seed)
    pairs = zip(model.predict([row["text"] for row in TEST]), TEST, strict=True)
    return model, 100 * fmean(said.answer in row["labels"] for said, row in pairs)


def by_review(model, labelled, draw):
    queries = knowgraft.review(model, list(POOL), count=ARGS.count, exclude=labelled)
    return [query.example.texts[0] for query in queries]


def at_random(model, labelled, draw):
    return draw.sample(sorted(POOL.keys() - set(labelled)), ARGS.count)


def rounds(pick, seed):
    draw = random.Random(seed)
    labelled, scores = draw.sample(list(POOL), ARGS.count), {}
    for number in range(ARGS.rounds + 1):
        model, scores[str(len(labelled))] = fit(labelled, seed)
        if number < ARGS.rounds:
            labelled += pick(model, labelled, draw)
    return scores | {"classes": len({POOL[text] for text in labelled})}


def encode_each_text_once():
    """Every round reads the same passages, so prediction takes their vectors from the cache too."""
    vectors = TextEmbedder.vectors

    def always_cached(self, texts, cached=False, role="document"):
        return vectors(self, texts, True, role)

    TextEmbedder.vectors = always_cached


if __name__ == "__main__":
    options = parser(__doc__)
    options.add_argument("--seeds", nargs="+", type=int, default=[*range(10)])
    options.add_argument("--count", type=int, default=100, help="passages at first, and each round")
    options.add_argument("--rounds", type=int, default=2)
    options.add_argument("--split", choices=["dev", "test"], default="test")
    ARGS = options.parse_args()
    logging.getLogger("knowgraft").setLevel(logging.ERROR)
    encode_each_text_once()
    GRAPH = knowgraft.open_graph(ARGS.data / "graphs/attack/techniques.jsonl.gz")
    # Neither arm can pick a passage twice.
    POOL, TEST = {row["text"]: row["labels"][0] for row in read("train")}, read(ARGS.split)
    folder = ARGS.out / f"review-{ARGS.split}-{ARGS.count}-{ARGS.rounds}"
    for pick in (at_random, by_review):
        runs = [
            remembered(folder, f"{pick.__name__}-{seed}", lambda: rounds(pick, seed))  # noqa: B023
            for seed in ARGS.seeds
        ]
        print(pick.__name__, {name: round(fmean(r[name] for r in runs), 1) for name in runs[0]})
