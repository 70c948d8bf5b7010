"""Write a `--fast` classifier, a blend with a network, and a graph folder with its look-up index.

PYTHONPATH=tests python tests/compatibility/make_ensemble_fixtures.py tests/compatibility/ensembles-N
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path

import knowgraft

import helpdesk

ENCODER = Path(__file__).resolve().parent / "format-1" / "encoder"
TEXTS = ["zorp please", "the parcel is late", "a forgotten password", "crushed box, urgent", "bil"]
TERMS = ["refund", "Late parcels", "parcel, damaged", "reimbursment", "money"]


def main():
    graph = knowgraft.build_graph(helpdesk.taxonomy(), "graph", name="helpdesk", licence="MIT")
    expected = {"texts": TEXTS, "terms": TERMS}
    expected["lookup"] = list(knowgraft.lookup(TERMS, graph, encoder="encoder"))
    options = {"graphs": graph, "labels": "leaves", "encoder": "encoder", "device": "cpu"}
    ways = {"fast": {"fast": True}, "blend": {"steps": 8, "dev_fraction": 0, "precision": "fp32"}}
    for name, way in ways.items():
        model = knowgraft.train(helpdesk.tickets(), out=name, **options, **way)
        expected[name] = [prediction.to_dict() for prediction in model.predict(TEXTS)]
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    shutil.copytree(ENCODER, Path(sys.argv[1]) / "encoder")
    with contextlib.chdir(sys.argv[1]):
        main()
        shutil.rmtree("encoder")
