"""Time a training step of KELM beside the stock model, with random weights and no downloads.

On a GPU the encoder has bert-large's size, and a batch has 8 rows of 384 tokens, as one pass of
the ReCoRD recipe does. On a CPU everything is small, and the run only shows that the code works.
The graph is random. Every other word is a name of 4 entities, and an entity has about 8 edges.
"""

import random
import tempfile
from contextlib import closing
from pathlib import Path

import torch
import transformers

import knowgraft
from knowgraft._support.devices import pick_device

from speed_training import open_stage, quieten, stock_steps
from timing import side_by_side

DEVICE = pick_device()
IS_GPU = DEVICE.type != "cpu"
LAYERS, WIDTH, LENGTH = (24, 1024, 384) if IS_GPU else (2, 64, 64)
WORDS, ROUNDS = (28_000, 20) if IS_GPU else (400, 2)
BATCH_SIZE, WARM_UP, SENSES = 8, 3, 4


def make_words():
    letters, draw = "bdfgklmnprtvz", random.Random(0)
    syllables = [consonant + vowel for consonant in letters for vowel in "aiou"]
    return sorted({"".join(draw.sample(syllables, 4)) for _ in range(WORDS)})


def save_encoder(words, folder):
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *words]
    vocabulary = {piece: number for number, piece in enumerate(pieces)}
    transformers.BertTokenizer(vocab=vocabulary).save_pretrained(folder)
    config = transformers.BertConfig(
        vocab_size=len(pieces),
        num_hidden_layers=LAYERS,
        hidden_size=WIDTH,
        num_attention_heads=WIDTH // 64,
        intermediate_size=4 * WIDTH,
    )
    transformers.BertModel(config).save_pretrained(folder)
    return str(folder)


def build_graph(words, folder):
    draw = random.Random(0)
    names = words[::2] * SENSES
    nodes = [
        {
            "id": f"E{number}",
            "name": name,
            "parents": [f"E{draw.randrange(number)}"] if number else [],
            "relations": [["related", f"E{draw.randrange(len(names))}"] for _ in range(3)],
        }
        for number, name in enumerate(names)
    ]
    graph = knowgraft.build_graph(nodes, folder, language="en")
    knowgraft.embed_graph(graph, dimensions=100, epochs=1)
    return graph


def measure(update):
    """Return the median seconds of a step, and on CUDA the peak memory in GiB."""
    if DEVICE.type == "cuda":
        torch.cuda.reset_peak_memory_stats()
    # An update returns its loss as a number, so it waits for the GPU.
    seconds = side_by_side({"step": lambda step: [update(step)]}, ROUNDS, WARM_UP)["step"]
    return seconds, torch.cuda.max_memory_allocated() / 2**30 if DEVICE.type == "cuda" else None


def measure_stock(rows, encoder, precision):
    with stock_steps(rows, LENGTH, encoder, BATCH_SIZE, precision == "bf16") as update:
        return measure(update)


def measure_method(rows, graph, **options):
    with (
        open_stage(rows, [graph], -1, max_length=LENGTH, **options) as (loop, stage),
        closing(loop.updater(stage)) as updater,
    ):
        return measure(
            lambda step: updater.update(
                range(step * BATCH_SIZE, (step + 1) * BATCH_SIZE), step, [0]
            )
        )


def main():
    quieten()
    words, draw = make_words(), random.Random(1)
    rows = [
        {"text": " ".join(draw.choices(words, k=LENGTH - 2)), "label": str(number % 2)}
        for number in range((WARM_UP + ROUNDS) * BATCH_SIZE)
    ]
    name = torch.cuda.get_device_name(DEVICE) if DEVICE.type == "cuda" else DEVICE.type
    print(f"{name}: {LAYERS} layers of width {WIDTH}, {BATCH_SIZE} rows of {LENGTH} tokens")
    with tempfile.TemporaryDirectory() as folder:
        encoder = save_encoder(words, Path(folder, "encoder"))
        graph = build_graph(words, Path(folder, "graph"))
        for precision in ("fp32", "bf16"):
            figures = {"stock": measure_stock(rows, encoder, precision)}
            for method in ("plain", "kelm"):
                options = {"method": method, "encoder": encoder, "precision": precision}
                figures[method] = measure_method(rows, graph, **options)
            for arm, (seconds, memory) in figures.items():
                line = f"{precision} {arm}: {1000 * seconds:.1f} ms a step"
                line += f", {seconds / figures['stock'][0]:.2f} times the stock model's"
                print(line + (f", {memory:.1f} GiB" if memory else ""))


if __name__ == "__main__":
    main()
