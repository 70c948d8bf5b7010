"""OBO ontologies. An irregular line is reported and skipped, and the rest is read."""

import itertools
import re
from collections.abc import Iterator, Mapping

from knowgraft._support.errors import listing
from knowgraft._support.files.source import Source
from knowgraft._support.report import log
from knowgraft.graph.builder import GraphBuilder

CONDITIONAL = "relationships that are denied or do not always hold"
_ESCAPES = {"n": "\n", "t": "\t", "W": " "}
_COMMENT = re.compile(r"(?:^|\s)!(?:\s.*)?$")
_MODIFIERS = re.compile(r"\s\{[^{}=]*=[^{}]*\}\s*$")
_QUALIFIER = re.compile(r'(\w++)\s*=\s*(?:"((?:[^"\\]|\\.)*+)"|([^\s,}]*))')
# The closing quote is the first that only a scope, references, modifiers or a comment follow,
# so that a stray quote inside the text does not cut it short.
_QUOTED = re.compile(
    r'"((?:[^\\]|\\.)*?)"(?:\s+(EXACT|BROAD|NARROW|RELATED)(?:\s+[^\s\[{!"]+)?)?'
    r"\s*+(?:\[.*\]\s*+)?(?:\{.*\}\s*+)?(?:!.*)?"
)
# `_QUOTED` backtracks over each quote and brace, so a line with very many counts as irregular.
_MAX_DELIMITERS = 300
_OLD_SYNONYMS = ("exact_synonym", "broad_synonym", "narrow_synonym", "related_synonym")
_USED_TAGS = """
    id name namespace def synonym xref xref_analog xref_unk is_a instance_of relationship
    intersection_of alt_id equivalent_to replaced_by consider is_obsolete union_of
""".split()

_Clause = tuple[int, str, str]
"""A line's number, tag and value."""


def detect(source: Source) -> bool:
    return source.suffix == ".obo" or source.head.startswith(("format-version:", "[Term]"))


def imports(source: Source) -> list[str]:
    """Return the addresses in the header's `import` lines."""
    lines = (line.strip() for _, line in source.numbered())
    header = itertools.takewhile(lambda line: not line.startswith("["), lines)
    clauses = (line.partition(":") for line in header)
    return [_bare_value(value) for tag, _, value in clauses if tag.rstrip() == "import"]


def read(source: Source, builder: GraphBuilder) -> None:
    namespace, tags = "", set[str]()
    for kind, clauses in _stanzas(source, builder):
        first_values = {tag: _bare_value(value) for _, tag, value in reversed(clauses)}
        id = first_values.get("id")
        if kind == "":
            namespace = first_values.get("default-namespace", "")
            for _, _, value in clauses:
                if licence := re.match(r'\S*license\s+"?([^\s"]+)', value):
                    builder.licence(licence[1])
        elif not id:
            builder.skip(source.at(clauses[0][0]), f"the {kind} has no id")
        elif kind == "[Typedef]":
            builder.about.relation_labels[id] = first_values.get("name", "")
        elif first_values.get("is_obsolete", "").lower() == "true":
            builder.retire(id, first_values.get("name"))
            _add_other_ids(builder, id, clauses)
        else:
            types = filter(None, [first_values.get("namespace", namespace)])
            builder.entity(id, first_values.get("name"), types=types)
            _add_other_ids(builder, id, clauses)
            tags.update(first_values)
            for number, tag, value in clauses:
                if not _add_clause(builder, id, tag, value):
                    builder.skip(source.at(number), f"the {tag} is not well formed")
    if unused := sorted(tags.difference(_USED_TAGS, _OLD_SYNONYMS)):
        log.info(f"{source}: these tags are not used: {listing(unused, 30)}.")


def _add_other_ids(builder: GraphBuilder, id: str, clauses: list[_Clause]) -> None:
    for _, tag, value in clauses:
        if tag == "alt_id":
            builder.replaced(_bare_value(value), id)
        elif tag == "equivalent_to":
            builder.other_id(id, _bare_value(value))
        elif tag == "replaced_by":
            builder.replaced(id, _bare_value(value))
        elif tag == "consider":
            builder.consider(id, _bare_value(value))


def _add_clause(builder: GraphBuilder, id: str, tag: str, value: str) -> bool:
    """Add one line of a term's stanza, and return whether it is well formed."""
    if tag in ("def", "synonym", *_OLD_SYNONYMS):
        delimiters = value.count('"') * (1 + value.count("{"))
        quoted = _QUOTED.fullmatch(value) if delimiters <= _MAX_DELIMITERS else None
        if quoted is None:
            return False
        if tag == "def":
            builder.entity(id, definition=_unescape(quoted[1]))
        else:
            scope = quoted[2] or tag.removesuffix("synonym").rstrip("_") or "related"
            builder.synonym(id, _unescape(quoted[1]), scope.lower())
    elif tag in ("xref", "xref_analog", "xref_unk"):
        if reference := _bare_value(value).partition('"')[0].strip():  # a description may follow
            builder.xref(id, reference)
    elif tag in ("is_a", "instance_of", "relationship", "intersection_of", "union_of"):
        return _add_edge(builder, id, tag, value)
    return True


def _add_edge(builder: GraphBuilder, id: str, tag: str, value: str) -> bool:
    target, brace, rest = re.sub(r"^([^{!]*)!.*", r"\1", value).partition("{")
    words = target.split()
    if len(words) == 1 and tag != "relationship":
        words.insert(0, "instance_of" if tag == "instance_of" else "is_a")
    elif len(words) != 2 or tag not in ("relationship", "intersection_of"):
        return False
    relation, other = words
    qualifiers = {name: quoted or bare for name, quoted, bare in _QUALIFIER.findall(brace + rest)}
    if not always_holds(qualifiers):
        builder.left_out[CONDITIONAL] += 1
        return True
    head, tail = (other, id) if tag == "union_of" else (id, other)
    builder.triple(head, relation, tail)
    if ":" in other:  # such an id is no name
        builder.is_stub.setdefault(other, True)
    return True


def always_holds(qualifiers: Mapping[str, str]) -> bool:
    """Tell whether a relationship with these qualifiers is true of all instances of its term.

    It is not if it denies the relation, only limits it, or holds under a `gci_` condition.
    """
    if "gci_relation" in qualifiers or "gci_filler" in qualifiers:
        return False
    least = qualifiers.get("cardinality", qualifiers.get("minCardinality"))
    if least is not None:
        return least != "0" and qualifiers.get("maxCardinality") != "0"
    only_limits = "maxCardinality" in qualifiers or qualifiers.get("all_only") == "true"
    return not only_limits or qualifiers.get("all_some") == "true"


def _stanzas(source: Source, builder: GraphBuilder) -> Iterator[tuple[str, list[_Clause]]]:
    """Yield each stanza's heading and clauses. The file's header has an empty heading."""
    kind = ""
    clauses: list[_Clause] = []
    for number, line in source.numbered():
        line = line.strip()
        tag, colon, value = line.partition(":")
        if heading := re.match(r"\[\w+\]", line):
            if clauses:
                yield kind, clauses
            kind, clauses = heading[0], []
        elif colon and re.fullmatch(r"[\w-]+\s*", tag):
            clauses.append((number, tag.strip(), value.strip()))
        elif not line.startswith("!"):
            builder.skip(source.at(number), "expected `tag: value`")
    if clauses:
        yield kind, clauses


def _bare_value(value: str) -> str:
    """Return a value without its comment, modifiers and escapes."""
    return _unescape(_MODIFIERS.sub("", _COMMENT.sub("", value)))


def _unescape(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text).strip()
