"""Write a look-up index with learnt names, its graph, and the answers that it gives.

PYTHONPATH=tests python tests/compatibility/make_index_fixtures.py tests/compatibility/index-N
"""

import json
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import knowgraft
from knowgraft.mapping.index import TermIndex
from knowgraft.scoring.encoder import SentenceEncoder

import toy

# id, name, synonyms, parents
NODES = [
    ("X:1", "disease", ["disorder"], []),
    ("X:2", "pneumonia", ["lung inflammation"], ["X:1"]),
    ("X:3", "kidney stone", ["renal calculus"], ["X:1"]),
    ("X:4", "diabetes, NOS", [], ["X:1"]),
    ("X:5", "diabetes type 1", [], ["X:4"]),
    ("X:6", "migraine", [], ["X:1"]),
    ("X:7", "migraine with aura", [], ["X:6"]),
    ("X:8", "shingles (viral)", [], ["X:1"]),
    ("X:9", "embryonic germ tumor", [], ["X:1"]),
]
TERMS = """
    pnuemonia, stones of the kidney, renal stone, diabetes, type I diabetes, diabetes type 2,
    migraine without aura, shingles, EG tumor, sugar sicknesses, budget review
""".split(",")


def main():
    folder = Path(sys.argv[1])
    folder.mkdir()
    rows = [dict(zip(["id", "name", "synonyms", "parents"], node, strict=True)) for node in NODES]
    graph = knowgraft.build_graph(rows, folder / "graph")
    narrow = patch("knowgraft.mapping.embedding_training._WIDTH", 48)  # to keep the files small
    with tempfile.TemporaryDirectory() as encoder, narrow:
        toy.save_encoder("bert", encoder)
        index = TermIndex.build(graph, SentenceEncoder(encoder))
    index = replace(index, encoder="toy").with_names([("sugar sickness", graph.index("X:4"))])
    index.write(folder / "index")
    answers = knowgraft.lookup([term.strip() for term in TERMS], index)
    expected = {one["text"]: [one["answer"], one["reason"], one["confidence"]] for one in answers}
    (folder / "expected.json").write_text(json.dumps(expected, indent=1) + "\n")


if __name__ == "__main__":
    main()
