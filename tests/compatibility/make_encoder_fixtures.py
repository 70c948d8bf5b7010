"""Write what rests on a causal model and on a sentence encoder with its own pooling and prompt.

PYTHONPATH=tests python tests/compatibility/make_encoder_fixtures.py tests/compatibility/encoders-N
"""

import contextlib
import json
import sys
from pathlib import Path

import torch
import transformers
from making import leave_checkpoint

import knowgraft
from knowgraft.graph.vectors.embed import open_or_build

import toy

NAMES = toy.NAMES[:12]
ROWS = [
    {"text": f"found {name}" + " today" * (n % 3), "label": toy.KIND_OF[name]}
    for n, name in enumerate(NAMES)
]
TEXTS = [f"we saw {name}" for name in NAMES[:4]]
OPTIONS = {"encoder": "causal", "graphs": "graph", "method": "graft", "pooling": "mean", "steps": 6}
OPTIONS |= {"dev_fraction": 0, "precision": "fp32", "device": "cpu", "batch_size": 3}
OPTIONS |= {"new_learning_rate": 0.003, "checkpoint_seconds": 0}


def save_encoders():
    tokenizer = toy.make_tokenizer("wordpiece")
    sizes = {"vocab_size": len(tokenizer), "hidden_size": 4, "max_position_embeddings": 64}
    sizes |= {"num_hidden_layers": 2, "num_attention_heads": 2, "initializer_range": 0.5}
    torch.manual_seed(0)
    causal = transformers.GPT2Model(
        transformers.GPT2Config(bos_token_id=0, eos_token_id=2, **sizes)
    )
    pooled = transformers.BertModel(transformers.BertConfig(intermediate_size=4, **sizes))
    for folder, model in {"causal": causal, "sentences": pooled}.items():
        tokenizer.save_pretrained(folder)
        model.save_pretrained(folder)
    Path("sentences/1_Pooling").mkdir()
    Path("sentences/1_Pooling/config.json").write_text('{"pooling_mode_cls_token": true}\n')
    Path("sentences/config_sentence_transformers.json").write_text(
        '{"prompts": {"document": "the "}}\n'
    )


def main():
    save_encoders()
    triples = [(name, "is_a", toy.KIND_OF[name]) for name in NAMES]
    graph = knowgraft.build_graph(triples, "graph", name="toy", licence="MIT")
    for name, encoder in {"pooled": "sentences", "text": "causal"}.items():
        knowgraft.embed_graph(graph, method="text", encoder=encoder, name=name)
        # A set names its encoder by an absolute path, which would not outlast this machine.
        manifest = Path("graph/vectors", name, "vectors.json")
        manifest.write_text(manifest.read_text().replace(f"{Path.cwd()}/", ""))
    model = knowgraft.train(ROWS, out="model", **OPTIONS)
    leave_checkpoint(ROWS, "resumed", OPTIONS)

    expected = {"texts": TEXTS, "rows": ROWS, "options": OPTIONS, "names": NAMES}
    expected["said"] = [one.probabilities["bird"] for one in model.predict(TEXTS)]
    for name in ("pooled", "text"):
        expected[name] = open_or_build(graph, name).raw(graph.indices(NAMES)).round(6).tolist()
    Path("expected.json").write_text(json.dumps(expected) + "\n")


if __name__ == "__main__":
    Path(sys.argv[1]).mkdir()
    with contextlib.chdir(sys.argv[1]):
        main()
