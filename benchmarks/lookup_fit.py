"""Fit the weights of look-up's rankers on train and dev files, and write them to the package.

It also fits them without each family of sets, and keeps those weights in --out for lookup.py.

Misspelt names, terms from other fields, and graphs without their synonyms or some of their leaves
are among the examples.
"""

import json
import random
import re
from collections import Counter
from importlib import resources
from typing import NamedTuple

import numpy as np
from lookup_data import (
    SETS,
    Question,
    confidence_scores,
    index_of,
    labelled_names,
    misspelt,
    questions,
    some,
)

from knowgraft._support import ragged
from knowgraft.mapping.candidates import best_first
from knowgraft.mapping.features import KEYS, candidate_rows
from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.name_index import LABEL
from knowgraft.mapping.ranking import Ranker
from knowgraft.scoring import linear
from knowgraft.scoring.linear import BIAS, LinearModel, Prior

from common import arguments

MAX_TERMS, MAX_ROWS = 1000, 24
"""Each set gives this many distinct terms, and each term this many rows of features."""
TERMS_PER_WEIGHT = 250
SET_WEIGHTS = {"gscplus": 0.5, "skills": 0.5, "cantemist": 0.2, "melo_de_to_en": 0.7, "ncbi": 1.5}
NOISY = ("job_titles", "cantemist")
"""Their gold often follows a convention that no name shows, so they do not set the confidence."""
WITHOUT_SYNONYMS = ("dysmorphology", "job_titles", "melo_de")
WITHOUT_LEAVES = ("craft_cells", "gscplus", "anatomy", "uberon")
WITH_LABELS = ("ncbi", "craft_cells")

# Fixing the signs that are known keeps the weights sensible for other graphs.
POSITIVE = """
    cosine closeness exact same_words misspelt initials rest_in_context term_covered name_covered
    both_covered name_weighed both_weighed term_worst name_worst label prior learnt_exact
    learnt_same learnt_count parent_of_opposite label_cosine branch_cosine encoded_label
    encoded_best encoded_mean encoded_branch encoded_parents encoded_family
""".split()
NEGATIVE = "shortened mended other_case term_code name_code term_adds contradicts contrasts".split()
# Tight priors around a plain sum of similarities hold up better in a field that is left out.
MEANS = {
    **dict.fromkeys(["exact", "same_words", "closeness", "label_cosine"], 1),
    **dict.fromkeys(["term_covered", "name_covered"], 1),
    **dict.fromkeys(["cosine", "prior", "rest_in_context"], 1.5),
    **dict.fromkeys(["encoded_best", "encoded_mean", "encoded_family"], 1.5),
    **dict.fromkeys(["both_covered", "branch_cosine", "encoded_best_if_novel"], 2),
    **dict.fromkeys(["initials", "learnt_exact"], 5),
    "encoded_branch_if_novel": 3,
    "encoded_hubness": -2.5,
    "contradicts": -2,
    "shortened": -1.5,
    "other_case": -1,
}
CONVENTIONS = {"children_alike": 0.4, "label_length": -0.1, "heading": -0.7}
"""Whether a group or its member is meant differs by field, so these weights hardly move."""
FOR_RULES = ("same_case", "one_word", "may_be_meant")


class Features(NamedTuple):
    columns: dict[str, np.ndarray]
    is_right: np.ndarray


class Sample:
    """Some terms put to one index. `weight` counts for the order, `trust` for the confidence."""

    def __init__(self, name, kind, index, asked, weight, trust):
        counts, contexts = Counter(q[:2] for q in asked), {q[:2]: q.context for q in asked}
        chosen = some(counts, MAX_TERMS)
        terms, self.right = zip(*chosen, strict=True)
        around = [contexts[key] for key in chosen]
        self.name, self.kind, self.weight, self.trust = name, kind, weight, trust
        self.counts = np.array([counts[key] for key in chosen])
        self.shares = TERMS_PER_WEIGHT * np.sqrt(self.counts) / np.sqrt(self.counts).sum()
        quick = index.quick_features(terms, around)
        self.features = {"quick": self._with_gold(quick)}
        full = index.full_features(terms, around)
        is_sure = index.ranker.rank(quick, len(terms), 1).is_sure
        self.features["full"] = self._with_gold(where(full, ~is_sure[full["term"]]))

    def _with_gold(self, columns):
        pairs = zip(columns["term"].tolist(), columns["node"].tolist(), strict=True)
        return Features(columns, np.array([node in self.right[term] for term, node in pairs], bool))

    def shortened(self, stage):
        """Return the rows that have a chance to win. The others would only slow the fit."""
        columns, is_right = self.features[stage]
        merit = columns["cosine"] + columns["both_covered"] + 2 * columns.get("encoded_mean", 0)
        order, ranks = best_first(columns["term"], merit)
        is_kept = is_right.copy()
        is_kept[order[ranks < MAX_ROWS]] = True
        return Features(where(columns, is_kept), is_right[is_kept])

    def is_right(self, nodes, terms):
        pairs = zip(terms.tolist(), nodes.tolist(), strict=True)
        return np.array([node in self.right[term] for term, node in pairs], bool)

    def answered(self, rankers):
        """Return whether each term's first candidate is right, and the confidence in it."""
        found = rankers["quick"].rank(self.features["quick"].columns, len(self.right), 1)
        if len((columns := self.features["full"].columns)["term"]):
            unsure = np.unique(columns["term"])
            found[unsure] = rankers["full"].rank(columns, len(self.right), 1)[unsure]
        return self.is_right(found.nodes[:, 0], np.arange(len(found))), found.confidence


def where(columns, is_kept):
    return {name: values[is_kept] for name, values in columns.items()}


def fit_order(samples, stage, weights, priors, fixed=None, with_none=False):
    """Fit a conditional logit in which a node scores by its best name. `fixed` is added to it."""
    parts = [sample.shortened(stage) for sample in samples]
    firsts = ragged.starts(np.array([len(sample.right) for sample in samples]))
    numbered = zip(parts, firsts, strict=False)
    columns = linear.concatenate([p.columns | {"term": p.columns["term"] + n} for p, n in numbered])
    starts, candidates = candidate_rows(columns)
    terms, groups = np.unique(columns["term"][starts], return_inverse=True)
    shares = np.concatenate([w * s.shares for s, w in zip(samples, weights, strict=True)])[terms]
    is_right = np.concatenate([part.is_right for part in parts])[starts]
    of_nodes = linear.softmax_loss(is_right, groups, shares, with_none=with_none)
    offsets = fixed.logits(columns) if fixed else 0

    def loss(logits):
        logits = logits + offsets
        best = np.maximum.reduceat(logits, starts)
        is_best = logits == best[candidates]
        value, gradient = of_nodes(best)
        return value, (gradient / np.bincount(candidates, is_best))[candidates] * is_best

    return linear.fit(columns, loss, priors)


def prior_of(name):
    if name in CONVENTIONS:
        return Prior(CONVENTIONS[name], 0.03)
    low, high = 0 if name in POSITIVE else -np.inf, 0 if name in NEGATIVE else np.inf
    if name.startswith(("learnt", "labelled")):
        # Labels that disagree are too few to show that the commonest should win.
        return Prior(MEANS.get(name, 0), 1.0, 0.4 if name == "learnt_count" else low, high)
    return Prior(MEANS.get(name, 0), 0.25 if name.startswith("encoded") else 0.3, low, high)


def fit_confidence(samples, stage, order):
    ranker, parts, outcomes, shares = Ranker(order, LinearModel(0, {})), [], [], []
    for sample in samples:
        if len((columns := sample.features[stage].columns)["term"]):
            _, winners = ranker.rank_and_describe(columns, len(sample.right), 1)
            parts.append(winners)
            outcomes.append(sample.is_right(winners["node"], winners["term"]))
            shares.append(sample.trust * sample.shares[winners["term"]])
    priors = {name: Prior(0, 0.5) for name in parts[0] if name not in KEYS}
    priors |= {"log_odds": Prior(1, 0.5), BIAS: Prior(0, 5)}
    # An acronym resembles its long form by no measure, so the order's odds are too low for it.
    priors["initials"] = Prior(1.5, 0.5)
    loss = linear.binary_loss(np.concatenate(outcomes), np.concatenate(shares))
    return linear.fit(linear.concatenate(parts), loss, priors)


def fit_ranker(samples, stage):
    """Fit the order, then the weights of learnt names, the score of "none", and the confidence."""
    names = [n for n in samples[0].features[stage].columns if n not in (*KEYS, *FOR_RULES)]
    learnt = {name: prior_of(name) for name in names if name.startswith(("learnt", "labelled"))}
    others = {name: prior_of(name) for name in names if name not in learnt}
    plain = [s for s in samples if s.weight and not s.kind.endswith("labels")]
    order = fit_order(plain, stage, [s.weight for s in plain], others)
    if labelled := [s for s in samples if s.kind.endswith("labels")]:
        more = fit_order(labelled, stage, [s.weight for s in labelled], learnt, order)
        order = LinearModel(0, {**order.weights, **more.weights})
    trusted = [sample for sample in samples if sample.trust]
    bias = {BIAS: Prior(-10, 10)}
    none = fit_order(trusted, stage, [s.trust for s in trusted], bias, order, with_none=True)
    order = rounded(order._replace(bias=none.bias))
    return Ranker(order, rounded(fit_confidence(trusted, stage, order)))


def rounded(model):
    weights = {name: round(weight, 2) for name, weight in model.to_dict().items()}
    return LinearModel.from_dict({name: weight for name, weight in weights.items() if weight})


def samples_of(data, name):
    index, draw = index_of(data, name), random.Random(0)
    splits = ["dev", "train"] if SETS[name].has_train else ["dev"]
    asked = [q for split in splits for q in questions(data, name, split) if q.right]
    weight = SET_WEIGHTS.get(name, 1)
    trust = 0 if name in NOISY else weight
    yield Sample(name, "terms", index, asked, weight, trust)

    names = index.name_index.names
    own = some(list(zip(names.texts, names.nodes.tolist(), strict=True)), 100)
    typos = [Question(misspelt(text, draw), frozenset([node])) for text, node in own]
    yield Sample(name, "misspelt", index, typos, 0.03, 0.1)
    foreign = foreign_terms(data, name, asked)
    yield Sample(name, "foreign", index, [Question(t, frozenset()) for t in foreign], 0, 0.1)
    if name in WITHOUT_SYNONYMS:
        encoder = index.encodings.encoder
        bare = TermIndex.build(index.graph, encoder, names.where(names.kinds == LABEL))
        yield Sample(name, "no synonyms", bare.with_encoder(encoder), asked, 0.3, 0.3 * trust)
    if name in WITHOUT_LEAVES:
        yield Sample(name, "no leaves", *without_leaves(index), 0.03, 0.02)
    if name in WITH_LABELS:
        labelled, dev = labelled_names(data, name), questions(data, name, "dev")
        yield Sample(name, "all labels", index.with_names(labelled), dev, 1, 0.3)
        yield Sample(name, "few labels", index.with_names(labelled[:250]), dev, 0.3, 0.1)
        # A team that codes a name differently from the graph means it.
        texts, nodes = zip(*own, strict=True)
        recoded = list(zip(texts, some(nodes, 100), strict=True))
        overruled = [Question(text, frozenset([node])) for text, node in recoded]
        yield Sample(name, "other labels", index.with_names(recoded), overruled, 0.3, 0)


def foreign_terms(data, name, asked):
    """Return terms of another field, and words of the set's texts that are in none of its terms."""
    other = "anatomy" if SETS[name].family in ("esco", "skills") else "skills"
    if SETS[name].language == "es":
        other = "melo_es" if name == "cantemist" else "cantemist"
    in_texts, in_terms = (
        set(re.findall(r"\b[a-z]{3,}\b", " ".join({getattr(q, part) for q in asked}).lower()))
        for part in ("context", "term")
    )
    terms = sorted({question.term for question in questions(data, other, "dev")})
    return some(terms, 100) + some(sorted(in_texts - in_terms), 60)


def without_leaves(index):
    """Return an index that lacks some leaves, and their labels, whose answers are their parents."""
    graph, named = index.graph, index.name_index.named_nodes
    origins, _, parents = graph.edges(named, graph.parent_types)
    children = named[origins]
    leaves = some(sorted(set(children.tolist()) - set(parents.tolist())), 200)
    asked = [
        Question(graph.entity(leaf).label, frozenset(parents[children == leaf].tolist()))
        for leaf in leaves
    ]
    return index.restricted_to(np.setdiff1d(named, leaves)), asked


def report(samples, rankers):
    for sample in samples:
        is_right, confidence = (values.repeat(sample.counts) for values in sample.answered(rankers))
        scores = {"right": 100 * is_right.mean(), "confidence": confidence.mean()}
        scores |= confidence_scores(is_right, confidence)
        cells = (f"{name} {value:.3g}" for name, value in scores.items())
        print(f"{sample.name:14} {sample.kind:13}", *cells, flush=True)


def fit_and_write(samples, path):
    rankers = {stage: fit_ranker(samples, stage) for stage in ("quick", "full")}
    content = {stage: ranker.to_dict() for stage, ranker in rankers.items()}
    path.write_text(json.dumps(content, indent=1) + "\n")
    return rankers


def main():
    args = arguments(__doc__)
    samples = [sample for name in SETS for sample in samples_of(args.data, name)]
    report(samples, fit_and_write(samples, resources.files("knowgraft.mapping") / "ranker.json"))
    print("Each set, with weights that were fitted without its family:")
    (folder := args.out / "lookup_fit").mkdir(parents=True, exist_ok=True)
    for family in dict.fromkeys(one.family for one in SETS.values()):
        left_out = [sample for sample in samples if SETS[sample.name].family == family]
        rest = [sample for sample in samples if sample not in left_out]
        rankers = fit_and_write(rest, folder / f"{family}.json")
        report([sample for sample in left_out if sample.kind in ("terms", "no synonyms")], rankers)


if __name__ == "__main__":
    main()
