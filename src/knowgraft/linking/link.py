"""`link`: the mentions in a text or in a corpus, for people and programs to read."""

import itertools
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import pyarrow as pa

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.linking.annotator import Annotator
from knowgraft.linking.mentions import (
    LinkedExample,
    LinkOptions,
    MentionOptions,
    MentionRecord,
    MentionRecords,
)

_CANDIDATE = dict.fromkeys(["id", "label", "definition"], pa.string()) | {"score": pa.float64()}
_MENTION = {
    **dict.fromkeys(["start", "end", "segment"], pa.int64()),
    **dict.fromkeys(["text", "graph", "id", "name", "match"], pa.string()),
    "nested": pa.bool_(),
    "confidence": pa.float64(),
    "candidates": pa.list_(pa.struct(_CANDIDATE)),
}
MENTIONS_TYPE = pa.list_(pa.struct(_MENTION))


def link(
    text: str, graphs: Any, *, language: str = "en", disambiguate: bool = False, **linking: Any
) -> list[MentionRecord]:
    """The mentions in a text, each with an id, a name, a confidence and all its candidates.

    Candidates are ranked by their priors or, with `disambiguate`, by how they fit the context.
    `linking` takes the fields of `MentionOptions`, such as `approximate`, and of `LinkOptions`.
    """
    settings = {"language": language, "disambiguate": disambiguate} | linking
    return MentionRecords(LinkJob(graphs, settings).mentions([text])[0], text)


def link_data(
    data: Any, graphs: Any, *, keep: bool = False, workers: int = 1, **settings: Any
) -> Iterator[LinkedExample]:
    """As `link`, for each example of a file, a table or a list, holding only a few at a time.

    `settings` also takes the fields of `DataOptions`. Where an example has several texts, a
    mention's `segment` says which it is in. `keep` adds the input's text and columns, and
    `workers` is how many processes share the work.
    """
    from knowgraft.linking.corpus import LinkedCorpus  # readers and writers are slow to import

    return LinkedCorpus(data, graphs, settings, keep, workers).records()


def link_to(
    out: str | Path,
    data: Any,
    graphs: Any,
    *,
    to: str | None = None,
    force: bool = False,
    keep: bool = False,
    workers: int = 1,
    **settings: Any,
) -> None:
    """Stream `link_data` into a file, in the format that `to` names, or else its suffix.

    `to` is label-studio, brat, pubtator or mentions.
    """
    from knowgraft.linking import corpus

    make = partial(corpus.LinkedCorpus, data, graphs, settings, keep, workers)
    corpus.write(Path(out), to, force, [data, *as_graph_list(graphs)], make)


class LinkJob:
    """The graphs to link to, and how. Sent to another process, it makes its linkers anew."""

    def __init__(self, graphs: Any, settings: Mapping[str, Any], inner: bool = False) -> None:
        """`inner` is that of `Annotator`."""
        given = {"max_candidates": None, **settings}
        wanted, linking = options.split(given, MentionOptions, LinkOptions)
        if wanted.approximate and linking.linker not in ("exact", "approximate"):
            raise KnowgraftError(f"Give either --approximate or --linker {linking.linker}.")
        if wanted.approximate:
            linking = replace(linking, linker="approximate")
        self._wanted, self._linking, self._inner = wanted, linking, inner
        self.graphs = [open_graph(g, language=wanted.language) for g in as_graph_list(graphs)]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "annotators"}

    @cached_property
    def annotators(self) -> list[Annotator]:
        wanted = self._wanted
        return [
            Annotator(
                graph,
                self._linking,
                disambiguate=wanted.disambiguate,
                min_confidence=wanted.min_confidence,
                inner=self._inner,
            )
            for graph in self.graphs
        ]

    def mentions(self, texts: Sequence[str]) -> list[list[MentionRecord]]:
        found: list[list[MentionRecord]] = [[] for _ in texts]
        for annotator in self.annotators:
            for own, more in zip(found, annotator(texts), strict=True):
                own += [one for one in more if self._wanted.nested or not one.get("nested")]
        return [sorted(own, key=lambda mention: mention["start"]) for own in found]

    def by_segment(self, examples: Sequence[Sequence[str]]) -> list[list[list[MentionRecord]]]:
        """For each example, the mentions in each of its texts."""
        found = iter(self.mentions([text for texts in examples for text in texts]))
        return [[next(found) for _ in texts] for texts in examples]


def in_one_list(found: list[list[MentionRecord]]) -> list[MentionRecord]:
    """An example's mentions. If it has several texts, each says which it is in."""
    for segment, mentions in enumerate(found) if len(found) > 1 else ():
        for mention in mentions:
            mention["segment"] = segment
    return list(itertools.chain(*found))
