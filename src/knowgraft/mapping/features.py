"""What speaks for and against a name as a term's meaning. The ranker weighs it."""

from typing import NamedTuple

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.alignment import align
from knowgraft.mapping.candidates import NamePairs
from knowgraft.mapping.context import Contexts
from knowgraft.mapping.name_index import LABEL, LEARNT, SHORTENED, Lexicon
from knowgraft.mapping.terms import Terms

_MOST_PARENTS = 4
_MOSTLY = 0.75

Evidence = dict[str, np.ndarray]
"""Columns by name, with a row for each pair of a term and a name."""


class NodeCounts(NamedTuple):
    """For each node of the graph."""

    names: np.ndarray
    labelled: np.ndarray


def name_evidence(pairs: NamePairs, terms: Terms, lexicon: Lexicon, contexts: Contexts) -> Evidence:
    of_term, of_name, in_context = align(pairs, terms.phrasing, lexicon.phrasing, contexts)
    own, their = terms.phrasing.spellings, lexicon.phrasing.spellings
    term, name, kinds = pairs.terms, pairs.names, lexicon.kinds[pairs.names]

    is_exact = own.folded[term] == their.folded[name]
    is_joined = is_exact | (terms.joined[term] == their.joined[name])
    is_same = is_joined | (own.bags[term] == their.bags[name])
    differs, is_learnt = ~is_same, kinds == LEARNT
    mended = terms.mended()[term] * ~is_joined
    # "ES cell" for "embryonic stem cell": no word but the acronym is left over.
    is_initials = (terms.letters[term] == their.initials[name]) & (of_term.left_over == 1)
    term_adds = (of_term.rarest_unanswered > terms.commonplace) & differs & ~is_initials
    name_adds = (of_name.rarest_unanswered > terms.commonplace) | of_name.lacks_code
    name_adds |= of_name.mean < _MOSTLY

    def whole(likeness: np.ndarray) -> np.ndarray:
        return np.where(is_same, 1, likeness)

    cosines, weights = whole(pairs.cosines.clip(0, 1)), np.log(lexicon.weights[name])
    return {
        "term": term,
        "name": name,
        "node": lexicon.nodes[name].astype(np.int64),
        # The two as wholes.
        "cosine": cosines,
        "closeness": cosines**4,
        "exact": is_exact & (kinds != SHORTENED),
        "same_words": is_same,
        "misspelt": is_same & (mended > 0),
        "mended": mended,
        "other_case": lexicon.is_acronym[name] & (own.cased[term] != their.cased[name]),
        "initials": is_initials,
        # Word by word.
        "term_covered": whole(of_term.mean),
        "name_covered": whole(of_name.mean),
        "both_covered": whole(np.sqrt(of_term.mean * of_name.mean)),
        "name_weighed": whole(of_name.weighed),
        "both_weighed": whole(np.sqrt(of_term.weighed * of_name.weighed)),
        "term_worst": whole(of_term.worst),
        "name_worst": whole(of_name.worst),
        "term_code": of_term.lacks_code & differs,
        "name_code": of_name.lacks_code & differs,
        "term_inside": (of_term.left_over == 0) & differs,
        "name_inside": (of_name.left_over == 0) & differs,
        "term_adds": term_adds,
        "says_more": term_adds & ~name_adds,
        "rest_in_context": (in_context.mean - of_name.mean) * differs,
        # The kind of name.
        "label": kinds == LABEL,
        "shortened": kinds == SHORTENED,
        "prior": weights * ~is_learnt,
        "learnt": is_learnt,
        "learnt_exact": is_learnt & is_exact,
        "learnt_same": is_learnt & is_same,
        "learnt_count": weights * (is_learnt & is_same),
    }


def with_node_evidence(
    found: list[Evidence], graph: KnowledgeGraph, counts: NodeCounts
) -> Evidence:
    """Join what several lexicons found, sort it by term and node, and add what the graph knows."""
    evidence = found[0]
    if len(found) > 1:
        evidence = {name: np.concatenate([part[name] for part in found]) for name in evidence}
        order = np.argsort(evidence["term"] * len(graph) + evidence["node"], kind="stable")
        evidence = {name: values[order] for name, values in evidence.items()}
    keys = evidence["term"] * len(graph) + evidence["node"]
    starts = ragged.run_starts(keys)
    group, _ = ragged.spread(np.diff(starts, append=len(keys)))
    terms, nodes = evidence["term"][starts], evidence["node"][starts]
    best = np.maximum.reduceat(evidence["cosine"], starts)

    # A node whose children all resemble the term is likelier than any one of them.
    children, _, parents = graph.edges(nodes, graph.parent_types, _MOST_PARENTS)
    wanted = terms[children] * len(graph) + parents
    places = np.searchsorted(keys[starts], wanted).clip(max=len(starts) - 1)
    is_listed = keys[starts][places] == wanted
    children, places = children[is_listed], places[is_listed]
    below = np.bincount(places, best[children] ** 2, len(starts))
    above = np.zeros(len(starts))
    np.maximum.at(above, children, best[places])

    second = np.add.reduceat(evidence["cosine"], starts) - best
    of_nodes = {
        "other_names": second.clip(max=1),
        "children_alike": np.log1p(below),
        "parent_alike": above,
        "names": np.log1p(counts.names[nodes]),
        "labelled_once": counts.labelled[nodes] > 0,
        "labelled": np.log1p(counts.labelled[nodes]),
    }
    # The node is broader if the term says more than one of its names, and none says it all.
    says_more = np.logical_or.reduceat(evidence["says_more"], starts)
    of_nodes["says_more"] = says_more & np.logical_and.reduceat(evidence["term_adds"], starts)
    return evidence | {name: values[group] for name, values in of_nodes.items()}
