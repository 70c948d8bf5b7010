"""Write look-up's answers as an SSSOM mapping set."""

import json
import re
from collections.abc import Iterable
from pathlib import Path
from urllib.parse import quote

from knowgraft.data.writing.records import new_text_file, write_rows
from knowgraft.mapping.answers import TermAnswer
from knowgraft.version import __version__

_COLUMNS = """
    subject_id subject_label predicate_id object_id object_label mapping_justification confidence
""".split()
_JUSTIFICATIONS = {
    "exact": "semapv:LexicalMatching",
    "variant": "semapv:LexicalMatching",
    "spelling": "semapv:LexicalSimilarityThresholdMatching",
}
_PLACEHOLDER_URI = "https://example.org/knowgraft/"
_OBO = "http://purl.obolibrary.org/obo/"
_OBO_URI = re.compile(rf"{re.escape(_OBO)}([A-Za-z]+)_(\w+)")
_URI = re.compile(r"(\w+://.*[/#])([^/#]+)")
_CURIE = re.compile(r"([A-Za-z][\w.-]*):(?!//)(\S+)")


def write_sssom(answers: Iterable[TermAnswer], graph: str, path: Path, force: bool) -> None:
    """Write a mapping for each answer. A term with none maps to sssom:NoTermFound in `graph`."""
    prefixes = {"term": f"{_PLACEHOLDER_URI}term/", "graph": f"{_PLACEHOLDER_URI}graph/"}
    rows = [_mapping(answer, prefixes) for answer in answers]
    metadata = {
        "mapping_set_id": _PLACEHOLDER_URI + quote(path.name),
        "license": "https://w3id.org/sssom/license/unspecified",
        "object_source": f"graph:{quote(graph, safe='')}",
        "mapping_tool": "knowgraft",
        "mapping_tool_version": __version__,
    }
    # Every JSON string is a YAML string too.
    header = [f"  {json.dumps(prefix)}: {json.dumps(uri)}" for prefix, uri in prefixes.items()]
    header += [f"{name}: {json.dumps(value)}" for name, value in metadata.items()]
    with new_text_file(path, force) as stream:
        stream.writelines(f"# {line}\n" for line in ["curie_map:", *header])
        write_rows(rows, stream, "\t", _COLUMNS)


def _mapping(answer: TermAnswer, prefixes: dict[str, str]) -> dict[str, object]:
    place = f"-{answer['start']}-{answer['end']}" if "start" in answer else ""
    subject = quote(f"{answer['id']}{place}", safe="", errors="replace")
    reason, target = answer["reason"] or "", answer["answer"]
    predicate = "skos:closeMatch" if reason == "meaning" else "skos:exactMatch"
    cells = [
        f"term:{subject}",
        " ".join(answer["text"].split()),
        "skos:broadMatch" if answer["broader"] else predicate,
        "sssom:NoTermFound" if target is None else _curie(target, prefixes),
        " ".join((answer["label"] or "").split()),
        _JUSTIFICATIONS.get(reason, "semapv:SemanticSimilarityThresholdMatching"),
        None if target is None else answer["confidence"],
    ]
    return dict(zip(_COLUMNS, cells, strict=True))


def _curie(id: str, prefixes: dict[str, str]) -> str:
    """Return an id as PREFIX:CODE, which SSSOM requires, and add its URI to `prefixes`."""
    if found := _OBO_URI.fullmatch(id):
        prefix, code = found.groups()
        address = f"{_OBO}{prefix}_"
    elif found := _CURIE.fullmatch(id):
        prefix, code = found.groups()
        address = f"https://bioregistry.io/{prefix.lower()}:"
    elif found := _URI.fullmatch(id):
        address, code = found.groups()
        known = (name for name, uri in prefixes.items() if uri == address)
        prefix = next(known, f"ns{len(prefixes)}")
    else:
        prefix, code = "node", quote(id, safe="")
        address = f"{_PLACEHOLDER_URI}node/"
    prefixes.setdefault(prefix, address)
    return f"{prefix}:{code}"
