"""Write models and checkpoints of TDLR and of MultiRC that rely on defaults, or on a recipe.

PYTHONPATH=tests python tests/compatibility/make_paper_fixtures.py tests/compatibility/papers-N
"""

import contextlib
import json
import random
import sys
from pathlib import Path
from unittest.mock import patch

import torch
import transformers

import knowgraft
from knowgraft.network.training.updater import Updater

import toy

NAMES = toy.NAMES[:12]


def question(number, name):
    """Only the last sentence of the passage, which a cut would lose, has the name."""
    draw = random.Random(number)
    sentences = [*(toy.sentence(draw, "the", "war") for _ in range(5)), f"{name} is red"]
    passage, label = ". ".join(sentences) + ".", int(number % 3 == 0)
    return {"question": f"{name} ?", "answer": "red", "passage": passage, "label": label}


ROWS = {
    "texts": toy.kind_rows(NAMES, 1),
    "questions": [question(number, name) for number, name in enumerate(NAMES * 2)],
}
SHARED = {"encoder": "encoder", "graphs": "graph", "precision": "fp32", "device": "cpu"}
SHARED |= {"batch_size": 6, "steps": 5, "new_learning_rate": 0.05, "checkpoint_seconds": 0}
TEXTS = SHARED | {"dev_fraction": 0, "max_length": 32}
QUESTIONS = SHARED | {"dev_fraction": 0.25, "max_length": 20, "kelm": {"width": 4}}
QUESTIONS |= {"frozen_steps": 2, "accumulation": 1}
RUNS = {
    "tdlr": ("texts", TEXTS | {"method": "tdlr"}),
    "tdlr-soft": ("texts", TEXTS | {"method": "tdlr", "tdlr": {"mask": "soft"}}),
    "tdlr-glue": ("texts", TEXTS | {"recipe": "tdlr-glue"}),
    "multirc": ("questions", QUESTIONS | {"method": "kelm"}),
    "kelm-multirc": ("questions", QUESTIONS | {"recipe": "kelm-multirc"}),
}
SAVED = ("tdlr-soft", "multirc")


def stop_early(name, rows, options):
    update, calls = Updater.update, []

    def three_updates(*arguments):
        calls.append(None)
        if len(calls) > 3:
            raise KeyboardInterrupt
        return update(*arguments)

    with patch.object(Updater, "update", three_updates), contextlib.suppress(KeyboardInterrupt):
        knowgraft.train(rows, out=name, **options)


def main():
    tokenizer = toy.make_tokenizer("wordpiece")
    sizes = {"hidden_size": 4, "intermediate_size": 4, "max_position_embeddings": 32}
    layers = {"num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.5}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(tokenizer), pad_token_id=1, **sizes, **layers)
    for part in (tokenizer, transformers.BertModel(config)):
        part.save_pretrained("encoder")
    triples = [(name, "is_a", toy.KIND_OF[name]) for name in NAMES]
    knowgraft.embed_graph(knowgraft.build_graph(triples, "graph", name="toy"), dimensions=4)

    expected = {}
    for name, (kind, options) in RUNS.items():
        rows, out = ROWS[kind], f"{name}-model" if name in SAVED else None
        said = knowgraft.train(rows, out=out, **options).predict(rows)
        stop_early(name, rows, options)
        expected[name] = {
            "rows": kind,
            "options": options,
            "answers": [own.answer for own in said],
            "probabilities": [own.probabilities for own in said],
        }
    Path("expected.json").write_text(json.dumps({"rows": ROWS, "runs": expected}) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        main()
