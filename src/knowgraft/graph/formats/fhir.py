"""FHIR's CodeSystem in JSON, alone or in a Bundle."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import Any

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.cells import as_key
from knowgraft._support.files.json_files import json_values
from knowgraft._support.files.source import Source
from knowgraft.graph.builder import GraphBuilder
from knowgraft.graph.formats import id_prefixes

# With its keys sorted, a large file names its resourceType only after all the concepts.
_START = re.compile(r'"resourceType"\s*:\s*"[A-Z]|"concept"\s*:\s*\[\s*\{\s*"code"\s*:')
_RETIRED = ("retired", "inactive", "obsolete", "withdrawn")

Json = dict[str, Any]


def detect(source: Source) -> bool:
    return source.head.startswith("{") and _START.search(source.head) is not None


def read(source: Source, builder: GraphBuilder) -> None:
    resources = [found for _, value in json_values(source) for found in _resources(value)]
    kinds = [resource.get("resourceType", "CodeSystem") for resource in resources]
    systems = [r for r, kind in zip(resources, kinds, strict=True) if kind == "CodeSystem"]
    if not any(system.get("concept") for system in systems):
        raise KnowgraftError(
            f"{source}: expected a FHIR CodeSystem that lists its concepts, but found only "
            f"{listing(sorted(set(kinds))) or 'an empty Bundle'} with none. Give the CodeSystem's "
            "complete file, or a table with the columns id and name."
        )
    builder.left_out["FHIR resources that are no CodeSystem"] += len(resources) - len(systems)
    for system in systems:
        _SystemReader(system, source, builder).read()


def _resources(value: Json) -> Iterator[Json]:
    pending = [value]
    while pending:
        resource = pending.pop()
        if resource.get("resourceType") == "Bundle":
            pending += [e["resource"] for e in resource.get("entry", ())[::-1] if "resource" in e]
        else:
            yield resource


class _SystemReader:
    def __init__(self, system: Json, source: Source, builder: GraphBuilder) -> None:
        self.system, self.source, self.builder = system, source, builder
        name = as_key(system.get("id") or system.get("name")) or source.stem
        self.prefix = name if builder.options.separate_ids else None
        self.relation = "part_of" if system.get("hierarchyMeaning") == "part-of" else "is_a"
        self.earlier = len(builder.labels)
        # A system may call a standard property what it likes, and identify it by its URI.
        self.meanings = {
            declared["code"]: declared["uri"].rpartition("#")[2]
            for declared in system.get("property", ())
            if "/concept-properties#" in declared.get("uri", "")
        }

    def read(self) -> None:
        if notice := as_key(self.system.get("copyright")):
            self.builder.licence(notice)
        pending = [(concept, "") for concept in self.system.get("concept", ())[::-1]]
        while pending:
            concept, parent = pending.pop()
            id = self._id(concept["code"])
            # The children of a retired concept go to the nearest one above it that is current.
            above = id if self._add(id, concept, parent) else parent
            pending += [(child, above) for child in concept.get("concept", ())[::-1]]

    def _id(self, code: Any) -> str:
        if not as_key(code):
            raise KnowgraftError(f"{self.source}: a FHIR concept has an empty code.")
        return id_prefixes.prefixed(as_key(code), self.prefix)

    def _add(self, id: str, concept: Json, parent: str) -> bool:
        """Add a concept, and return whether it is current."""
        builder, properties = self.builder, self._properties(concept)
        self._record_clash(id, as_key(concept.get("display")))
        for successor in properties["replacedby"]:
            builder.replaced(id, self._id(successor))
        if "true" in properties["inactive"] or any(s in _RETIRED for s in properties["status"]):
            builder.retire(id, as_key(concept.get("display")))
            return False
        label, *aliases = [*self._names(concept), *properties["synonym"]]
        builder.entity(id, label, aliases=aliases, definition=as_key(concept.get("definition")))
        stated = map(self._id, properties["parent"] + properties["subsumedby"])
        for above in filter(None, [parent, *stated]):
            builder.triple(id, self.relation, above)
        for child in properties["child"]:
            builder.triple(self._id(child), self.relation, id)
        return True

    def _record_clash(self, id: str, display: str) -> None:
        number = self.builder.numbers.get(id, self.earlier)
        if number < self.earlier and self.system.get("content") != "supplement":
            old = self.builder.labels[number]
            if old and old.casefold() != display.casefold():
                clash = f"{self.source}: the code {id} is {display!r}, but elsewhere {old!r}"
                self.builder.id_clashes.append(clash)

    def _properties(self, concept: Json) -> dict[str, list[str]]:
        found = defaultdict(list)
        for stated in concept.get("property", ()):
            name = self.meanings.get(stated["code"], stated["code"]).lower().replace("-", "")
            for key, value in stated.items():
                if key.startswith("value"):
                    found[name].append(as_key(value.get("code") if key == "valueCoding" else value))
        return found

    def _names(self, concept: Json) -> list[str]:
        """Return the names in the graph's languages, the label first."""
        builder, language = self.builder, self.system.get("language")
        display = as_key(concept.get("display"))
        tagged = [(display, language)] + [
            (as_key(designation.get("value")), designation.get("language", language))
            for designation in concept.get("designation", ())
            if designation.get("use", {}).get("code") != "definition"
        ]
        kept = [(text, tag) for text, tag in tagged if text and builder.takes_name(tag)]
        # An untagged display gives way to a designation in the language that was asked for.
        yields = builder.about.languages[0] != "en"
        kept.sort(key=lambda name: (builder.language_match(name[1]), yields and not name[1]))
        return [text for text, _ in kept] or [display or as_key(concept["code"])]
