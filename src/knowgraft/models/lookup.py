"""`lookup`: terms to the ids of a graph, or of a model that has learnt more names for them."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from knowgraft._support import options
from knowgraft._support.errors import KnowgraftError, LimitError, listing, unknown
from knowgraft._support.files.atomic import check_output
from knowgraft._support.files.cells import as_text
from knowgraft._support.report import in_silence, log, progress
from knowgraft.data.examples import Example
from knowgraft.data.options import DataOptions
from knowgraft.data.terms import read_terms
from knowgraft.data.writing import WRITERS
from knowgraft.data.writing.records import check_suffix
from knowgraft.graph import ids
from knowgraft.graph.opening import as_graph_list, open_graph
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.answers import TermAnswer, answers
from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.options import LookupOptions
from knowgraft.mapping.writing import marked_terms, write_answers, write_sssom
from knowgraft.models.load import load

_TERMS_AT_ONCE = 10_000


def lookup(
    terms: Any, graph: Any = None, *, model: Any = None, **settings: Any
) -> list[TermAnswer]:
    """An answer for each term: an id or None, a confidence, a reason and ranked candidates.

    `terms` is a string, which is one term, a list of them, a table or a `Path`. A row with `start`
    and `end` is a term inside its text. `graph` may also be what `open_index` gives.
    `settings` takes the fields of `LookupOptions` and of `DataOptions`.
    """
    return list(LookupJob(terms, graph, model, settings))


def lookup_to(
    out: str | Path,
    terms: Any,
    graph: Any = None,
    *,
    model: Any = None,
    to: str | None = None,
    force: bool = False,
    keep: bool = False,
    **settings: Any,
) -> None:
    """Stream `lookup` into a file, in the format that `to` names, or else its suffix.

    `to` is sssom, label-studio, brat, pubtator or mentions. `keep` adds the input's columns.
    """
    path, inputs = Path(out), [None if isinstance(terms, str) else terms, graph, model]
    if to not in (None, "sssom", *WRITERS):
        raise unknown("format", str(to), ["sssom", *WRITERS])
    if to == "sssom" and keep:
        raise KnowgraftError("SSSOM has fixed columns. Leave out --keep.")
    if to is None:
        check_suffix(path)
    check = check_output if to is None or to == "sssom" else WRITERS[to].check
    check(path, force, inputs=inputs)
    job = LookupJob(terms, graph, model, settings, keep)
    if to is None:
        write_answers(
            job.answered(), path, force, has_numbers=set(job.id_types) <= {int}, keep=keep
        )
    elif to == "sssom":
        write_sssom(job, job.graph.name, path, force)
    else:
        WRITERS[to].write(marked_terms(job.answered(), job.graph.name, keep), path, force)


def open_index(graph: Any, *, encoder: str | None = None, language: str = "en") -> TermIndex:
    """A graph's index, to pass to many calls of `lookup`. It is built on first use, and kept."""
    return TermIndex.open(open_graph(graph, language=language), encoder)


class LookupJob:
    """The terms are read twice: first to count them, and to find their faults before slow work."""

    def __init__(
        self, terms: Any, graph: Any, model: Any, settings: dict[str, Any], keep: bool = False
    ) -> None:
        self._options, self._reading = options.split(settings, LookupOptions, DataOptions)
        if (graph is None) == (model is None):
            raise KnowgraftError("Give either --graph or --model.")
        self._terms, self._keep = _plain_terms(terms), keep
        with in_silence():
            self.id_types = Counter(type(self._checked(example).id) for example in self._examples())
        self._index = _index(graph, model, self._options)
        self.graph = self._index.graph

    def __iter__(self) -> Iterator[TermAnswer]:
        return (answer for _, answer in self.answered())

    def answered(self) -> Iterator[tuple[Example, TermAnswer]]:
        examples, tally = iter(self._examples()), _Tally(self._index.graph)
        with progress("Looking up terms", self.id_types.total()) as advance:
            while batch := list(itertools.islice(examples, _TERMS_AT_ONCE)):
                found = answers(
                    self._index, batch, self._options.candidates, self._options.min_confidence
                )
                for example, answer in zip(batch, found, strict=True):
                    tally.add(example, answer)
                    yield example, answer
                advance(len(batch))
        tally.report()

    def _checked(self, example: Example) -> Example:
        start, end = example.marked[0]
        if end - start > self._options.max_characters:
            where = example.where or f"Term {example.id}"
            raise LimitError(
                f"{where}: a term of {end - start:,} characters is past the limit of "
                f"{self._options.max_characters:,}. To find the terms in a text, use `link`. "
                "Otherwise raise --max-characters."
            )
        return example

    def _examples(self) -> Iterable[Example]:
        if isinstance(self._terms, tuple):
            return self._terms
        return read_terms(self._terms, self._reading, self._keep)


def _plain_terms(terms: Any) -> Any:
    """A term, a list or a column of them as a tuple of examples. Files and tables stay as given."""
    if isinstance(terms, str):
        terms = [terms]
    elif hasattr(terms, "tolist"):  # a column of numpy or pandas
        terms = terms.tolist()
    elif isinstance(terms, Iterator | tuple):
        terms = list(terms)
    if not isinstance(terms, list) or not all(
        isinstance(t, str | float | int | None) for t in terms
    ):
        return terms
    texts = [term if isinstance(term, str) else as_text(term) for term in terms]
    return tuple(Example(id, (text,), marked=((0, len(text)),)) for id, text in enumerate(texts))


def _index(graph: Any, model: Any, chosen: LookupOptions) -> TermIndex:
    if isinstance(graph, TermIndex):
        return graph
    graphs = as_graph_list(graph)
    if model is not None:
        if isinstance(model, str | Path):
            model = load(model, lazy=True)
        if model.term_index:
            return model.term_index
        graphs = model.graphs
    if len(graphs) != 1:
        owner = "The model has" if graph is None else "There are"
        raise KnowgraftError(f"{owner} {len(graphs)} graphs. Name one to look in, with --graph.")
    return open_index(graphs[0], encoder=chosen.encoder, language=chosen.language)


class _Tally:
    """How the answers agree with the ids that the data gives, if it gives any."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph, self._labelled, self._right = graph, 0, 0
        self._nodes: dict[str, tuple[int, ...]] = {}
        self._lacking: Counter[str] = Counter()

    def add(self, example: Example, answer: TermAnswer) -> None:
        if not (example.label and (gold := example.label[0].ids)):
            return
        self._nodes |= {id: ids.resolve(self._graph, id) for id in gold if id not in self._nodes}
        self._lacking.update(id for id in gold if not self._nodes[id])
        node = self._graph.index(answer["answer"] or "")
        self._labelled += 1
        self._right += any(node in self._nodes[id] for id in gold)

    def report(self) -> None:
        if not any(self._nodes.values()):  # then the labels are something other than ids
            return
        log.info(
            f"Of {self._labelled:,} terms that come with ids, {self._right:,} got one of them."
        )
        if lacking := self._lacking:
            log.warning(
                f"{self._graph.name} lacks {len(lacking):,} of the data's ids, which are used "
                f"{lacking.total():,} times: {listing(id for id, _ in lacking.most_common())}."
            )
