"""The KELM paper's experiments. Within a task, every arm has the same settings and decoder.

COPA runs at the paper's own scale. The other tasks use a MiniLM and a short schedule, unless --full
asks for the paper's recipes, which need a GPU and the whole data sets. No choice is made on a
scored set: a run keeps its last step or its best on a slice of the training set, where MultiRC's
threshold is tuned too. Three parts never open a dev file:

multirc-evidence: how much of the right answers' wording is in what a row keeps of the passage.
multirc-rates: plain at several learning rates, scored on held-out passages.
multirc-short: such a run in shorter rows, with each of two encoders.
"""

import json
import shutil
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from multirc_studies import MULTIRC, studies, study

import knowgraft
from knowgraft._support.devices import fast_precision, pick_device

from common import parser, remembered

GRAPHS = {"wordnet": ["wordnet"], "nell": ["nell"], "both": ["wordnet", "nell"]}
SMALL = {"encoder": "sentence-transformers/all-MiniLM-L6-v2", "pooling": "mean", "accumulation": 1}
SMALL |= {"batch_size": 16, "learning_rate": 1e-4, "new_learning_rate": 1e-3, "main_epochs": 2}
SMALL |= {"frozen_steps": 100, "frozen_learning_rate": 1e-3, "dev_fraction": 0}
CASE_STUDY = {
    "President Ford then pardoned Richard Nixon, leading to a further firestorm of outrage.": (
        "Ford pardoned Nixon leading outrage"
    ),
    "Sudan remains a @placeholder-designated state sponsor of terror and is one of six countries "
    "subject to the Trump administration's ban.": "ban",
}


class Experiment(NamedTuple):
    train: str
    tests: dict[str, str]
    arms: list[str]
    options: dict
    seeds: int = 1


EXPERIMENTS = {
    "copa": Experiment(
        "train.jsonl",
        {"dev": "val.jsonl", "test": "copa-test.xml"},
        ["plain", "kelm-wordnet"],
        {"dev_fraction": 0},
        seeds=3,
    ),
    "record": Experiment(
        "train_sample.jsonl",
        {"dev": "val_sample.jsonl"},
        ["plain", "ktnet-both", "skg-both", "kelm-wordnet", "kelm-nell", "kelm-both"],
        SMALL | {"batch_size": 8, "main_epochs": 4, "frozen_steps": 42},
    ),
    "squad": Experiment(
        "train-v1.1-44articles.json.gz",
        {"dev": "dev-v1.1.json.gz"},
        ["plain", "kelm-wordnet"],
        SMALL,
    ),
    "multirc": Experiment(
        "train.jsonl.gz",
        {"dev": "val.jsonl"},
        ["plain", "kelm-both"],
        SMALL | MULTIRC | {"main_epochs": 1, "dev_fraction": 0.04, "eval_steps": 10**6},
    ),
}
WHOLE = {
    "record": {"train": "train.jsonl", "tests": {"dev": "val.jsonl"}},
    "squad": {"train": "train-v1.1.json"},
    "multirc": {},
}


def nell(data, out):
    """NELL-995's names, with the category vectors that the paper uses."""
    if not (out / "nell.done").exists():
        graph = knowgraft.build_graph(
            data / "graphs/nell995", out / "nell", name="nell", force=True
        )
        knowgraft.embed_graph(graph, source=data / "graphs/nell/nell_concept2vec.txt")
        (out / "nell.done").touch()
    return out / "nell"


def trained(task, experiment, arm, seed, data, out):
    folder = out / "models" / f"{task}-{arm}-{seed}"
    if folder.exists():
        return folder
    method, _, graphs = arm.partition("-")
    knowgraft.train(
        data / "tasks" / task / experiment.train,
        graphs=[nell(data, out) if name == "nell" else name for name in GRAPHS.get(graphs, ())],
        recipe=f"kelm-{task}",
        out=folder,
        resume=True,
        checkpoint_seconds=600,
        **experiment.options | {"method": method, "seed": seed},
    )
    return folder


def scores(model, path):
    """Where the data marks entities, also the scores of answers that may be any span."""
    examples = model.examples(path, labelled=True)
    found = model.evaluate(examples)
    if any(example.marked for example in examples):
        task = model.info.task
        unmarked = [replace(example, marked=()) for example in examples]
        free = model.predictor.predict(unmarked, outputs=model.network.run(examples))
        found |= {f"any_span_{name}": value for name, value in task.score(examples, free).items()}
    return found


def case_study(model):
    """The three weightiest WordNet candidates of the paper's words, and the sentinel's weight."""
    found = {}
    for sentence, words in CASE_STUDY.items():
        for mention in model.explain(("@placeholder", sentence))["mentions"]:
            if mention["graph"] == "wordnet" and set(mention["text"].split()) & set(words.split()):
                weights = {c["id"]: c["weight"] for c in mention["candidates"][:3]}
                found[mention["text"]] = weights | {"sentinel": mention["sentinel"]}
    return found


def run(task, experiment, arm, seed, data, out):
    folder = trained(task, experiment, arm, seed, data, out)
    model = knowgraft.load(folder, precision=fast_precision(pick_device()))
    result = {
        f"{side}_{name}": value
        for side, file in experiment.tests.items()
        for name, value in scores(model, data / "tasks" / task / file).items()
        if name not in ("score", "examples")
    }
    if (task, arm) == ("record", "kelm-wordnet"):
        result["case_study"] = case_study(model)
        print(json.dumps(result["case_study"], indent=2))
    if task == "copa":
        shutil.rmtree(folder)  # over a gigabyte each
    return result


def main():
    options = parser(__doc__, parts=[*studies(None), *EXPERIMENTS])
    options.add_argument("--rate", type=float, help="MultiRC's; else multirc-rates' best by AUC")
    options.add_argument("--answers", type=int, help="of MultiRC's training file, else all")
    options.add_argument("--full", action="store_true", help="the paper's recipes and whole files")
    options.add_argument("--arms", nargs="+", help="in place of the task's own, as METHOD-GRAPHS")
    options.add_argument("--seeds", nargs="+", type=int, help="in place of the task's own")
    args = options.parse_args()
    out = args.out / ("kelm_full" if args.full else "kelm_paper")
    for task in args.only:
        if task not in EXPERIMENTS:
            study(task, args.data, args.out)
            continue
        experiment = EXPERIMENTS[task]
        if task == "multirc" and not args.full:
            by_rate = {} if args.rate else study("multirc-rates", args.data, args.out)
            rate = args.rate or max(by_rate, key=lambda rate: by_rate[rate]["auc"])
            own = {"learning_rate": rate, "max_examples": args.answers}
            experiment = experiment._replace(options=experiment.options | own)
        if args.full and task in WHOLE:
            experiment = experiment._replace(options={"dev_fraction": 0.02}, **WHOLE[task])
        for seed in args.seeds or range(experiment.seeds):
            for arm in args.arms or experiment.arms:
                remembered(
                    out,
                    f"{task}-{arm}-{seed}",
                    partial(run, task, experiment, arm, seed, args.data, out),
                )


if __name__ == "__main__":
    main()
