"""TDLR with WordNet and ConceptNet against plain, on GLUE.

ablate: each part of TDLR alone, on rows held out of a task's training file. Dev plays no part.
RTE, MRPC, CoLA, STS-B: trains on the training file, and scores the dev file with the last weights.
all: runs every GLUE task, WiC, SICK and TREC on a few examples, to show that each works.
"""

import time
from functools import partial
from statistics import fmean

from sklearn.metrics import roc_auc_score

import knowgraft
from knowgraft.data import splitting
from knowgraft.data.options import DataOptions
from knowgraft.network.training.recipes import read_recipe
from knowgraft.network.training.splits import read_task

from common import parser, remembered

LITERAL = read_recipe("tdlr-literal")["tdlr"]
NO_VECTORS = {"vectors": "none"}
ARMS = {
    "plain": None,
    "tdlr": {},
    "literal": LITERAL,
    "free-vectors": {"mask": "none", "bound": 0},
    "bounded-vectors": {"mask": "none"},
    "literal-mask": LITERAL | NO_VECTORS,
    "hard-mask-last": {"mask": "normalised"} | NO_VECTORS,
    "soft-mask": NO_VECTORS,
}
HELD = 0.4
COMPARED = ("RTE", "MRPC", "CoLA", "STS-B")
OTHERS = {
    "wic": ("wic/train.jsonl.gz", "wic/val.jsonl"),
    "sick": ("sick/SICK_train.txt", "sick/SICK_trial.txt"),
    "trec": ("trec/train.txt", "trec/test.txt"),
}
WORD_VECTORS = ("word2vec_googlenews.5000.txt.gz", "numberbatch-en-19.08.top11600.4bit.txt.gz")


def arm_options(data, arm):
    if (own := ARMS[arm]) is None:
        return {"method": "plain"}
    files = () if own.get("vectors") == "none" else WORD_VECTORS
    return {
        "method": "tdlr",
        "graphs": ["wordnet", data / "graphs/conceptnet/conceptnet_en_merged.tsv.gz"],
        "word_vectors": [data / "graphs/vectors" / name for name in files],
        "tdlr": own,
    }


def on_held_rows(train, rows, **options):
    """The last step's weights. AUC, for two classes, is far less noisy than the task's metric."""
    started = time.process_time()
    data, task = read_task(train, DataOptions())
    examples = splitting.sample(list(data.examples), rows, 0)
    rest, held = splitting.hold_out(examples, round(HELD * len(examples)), task.stratum, 0)
    model = knowgraft.train(rest, task=data.task, metric=data.metric, dev_fraction=0, **options)
    said = model.predict(held)
    found = model.info.task.score(held, said)
    found["score"] = found[model.metric]
    if len(classes := list(said[0].probabilities or ())) == 2:
        truth = [example.label == classes[1] for example in held]
        found["auc"] = 100 * roc_auc_score(truth, [own.probabilities[classes[1]] for own in said])
    sizes = {"trained": model.about["examples"], "held": len(held)}
    return found | sizes | {"cpu_seconds": round(time.process_time() - started)}


def on_dev(train, dev, most=None, **options):
    model = knowgraft.train(train, dev_fraction=0, **options)
    examples = list(model.examples(dev, labelled=True))
    return model.evaluate(splitting.sample(examples, most, 0))


def over_seeds(args, name, arms, measure):
    """Each arm's mean score. A seed's arms run together, so a part of the runs can be compared."""
    out, scores = args.out / "tdlr" / args.encoder.split("/")[-1], {arm: [] for arm in arms}
    for seed in range(args.seeds):
        for arm in arms:
            run = partial(measure, seed=seed, **arm_options(args.data, arm))
            scores[arm].append(remembered(out, f"{name}-{arm}-{seed}", run)["score"])
    return {arm: fmean(own) for arm, own in scores.items()}


def main():
    options = parser(__doc__, parts=("ablate", *COMPARED, "all"))
    options.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    options.add_argument("--seeds", type=int, default=3)
    options.add_argument("--arms", nargs="+", choices=ARMS, help="else all, or plain and tdlr")
    options.add_argument("--task", choices=COMPARED, default="CoLA", help="the one to ablate on")
    options.add_argument("--epochs", type=int, default=2)
    options.add_argument("--rate", type=float, default=1e-4, help="the encoder's")
    options.add_argument("--rows", type=int, help="of the training file to use")
    args = options.parse_args()
    glue, usual = args.data / "tasks/glue", {"encoder": args.encoder, "max_length": 128}
    usual |= {"epochs": args.epochs, "learning_rate": args.rate}
    size, means = f"{args.epochs}-{args.rows or 'all'}-{args.rate}", {}
    if "ablate" in args.only:
        train = glue / args.task / "train.tsv"
        measure = partial(on_held_rows, train, args.rows, batch_size=32, **usual)
        name = f"ablate-{args.task}-{size}"
        print(name, over_seeds(args, name, args.arms or ARMS, measure))
    for task in (task for task in COMPARED if task in args.only):
        files = glue / task / "train.tsv", glue / task / "dev.tsv"
        measure = partial(on_dev, *files, max_examples=args.rows, **usual)
        means[task] = over_seeds(args, f"{task}-{size}", args.arms or ["plain", "tdlr"], measure)
    for arm in next(iter(means.values()), ()):
        by_task = {task: round(own[arm], 1) for task, own in means.items()}
        print(arm, by_task, f"mean {fmean(own[arm] for own in means.values()):.1f}")
    if "all" in args.only:
        tasks = {
            t.name: (next(t.glob("train*")), next(t.glob("dev*"))) for t in sorted(glue.iterdir())
        }
        tasks |= {name: [args.data / "tasks" / f for f in files] for name, files in OTHERS.items()}
        small = usual | {"most": 200, "max_examples": 200, "epochs": 1}
        for name, files in tasks.items():
            over_seeds(args, f"small-{name}", ["tdlr"], partial(on_dev, *files, **small))


if __name__ == "__main__":
    main()
