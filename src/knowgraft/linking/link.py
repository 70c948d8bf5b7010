"""`link`: find a graph's entities in one text or in many."""

import copy
import itertools
import os
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import pyarrow as pa

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.options import split
from knowgraft._support.reuse import Immutable, Recent, with_contents
from knowgraft.graph.decision_tables import as_sources
from knowgraft.graph.decisions import decision_files, read_decisions_by_graph
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.graph.reopening import reopen_graph
from knowgraft.linking.annotator import Annotator, choose_linker
from knowgraft.linking.approximate.matching import ENCODER_VARIABLE
from knowgraft.linking.branches import branches_under
from knowgraft.linking.mentions import (
    LinkedExample,
    LinkOptions,
    MentionOptions,
    MentionRecord,
    MentionRecords,
)
from knowgraft.linking.rules import with_current_text_rules
from knowgraft.text.assertions import STATUSES, CueFiles, open_detector

_CANDIDATE = dict.fromkeys(["id", "label", "definition"], pa.string()) | {"score": pa.float64()}
_CUE = {"text": pa.string(), "start": pa.int64(), "end": pa.int64(), "status": pa.string()}
ASSERTION_COLUMNS = {**dict.fromkeys(STATUSES, pa.bool_()), "cues": pa.list_(pa.struct(_CUE))}
MENTION_COLUMNS = {
    **dict.fromkeys(["start", "end", "segment"], pa.int64()),
    **dict.fromkeys(["text", "graph", "id", "name", "match"], pa.string()),
    "nested": pa.bool_(),
    "confidence": pa.float64(),
    "candidates": pa.list_(pa.struct(_CANDIDATE)),
    **ASSERTION_COLUMNS,
}
MENTIONS_TYPE = pa.list_(pa.struct(MENTION_COLUMNS))


def link(
    text: Any,
    graphs: Any,
    *,
    decisions: Any = (),
    approximate: bool | None = None,
    encoder: str | Path | None = None,
    min_confidence: float | None = None,
    nested: bool = True,
    max_candidates: int | None = None,
    disambiguate: bool = False,
    assertions: bool = True,
    cues: CueFiles = (),
    under: str | Sequence[str] = (),
    language: str | Sequence[str] | None = None,
    text_columns: str | Sequence[str] = (),
    workers: int = 1,
    **options: Any,
) -> Any:
    """Find the mentions of a graph's entities in one text, or in each of many.

    Args:
        text: A string is one text. Many texts are a list, a generator, a pandas column, a table or
            the `Path` of a data file. A missing value counts as an empty text.
        graphs: A graph, its folder or its source file, or a list of them.
        decisions: Phrases with their ids, which overrule the linker: a file, a dict in which None
            means "never link", a table, or a list of these in which later ones win.
        approximate: Find misspelt, reordered, listed and nested names too. This is the default,
            except with WordNet, NELL, word vectors or a `linker` that you name. False links exact
            names, and needs no download.
        encoder: The sentence encoder that checks approximate matches: a folder, a name on Hugging
            Face, or "none". By default, one that suits the graph's languages.
        min_confidence: Leave out the mentions with a lower confidence.
        nested: Keep the mentions that lie inside others.
        max_candidates: The most candidates to list for a mention. By default, all.
        disambiguate: Rank the candidates by their context instead of by their priors.
        assertions: Give each mention its statuses, such as `negated`, and their `cues`.
        cues: A file of your own cues for those statuses, or several.
        under: Keep only the concepts at or under this id or name, or any of several.
        language: The language or languages of a graph that is built from its source. By default
            it is detected.
        text_columns: The column of a table that holds the text. Several are joined.
        workers: How many processes share the work on many texts.
        **options: The other linking options and, for a table or a file, the data options.

    Returns:
        For one text, a list of mentions. Each is a dict with `start`, `end`, `text`, `id`, `name`,
            `confidence`, `candidates` and its statuses. For many, a list of such lists, which also
            has `to_pandas()`, `to_documents()` and `save()`.
    """
    options |= {
        "decisions": decisions,
        "approximate": approximate,
        "encoder": encoder,
        "min_confidence": min_confidence,
        "nested": nested,
        "max_candidates": max_candidates,
        "disambiguate": disambiguate,
        "assertions": assertions,
        "cues": cues or (),
        "under": under,
        "language": language,
    }
    if isinstance(text, str):
        (mentions,) = open_job(graphs, options).mentions([text])
        return MentionRecords(mentions, [text])

    # Imported here: the readers and writers are slow to import, and one text needs none.
    from knowgraft.linking.corpus import LinkResults, link_corpus

    options["text_columns"] = text_columns
    stream = link_corpus(text, graphs, options, keep=True, workers=workers)
    return LinkResults(stream, text, [text, *as_graph_list(graphs), *decision_files(decisions)])


def link_data(
    data: Any, graphs: Any, *, keep: bool = False, workers: int = 1, **options: Any
) -> Iterator[LinkedExample]:
    """Yield `{"id": ..., "mentions": [...]}` for each example, holding only a few at a time.

    It takes the keywords of `link`, but a string is the path of a file. Where an example has
    several texts, a mention's `segment` says which one it is in. `keep` adds the input's text and
    columns.
    """
    from knowgraft.linking.corpus import link_corpus

    return link_corpus(data, graphs, options, keep, workers).records(keep)


def link_to(
    out: str | Path,
    data: Any,
    graphs: Any,
    *,
    to: str | None = None,
    force: bool = False,
    keep: bool = False,
    roll_up: str | None = None,
    sample: int | None = None,
    workers: int = 1,
    **options: Any,
) -> None:
    """Stream `link_data` into a file, in the format that `to` names, or else its suffix.

    `to` is documents, summary, mentions, label-studio, brat or pubtator. For the first two,
    `roll_up` is the id or name of the node under whose children concepts are counted.
    `sample` draws that many texts at random, and writes them as a sheet to check for `evaluate`.
    """
    from knowgraft.data.results import write_results
    from knowgraft.linking.corpus import MentionWriter, link_corpus
    from knowgraft.linking.documents import check_roll_up

    check_roll_up(roll_up, Path(out), to)
    if sample is not None:
        keep, options["sample"] = True, sample
        to = to or ("mentions" if Path(out).suffix.lower() in (".csv", ".tsv", ".xlsx") else None)
    write_results(
        out,
        MentionWriter,
        lambda: link_corpus(data, graphs, options, keep, workers, roll_up),
        to=to,
        force=force,
        keep=keep,
        inputs=[data, *as_graph_list(graphs), *decision_files(options.get("decisions"))],
    )


class LinkJob(Immutable):
    """The graphs to link to, with the options. It is pickled without its linkers."""

    def __init__(self, graphs: Any, settings: Mapping[str, Any], inner: bool = False) -> None:
        """Open the graphs. With `inner`, exact linking also gives the names inside mentions."""
        settings = {"max_candidates": None, **settings}
        self._options, linking = split(settings, MentionOptions, LinkOptions)
        approximate = self._options.approximate
        if approximate and linking.linker not in ("exact", "approximate"):
            raise KnowgraftError(f"Give either --approximate or --linker {linking.linker}.")
        if approximate is None and "linker" in settings:
            approximate = False
        self._inner = inner
        self._original: LinkJob | None = None
        """The job whose linkers this one shares."""
        language = self._options.language
        self.graphs = [open_graph(graph, language=language) for graph in as_graph_list(graphs)]
        self._link_options = [choose_linker(g, linking, approximate) for g in self.graphs]
        self.has_statuses = self._options.assertions
        self._detectors = [
            open_detector(language or graph.about.language, self._options.cues)
            if self.has_statuses
            else None
            for graph in self.graphs
        ]
        self._branches = branches_under(self.graphs, self._options.under)
        self.decisions = read_decisions_by_graph(self._options.decisions, self.graphs)

    def with_decisions(self, given: Any) -> "LinkJob":
        """Return a job with further decisions, which win. It shares this one's linkers."""
        job = copy.copy(self)
        job._original = self._original or self
        job.decisions = read_decisions_by_graph([*self.decisions, *as_sources(given)], self.graphs)
        return job

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "annotators"}

    def files(self) -> list[Path]:
        """List the files, beyond the graphs' own, that the linkers are made from."""
        encoder = self._options.encoder or os.environ.get(ENCODER_VARIABLE)
        graphs = [graph.path for graph in self.graphs] if self._options.disambiguate else []
        return with_contents([*self._options.cues, encoder, *graphs])

    @cached_property
    def annotators(self) -> list[Annotator]:
        if self._original:
            return self._original.annotators
        return [
            Annotator(
                with_current_text_rules(graph),
                linking,
                disambiguate=self._options.disambiguate,
                min_confidence=self._options.min_confidence,
                inner=self._inner,
                encoder=self._options.encoder,
                detector=detector,
            )
            for graph, linking, detector in zip(
                self.graphs, self._link_options, self._detectors, strict=True
            )
        ]

    def mentions(self, texts: Sequence[str]) -> list[list[MentionRecord]]:
        """Return each text's mentions from all the graphs, ordered by their start."""
        by_text: list[list[MentionRecord]] = [[] for _ in texts]
        for annotator, decisions in zip(self.annotators, self.decisions, strict=True):
            for mentions, found in zip(by_text, annotator(texts, decisions), strict=True):
                mentions += filter(self._is_wanted, found)
        return [sorted(mentions, key=lambda mention: mention["start"]) for mentions in by_text]

    def _is_wanted(self, mention: MentionRecord) -> bool:
        if mention.get("nested") and not self._options.nested:
            return False
        return not self._branches or any(branch.holds(mention) for branch in self._branches)

    def by_segment(self, examples: Sequence[Sequence[str]]) -> list[list[list[MentionRecord]]]:
        """Return, for each example, the mentions in each of its texts."""
        found = iter(self.mentions([text for texts in examples for text in texts]))
        return [[next(found) for _ in texts] for texts in examples]


_jobs, _jobs_with_decisions = Recent[LinkJob](), Recent[LinkJob]()


def open_job(graphs: Any, settings: Mapping[str, Any]) -> LinkJob:
    """Return a job, which is a recent call's if the settings and the files are the same."""
    settings = dict(settings)
    decisions = as_sources(settings.pop("decisions", ()))
    opened = [reopen_graph(graph, settings.get("language")) for graph in as_graph_list(graphs)]
    arguments = opened, settings, os.environ.get(ENCODER_VARIABLE)
    job = _jobs.get(arguments, lambda: LinkJob(opened, settings), LinkJob.files)
    if not decisions:
        return job
    return _jobs_with_decisions.get(
        (job, decisions), lambda: job.with_decisions(decisions), lambda _: with_contents(decisions)
    )


def join_segments(segments: list[list[MentionRecord]]) -> list[MentionRecord]:
    """Join the mentions of an example's texts. If it has several, each mention gets a `segment`."""
    if len(segments) > 1:
        for segment, mentions in enumerate(segments):
            for mention in mentions:
                mention["segment"] = segment
    return list(itertools.chain(*segments))
