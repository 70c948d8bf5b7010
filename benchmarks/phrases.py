"""F1 of linking after decisions on phrases, beside that of labelling whole documents.

`phrases` reads the training texts without their labels. Those labels then stand in for the
reviewer, by the rule of `GoldReviewer`, and the decisions are scored on other texts.
"""

import os
import random
import tempfile
from dataclasses import replace
from functools import partial

import linking
import linking_corpora
import numpy as np
import phrases_fit
import tagging

import knowgraft
from knowgraft.graph.hierarchy import children
from knowgraft.linking.confidence import ConfidenceModels
from knowgraft.mapping.lookup import look_up_terms
from knowgraft.reviewing.phrases.nearest import Nearest

from common import command, parser, remembered

CORPORA = ["uberon", "cantemist", "toponyms"]
SIZES = [50, 200, 800]
COMPARED_AT = 200
HELD_OUT_LEAVES = 300


def f1(corpus, found):
    """Score each document's mentions, which are dicts, on span and id."""
    right = sum(
        mention["id"] in document.gold.get((mention["start"], mention["end"]), ())
        for document, mentions in zip(corpus.documents, found, strict=True)
        for mention in mentions
    )
    return 200 * right / (sum(map(len, found)) + sum(len(d.gold) for d in corpus.documents))


def after(decisions, job, test):
    decided = {phrase: answer for phrase, answer in decisions if answer}
    return f1(test, job.with_decisions([decided]).mentions([d.text for d in test.documents]))


def read(data, name, split):
    train, test = (linking_corpora.read(data, f"{name}/{part}") for part in ("train", split))
    return train, test, phrases_fit.GoldReviewer(train)


def baselines(ranker, reviewer, score):
    """Score the commonest phrases, and the commonest of those that are linked or near a name."""
    candidates, usage = ranker.candidates, ranker.usage
    order = np.argsort(-(usage.linked + usage.unlinked), kind="stable")[:5000]
    commonest = list(map(candidates.spelling, order))
    found = zip(commonest, usage.linked[order], ranker.finder(commonest), strict=True)
    near = [phrase for phrase, linked, nearest in found if linked or nearest.confidence >= 0.3]
    return {
        name: score([(phrase, reviewer.decide(phrase)) for phrase in phrases[:COMPARED_AT]])
        for name, phrases in {"commonest": commonest, "commonest_near": near}.items()
    }


def shipped(data, name, split):
    train, test, reviewer = read(data, name, split)
    job = phrases_fit.link_job(train.graph)
    score = partial(after, job=job, test=test)
    rows = knowgraft.phrases([d.text for d in train.documents], train.graph, count=max(SIZES))
    decisions = [(row["phrase"], reviewer.decide(row["phrase"])) for row in rows]
    result = {str(size): score(decisions[:size]) for size in (0, *SIZES)}
    result["offered_only"] = score(
        (phrase, answer)
        for (phrase, answer), row in zip(decisions[:COMPARED_AT], rows, strict=False)
        if answer in ("no", row["proposed"], *(node["id"] for node in row["alternatives"]))
    )
    return result | baselines(phrases_fit.ranker_of(train, job), reviewer, score)


def left_out(data, name, split, out):
    """Score with the linker's weights and the ranking's both fitted without the corpus."""
    source = linking_corpora.CORPORA[name][1]
    stored = remembered(
        out, f"phrases/linker-without-{name}", lambda: linking.fitted_without(data, source).record()
    )
    del stored["seconds"]
    train, test, reviewer = read(data, name, split)
    job = phrases_fit.link_job(train.graph, ConfidenceModels.from_record(stored))
    score, ranker = partial(after, job=job, test=test), phrases_fit.ranker_of(train, job)
    weights = phrases_fit.fit(data, [other for other in phrases_fit.TRAINING if other != name])
    rows = ranker.rank(COMPARED_AT, weights)
    ranked = score([(row.phrase, reviewer.decide(row.phrase)) for row in rows])
    return {"0": score([]), str(COMPARED_AT): ranked} | baselines(ranker, reviewer, score)


def first_marks(examples, count):
    """Yield whole documents until they have `count` marks. The last is cut at a sentence's end."""
    for example in examples:
        text, spans = example.texts[0], sorted(example.label)
        if len(spans) >= count:
            end = text.find(". ", spans[count - 1].end) + 1 or len(text)
            kept = tuple(span for span in spans if span.end <= end)
            yield replace(example, texts=(text[:end],), label=kept)
            return
        count -= len(spans)
        yield example


def documents(data, name, split, seed):
    """Score the tagger's lexicon, trained on random documents."""
    test, pool = (
        linking_corpora.read(data, f"{name}/{split}"),
        tagging.examples(data, f"{name}/train"),
    )
    pool = [replace(e, label=tuple(span for span in e.label if span.ids)) for e in pool]
    random.Random(seed).shuffle(pool)
    result = {}
    for size in SIZES:
        labelled = list(first_marks(pool, size))
        model = knowgraft.train(
            labelled, task="tagging", graphs=test.graph, method="lexicon", seed=seed
        )
        found = model.predict([document.text for document in test.documents])
        outermost = [[s for s in prediction.answer if not s.get("nested")] for prediction in found]
        result[str(size)] = f1(test, outermost)
    return result


def seconds(data, name):
    """Time both commands on the training texts, in CPU seconds, with the caches warm."""
    folder, source, language = linking_corpora.CORPORA[name]
    given = data / folder / "train.jsonl.gz", "--graph", data / source, "--language", language
    result = {}
    with tempfile.TemporaryDirectory() as scratch:
        for verb in ("link", "phrases"):
            started = sum(os.times()[2:4])
            command(verb, *given, "--out", f"{scratch}/{verb}.csv")
            result[verb] = sum(os.times()[2:4]) - started
    return result


def parents(data, name):
    """Hide some leaves, and count how often the parent that is suggested for a label is right."""
    graph = linking_corpora.read(data, f"{name}/dev", 1).graph
    nodes = np.arange(len(graph))
    below, _, above = graph.edges(nodes, graph.parent_types)
    leaves = np.setdiff1d(below, children(graph, nodes, cap=1)[0])
    hidden = np.random.default_rng(0).choice(leaves, HELD_OUT_LEAVES, replace=False)
    index = knowgraft.open_index(graph).quick().restricted_to(np.setdiff1d(nodes, hidden))
    answers = look_up_terms(
        graph.column("label", hidden), lambda _: index, {}, keep=False
    ).records()
    suggested = [Nearest.of(answer, graph).parent(graph) for answer in answers]
    right = [parent in above[below == leaf] for leaf, parent in zip(hidden, suggested, strict=True)]
    count = sum(parent is not None for parent in suggested)
    return {"leaves": len(hidden), "suggested": count, "right": int(sum(right))}


def main():
    arguments = parser(__doc__, parts=CORPORA)
    arguments.add_argument("--split", choices=["dev", "test"], default="test")
    arguments.add_argument(
        "--seeds", type=int, nargs="*", default=[0], help="for the random documents"
    )
    args = arguments.parse_args()
    for name in args.only:
        given = args.data, name, args.split
        parts = {
            "shipped": partial(shipped, *given),
            "left-out": partial(left_out, *given, args.out),
        }
        parts |= {f"documents-{seed}": partial(documents, *given, seed) for seed in args.seeds}
        parts["seconds"] = partial(seconds, args.data, name)
        if name == "uberon":
            parts["parents"] = partial(parents, args.data, name)
        for part, measure in parts.items():
            remembered(args.out, f"phrases/{name}-{args.split}-{part}", measure)


if __name__ == "__main__":
    main()
