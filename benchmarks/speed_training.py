"""What knowledge costs in training. Run it on an otherwise idle machine.

step-128, step-384: an update of bert-base, batch assembly included, beside stock transformers.
frozen-small, frozen-base: ten epochs of the frozen stage, with and without its cache.
epoch: an unfrozen epoch of kelm on MRPC through `train`, beside the stock Trainer with no graph.
"""

import logging
import multiprocessing
import resource
import tempfile
from contextlib import closing, contextmanager
from functools import partial

import torch
import transformers

import knowgraft
from knowgraft._support.devices import fast_precision, pick_device
from knowgraft.network.training import recipes, run, splits
from knowgraft.network.training.schedule import batches, plan_stages

from common import arguments, remembered
from timing import BASE, SMALL, examples, passages, ratios, side_by_side, two_graphs

METHODS = ("plain", "kelm", "tdlr", "graft")
BATCHES = {128: 8, 384: 2}
ROUNDS = 5
DEVICE = pick_device()
BF16 = fast_precision(DEVICE) == "bf16"


@contextmanager
def open_stage(data, graphs, stage, **options):
    """The loop that `train` would run, and one of its stages."""
    settings = recipes.resolve(None, options | {"dev_fraction": 0})
    split = splits.make_split(*splits.read_task(data, settings.data), None, settings)
    with run.open_loop(split, graphs, settings) as loop:
        width = loop.network.encoder.config.hidden_size
        yield loop, plan_stages(settings.training, len(loop.features), width, True)[stage]


@contextmanager
def our_steps(method, rows, graphs, length):
    size, options = BATCHES[length], {"method": method, "encoder": BASE, "max_length": length}
    with open_stage(rows, graphs, -1, **options) as (loop, stage):
        updater = loop.updater(stage)
        yield lambda step: updater.update(range(step * size, (step + 1) * size), step, [0])


@contextmanager
def stock_steps(rows, length, encoder, size, bf16):
    tokenizer = transformers.AutoTokenizer.from_pretrained(encoder)
    model = transformers.AutoModelForSequenceClassification.from_pretrained(
        encoder, use_kernels=False
    )
    model.to(DEVICE).train()
    optimizer = torch.optim.AdamW(model.parameters(), 5e-5, fused=True)
    collator = transformers.DataCollatorWithPadding(tokenizer)
    encoded = [
        tokenizer(row["text"], truncation=True, max_length=length) | {"label": int(row["label"])}
        for row in rows
    ]

    def update(step):
        batch = collator(encoded[step * size : (step + 1) * size]).to(DEVICE)
        with torch.autocast(DEVICE.type, torch.bfloat16, enabled=bf16):
            loss = model(**batch).loss
        loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        return loss.item()

    yield update


def serve_steps(pipe, steps):
    """Each arm has a process of its own, so that its peak memory is its own."""
    quieten()
    with steps() as update:
        pipe.send("ready")
        while (step := pipe.recv()) is not None:
            pipe.send(update(step))
    on_gpu = DEVICE.type == "cuda" and torch.cuda.max_memory_allocated() / 1024
    pipe.send((on_gpu or resource.getrusage(resource.RUSAGE_SELF).ru_maxrss) / 2**20)


def step(data, length):
    # Five paragraphs fill every row, so no arm gains from how it pads.
    texts, graphs = passages(data), two_graphs(data)
    rows = [
        {"text": " ".join(texts[5 * n : 5 * n + 5]), "label": str(n % 2)}
        for n in range((ROUNDS + 2) * BATCHES[length])
    ]
    for method in METHODS[1:]:  # fill the caches of graphs and vectors, as a first run does
        knowgraft.wrap(SMALL, graphs=graphs, data=rows, method=method, max_length=length)
    arms = {"stock": partial(stock_steps, rows, length, BASE, BATCHES[length], BF16)}
    arms |= {method: partial(our_steps, method, rows, graphs, length) for method in METHODS}
    pipes, spawn = {}, multiprocessing.get_context("spawn")
    for name, steps in arms.items():
        pipes[name], theirs = spawn.Pipe()
        spawn.Process(target=serve_steps, args=(theirs, steps), daemon=True).start()
        theirs.close()
        pipes[name].recv()

    def ask(name, message):
        pipes[name].send(message)
        return [pipes[name].recv()]

    seconds = side_by_side({name: partial(ask, name) for name in arms}, ROUNDS, warm_up=2)
    memory = {name: ask(name, None)[0] for name in arms}
    stock = {"stock seconds": seconds["stock"], "stock GiB": memory["stock"]}
    return stock | ratios(seconds, "stock", "time") | ratios(memory, "stock", "memory")


def frozen(data, encoder, count):
    rows = examples(data / "tasks/glue/MRPC/train.tsv")[:count]
    options = {"task": "classification", "method": "kelm", "encoder": encoder, "frozen_epochs": 10}
    with open_stage(rows, two_graphs(data), 0, **options) as (loop, stage):

        def ten_epochs(cached, _):
            order = batches(loop.features.index.lengths, stage.batch_size, [0])
            with closing(loop.updater(stage)) as updater:
                if not cached:
                    updater.cache = updater.cache.close()
                for number in range(stage.steps):
                    updater.update(next(order), number, [0])

        arms = {"cached": partial(ten_epochs, True), "uncached": partial(ten_epochs, False)}
        seconds = side_by_side(arms, 3, warm_up=0)
    return seconds | ratios(seconds, "cached")


def epoch(data):
    """Each of the three rounds takes a third of the pairs, and pays for loading the model."""
    pairs, graphs = examples(data / "tasks/glue/MRPC/train.tsv"), two_graphs(data)
    knowgraft.wrap(SMALL, graphs=graphs, method="kelm")

    def ours(third):
        once = {"frozen_epochs": 0, "epochs": 1, "dev_fraction": 0, "batch_size": 16}
        knowgraft.train(
            pairs[third::3], task="classification", graphs=graphs, method="kelm", **once
        )

    def stock(third):
        tokenizer = transformers.AutoTokenizer.from_pretrained(SMALL)
        rows = [tokenizer(*e.texts) | {"label": int(e.label)} for e in pairs[third::3]]
        once = {"num_train_epochs": 1, "per_device_train_batch_size": 16, "save_strategy": "no"}
        with tempfile.TemporaryDirectory() as folder:
            transformers.Trainer(
                transformers.AutoModelForSequenceClassification.from_pretrained(SMALL),
                transformers.TrainingArguments(
                    folder, bf16=BF16, use_cpu=DEVICE.type == "cpu", disable_tqdm=True, **once
                ),
                train_dataset=rows,
                processing_class=tokenizer,
            ).train()

    seconds = side_by_side({"kelm": ours, "stock": stock}, 3, warm_up=0)
    return seconds | ratios(seconds, "stock")


def quieten():
    logging.getLogger("knowgraft").setLevel(logging.ERROR)
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()


PARTS = {
    "step-128": partial(step, length=128),
    "step-384": partial(step, length=384),
    "frozen-small": partial(frozen, encoder=SMALL, count=96),
    "frozen-base": partial(frozen, encoder=BASE, count=16),
    "epoch": epoch,
}


def main():
    args = arguments(__doc__, parts=PARTS)
    quieten()
    for name in args.only:
        remembered(args.out, f"speed/{name}", partial(PARTS[name], args.data))


if __name__ == "__main__":
    main()
