"""Write a tagging model and a checkpoint, both with the defaults. Never rewrite an earlier set.

PYTHONPATH=tests python tests/compatibility/make_tagging_fixtures.py tests/compatibility/tagging-N
"""

import contextlib
import json
import shutil
import sys
from pathlib import Path

import torch
import transformers

import knowgraft
from knowgraft.network.training.updater import Updater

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
    tokenizer = toy.make_tokenizer("wordpiece")
    sizes = {"hidden_size": 8, "intermediate_size": 8, "max_position_embeddings": 32}
    layers = {"num_hidden_layers": 2, "num_attention_heads": 2}
    torch.manual_seed(0)
    config = transformers.BertConfig(vocab_size=len(tokenizer), pad_token_id=1, **sizes, **layers)
    for part in (tokenizer, transformers.BertModel(config)):
        part.save_pretrained("encoder")
    triples = [(name, "is_a", toy.KIND_OF[name]) for name in NAMES]
    knowgraft.embed_graph(knowgraft.build_graph(triples, "graph", name="toy"), dimensions=4)
    model, update = knowgraft.train(ROWS, out="model", **OPTIONS), Updater.update

    def three_updates(updater, batch, step, seed):
        if step == 3:
            raise KeyboardInterrupt
        return update(updater, batch, step, seed)

    Updater.update = three_updates
    with contextlib.suppress(KeyboardInterrupt):
        knowgraft.train(ROWS, out="resumed", **OPTIONS)
    shutil.rmtree("graph/lookup", ignore_errors=True)  # a cache
    expected = {"rows": ROWS, "options": OPTIONS, "texts": TEXTS, "f1": model.evaluate(ROWS)["f1"]}
    expected["answers"] = [prediction.answer for prediction in model.predict(TEXTS)]
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        main()
