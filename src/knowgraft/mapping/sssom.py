"""Write look-up's answers as an SSSOM mapping set."""

import csv
import json
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from knowgraft.data.writing.records import new_text_file
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.answers import TermAnswer
from knowgraft.version import __version__

_COLUMNS = """
    subject_id subject_label predicate_id object_id object_label mapping_justification confidence
""".split()
_JUSTIFICATIONS = {
    "decided": "semapv:MappingReview",
    "exact": "semapv:LexicalMatching",
    "variant": "semapv:LexicalMatching",
    "spelling": "semapv:LexicalSimilarityThresholdMatching",
}
# The term is the subject, and `A skos:narrowMatch B` says that B is the narrower. So a term that is
# a broad synonym has its node as a narrow match.
_BY_SCOPE = {"broad": "narrowMatch", "narrow": "broadMatch", "related": "relatedMatch"}
_PLACEHOLDER_URI = "https://example.org/knowgraft/"
_OBO = "http://purl.obolibrary.org/obo/"
_OBO_PREFIXES = """
    BFO BTO CHEBI CL CLO DOID DRON ECO EMAPA ENVO FBbt FMA FOODON GENO GO HANCESTRO HP IAO MA MAXO
    MI MONDO MP NBO NCBITaxon NCIT OBA OBI OGMS PATO PO PR RO SO SYMP TO UBERON UO VO WBbt XAO ZFA
""".split()
_OBO_URI = re.compile(rf"{re.escape(_OBO)}([A-Za-z]+)_(\w+)")
_URI = re.compile(r"(\w+://.*[/#])([^/#]+)")
_CURIE = re.compile(r"([A-Za-z][\w.-]*):(?!//)(\S+)")


def write_sssom(
    answers: Iterable[TermAnswer], graph: KnowledgeGraph, path: Path, force: bool
) -> None:
    """Write a mapping for each answer. A term with none maps to sssom:NoTermFound in `graph`."""
    prefixes = {"term": f"{_PLACEHOLDER_URI}term/", "graph": f"{_PLACEHOLDER_URI}graph/"}
    rows = [_mapping(answer, graph, prefixes) for answer in answers]
    metadata = {
        "mapping_set_id": _PLACEHOLDER_URI + quote(path.name),
        "license": "https://w3id.org/sssom/license/unspecified",
        "object_source": f"graph:{quote(graph.name, safe='')}",
        "mapping_tool": "knowgraft",
        "mapping_tool_version": __version__,
    }
    # Every JSON string is a YAML string too.
    header = [f"  {json.dumps(prefix)}: {json.dumps(uri)}" for prefix, uri in prefixes.items()]
    header += [f"{name}: {json.dumps(value)}" for name, value in metadata.items()]
    with new_text_file(path, force) as stream:
        stream.writelines(f"# {line}\n" for line in ["curie_map:", *header])
        # Programs read this format, so cells are not escaped for spreadsheets.
        csv.writer(stream, delimiter="\t", lineterminator="\n").writerows([_COLUMNS, *rows])


def _mapping(answer: TermAnswer, graph: KnowledgeGraph, prefixes: dict[str, str]) -> list[object]:
    if answer["negated"]:  # "no seizures" is no kind of match for "seizure"
        answer = answer | {"answer": None, "label": None, "reason": None}
    reason, target = answer["reason"] or "", answer["answer"]
    return [
        _subject(answer, prefixes),
        " ".join(answer["text"].split()),
        f"skos:{_predicate(answer, graph)}",
        "sssom:NoTermFound" if target is None else _curie(target, prefixes),
        " ".join((answer["label"] or "").split()),
        _JUSTIFICATIONS.get(reason, "semapv:SemanticSimilarityThresholdMatching"),
        None if target is None else answer["confidence"],
    ]


def _subject(answer: TermAnswer, prefixes: dict[str, str]) -> str:
    """Return the term's id if it is a CURIE or a URI. Any other id gets the prefix `term`."""
    id = str(answer["id"])
    if "start" in answer:
        id += f"-{answer['start']}-{answer['end']}"
    elif id.isprintable() and (_CURIE.fullmatch(id) or _URI.fullmatch(id)):
        return _curie(id, prefixes)
    return "term:" + quote(id, safe="", errors="replace")


def _predicate(answer: TermAnswer, graph: KnowledgeGraph) -> str:
    if answer["answer"] is None:
        return "exactMatch"
    scope = graph.synonym_scope(answer["answer"], answer["candidates"][0]["name"])
    if answer["broader"]:  # a term below a broad synonym may lie above, below or beside the node
        return "broadMatch" if scope in ("exact", "narrow") else "relatedMatch"
    is_same_name = answer["reason"] in ("exact", "variant")
    return _BY_SCOPE.get(scope, "exactMatch" if is_same_name else "closeMatch")


def _curie(id: str, prefixes: dict[str, str]) -> str:
    """Return an id as PREFIX:CODE, which SSSOM requires, and add its URI to `prefixes`."""
    if found := _OBO_URI.fullmatch(id):
        prefix, code = found.groups()
        address = f"{_OBO}{prefix}_"
    elif found := _CURIE.fullmatch(id):
        prefix, code = found.groups()
        address = f"https://bioregistry.io/{prefix.lower()}:"
        if prefix in _OBO_PREFIXES:
            address = f"{_OBO}{prefix}_"
    elif found := _URI.fullmatch(id):
        address, code = found.groups()
        known = (name for name, uri in prefixes.items() if uri == address)
        prefix = next(known, f"ns{len(prefixes)}")
    else:
        prefix, code = "node", quote(id, safe="")
        address = f"{_PLACEHOLDER_URI}node/"
    prefixes.setdefault(prefix, address)
    return f"{prefix}:{code}"
