"""Fits the weights that rank look-up's candidates, and writes them to the package's ranker.json.

It reads dev files, and questions that the graphs pose themselves. Training files serve only as
learnt names, for the weights that concern those, after all others are fixed.
"""

import json
import random
import re
from collections import Counter
from importlib import resources

import numpy as np
from lookup_data import (
    Question,
    confidence_scores,
    graph_of,
    labelled_names,
    misspelt,
    questions,
    some,
)
from scipy.optimize import minimize
from scipy.special import expit, log_expit, logit

from knowgraft._support import ragged
from knowgraft.mapping.embedding_training import lessons_of, taught_table, word_pieces
from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.name_index import ALIAS, Lexicon, NodeNames, graph_names
from knowgraft.mapping.ranking import Ranker
from knowgraft.text.analyzer import Analyzer

from common import arguments
from timing import SMALL

ANNOTATED = ("ncbi", "craft_cells", "gscplus")
PENALTY = 1e-3
LEAST_FIT = 0.1
HELD_OUT = 400
START = {"cosine": 4.0, "prior": 1.0, "other_case": -2.0, "exact": 1.0, "bias": -6.0}
"""What the penalty pulls towards, where the questions say little."""
FOR = """
    cosine closeness exact same_words misspelt initials rest_in_context term_covered name_covered
    both_covered name_weighed both_weighed term_worst name_worst label prior learnt_exact
    learnt_same learnt_count
""".split()
AGAINST = ("shortened", "mended", "other_case", "term_code", "name_code", "term_adds")
"""Evidence whose sign is known. Fixing it keeps the weights sensible for other graphs."""


class Exam:
    """Some questions put to one index.

    A noisy one teaches only the order of candidates. One of no weight is only reported.
    """

    def __init__(self, name, index, asked, weight, noisy=False):
        counts = Counter(question[:3] for question in asked)
        terms, self.right, contexts = zip(*counts, strict=True)
        self.name, self.noisy, self.counts = name, noisy, np.array(list(counts.values()))
        self.evidence = evidence = index.evidence(terms, contexts)
        self.columns = [name for name in evidence if name not in ("term", "name", "node")]
        columns = [*(evidence[name] for name in self.columns), np.ones(len(evidence["term"]))]
        self.table = np.stack(columns, axis=1).astype(np.float32)
        self.starts = ragged.run_starts(evidence["term"], evidence["node"])
        self.candidate, _ = ragged.spread(np.diff(self.starts, append=len(self.table)))
        self.terms, nodes = evidence["term"][self.starts], evidence["node"][self.starts]
        self.is_right = np.array(
            [n in self.right[t] for t, n in zip(self.terms, nodes, strict=True)]
        )
        self.is_listed = np.bincount(self.terms, self.is_right) > 0
        self.weights = np.sqrt(self.counts) * (self.is_listed if noisy else 1)
        self.weights *= weight / self.weights.sum()

    def loss(self, weights):
        """The cross-entropy of the right nodes, or of "none" if none is listed, and its slopes."""
        logits = (self.table @ weights.astype(np.float32)).astype(float)
        best = np.maximum.reduceat(logits, self.starts)
        odds, is_best = np.exp(best), logits == best[self.candidate]
        total = np.bincount(self.terms, odds) + (not self.noisy)
        right = np.where(self.is_listed, np.bincount(self.terms, odds * self.is_right), 1)
        slopes = (
            self.weights[self.terms]
            * odds
            * (1 / total[self.terms] - self.is_right / right[self.terms])
        )
        slopes = (slopes / np.bincount(self.candidate, is_best))[self.candidate] * is_best
        return self.weights @ np.log(total / right), slopes.astype(np.float32) @ self.table

    def sit(self, ranker):
        """Whether each first candidate is right, and the matches, once for each mention."""
        found = ranker.rank(self.evidence, len(self.right), 1)
        is_right = np.array([n in r for n, r in zip(found.nodes[:, 0], self.right, strict=True)])
        rows = np.repeat(np.arange(len(found)), self.counts)
        return is_right[rows], found[rows]


def fitted(exams, start, free):
    def loss(weights):
        losses, slopes = zip(*(exam.loss(weights) for exam in exams), strict=True)
        moved = np.append((weights - start)[:-1], 0)
        return sum(losses) + PENALTY * moved @ moved, (sum(slopes) + 2 * PENALTY * moved) * free

    columns = [*exams[0].columns, "bias"]
    bounds = [(0 if name in FOR else None, 0 if name in AGAINST else None) for name in columns]
    return minimize(loss, start, jac=True, bounds=bounds, options={"maxiter": 150}).x


def calibrated(ranker, exams):
    """Platt scaling, in which each exam counts by its weight."""
    rows, outcomes, shares = [], [], []
    for exam in exams:
        is_right, found = exam.sit(ranker)
        log_odds = logit(found.confidence.astype(float).clip(1e-7, 1 - 1e-7))
        rows.append(np.stack([log_odds, np.ones(len(found))], axis=1))
        outcomes.append(is_right)
        shares.append(np.full(len(found), exam.weights.sum() / len(found)))
    rows, outcomes, shares = map(np.concatenate, (rows, outcomes, shares))

    def loss(weights):
        logits = rows @ weights
        slopes = (shares * (expit(logits) - outcomes)) @ rows
        return -shares @ log_expit(np.where(outcomes, logits, -logits)), slopes

    weights = minimize(loss, np.array([1.0, 0]), jac=True).x
    return ranker._replace(calibration=weights.round(2).tolist())


def ranker_of(exams, with_labels):
    columns = exams[0].columns
    is_learnt = np.array([name.startswith(("learnt", "labelled")) for name in [*columns, "bias"]])
    weights = np.array([START.get(name, 0) for name in [*columns, "bias"]])
    weights = fitted(exams, weights, ~is_learnt)
    if with_labels:
        weights = fitted(with_labels, weights, is_learnt)
    *weights, bias = weights.round(2).tolist()
    ranker = Ranker(dict(zip(columns, weights, strict=True)), bias, [1, 0], LEAST_FIT)
    return calibrated(ranker, [exam for exam in exams if exam.name.startswith(ANNOTATED)])


def held_out(graph, folder):
    """An index that has never seen some synonyms and some leaves, and those as questions."""
    names, draw = graph_names(graph), random.Random(0)
    children, _, parents = graph.edges(np.arange(len(graph)), graph.parent_types)
    leaves = draw.sample(sorted(set(children.tolist()) - set(parents.tolist())), HELD_OUT // 2)
    is_kept = ~np.isin(names.nodes, leaves)
    aliases = np.flatnonzero(is_kept & (names.kinds == ALIAS)).tolist()
    synonyms = draw.sample(aliases, min(HELD_OUT, len(aliases) // 8))
    is_kept[synonyms] = False
    if not folder.exists():
        texts = [text for text, kept in zip(names.texts, is_kept, strict=True) if kept]
        rest = NodeNames(texts, *(column[is_kept] for column in names[1:]))
        analyzer = Analyzer("en")
        table = taught_table(word_pieces(SMALL), lessons_of(graph, rest, analyzer))
        lexicon = Lexicon.of(rest, table, analyzer)
        TermIndex(graph, table, lexicon, Ranker.default(), SMALL, analyzer).write(folder)
    return (
        TermIndex.read(folder, graph),
        [Question(names.texts[row], frozenset([int(names.nodes[row])])) for row in synonyms],
        [
            Question(graph.entity(n).label, frozenset(parents[children == n].tolist()))
            for n in leaves
        ],
    )


def sampled_names(index, count):
    rows = np.array(some(range(len(index.lexicon)), count))
    return list(zip(index.names(rows), index.lexicon.nodes[rows].tolist(), strict=True))


def ordinary_words(asked):
    """Words of the texts that are in none of their terms, and so name nothing."""
    in_texts, in_terms = (
        set(re.findall(r"[a-z]{3,}", " ".join({getattr(q, part) for q in asked}).lower()))
        for part in ("context", "term")
    )
    return [Question(word, frozenset()) for word in some(sorted(in_texts - in_terms), 200)]


def exams_of(data, out):
    exams, with_labels, draw = [], [], random.Random(0)
    jobs = some(questions(data, "job_titles", "dev"), 1500)
    for corpus, weight in zip(ANNOTATED, (2, 1, 1), strict=True):
        index, asked = TermIndex.open(graph_of(data, corpus)), questions(data, corpus, "dev")
        bare = [question._replace(context="") for question in asked]
        foreign = [Question(question.term, frozenset()) for question in some(jobs, 150)]
        slips = [Question(misspelt(t, draw), frozenset([n])) for t, n in sampled_names(index, 150)]
        exams += [
            Exam(f"{corpus}", index, asked, weight / 2),
            Exam(f"{corpus}, no context", index, bare, weight / 2),
            Exam(f"{corpus}, foreign terms", index, foreign, 0.1),
            Exam(f"{corpus}, misspelt names", index, slips, 0.15),
        ]
        if words := ordinary_words(asked):
            exams.append(Exam(f"{corpus}, ordinary words", index, words, 0.1))
        if corpus != "gscplus":
            names = labelled_names(data, corpus)
            # A team that codes a name otherwise than the graph does means it.
            texts, nodes = zip(*sampled_names(index, 100), strict=True)
            recoded = list(zip(texts, some(nodes, 100), strict=True))
            overruled = [Question(text, frozenset([node])) for text, node in recoded]
            with_labels += [
                Exam(f"{corpus}, all labels", index.with_names(names), asked, weight),
                Exam(f"{corpus}, few labels", index.with_names(names[:250]), asked, weight / 3),
                Exam(f"{corpus}, recoded names", index.with_names(recoded), overruled, 0.15),
            ]
    for corpus in ("craft_cells", "gscplus", "job_titles"):
        index, synonyms, leaves = held_out(graph_of(data, corpus), out / "lookup_fit" / corpus)
        exams.append(Exam(f"held-out synonyms, {corpus}", index, synonyms, weight=0))
        exams.append(Exam(f"held-out leaves, {corpus}", index, leaves, 0.07))
    exams.append(Exam("job_titles", index, jobs, 0.8, noisy=True))
    return exams, with_labels


def report(exams, ranker):
    for exam in exams:
        is_right, found = exam.sit(ranker)
        scores = {"right": is_right.mean(), "confidence": found.confidence.mean()}
        scores |= {"null": 1 - found.fits.mean(), **confidence_scores(is_right, found.confidence)}
        print(f"{exam.name:34}", *(f"{name} {value:.3f}" for name, value in scores.items()))


def main():
    args = arguments(__doc__)
    exams, with_labels = exams_of(args.data, args.out)
    ranker = ranker_of(exams, with_labels)
    report([*exams, *with_labels], ranker)
    print("Each corpus, with weights fitted without it and its graph:")
    for corpus in ANNOTATED:
        others = [exam for exam in exams if corpus not in exam.name]
        report([exam for exam in exams if exam.name == corpus], ranker_of(others, []))
    path = resources.files("knowgraft.mapping") / "ranker.json"
    path.write_text(json.dumps(ranker._asdict(), indent=1) + "\n")


if __name__ == "__main__":
    main()
