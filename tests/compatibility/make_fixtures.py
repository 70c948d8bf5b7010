"""Write a graph, a model and a checkpoint in today's formats. Never rewrite an earlier set.

PYTHONPATH=tests python tests/compatibility/make_fixtures.py tests/compatibility/format-N
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path

from making import leave_checkpoint, save_encoder

import knowgraft
from knowgraft.graph.vectors.embed import open_or_build

import toy

NAMES = toy.NAMES[:12]
TEXTS = [[f"we saw {name}", f"one {toy.KIND_OF[name]}"] for name in NAMES[6:]] + [["we", "saw"]]
ROWS = [
    {
        "sentence1": f"found {name}",
        "sentence2": f"a {kind}",
        "label": str(toy.KIND_OF[name] == kind),
    }
    for name in NAMES[:6]
    for kind in toy.KINDS
]
OPTIONS = {"encoder": "encoder", "graphs": "graph", "dev_fraction": 0, "precision": "fp32"}
OPTIONS |= {"new_learning_rate": 0.003, "batch_size": 6, "device": "cpu"}
NARROW = {"kelm": {"width": 4}, "ktnet": {"width": 4}, "skg": {"width": 4}}
RESUMED = OPTIONS | {"method": "kbert", "steps": 6, "checkpoint_seconds": 0}


def main():
    save_encoder(4, 64, initializer_range=0.5)

    triples = [(name, "is_a", toy.KIND_OF[name]) for name in NAMES]
    graph = knowgraft.build_graph(triples, "graph", name="toy", licence="MIT")
    knowgraft.embed_graph(graph, method="text", encoder="encoder")
    knowgraft.embed_graph(graph, dimensions=4)
    every_method = "graft+tdlr+kbert+skg+kelm+ktnet"
    model = knowgraft.train(ROWS, method=every_method, steps=4, out="model", **OPTIONS, **NARROW)
    # That set names its encoder by an absolute path. The model has a copy of its own.
    shutil.rmtree("graph/vectors/text")

    unbroken = knowgraft.train(ROWS, **RESUMED)
    leave_checkpoint(ROWS, "resumed", RESUMED)

    def probabilities(model):
        return [p.probabilities["True"] for p in model.predict([tuple(pair) for pair in TEXTS])]

    expected = {"texts": TEXTS, "model": probabilities(model), "resumed": probabilities(unbroken)}
    expected |= {"rows": ROWS, "options": RESUMED, "triples": triples}
    expected |= {"vectors": open_or_build(graph, "distmult").raw(graph.indices(NAMES)).tolist()}
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        main()
