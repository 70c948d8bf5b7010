"""Answers as files: JSON, tables, marks for annotation tools, and SSSOM's mapping sets."""

import itertools
import json
import re
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any
from urllib.parse import quote

import pyarrow as pa

from knowgraft.data.examples import Example
from knowgraft.data.spans import UNTYPED
from knowgraft.data.writing import LabelForm, Mark, MarkedText
from knowgraft.data.writing.kept import beside, other_cells, whole_row
from knowgraft.data.writing.records import check_suffix, new_text_file, write_records, write_rows
from knowgraft.mapping.answers import TermAnswer
from knowgraft.version import __version__

_SUGGESTION = {
    **dict.fromkeys(["id", "label", "name", "reason"], pa.string()),
    "score": pa.float64(),
    "broader": pa.bool_(),
}
_COLUMNS = {
    **dict.fromkeys(["id", "text", "answer", "label"], pa.string()),
    "confidence": pa.float64(),
    "reason": pa.string(),
    "broader": pa.bool_(),
    "expanded": pa.string(),
    **dict.fromkeys(["start", "end"], pa.int64()),
    "candidates": pa.list_(pa.struct(_SUGGESTION)),
}
_SSSOM_COLUMNS = """
    subject_id subject_label predicate_id object_id object_label mapping_justification confidence
""".split()
_JUSTIFICATIONS = {
    "exact": "semapv:LexicalMatching",
    "variant": "semapv:LexicalMatching",
    "spelling": "semapv:LexicalSimilarityThresholdMatching",
}
_OURS = "https://example.org/knowgraft/"
_OBO = "http://purl.obolibrary.org/obo/"
_OBO_URI = re.compile(rf"{re.escape(_OBO)}([A-Za-z]+)_(\w+)")
_URI = re.compile(r"(\w+://.*[/#])([^/#]+)")
_CURIE = re.compile(r"([A-Za-z][\w.-]*):(?!//)(\S+)")


def write_answers(
    answered: Iterable[tuple[Example, TermAnswer]],
    path: Path,
    force: bool,
    *,
    has_numbers: bool,
    keep: bool,
) -> None:
    """The suffix picks the format. `has_numbers` says that all the rows' ids are numbers."""
    is_json = check_suffix(path) in (".json", ".jsonl")

    def rows() -> Iterator[Mapping[str, Any]]:
        for example, answer in answered:
            row = answer if is_json else {name: answer.get(name) for name in _COLUMNS}
            yield beside(row, whole_row(example)) if keep else row

    schema = pa.schema(_COLUMNS | ({"id": pa.int64()} if has_numbers else {}))
    write_records(rows(), path, force, schema)


def marked_terms(
    answered: Iterable[tuple[Example, TermAnswer]], graph: str, keep: bool
) -> Iterator[MarkedText]:
    """The terms of one document are its marks. One with no answer is a mark with no id."""
    form = LabelForm(labels={graph: ""})
    for (id, text), group in itertools.groupby(answered, lambda own: (own[0].id, own[0].texts[0])):
        terms = list(group)
        marks = [_mark(*term, graph) for term in terms if term[1]["text"].strip()]
        columns = other_cells(terms[0][0]) if keep else None
        yield MarkedText(id, text, marks).having(form=form, columns=columns)


def _mark(example: Example, answer: TermAnswer, graph: str) -> Mark:
    term = answer["text"]
    start = example.marked[0][0] + len(term) - len(term.lstrip())
    typed = (span.label for span in example.label or () if span.label != UNTYPED)
    about = answer["answer"], answer["confidence"], answer["label"] or ""
    return Mark(start, start + len(term.strip()), next(typed, graph), *about)


def write_sssom(answers: Iterable[TermAnswer], graph: str, path: Path, force: bool) -> None:
    """A term with no answer maps to sssom:NoTermFound, and `graph` is where it was not found."""
    prefixes = {"term": f"{_OURS}term/", "graph": f"{_OURS}graph/"}
    rows = [_mapping(answer, prefixes) for answer in answers]
    about = {
        "mapping_set_id": _OURS + quote(path.name),
        "license": "https://w3id.org/sssom/license/unspecified",
        "object_source": f"graph:{quote(graph, safe='')}",
        "mapping_tool": "knowgraft",
        "mapping_tool_version": __version__,
    }
    # Every JSON string is a YAML string too.
    header = [f"  {json.dumps(prefix)}: {json.dumps(uri)}" for prefix, uri in prefixes.items()]
    header += [f"{name}: {json.dumps(value)}" for name, value in about.items()]
    with new_text_file(path, force) as stream:
        stream.writelines(f"# {line}\n" for line in ["curie_map:", *header])
        write_rows(rows, stream, "\t", _SSSOM_COLUMNS)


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
    return dict(zip(_SSSOM_COLUMNS, cells, strict=True))


def _curie(id: str, prefixes: dict[str, str]) -> str:
    """SSSOM takes only prefixed ids, and wants an address for each prefix."""
    if found := _OBO_URI.fullmatch(id):
        prefix, code, address = found[1], found[2], f"{_OBO}{found[1]}_"
    elif found := _CURIE.fullmatch(id):
        prefix, code, address = found[1], found[2], f"https://bioregistry.io/{found[1].lower()}:"
    elif found := _URI.fullmatch(id):
        address, code = found.groups()
        known = (name for name, uri in prefixes.items() if uri == address)
        prefix = next(known, f"ns{len(prefixes)}")
    else:
        prefix, code, address = "node", quote(id, safe=""), f"{_OURS}node/"
    prefixes.setdefault(prefix, address)
    return f"{prefix}:{code}"
