"""Look up many terms, a batch at a time."""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np

from knowgraft._support.batching import batched
from knowgraft._support.errors import LimitError, listing
from knowgraft._support.options import split
from knowgraft._support.report import log, progress
from knowgraft._support.reuse import Recent, with_contents
from knowgraft.data.corpus import Corpus, column_texts, rereadable
from knowgraft.data.examples import Example
from knowgraft.data.options import DataOptions
from knowgraft.data.results import Pairs, ResultStream
from knowgraft.data.terms import read_terms
from knowgraft.graph import ids
from knowgraft.graph.decisions import Decisions, decision_files, read_decisions
from knowgraft.graph.hierarchy import children
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.mapping.answers import TermAnswer
from knowgraft.mapping.decided import decided_answers
from knowgraft.mapping.index import TermIndex
from knowgraft.mapping.options import LookupOptions
from knowgraft.mapping.writing import AnswerWriter
from knowgraft.scoring.encoder_config import DEFAULT_SENTENCE_ENCODER, MULTILINGUAL_SENTENCE_ENCODER
from knowgraft.text.language_detection import detect_language

_BATCH_TERMS, _LANGUAGE_SAMPLE = 10_000, 300
_restricted, _decisions = Recent[TermIndex](), Recent[Decisions]()


def look_up_terms(
    terms: Any,
    open_index: Callable[[LookupOptions], TermIndex],
    settings: Mapping[str, Any],
    keep: bool,
) -> ResultStream[TermAnswer]:
    """Check the options and the terms, then open the index, and return a stream of the answers."""
    settings = dict(settings)
    sample = settings.pop("sample", None)
    options, reading = split(settings, LookupOptions, DataOptions)
    corpus = open_terms(terms, reading, options.max_characters, keep).sample(sample)
    index, decisions = _prepare(open_index(options), options)
    writer = AnswerWriter([index.graph.name], corpus.has_integer_ids, index.graph)
    return ResultStream(_answer_batches(corpus, index, options, decisions), writer)


def _prepare(index: TermIndex, options: LookupOptions) -> tuple[TermIndex, Decisions]:
    """Return the restricted index and the decisions, which may be those of a recent call."""
    graph, limits, given = index.graph, (options.under, options.leaves), options.decisions
    if any(limits):
        index = _restricted.get((index, limits), partial(restrict, index, *limits))
    read = partial(read_decisions, given, graph)
    return index, _decisions.get(
        (graph, given), read, lambda _: with_contents(decision_files(given))
    )


def restrict(index: TermIndex, under: Sequence[str], leaves: bool) -> TermIndex:
    """Limit an index to the nodes at or below some ids or names, or to leaves, or to both."""
    if not under and not leaves:
        return index
    graph = index.graph
    nodes = np.arange(len(graph))
    if under:
        roots = [ids.find_one([graph], name, "--under")[1] for name in under]
        below = [id for root in roots for id in graph.descendants(root)]
        nodes = np.unique(graph.indices([*roots, *below]))
    if leaves:
        nodes = np.delete(nodes, children(graph, nodes, cap=2)[0])
    return index.restricted_to(nodes)


def open_terms(terms: Any, reading: DataOptions, max_characters: int, keep: bool) -> Corpus:
    terms = [terms] if isinstance(terms, str) else rereadable(terms)
    texts = column_texts(terms)
    if texts is not None:
        examples = [Example(n, (text,), marked=((0, len(text)),)) for n, text in enumerate(texts)]

    def read() -> Iterator[Example]:
        for example in read_terms(terms, reading, keep) if texts is None else examples:
            _check_length(example, max_characters)
            yield example

    return Corpus(read)


def _check_length(example: Example, max_characters: int) -> None:
    start, end = example.marked[0]
    if end - start > max_characters:
        where = example.where or f"Term {example.id}"
        raise LimitError(
            f"{where}: a term of {end - start:,} characters is past the limit of "
            f"{max_characters:,}. To find the terms in a text, use `link`. "
            "Otherwise raise --max-characters."
        )


def _answer_batches(
    corpus: Corpus, index: TermIndex, options: LookupOptions, decisions: Decisions
) -> Pairs[TermAnswer]:
    agreement = _GoldAgreement(index.graph)
    with progress("Looking up terms", corpus.size) as advance:
        for number, batch in enumerate(batched(corpus, _BATCH_TERMS)):
            if number == 0 and options.encoder is None:
                _note_other_language(batch, index)
            found = decided_answers(
                index, batch, options.candidates, options.min_confidence, decisions
            )
            for example, answer in zip(batch, found, strict=True):
                agreement.add(example, answer)
                yield example, answer
            advance(len(batch))
    agreement.report()


def _note_other_language(examples: list[Example], index: TermIndex) -> None:
    """Suggest a multilingual encoder where the terms are not in the language of an English one."""
    if index.encodings is None or index.encoder != DEFAULT_SENTENCE_ENCODER:
        return
    sample = examples[:: len(examples) // _LANGUAGE_SAMPLE + 1]
    if language := detect_language([one.texts[0][slice(*one.marked[0])] for one in sample]):
        log.warning(
            f"The terms seem to be in the language {language!r}, but the encoder reads only "
            f"English. Try --encoder {MULTILINGUAL_SENTENCE_ENCODER}."
        )


class _GoldAgreement:
    """A count of the answers that agree with the data's gold ids, if it has any."""

    def __init__(self, graph: KnowledgeGraph) -> None:
        self._graph = graph
        self._labelled = self._correct = 0
        self._nodes: dict[str, tuple[int, ...]] = {}
        self._unknown_ids: Counter[str] = Counter()

    def add(self, example: Example, answer: TermAnswer) -> None:
        if not (example.label and (gold := example.label[0].ids)):
            return
        self._nodes |= {id: ids.resolve(self._graph, id) for id in gold if id not in self._nodes}
        self._unknown_ids.update(id for id in gold if not self._nodes[id])
        node = self._graph.index(answer["answer"] or "")
        self._labelled += 1
        self._correct += any(node in self._nodes[id] for id in gold)

    def report(self) -> None:
        if not any(self._nodes.values()):  # then the labels are something other than ids
            return
        log.info(
            f"Of {self._labelled:,} terms that come with ids, {self._correct:,} got one of them as "
            "the answer."
        )
        if unknown := self._unknown_ids:
            log.warning(
                f"{self._graph.name} lacks {len(unknown):,} of the data's ids, which are used "
                f"{unknown.total():,} times: {listing(id for id, _ in unknown.most_common())}."
            )
