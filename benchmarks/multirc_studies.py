"""What settles how MultiRC is trained, on its training file alone. kelm_paper.py runs these."""

import gzip
import json
import math
import re
import time
from collections import defaultdict
from functools import partial
from statistics import fmean

import numpy as np

import knowgraft
from knowgraft._support.pretrained import load_tokenizer
from knowgraft.data import splitting
from knowgraft.data.options import DataOptions
from knowgraft.network.training.splits import read_task
from knowgraft.tasks.encoding.evidence import evidence_row
from knowgraft.tasks.encoding.rows import RowEncoder, TokenOptions
from knowgraft.text.stop_words import stop_words

from common import remembered

ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
CROSS_ENCODER = "cross-encoder/ms-marco-MiniLM-L6-v2"
"""Of the same size, but trained to read a question and a passage together."""
MULTIRC = {"encoder": CROSS_ENCODER, "max_length": 96, "batch_size": 16, "metric": "f1a"}
RATES = (3e-5, 1e-4, 2e-4)


def evidence(data, length):
    """The share of right answers' words that a row keeps, of those in the passage alone.

    SuperGLUE's files do not say which sentences an answer rests on, so its words stand for them.
    Choosing by the question alone shows that the choice does more than find the answer's words.
    """
    tokenizer = load_tokenizer(ENCODER).backend_tokenizer
    tokens, skipped = RowEncoder(tokenizer, TokenOptions(length), 0), stop_words("en")

    def words(text):
        return set(re.findall(r"\w+", text.lower())) - skipped

    def kept(row):
        is_kept = np.zeros(len(row.texts[1]), bool)
        for start, end in row.offsets[row.words(2)]:
            is_kept[start:end] = True
        return words("".join(np.where(is_kept, list(row.texts[1]), " ")))

    shares = defaultdict(list)
    with gzip.open(data / "tasks/multirc/train.jsonl.gz", "rt", encoding="utf-8") as lines:
        passages = [json.loads(line)["passage"] for line in lines][::3]
    for passage in passages:
        text = passage["text"]
        for asked in passage["questions"]:
            for answer in (own["text"] for own in asked["answers"] if own["label"]):
                if not (wanted := words(answer) & words(text) - words(asked["question"])):
                    continue
                both = f"{asked['question']} {answer}"
                unmatched = f"{asked['question']}{' ?' * len(tokens.pieces(answer).ids)}"
                rows = {
                    "cut": tokens.row(both, text),
                    "by_question": evidence_row(tokens, unmatched, text),
                    "chosen": evidence_row(tokens, both, text),
                }
                for name, row in rows.items():
                    shares[name].append(100 * len(wanted & kept(row)) / len(wanted))
    return {name: fmean(own) for name, own in shares.items()} | {"answers": len(shares["cut"])}


def on_held_passages(data, trained, held, **options):
    """Plain on `trained` answers. One set of `held` tunes the threshold, and another is scored."""
    started = time.process_time()
    found, task = read_task(data / "tasks/multirc/train.jsonl.gz", DataOptions())
    rest, test = splitting.hold_out(list(found.examples), held, task.stratum, 0)
    rest, dev = splitting.hold_out(rest, held // 2, task.stratum, 0)
    options = MULTIRC | {"method": "plain", "main_epochs": 1, "learning_rate": 1e-4} | options
    model = knowgraft.train(rest, dev=dev, task=found.task, max_examples=trained, **options)
    said = model.predict(test)
    loss = -fmean(math.log(p.probabilities[e.label]) for e, p in zip(test, said, strict=True))
    share = fmean(example.label == "1" for example in test)
    return task.score(test, said) | {
        "loss": loss,
        "chance_loss": -share * math.log(share) - (1 - share) * math.log(1 - share),
        "threshold": model.info.task.threshold,
        "tuned_on": len(dev),
        "held": len(test),
        "cpu_seconds": round(time.process_time() - started),
    }


def studies(data):
    """For each part that looks only at MultiRC's training file, its runs by name."""
    held = partial(on_held_passages, data)
    short = partial(held, 2400, 800, max_length=80)
    return {
        "multirc-evidence": {n: partial(evidence, data, n) for n in (80, 128, 256)},
        "multirc-short": {"chosen": partial(short, encoder=ENCODER), "cross-encoder": short},
        "multirc-rates": {rate: partial(held, 8000, 2000, learning_rate=rate) for rate in RATES},
    }


def study(part, data, out):
    runs = studies(data)[part].items()
    return {name: remembered(out / "kelm_paper", f"{part}-{name}", run) for name, run in runs}
