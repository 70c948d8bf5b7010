"""Write classifiers that rest on a format's rules. Never rewrite an earlier set.

PYTHONPATH=tests python tests/compatibility/make_classifier_fixtures.py tests/compatibility/classifier-N
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path

from making import leave_checkpoint

import knowgraft

import toy

ENCODER = Path(__file__).resolve().parent / "format-1" / "encoder"
TEXTS = ["red", "blue we saw", "we saw one today there again we saw red", "we found blue red"]
# No method is named, a dev set is held out, and most rows are longer than max_length.
OPTIONS = {"encoder": "encoder", "max_length": 8, "steps": 6, "batch_size": 6, "device": "cpu"}
OPTIONS |= {"precision": "fp32", "new_learning_rate": 0.03, "checkpoint_seconds": 0}


def main():
    rows = {task: toy.task_rows(task, 40) for task in ("classification", "multilabel")}
    models = {
        "model": knowgraft.train(rows["multilabel"], out="model", **OPTIONS),
        "resumed": knowgraft.train(rows["classification"], **OPTIONS),
    }
    leave_checkpoint(rows["classification"], "resumed", OPTIONS)
    expected = {name: [p.to_dict() for p in model.predict(TEXTS)] for name, model in models.items()}
    expected |= {"texts": TEXTS, "rows": rows["classification"], "options": OPTIONS}
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    shutil.copytree(ENCODER, Path(sys.argv[1]) / "encoder")
    with contextlib.chdir(sys.argv[1]):
        main()
        shutil.rmtree("encoder")
