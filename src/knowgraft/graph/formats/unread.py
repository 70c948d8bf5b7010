"""Refuse files that are in no format that is read, before their lines are taken for names."""

import re

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.source import Source
from knowgraft._support.files.xml_files import xml_root

_TABLE = "a CSV file with the columns id, name, synonyms and parents"
_KNOWN = {
    r"\*NEWRECORD": "MeSH's ASCII format",
    r"\d+\t\|\t": "NCBI's taxdump",
    r"%PDF-": "PDF",
    r"\{\\rtf": "RTF",
    r"(?is)(--[^\n]*\s+|/\*.*?\*/;?\s+)?(create table|insert into|drop table) \S+.*[(;]": "SQL",
}
_XML = {"ClaML": "ClaML", "html": "HTML", "DescriptorRecordSet": "MeSH's XML"}
_OTHER_EDITIONS = {"NCBI's taxdump": "ncbitaxon.obo", "FHIR's XML": "the CodeSystem in JSON"}
_FIELD = re.compile(r"\s*(?:- )?([A-Za-z][\w-]*)(?: ?= ?|: |  - )\S")


def refuse(source: Source) -> None:
    """Raise an error that names the file's format, if it is neither a table nor a list."""
    if format := _format(source):
        other = f"{_OTHER_EDITIONS[format]}, or " if format in _OTHER_EDITIONS else ""
        raise KnowgraftError(f"{source}: {format} is not read as a graph. Give {other}{_TABLE}.")


def _format(source: Source) -> str | None:
    for start, name in _KNOWN.items():
        if re.match(start, source.head.lstrip("\ufeff")):
            return name
    if source.suffix in (".yaml", ".yml"):
        return "YAML"
    if root := xml_root(source):
        if "http://hl7.org/fhir" in source.head:
            return "FHIR's XML"
        return _XML.get(root, f"XML with the root <{root}>")
    lines = [line for line in source.head.splitlines()[:200] if line.strip()]
    keys = [field[1] for line in lines if (field := _FIELD.match(line))]
    if len(keys) > max(3, 0.6 * len(lines)) and 1 < len(set(keys)) <= 0.7 * len(keys):
        return f"text with a field on each line, such as {keys[0]!r},"
    return None
