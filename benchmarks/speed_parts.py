"""Our R-GCN and DistMult beside other libraries'. Run it on an otherwise idle machine.

It needs the `peers` extra.
"""

import importlib.resources
import json
import time
from bisect import bisect_left
from contextlib import suppress
from functools import partial

import numpy as np
import torch

import knowgraft
from knowgraft.graph.vectors.distmult import train_distmult
from knowgraft.graph.vectors.link_prediction import filtered_ranking
from knowgraft.network.methods.inputs import Knowledge

from common import arguments, remembered
from timing import SMALL, examples, side_by_side, two_graphs


def rgcn(args):
    """RGCNConv gets the same shortcut as ours: it updates only the nodes that are read."""
    from torch_geometric.nn import RGCNConv

    mrpc = examples(args.data / "tasks/glue/MRPC/train.tsv")[: 16 * 21]
    model, processor = knowgraft.wrap(SMALL, graphs=two_graphs(args.data), method="kelm")
    features = processor.dataset([example.texts for example in mrpc], labelled=False)
    batches = [processor.collate(features[n : n + 16]) for n in range(0, len(features), 16)]

    def compare(number):
        ours, spec = model.grafts[0].rgcns[number].layers[0], processor.channels[number].spec
        bases = None if ours.mixtures is None else ours.slots
        theirs = RGCNConv(spec.width, 100, len(spec.edge_types), num_bases=bases, bias=False)
        graphs = [
            Knowledge({k[2:]: v for k, v in batch["knowledge"].items() if k[0] == str(number)})
            for batch in batches
        ]

        def run_ours(index):
            ours(graphs[index].vectors, graphs[index].blocks[0]).sum().backward()

        def run_theirs(index):
            nodes, (edges, _, targets) = graphs[index].vectors, graphs[index].blocks[0]
            theirs((nodes, nodes[: len(targets)]), edges[::2], edges[1]).sum().backward()

        seconds = side_by_side({"ours": run_ours, "theirs": run_theirs}, len(batches) - 1)
        name = processor.graphs[number].name
        return {f"{name} ms": 1000 * seconds["ours"], name: seconds["theirs"] / seconds["ours"]}

    return compare(0) | compare(1)


def distmult(args):
    """Our epochs are raised until they reach 0.80 on valid.txt. Ranking is outside both clocks."""
    from pykeen.models import DistMult
    from pykeen.regularizers import LpRegularizer
    from pykeen.training import SLCWATrainingLoop
    from pykeen.training.callbacks import TrainingCallback
    from pykeen.triples import CoreTriplesFactory

    folder = args.data / "graphs/wn18"
    splits = [np.loadtxt(folder / name, str) for name in ("train.txt.gz", "valid.txt", "test.txt")]
    named = np.concatenate(splits)
    ends, relations = (
        np.unique(part, return_inverse=True)[1] for part in (named[:, ::2], named[:, 1])
    )
    known = np.stack([ends[:, 0], relations, ends[:, 1]], axis=1)
    train, valid, test = np.split(known, np.cumsum([len(part) for part in splits[:2]]))
    sizes = int(ends.max()) + 1, int(relations.max()) + 1

    def is_good(vectors):
        return filtered_ranking(*vectors, valid, known)["mrr"] >= 0.8

    for epochs in range(7, 26):
        started = time.perf_counter()
        ours = train_distmult(train, *sizes, 100, epochs, 0)
        seconds = time.perf_counter() - started
        if is_good(ours):
            break

    class OutOfTime(TrainingCallback):
        def post_epoch(self, epoch, epoch_loss, **_):
            tables = self.model.entity_representations[0], self.model.relation_representations[0]
            copies = [table().detach().numpy().copy() for table in tables]
            history.append((time.perf_counter() - started, copies))
            if time.perf_counter() - started > 5 * seconds:
                raise TimeoutError

    # The settings of Yang et al., as PyKEEN ships them. They are published to reach 0.83.
    shipped = (
        importlib.resources.files("pykeen.experiments") / "distmult/yang2014_distmult_wn18.json"
    )
    settings = json.loads(shipped.read_text())["pipeline"]
    triples = CoreTriplesFactory.create(torch.from_numpy(train), *sizes)
    model = DistMult(
        triples_factory=triples,
        regularizer=LpRegularizer(**settings["regularizer_kwargs"]),
        random_seed=0,
        **{key: settings[key] for key in ("loss", "loss_kwargs")},
        **settings["model_kwargs"],
    )
    loop = SLCWATrainingLoop(
        model=model,
        triples_factory=triples,
        automatic_memory_optimization=False,
        **{key: settings[key] for key in settings if key.startswith(("optimizer", "negative"))},
    )
    started, history = time.perf_counter(), []
    with suppress(TimeoutError):
        loop.train(triples, callbacks=OutOfTime(), use_tqdm=False, **settings["training_kwargs"])
    first = bisect_left(history, True, key=lambda entry: is_good(entry[1]))
    their_seconds, theirs = history[min(first, len(history) - 1)]
    return {
        "our epochs": epochs,
        "our seconds": seconds,
        "our mrr": filtered_ranking(*ours, test, known)["mrr"],
        "they reached it": first < len(history),
        "their seconds": their_seconds,
        "their mrr": filtered_ranking(*theirs, test, known)["mrr"],
    }


PARTS = {part.__name__: part for part in (rgcn, distmult)}


def main():
    args = arguments(__doc__, parts=PARTS)
    for name in args.only:
        remembered(args.out, f"speed/{name}", partial(PARTS[name], args))


if __name__ == "__main__":
    main()
