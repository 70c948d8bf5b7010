"""Classify each pair of mentions with a relation model, and gather the distinct facts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from knowgraft._support.batching import batched
from knowgraft._support.report import log
from knowgraft.data import pairing, target_spans
from knowgraft.data.examples import Example, Span
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.annotator import Annotator
from knowgraft.linking.linker import Linker
from knowgraft.linking.mentions import LinkOptions, MentionRecord, describe
from knowgraft.models.extracting.facts import ExtractedFact, has_fact
from knowgraft.models.extracting.options import ExtractOptions
from knowgraft.models.model import Model
from knowgraft.tasks.base import Prediction
from knowgraft.tasks.relation import RelationClassification

_BATCH_SIZE = 512  # even, so that both directions of a pair share a batch


class _MentionPair(NamedTuple):
    example: Example
    document: str
    head: MentionRecord
    tail: MentionRecord

    def swapped(self) -> "_MentionPair":
        example = replace(self.example, marked=self.example.marked[::-1])
        return _MentionPair(example, self.document, self.tail, self.head)


class FactExtractor:
    def __init__(
        self,
        model: Model,
        task: RelationClassification,
        graph: KnowledgeGraph,
        options: ExtractOptions,
    ) -> None:
        self.model, self.task, self.graph, self.options = model, task, graph, options
        linking = LinkOptions(
            categories=False, linker="approximate" if options.approximate else "exact"
        )
        self.annotator, self.linker = Annotator(graph, linking), Linker(graph, linking)
        self.has_directed_labels = any(map(target_spans.is_backwards, task.labels))
        self.has_unrelated_label = not all(map(task.is_relation, task.labels))
        self.found: dict[tuple[str, str, str], ExtractedFact] = {}
        self.counts: Counter[str] = Counter()
        if not self.has_unrelated_label:
            log.warning(
                "The model has no label for unrelated pairs, so it relates every pair. Train it "
                f"with some labelled {pairing.NO_RELATION}, or raise --min-confidence."
            )

    def read(self, documents: Iterable[Example], max_sentences: int) -> None:
        pairs = (pair for document in documents for pair in self._pairs(document, max_sentences))
        for batch in batched(pairs, _BATCH_SIZE):
            predictions = self.model.stream([pair.example for pair in batch])
            answers = list(zip(batch, predictions, strict=True))
            if not (self.has_unrelated_label or self.has_directed_labels):  # keep one direction
                both_ways = batched(answers, 2)
                answers = [max(both, key=lambda item: _probability(item[1])) for both in both_ways]
            for pair, prediction in answers:
                if self.task.is_relation(prediction.answer):
                    self._add(pair, prediction)

    def facts(self) -> list[ExtractedFact]:
        facts = sorted(self.found.values(), key=lambda fact: -fact["confidence"])
        known, counts = sum(fact["known"] for fact in facts), self.counts
        log.info(
            f"{counts['texts']:,} texts, {counts['mentions']:,} mentions and {counts['pairs']:,} "
            f"ordered pairs gave {len(facts) - known:,} new facts, and {known:,} that "
            f"{self.graph.name} has."
        )
        if counts["unread"]:
            log.warning(
                "Only each row's first text is read. To join several columns, repeat --text-column."
            )
        return [fact for fact in facts if self.options.known or not fact["known"]]

    def _pairs(self, document: Example, max_sentences: int) -> Iterator[_MentionPair]:
        text, mentions = document.texts[0], self._mentions(document)
        spans = [Span(m["start"], m["end"], ids=m["id"]) for m in mentions]
        self.counts.update(texts=1, mentions=len(mentions), unread=len(document.texts[1:]))
        for pair in pairing.nearby_pairs(text, spans, max_sentences, document.where):
            head, tail = (mentions[member] for member in pair.members)
            # Labels such as Cause-Effect(e2,e1) were learnt with e1 first in the text.
            is_in_order = head["start"] < tail["start"] or not self.has_directed_labels
            if is_in_order and head["id"] != tail["id"]:
                self.counts["pairs"] += 1
                example = pair.example(document, text, spans)
                yield _MentionPair(example, str(document.id), head, tail)

    def _mentions(self, document: Example) -> Sequence[MentionRecord]:
        text = document.texts[0]
        if document.mentions is None:
            return self.annotator([text])[0]
        given = [mention for mention in document.mentions if not mention.get("segment")]
        return [describe(mention, text, self.graph) for mention in self.linker.adopt(text, given)]

    def _add(self, pair: _MentionPair, prediction: Prediction) -> None:
        if target_spans.is_backwards(prediction.answer):
            pair = pair.swapped()
        example, document, head, tail = pair
        probability = _probability(prediction)
        confidence = round(probability * head["confidence"] * tail["confidence"], 4)
        if confidence < self.options.min_confidence:
            return
        triple = head["id"], target_spans.undirected(prediction.answer), tail["id"]
        earlier = self.found.get(triple)
        if earlier and earlier["confidence"] >= confidence:
            earlier["count"] += 1
            return
        self.found[triple] = {
            "head": triple[0],
            "relation": triple[1],
            "tail": triple[2],
            "head_name": head["candidates"][0]["label"],
            "tail_name": tail["candidates"][0]["label"],
            "known": earlier["known"] if earlier else has_fact(self.graph, *triple),
            "count": earlier["count"] + 1 if earlier else 1,
            "confidence": confidence,
            "probability": round(probability, 4),
            "document": document,
            "evidence": target_spans.tagged(example),
            "head_start": head["start"],
            "head_end": head["end"],
            "tail_start": tail["start"],
            "tail_end": tail["end"],
        }


def _probability(prediction: Prediction) -> float:
    return prediction.probabilities[prediction.answer]
