"""The CPU time and memory of `link` on ten times the abstracts, as a corpus and as one text."""

import json
import tempfile
from pathlib import Path

import linking_corpora

from common import arguments, remembered
from timing import timed_command


def measure(data, folder):
    """Link NCBI-disease's 793 abstracts to MEDIC. The start-up's time is taken off."""
    parts = [linking_corpora.read(data, f"ncbi/{part}") for part in ("train", "dev", "test")]
    texts, figures = [document.text for part in parts for document in part.documents], {}

    def link(rows, flags):
        file = folder / "texts.jsonl"
        file.write_text("".join(json.dumps({"text": row}) + "\n" for row in rows))
        out = ["--out", folder / "mentions.jsonl", "--force"]
        return timed_command("link", file, "--graph", parts[0].graph.path, *out, *flags)

    for linker, flags in {"exact": ["--no-approximate"], "approximate": []}.items():
        link(texts, flags)  # fills the cache, so that every timed run finds the same there
        idle = link(texts[:1], flags).cpu
        for shape, rows in {"corpus": list, "one text": lambda own: ["\n".join(own)]}.items():
            few, all = (link(rows(own), flags) for own in (texts[::10], texts))
            figures |= {
                f"{linker}, {shape}, times the time": (all.cpu - idle) / (few.cpu - idle),
                f"{linker}, {shape}, MB": few.megabytes,
                f"{linker}, {shape}, MB at ten times": all.megabytes,
            }
    return figures


if __name__ == "__main__":
    args = arguments(__doc__)
    with tempfile.TemporaryDirectory() as temporary:
        remembered(args.out, "speed/linking-scale", lambda: measure(args.data, Path(temporary)))
