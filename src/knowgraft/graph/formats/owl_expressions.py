"""The edges that OWL's class expressions entail."""

from collections import defaultdict
from collections.abc import Iterator

from knowgraft.graph.formats.rdf_vocabulary import W3, local_name

LOWER_BOUNDS = ("qualifiedCardinality", "minQualifiedCardinality")


class ClassExpressions:
    def __init__(self) -> None:
        self.parts: dict[str, dict[str, str]] = defaultdict(dict)
        """For each blank node, its value of each predicate."""
        self.axioms: list[tuple[str, str, str]] = []
        """The statements whose object is an expression."""

    def triples(self) -> Iterator[tuple[str, str, str]]:
        """Yield the parents, the existential restrictions, and a union's members as children."""
        for subject, predicate, expression in self.axioms:
            for node in self._reach(expression, "intersectionOf", "first", "rest"):
                if _is_named(node):
                    yield subject, "is_a", node
                elif restriction := self._existential(node):
                    yield subject, *restriction
            members = self.parts.get(expression, {}).get("unionOf")
            if members and predicate == "equivalentClass":
                for node in filter(_is_named, self._reach(members, "first", "rest")):
                    yield node, "is_a", subject

    def _reach(self, start: str, *predicates: str) -> Iterator[str]:
        pending, seen = [start], set()
        while pending:
            if (node := pending.pop()) not in seen:
                seen.add(node)
                yield node
                parts = self.parts.get(node, {})
                pending += [parts[predicate] for predicate in predicates if predicate in parts]

    def _existential(self, node: str) -> tuple[str, str] | None:
        """Return the property and the filler of a restriction that needs at least one value."""
        parts = self.parts.get(node, {})
        filler = parts.get("someValuesFrom") or parts.get("hasValue")
        if any(parts.get(bound, "").strip("+0") for bound in LOWER_BOUNDS):
            filler = parts.get("onClass")
        if filler and _is_named(filler) and _is_named(parts.get("onProperty", "_:")):
            return local_name(parts["onProperty"]), filler
        return None


def _is_named(node: str) -> bool:
    return not node.startswith(("_:", W3))
