"""`link --to documents` with HPO, against the affirmed findings of each dysmorphology report.

The score is micro F1 on pairs of a document and a concept.
"""

from functools import partial

import linking_corpora

import knowgraft
from knowgraft.data.options import DataOptions
from knowgraft.data.reading import read_data

from common import parser, remembered

ARMS = {
    "default": {},
    "no_assertions": {"assertions": False},
    "exact": {"approximate": False},
}


def affirmed(example, graph):
    ids = (id for span in example.label if not span.statuses["negated"] for id in span.ids)
    return {graph[id].id if id in graph else id for id in ids}


def scores(gold, found):
    right = sum(len(wanted.intersection(ids)) for wanted, ids in zip(gold, found, strict=True))
    predicted, wanted = sum(map(len, found)), sum(map(len, gold))
    return {
        "precision": 100 * right / predicted,
        "recall": 100 * right / wanted,
        "f1": 200 * right / (predicted + wanted),
    }


def measure(data, split):
    graph = knowgraft.open_graph(data / linking_corpora.HPO, language="en")
    examples = read_data(data / f"fields/dysmorphology/{split}.jsonl.gz", DataOptions()).examples
    texts, gold = [e.texts[0] for e in examples], [affirmed(e, graph) for e in examples]
    figures = {}
    for arm, options in ARMS.items():
        found = knowgraft.link(texts, graph, **options).to_documents()["concepts"]
        figures |= {f"{arm}_{name}": value for name, value in scores(gold, found).items()}
    return figures


def main():
    arguments = parser(__doc__)
    arguments.add_argument("--split", choices=["dev", "test"], default="test")
    args = arguments.parse_args()
    name = f"documents/dysmorphology-{args.split}"
    remembered(args.out, name, partial(measure, args.data, args.split))


if __name__ == "__main__":
    main()
