"""ConceptNet's assertions file. A concept's senses are merged: /c/en/test/n is /c/en/test."""

import re

from knowgraft._support.files.source import Source
from knowgraft.graph.builder import GraphBuilder

_WEIGHT = re.compile(r'"weight"+:\s*(-?[\d.]+(?:[eE][+-]?\d+)?)')


def detect(source: Source) -> bool:
    return source.head.startswith(("/a/[/r/", '"/a/[/r/'))


def read(source: Source, builder: GraphBuilder) -> None:
    builder.licence("CC BY-SA 4.0 (ConceptNet)")
    prefixes = tuple(f"/c/{language}/" for language in builder.about.languages)
    for number, line in source.numbered(assume="utf-8"):
        fields = line.split("\t")
        if line[0] == '"' or " \t" in line:  # a spreadsheet has quoted or padded the cells
            fields = [field.strip(' "') for field in fields]
        if len(fields) < 5:
            builder.skip(source.at(number), "expected five columns divided by tabs")
            continue
        if not (fields[2].startswith(prefixes) and fields[3].startswith(prefixes)):
            builder.left_out["edges in other languages"] += 1
            continue
        weight = _WEIGHT.search(fields[4])
        if weight is None or not builder.is_light(float(weight[1])):
            head, tail = (uri.split("/")[:4] for uri in fields[2:4])
            builder.source_languages.update((head[2], tail[2]))
            builder.triple("/".join(head), fields[1].removeprefix("/r/"), "/".join(tail))
