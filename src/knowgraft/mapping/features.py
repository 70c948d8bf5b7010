"""The features of a name as the meaning of a term. Stored models know them by these names."""

import numpy as np

from knowgraft._support import ragged
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.alignment import align
from knowgraft.mapping.candidates import NamePairs
from knowgraft.mapping.context import Contexts
from knowgraft.mapping.name_index import LABEL, LEARNT, MAX_PARENTS, SHORTENED, NameIndex
from knowgraft.mapping.node_encodings import NodeEncodings
from knowgraft.mapping.terms import Terms
from knowgraft.scoring.linear import Columns, concatenate

KEYS = ("term", "name", "node")
"""The columns that say which pair a row describes. Rows are sorted by term, and then by node."""
_MOSTLY_COVERED = 0.75


def name_features(pairs: NamePairs, terms: Terms, index: NameIndex, contexts: Contexts) -> Columns:
    """Compare each term with each of its shortlisted names."""
    aligned = align(pairs, terms.phrases, index, contexts)
    of_term, of_name = aligned.term, aligned.name
    term, name, kinds = pairs.terms, pairs.names, index.kinds[pairs.names]

    is_exact = terms.phrases.folded[term] == index.phrases.folded[name]
    is_same_case = terms.phrases.cased[term] == index.phrases.cased[name]
    is_joined = is_exact | (terms.joined[term] == index.phrases.joined[name])
    contradicts = aligned.contradicts & ~is_exact
    is_same = (is_joined | (terms.phrases.bags[term] == index.phrases.bags[name])) & ~contradicts
    differs, is_learnt = ~is_same, kinds == LEARNT
    corrected = terms.corrected[term] * ~is_joined
    # "ES cell" stands for "embryonic stem cell" if no word but the acronym is left over.
    is_initials = (terms.initials[term] == index.phrases.initials[name]) & (of_term.left_over == 1)
    term_adds = (of_term.unmatched_idf > terms.common_idf) & differs & ~is_initials
    name_adds = (of_name.unmatched_idf > terms.common_idf) | of_name.lacks_code
    name_adds |= of_name.by_idf < _MOSTLY_COVERED

    def or_same(similarity: np.ndarray) -> np.ndarray:
        return np.where(is_same, 1, similarity)

    cosines, log_weights = or_same(pairs.cosines.clip(0, 1)), np.log(index.weights[name])
    return {
        "term": term,
        "name": name,
        "node": index.nodes[name].astype(np.int64),
        # The two phrases as wholes.
        "cosine": cosines,
        "closeness": cosines**4,
        "exact": is_exact & (kinds != SHORTENED),
        "same_case": is_same_case,
        "one_word": terms.phrases.lengths[term] == 1,
        "same_words": is_same,
        "misspelt": is_same & (corrected > 0),
        "mended": corrected,
        "may_be_meant": terms.may_be_meant[term] & is_same & (corrected > 0),
        "other_case": index.is_acronym[name] & ~is_same_case,
        "initials": is_initials,
        "contradicts": contradicts,
        "contrasts": aligned.contrasts & differs,
        # Word by word.
        "term_covered": or_same(of_term.by_idf),
        "name_covered": or_same(of_name.by_idf),
        "both_covered": or_same(np.sqrt(of_term.by_idf * of_name.by_idf)),
        "name_weighed": or_same(of_name.by_norm),
        "both_weighed": or_same(np.sqrt(of_term.by_norm * of_name.by_norm)),
        "term_worst": or_same(of_term.worst),
        "name_worst": or_same(of_name.worst),
        "term_code": of_term.lacks_code & differs,
        "name_code": of_name.lacks_code & differs,
        "term_inside": (of_term.left_over == 0) & differs,
        "name_inside": (of_name.left_over == 0) & differs,
        "term_adds": term_adds,
        "says_more": term_adds & ~name_adds & ~contradicts,
        "rest_in_context": (aligned.name_in_context - of_name.by_idf) * differs,
        # The kind of name.
        "label": kinds == LABEL,
        "shortened": kinds == SHORTENED,
        "prior": log_weights * ~is_learnt,
        "learnt": is_learnt,
        "learnt_exact": is_learnt & is_exact,
        "learnt_same": is_learnt & is_same,
        "learnt_count": log_weights * (is_learnt & is_same),
    }


def with_node_features(
    parts: list[Columns], terms: Terms, indexes: list[NameIndex], graph: KnowledgeGraph
) -> Columns:
    """Join the rows of the graph's names and of learnt names, and add their nodes' features."""
    columns = parts[0]
    if len(parts) > 1:
        columns = concatenate(parts)
        order = np.argsort(columns["term"] * len(graph) + columns["node"], kind="stable")
        columns = {name: values[order] for name, values in columns.items()}
    starts, candidates = candidate_rows(columns)
    term, node = columns["term"][starts], columns["node"][starts]
    best = np.maximum.reduceat(columns["cosine"], starts)

    def of_any_name(feature: str) -> np.ndarray:
        return np.logical_or.reduceat(columns[feature], starts)

    # A node whose children all resemble the term is likelier than any one of them.
    children, _, parents = graph.edges(node, graph.parent_types, MAX_PARENTS)
    keys, wanted = term * len(graph) + node, term[children] * len(graph) + parents
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    is_listed = keys[places] == wanted
    children, places = children[is_listed], places[is_listed]
    parent_alike = np.zeros(len(keys))
    np.maximum.at(parent_alike, children, best[places])

    index = indexes[0]
    rows = np.searchsorted(index.named_nodes, node).clip(max=len(index.named_nodes) - 1)
    labels, name_counts = index.first_names[rows], index.by_node.counts(node)
    labelled = indexes[1].by_node.counts(node) if len(indexes) > 1 else np.zeros(len(node))
    # A node is broader if the term says more than one of its names, and no name says it all.
    is_broader = of_any_name("says_more") & np.logical_and.reduceat(columns["term_adds"], starts)
    contradicts = columns["contradicts"][starts] & ~of_any_name("same_words")
    of_nodes = {
        "other_names": (np.add.reduceat(columns["cosine"], starts) - best).clip(max=1),
        "label_cosine": index.phrases.vectors.dots(labels, terms.vectors, term),
        "label_length": np.log(index.phrases.offsets[labels + 1] - index.phrases.offsets[labels]),
        "branch_cosine": index.node_vectors.dots(rows, terms.vectors, term),
        "children_alike": np.log1p(np.bincount(places, best[children] ** 2, len(keys))),
        "parent_alike": parent_alike,
        "parent_of_opposite": np.bincount(places, contradicts[children], len(keys)) > 0,
        "names": np.log1p(name_counts),
        # Where most nodes have synonyms, a parent that has none is a heading, and seldom meant.
        "heading": (index.has_children[rows] & (name_counts == 1)) * index.share_with_synonyms,
        "labelled_once": labelled > 0,
        "labelled": np.log1p(labelled),
        "says_more": is_broader,
        "contradicts": contradicts,
    }
    return columns | {name: values[candidates] for name, values in of_nodes.items()}


def with_encoder_features(
    columns: Columns, encodings: NodeEncodings, queries: np.ndarray
) -> Columns:
    """Add the cosines of each term's vector, which is its row of `queries`, with its nodes'."""
    starts, candidates = candidate_rows(columns)
    cosines = encodings.features(queries, columns["term"][starts], columns["node"][starts])
    columns = columns | {name: values[candidates] for name, values in cosines.items()}
    # The fewer words a term shares with any name, the more the encoder has to decide.
    overlap = np.zeros(len(queries))
    np.maximum.at(overlap, columns["term"], columns["both_covered"])
    novelty = 1 - overlap[columns["term"]]
    scaled = ("encoded_best", "encoded_branch", "both_covered")
    return columns | {f"{name}_if_novel": novelty * columns[name] for name in scaled}


def candidate_rows(columns: Columns) -> tuple[np.ndarray, np.ndarray]:
    """Return the first row of each pair of a term and a node, and the pair of each row."""
    starts = ragged.run_starts(columns["term"], columns["node"])
    return starts, ragged.spread(np.diff(starts, append=len(columns["term"])))[0]
