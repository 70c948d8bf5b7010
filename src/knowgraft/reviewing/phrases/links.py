"""The outermost mentions in a sample, as `link` finds them."""

from array import array
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from knowgraft._support.batching import batched_by_weight
from knowgraft._support.report import progress
from knowgraft._support.workers import map_in_workers
from knowgraft.graph.store import KnowledgeGraph
from knowgraft.linking.approximate.linker import CHARACTERS_PER_BATCH, TEXTS_PER_BATCH
from knowgraft.linking.link import LinkJob
from knowgraft.linking.mentions import MentionRecord
from knowgraft.reviewing.phrases.sample import Sample

MAX_CANDIDATES = 5


class Links(NamedTuple):
    """Arrays with a row for each mention, in the order of the sample's text."""

    starts: np.ndarray
    ends: np.ndarray
    confidence: np.ndarray
    nodes: np.ndarray
    """(mentions, MAX_CANDIDATES), likeliest first, and -1 where there are fewer."""
    priors: np.ndarray
    """Of the same shape, and 0 where there are fewer."""

    @classmethod
    def of(
        cls, sample: Sample, found: Iterable[Sequence[MentionRecord]], graph: KnowledgeGraph
    ) -> "Links":
        """Collect the mentions that were found in each of the sample's passages."""
        spans, confidence, nodes, priors = array("q"), array("d"), array("q"), array("d")
        for origin, mentions in zip(sample.starts, found, strict=True):
            for mention in mentions:
                candidates = mention["candidates"][:MAX_CANDIDATES]
                missing = MAX_CANDIDATES - len(candidates)
                spans.extend([origin + mention["start"], origin + mention["end"]])
                confidence.append(mention["confidence"])
                nodes.extend([graph.index(one["id"]) or 0 for one in candidates] + [-1] * missing)
                priors.extend([one["score"] for one in candidates] + [0] * missing)
        starts, ends = np.array(spans).reshape(-1, 2).T
        tables = (np.array(values).reshape(-1, MAX_CANDIDATES) for values in (nodes, priors))
        return cls(starts, ends, np.array(confidence), *tables)


def link_sample(sample: Sample, job: LinkJob, workers: int) -> Links:
    def mentions() -> Iterator[list[MentionRecord]]:
        texts = (passage.text for passage in sample.passages)
        batches = batched_by_weight(texts, len, CHARACTERS_PER_BATCH, TEXTS_PER_BATCH)
        with progress("Linking", len(sample.passages)) as advance:
            for found in map_in_workers(job.mentions, batches, workers):
                yield from found
                advance(len(found))

    return Links.of(sample, mentions(), job.graphs[0])
