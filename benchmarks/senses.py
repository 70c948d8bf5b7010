"""Word senses on Senseval-2 and SemEval-2013, with the lemma and the part of speech given."""

import knowgraft

from common import parser, remembered

TESTS = ("senseval2", "semeval2013")


def main():
    options = parser(__doc__, parts=("untrained", "semcor"))
    options.add_argument("--encoder", default="sentence-transformers/all-MiniLM-L6-v2")
    args = options.parse_args()
    folder = args.data / "tasks/wsd"

    def measure(part):
        graph = knowgraft.build_graph("wordnet", args.out / "wordnet-senses", force=True)
        if part == "semcor":
            labels = folder / "semcor_converted.data.xml.gz"
            knowgraft.graph_senses(graph, train=labels, encoder=args.encoder)
        encoder = {} if part == "semcor" else {"encoder": args.encoder}
        found = [
            knowgraft.graph_senses(graph, test=folder / f"{name}.data.xml", **encoder)
            for name in TESTS
        ]
        words = sum(one["words"] for one in found)
        tuning = knowgraft.graph_senses(graph, test=folder / "semeval2007.data.xml", **encoder)
        scores = {
            key: sum(one[key] * one["words"] for one in found) / words
            for key in ("f1", "first_sense_f1")
        }
        return scores | {"semeval2007_f1": tuning["f1"]}

    for part in args.only:
        name = f"senses/{part}-{args.encoder.split('/')[-1]}"
        remembered(args.out, name, lambda part=part: measure(part))


if __name__ == "__main__":
    main()
