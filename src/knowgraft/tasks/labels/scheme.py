"""A task's labels, each with the node of a graph that it stands for."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.graph.hierarchy import ancestors
from knowgraft.graph.releases import Release
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.tasks.labels import selection
from knowgraft.tasks.labels.naming import misses_in_words, nodes_named
from knowgraft.tasks.labels.successors import Successors, with_successors

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_MAX_DEPTH = 20


class Lineage(NamedTuple):
    """The ancestors of the labels' nodes."""

    nodes: np.ndarray
    """The labels' nodes and all their ancestors."""
    nearness: "csr_array"
    """(labels, nodes): 1 for the label's node, 1/2 for a parent, 1/3 for a grandparent."""


@dataclass(frozen=True, eq=False)
class Scheme:
    graph: KnowledgeGraph
    labels: list[str]
    nodes: np.ndarray
    """The node of each label, or -1 for an ordinary class."""
    by_id: bool = False
    """Whether labels are nodes' ids. Otherwise they are as the data spells them."""
    rules: tuple[str, ...] = ()
    """The items of `--labels` that select nodes by rule, such as `leaves`."""
    named: tuple[str, ...] = ()
    """The labels that the data or a list named, whether or not a rule selects them."""
    successors: Successors = field(default_factory=dict)
    """What a new release made of some labels. A merged one stays in `labels`, with its successor's
    node, because the weights are kept by label."""

    @classmethod
    def from_classes(cls, graph: KnowledgeGraph, classes: Sequence[str]) -> "Scheme":
        """Build the scheme for `--labels seen`.

        If no class names a node, the graph is only an input of the model.
        """
        found = nodes_named(graph, classes)
        nodes = np.array(
            [matches[0] if len(matches) == 1 else -1 for matches in found.values()], np.int64
        )
        if (nodes >= 0).any():
            _warn_of_unmatched(
                graph, {name: matches for name, matches in found.items() if len(matches) != 1}
            )
        return cls(graph, list(classes), nodes)

    @classmethod
    def from_nodes(
        cls,
        graph: KnowledgeGraph,
        items: Sequence[str],
        used: Sequence[str],
        also: Sequence[str] = (),
    ) -> "Scheme":
        """Build a scheme of the nodes that `--labels` selects, and the classes `used` in the data.

        `also` holds the labels of an earlier scheme that this one continues.
        """
        rules = tuple(filter(selection.is_rule, items))
        listed, selected = selection.listed_names(items), selection.by_rules(graph, rules)
        named = list(also)
        selected.update(graph.indices(also).tolist())
        for what, names in (("--labels", listed), ("the data", used)):
            found = nodes_named(graph, names, selected)
            misses = {
                n: matches for n, matches in found.items() if len(matches) != 1 and n not in also
            }
            if len(misses) > len(names) / 2:
                hint = "seen, all, leaves, under:ID or a file" if names is listed else "seen"
                raise KnowgraftError(
                    f"{len(misses):,} of the {len(names):,} labels of {what} name no single node "
                    f"of {graph.name}: {misses_in_words(graph, misses)}. Check --graph, or use "
                    f"--labels {hint}."
                )
            _warn_of_unmatched(graph, misses)
            nodes = [matches[0] for matches in found.values() if len(matches) == 1]
            if names is used and (outside := set(nodes) - selected):
                log.info(
                    f"The data has {len(outside):,} labels that --labels does not select. They are "
                    "added."
                )
            selected.update(nodes)
            named += [*graph.column("id", nodes), *misses]
        return cls.by_ids(graph, rules, named)

    @classmethod
    def by_ids(cls, graph: KnowledgeGraph, rules: Sequence[str], named: Iterable[str]) -> "Scheme":
        named = sorted(set(named))
        picked = graph.column("id", sorted(selection.by_rules(graph, rules)))
        labels = sorted({*picked, *named})
        if len(labels) < 2:
            raise KnowgraftError(f"--labels picks fewer than two nodes of {graph.name}.")
        return cls(graph, labels, graph.indices(labels), True, tuple(rules), tuple(named))

    def for_graph(self, graph: KnowledgeGraph) -> "Scheme":
        """Return the scheme for an edited graph, in which each label follows its node."""
        release = Release(graph, self.graph)
        scheme = self._ids_in(release) if self.by_id else self._classes_in(release)
        if not scheme.current.labels:
            raise KnowgraftError(f"{graph.name} has retired, or lacks, all the model's labels.")
        return scheme

    def _ids_in(self, release: Release) -> "Scheme":
        outdated = dict(self.successors) | dict(zip(self.named, self.named, strict=True))
        followed = {label: id and release.current_id(id) for label, id in outdated.items()}
        named = filter(None, (followed[label] for label in self.named))
        successors = {label: id for label, id in followed.items() if id != label}
        return self.by_ids(release.new, self.rules, named).continuing(self, successors)

    def _classes_in(self, release: Release) -> "Scheme":
        """Follow labels that are spelt as in the data. A name whose node is just gone stays."""
        graph, successors = release.new, dict(self.successors)
        ids = [id and release.current_id(id) for id in self.ids]
        nodes = graph.indices(id or "" for id in ids)
        is_replaced = [old != new for old, new in zip(self.ids, ids, strict=True)]
        by_label = list(zip(self.labels, self.ids, self.names, ids, is_replaced, strict=True))
        heirs = {
            id: label
            for label, _, _, id, replaced in by_label
            if not (replaced or label in successors)
        }
        for label, old, name, new, replaced in by_label:
            is_name = label == name or not release.was_id(label)
            if replaced and new:
                successors[label] = heirs.setdefault(new, graph[new].label if is_name else new)
            elif replaced and (not is_name or label in successors or release.is_retired(old or "")):
                successors[label] = None
        chained = {label: new and successors.get(new, new) for label, new in successors.items()}
        successors = {label: new for label, new in chained.items() if new != label}
        return replace(self, graph=graph, nodes=nodes, successors=successors)

    def continuing(self, earlier: "Scheme", successors: Successors) -> "Scheme":
        """Keep an earlier scheme's merged labels, whose weights count for their successors."""
        nodes = dict(zip(self.labels, self.nodes.tolist(), strict=True))
        if self.by_id:
            labels = [*nodes, *(old for old in earlier.labels if successors.get(old) in nodes)]
        else:  # a network's outputs are in the earlier order
            labels = list(dict.fromkeys([*earlier.labels, *nodes]))
        kept = np.array([nodes.get(successors.get(one, one) or "", -1) for one in labels], np.int64)
        return replace(self, labels=labels, nodes=kept, successors=successors)

    @cached_property
    def current(self) -> "Scheme":
        """The labels that may be answered, which are none that was merged or retired."""
        if self.successors.keys().isdisjoint(self.labels):
            return self
        followed = (self.successors.get(label, label) for label in self.labels)
        nodes = dict(zip(followed, self.nodes.tolist(), strict=True))
        labels = [label for label in nodes if label is not None]
        kept = np.array([nodes[label] for label in labels], np.int64)
        return replace(self, labels=labels, nodes=kept)

    def shuffled(self, seed: int) -> "Scheme":
        """Return a control, in which each label has the node, and so the texts, of another."""
        return replace(self, nodes=np.random.default_rng(seed).permutation(self.nodes))

    @property
    def is_mostly_nodes(self) -> bool:
        return bool(np.mean(self.nodes >= 0) >= 0.5)

    @cached_property
    def ids(self) -> list[str | None]:
        return self._column("id", [None] * len(self.labels))

    @cached_property
    def names(self) -> list[str]:
        return self._column("label", self.labels)

    @cached_property
    def lineage(self) -> Lineage:
        from scipy.sparse import csr_array

        rows = np.flatnonzero(self.nodes >= 0)
        owners, above, distances = ancestors(self.graph, self.nodes[rows], _MAX_DEPTH)
        nodes, columns = np.unique(np.concatenate([self.nodes[rows], above]), return_inverse=True)
        nearness = np.concatenate([np.ones(len(rows)), 1 / (1 + distances)]).astype(np.float32)
        places = np.concatenate([rows, rows[owners]]), columns
        return Lineage(nodes, csr_array((nearness, places), (len(self.labels), len(nodes))))

    @cached_property
    def parent_matrix(self) -> "csr_array":
        """(labels, nodes of the lineage): 1 at the label's node and at its parents."""
        return (self.lineage.nearness >= 0.5).astype(np.float32)

    @cached_property
    def ancestor_matrix(self) -> "csr_array":
        """(labels, nodes of the lineage): 1 at the label's node and at its ancestors.

        An ancestor of every label is left out, because it tells no labels apart.
        """
        above = (self.lineage.nearness > 0).astype(np.float32)
        is_informative = above.sum(0) < np.count_nonzero(self.nodes >= 0)
        matrix = above.multiply(is_informative | np.isin(self.lineage.nodes, self.nodes)).tocsr()
        matrix.eliminate_zeros()
        return matrix

    def normalize_labels(self, examples: Sequence[Example]) -> list[Example]:
        """Return the examples, with each id, name or alias of a node changed to its label."""
        if self.current is not self:
            return self.current.normalize_labels(examples)
        examples = (
            with_successors(examples, self.successors) if examples and self.successors else examples
        )
        is_several = bool(examples) and not isinstance(examples[0].label, str)
        used = {name for e in examples for name in (e.label if is_several else [e.label])}
        labels = dict(zip(self.nodes.tolist(), self.labels, strict=True))
        found = nodes_named(self.graph, used.difference(self.labels), labels)
        spellings = {
            n: labels[at[0]] for n, at in found.items() if len(at) == 1 and at[0] in labels
        }

        def respell(label: str | Sequence[str]) -> str | tuple[str, ...]:
            if isinstance(label, str):
                return spellings.get(label, label)
            return tuple(dict.fromkeys(spellings.get(name, name) for name in label))

        return (
            [replace(e, label=respell(e.label)) for e in examples] if spellings else list(examples)
        )

    def _column(self, name: str, otherwise: Sequence[str | None]) -> list:
        values = self.graph.column(name, self.nodes.clip(0))
        by_label = zip(self.nodes, values, otherwise, strict=True)
        return [value if node >= 0 else other for node, value, other in by_label]


def _warn_of_unmatched(graph: KnowledgeGraph, misses: dict[str, list[int]]) -> None:
    if misses:
        log.warning(
            f"Labels that name no single node of {graph.name} stay ordinary classes "
            f"({len(misses):,}): {misses_in_words(graph, misses)}."
        )
