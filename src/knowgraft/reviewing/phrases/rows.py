"""`phrases`: list the phrases of a corpus whose decision would change most."""

import operator
from collections.abc import Iterable, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import Any, TypeVar

from knowgraft._support.batching import batched_by_weight
from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files.download import local_path
from knowgraft._support.options import split
from knowgraft._support.report import log, without_warnings
from knowgraft._support.workers import check_count
from knowgraft.data.corpus import Corpus, open_corpus, rereadable
from knowgraft.data.options import DataOptions
from knowgraft.graph.decisions import Decisions, decision_files, read_decisions
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.link import LinkJob
from knowgraft.mapping.lookup import open_terms
from knowgraft.mapping.options import LookupOptions
from knowgraft.reviewing.phrases import terms as columns
from knowgraft.reviewing.phrases.links import MAX_CANDIDATES, link_sample
from knowgraft.reviewing.phrases.nearest import NodeFinder
from knowgraft.reviewing.phrases.options import PhraseOptions
from knowgraft.reviewing.phrases.ranking import PhraseRanker, Ranked
from knowgraft.reviewing.phrases.sample import Occurrence, Passage, Sample, passages_of
from knowgraft.reviewing.phrases.sheet import PhraseRow, Phrases, check_sheet
from knowgraft.reviewing.phrases.words import Words

T = TypeVar("T")
_EXAMPLES, _EXAMPLES_TRIED = 3, 30
_BATCH_CHARACTERS, _BATCH_TEXTS = 2_000_000, 50_000


def phrases(
    data: Any,
    graph: Any,
    *,
    count: int = 200,
    decisions: Any = (),
    terms: bool | None = None,
    ask: str | None = None,
    ask_model: str | None = None,
    language: str | Sequence[str] | None = None,
    text_columns: str | Sequence[str] = (),
    workers: int = 1,
    **options: Any,
) -> Phrases:
    """List the phrases whose decision would change most: doubtful links, and unlinked phrases.

    Args:
        data: Raw texts or terms, as a list, a pandas column, a table or the path of a file.
        graph: A graph, its folder or its source file.
        count: The most phrases to list.
        decisions: Earlier decisions, as `link` takes them. Their phrases are passed over.
        terms: Take each text as one term, as `lookup` does. By default, a column called `term` is
            taken so, and so are texts of very few words.
        ask: The URL of a chat-completions server. Its model then decides each row, and is sent the
            phrase, its examples and its candidates. Without this, nothing is sent anywhere.
        ask_model: The name of the model on that server.
        language: The language or languages of a graph that is built from its source.
        text_columns: The column of a table that holds the text. Several are joined.
        workers: How many processes share the linking.
        **options: `approximate`, `encoder` and `under`, as `link` takes them, and the data options.

    Returns:
        A list with a dict for each phrase, the most valuable first. It has `phrase`, `count`,
            `proposed`, `name`, `alternatives`, `examples`, `parent` and an empty `decision`. The
            list also has `to_pandas()` and `save()`.
    """
    options |= {"count": count, "terms": terms, "language": language, "text_columns": text_columns}
    options |= {"ask": ask, "ask_model": ask_model}
    chosen, reading = split(options, PhraseOptions, DataOptions)
    check_count(workers)
    if len(graphs := as_graph_list(graph)) != 1:
        raise KnowgraftError(f"Expected one graph to list phrases for, not {len(graphs)}.")
    inputs, data = _inputs(data, graph, decisions), rereadable(data)
    are_terms, corpus = _open(data, reading, chosen.terms)
    with _reviewer(chosen) as reviewer:
        opened = open_graph(graphs[0], language=chosen.language)
        decided = read_decisions(decisions, opened)
        rows = _list_rows(corpus, are_terms, opened, decided, chosen, workers)
        if reviewer:
            reviewer.decide(rows, opened)
    return Phrases(rows, inputs)


def _reviewer(options: PhraseOptions) -> AbstractContextManager[Any]:
    if options.ask is None or options.ask_model is None:
        return nullcontext()
    from knowgraft.reviewing.phrases.asking import open_reviewer  # httpx is slow to import

    return open_reviewer(options.ask, options.ask_model)


def _list_rows(
    corpus: Corpus,
    are_terms: bool,
    opened: KnowledgeGraph,
    decided: Decisions,
    chosen: PhraseOptions,
    workers: int,
) -> list[PhraseRow]:
    def read() -> Iterable[Passage]:
        return columns.term_passages(corpus) if are_terms else passages_of(corpus, opened)

    shared = {"under": chosen.under, "decisions": decided}
    linking = {"approximate": chosen.approximate, "encoder": chosen.encoder}
    job = LinkJob(opened, {**shared, **linking, "nested": False, "assertions": False})
    sample, finder = Sample(read()), NodeFinder(job, shared)
    if are_terms:
        ranked = columns.rank_terms(sample, finder, decided, chosen.count)
    else:
        links = link_sample(sample, job, workers)
        ranked = PhraseRanker(sample, links, finder, decided).rank(chosen.count)
    if not sample.is_whole:
        with without_warnings():
            ranked = _recounted(ranked, read(), decided, are_terms)
    return [_row(one, sample, opened) for one in ranked]


def phrases_to(
    out: str | Path, data: Any, graph: Any, *, force: bool = False, **options: Any
) -> Phrases:
    """Write `phrases` to a .csv or .xlsx file, which is checked before any work. Return them."""
    check_sheet(Path(out), force, _inputs(data, graph, options.get("decisions")))
    found = phrases(data, graph, **options)
    found.save(out, force=force)
    return found


def _inputs(data: Any, graph: Any, decisions: Any) -> list[Any]:
    graphs = [one.path if isinstance(one, KnowledgeGraph) else one for one in as_graph_list(graph)]
    return [data, *graphs, *decision_files(decisions)]


def _open(data: Any, reading: DataOptions, terms: bool | None) -> tuple[bool, Corpus]:
    """Return whether the data is a column of terms, and its examples."""
    if not (terms or (terms is None and columns.has_term_column(data, reading))):
        corpus = open_corpus(data, reading)
        if terms is False or not columns.look_like_terms(corpus):
            return False, corpus
    if terms is None:
        log.info("Each text is taken as one term. To find phrases inside them, pass --no-terms.")
    given = local_path(data) if isinstance(data, str) else data
    return True, open_terms(given, reading, LookupOptions.max_characters, keep=False)


def _recounted(
    ranked: list[Ranked], passages: Iterable[Passage], decisions: Decisions, are_terms: bool
) -> list[Ranked]:
    """Replace the counts in the sample by those in the whole corpus."""
    counts = [0] * len(ranked)
    texts = (passage.text for passage in passages)
    for batch in batched_by_weight(texts, len, _BATCH_CHARACTERS, _BATCH_TEXTS):
        if are_terms:
            found = columns.count_terms([one.phrase for one in ranked], batch, decisions)
        else:
            words = Words("\n\n".join(batch), decisions.keys)
            found = [len(words.find(one.phrase)) for one in ranked]
        counts = [*map(operator.add, counts, found)]
    return [one._replace(occurrences=count) for one, count in zip(ranked, counts, strict=True)]


def _row(ranked: Ranked, sample: Sample, graph: KnowledgeGraph) -> PhraseRow:
    nearest = ranked.nearest
    proposed, parent = nearest.nodes[0] if nearest.fits else None, nearest.parent(graph)
    others = [n for n in dict.fromkeys([parent, *nearest.nodes]) if n not in (None, proposed)]
    first, above = (None if node is None else graph.entity(node) for node in (proposed, parent))
    alternatives = map(graph.entity, others[: MAX_CANDIDATES - 1])
    return {
        "phrase": ranked.phrase,
        "count": ranked.occurrences,
        "proposed": first.id if first else None,
        "name": first.label if first else None,
        "alternatives": [{"id": node.id, "name": node.label} for node in alternatives],
        "examples": _examples(ranked.spans, sample),
        "decision": None,
        "decided_by": None,
        "parent": above.id if above else None,
        "parent_name": above.label if above else None,
    }


def _examples(spans: list[list[int]], sample: Sample) -> list[Occurrence]:
    """Choose a few occurrences that differ, from all over the corpus."""
    distinct: dict[tuple[str, str, str], Occurrence] = {}
    for span in _spread(spans, _EXAMPLES_TRIED):
        one = sample.occurrence(*span)
        distinct.setdefault((one["left"], one["text"], one["right"]), one)
    return _spread(list(distinct.values()), _EXAMPLES)


def _spread(items: list[T], most: int) -> list[T]:
    most = min(most, len(items))
    return [items[step * len(items) // most] for step in range(most)]
