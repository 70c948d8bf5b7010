"""Write models and checkpoints of TDLR and of MultiRC that rely on defaults, or on a recipe.

PYTHONPATH=tests python tests/compatibility/make_paper_fixtures.py tests/compatibility/papers-N
"""

import contextlib
import json
import random
import sys
from pathlib import Path

from making import leave_checkpoint, save_encoder

import knowgraft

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


def main():
    save_encoder(4, 32, initializer_range=0.5)
    triples = [(name, "is_a", toy.KIND_OF[name]) for name in NAMES]
    knowgraft.embed_graph(knowgraft.build_graph(triples, "graph", name="toy"), dimensions=4)

    expected = {}
    for name, (kind, options) in RUNS.items():
        rows, out = ROWS[kind], f"{name}-model" if name in SAVED else None
        predictions = knowgraft.train(rows, out=out, **options).predict(rows)
        leave_checkpoint(rows, name, options)
        expected[name] = {
            "rows": kind,
            "options": options,
            "answers": [one.answer for one in predictions],
            "probabilities": [one.probabilities for one in predictions],
        }
    Path("expected.json").write_text(json.dumps({"rows": ROWS, "runs": expected}) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        main()
