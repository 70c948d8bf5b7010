"""Write a tagging model and a checkpoint, both with the defaults. Never rewrite an earlier set.

PYTHONPATH=tests python tests/compatibility/make_tagging_fixtures.py tests/compatibility/tagging-N
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path

from making import leave_checkpoint, save_encoder

import knowgraft

import toy

NAMES = toy.NAMES[:12]


def row(number, name):
    """The name is a span, and so is its first word."""
    text = f"{toy.FILLERS[number % 7]} {name} {toy.FILLERS[number % 5]}"
    start = text.index(f" {name}") + 1
    spans = [[start, start + len(name), "name"], [start, start + 2, "part"]]
    return {"text": text, "spans": spans}


ROWS = [row(number, name) for number, name in enumerate(NAMES * 2)]
TEXTS = [row(number + 3, name)["text"] for number, name in enumerate(NAMES[:4])]
OPTIONS = {"encoder": "encoder", "graphs": "graph", "precision": "fp32", "device": "cpu"}
OPTIONS |= {"learning_rate": 0.02, "new_learning_rate": 0.02, "steps": 30, "checkpoint_seconds": 0}
OPTIONS |= {"graft": {"vectors": "distmult"}}


def main():
    save_encoder(8, 32)
    triples = [(name, "is_a", toy.KIND_OF[name]) for name in NAMES]
    knowgraft.embed_graph(knowgraft.build_graph(triples, "graph", name="toy"), dimensions=4)
    model = knowgraft.train(ROWS, out="model", **OPTIONS)
    leave_checkpoint(ROWS, "resumed", OPTIONS)
    shutil.rmtree("graph/lookup", ignore_errors=True)  # a cache
    expected = {"rows": ROWS, "options": OPTIONS, "texts": TEXTS, "f1": model.evaluate(ROWS)["f1"]}
    expected["answers"] = [prediction.answer for prediction in model.predict(TEXTS)]
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        main()
