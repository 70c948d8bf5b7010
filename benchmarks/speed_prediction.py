"""What knowledge costs in prediction from raw text. Run it on an otherwise idle machine.

predict-small, predict-base: each method beside our plain, on MRPC's pairs.
int8-small, int8-base: exported int8 models beside the stock fp32 pipeline with no knowledge.
first-answer: from the command to the answer of `graft`, exported and not.
products: oneDNN's matrix product beside MKL's.

Every round reads pairs that the process has not met. Their entities' vectors are ready, as
after `export --tabulate`. Run it with --prepare first, so that a new process is timed.
"""

import json
import logging
import statistics
import subprocess
import sys
import time
from functools import partial

import torch
import transformers

import knowgraft
from knowgraft.network.inference.matmul import onednn_linear

from common import parser, remembered
from timing import BASE, SMALL, examples, ratios, side_by_side, two_graphs

ROUNDS = 5
COUNTS = {SMALL: 128, BASE: 32}


def prepare(args, encoder, methods):
    """Each round's texts, and a model folder for each method. Speed needs no trained weights."""
    mrpc, count = examples(args.data / "tasks/glue/MRPC/train.tsv"), COUNTS[encoder]
    rounds = [[e.texts for e in mrpc[n * count : (n + 1) * count]] for n in range(ROUNDS + 1)]
    folders = {m: args.out / f"speed/{m}-{encoder.split('/')[-1]}" for m in methods}
    options = {"task": "classification", "steps": 1, "frozen_epochs": 0, "dev_fraction": 0}
    for method, folder in folders.items():
        if not folder.exists():
            graphs = two_graphs(args.data)
            model = knowgraft.train(
                mrpc[-16:], graphs=graphs, method=method, encoder=encoder, **options
            )
            model.save(folder)
    return rounds, folders


def exported(folder):
    out = folder.with_name(f"{folder.name}-int8")
    if not out.exists():
        knowgraft.export(folder, out, int8=True)
    return out


def predicting(folder, rounds):
    model = knowgraft.load(folder)
    # A second copy finds the entities, so that the timed one's linkers have met no word.
    finder = knowgraft.load(folder, lazy=True).network.processor
    pairs = finder.examples([pair for texts in rounds for pair in texts], labelled=False)
    rows = [row for own in finder.rows_of(list(pairs)) for row in own]
    model.network.processor.prefetch(finder.linked(rows))
    return lambda number: model.predict(rounds[number])


def predict(args, encoder, methods):
    rounds, folders = prepare(args, encoder, methods)

    def measure():
        seconds = side_by_side({m: predicting(f, rounds) for m, f in folders.items()}, ROUNDS)
        speed = COUNTS[encoder] / seconds["plain"]
        return {"plain pairs a second": speed} | ratios(seconds, "plain")

    return measure


def int8(args, encoder, methods):
    rounds, folders = prepare(args, encoder, methods)
    exports = {method: exported(folder) for method, folder in folders.items()}

    def stock(pipeline, size, number):
        return pipeline([{"text": a, "text_pair": b} for a, b in rounds[number]], batch_size=size)

    def measure():
        pipeline = transformers.pipeline("text-classification", encoder, device="cpu")
        arms = {f"stock-{size}": partial(stock, pipeline, size) for size in (8, 32)}
        seconds = side_by_side(
            arms | {m: predicting(f, rounds) for m, f in exports.items()}, ROUNDS
        )
        best = min(seconds["stock-8"], seconds["stock-32"])
        speeds = {method: best / seconds[method] for method in methods}
        return {"stock pairs a second": COUNTS[encoder] / best} | speeds

    return measure


def first_answer(args):
    rounds, folders = prepare(args, SMALL, ["graft"])
    models, pair = (
        {"int8": exported(folders["graft"]), "torch": folders["graft"]},
        args.out / "speed/pair.jsonl",
    )
    pair.write_text(json.dumps(dict(zip(("sentence1", "sentence2"), rounds[0][0], strict=True))))

    def answer(folder, _):
        subprocess.run(
            [sys.executable, "-m", "knowgraft", "predict", folder, pair],
            check=True,
            capture_output=True,
        )

    return partial(side_by_side, {name: partial(answer, own) for name, own in models.items()}, 3)


def onednn_speed():
    """Measure oneDNN's speed as a multiple of MKL's, on one of a small encoder's products."""
    rows, weight = torch.ones(256, 384), torch.ones(1536, 384)

    def seconds(linear):
        started = time.perf_counter()
        linear(rows, weight)
        return time.perf_counter() - started

    turns = [(seconds(torch.nn.functional.linear), seconds(onednn_linear)) for _ in range(5)]
    mkl, onednn = map(min, zip(*turns, strict=True))
    return mkl / onednn


def products(_):
    return lambda: {"oneDNN": statistics.median(onednn_speed() for _ in range(9))}


PARTS = {
    "predict-small": partial(predict, encoder=SMALL, methods=("plain", "kelm", "tdlr", "graft")),
    "predict-base": partial(predict, encoder=BASE, methods=("plain", "kelm", "graft")),
    "int8-small": partial(int8, encoder=SMALL, methods=("plain", "graft")),
    "int8-base": partial(int8, encoder=BASE, methods=("graft",)),
    "first-answer": first_answer,
    "products": products,
}


def main():
    options = parser(__doc__, parts=PARTS)
    options.add_argument("--prepare", action="store_true", help="make the models, and time nothing")
    args = options.parse_args()
    logging.getLogger("knowgraft").setLevel(logging.ERROR)
    for name in args.only:
        measure = PARTS[name](args)
        if not args.prepare:
            remembered(args.out, f"speed/{name}", measure)


if __name__ == "__main__":
    main()
