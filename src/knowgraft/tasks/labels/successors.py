"""Bring labelled examples up to date with a graph that has merged or retired their labels."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.graph.releases import Release

Successors = Mapping[str, str | None]
"""For each outdated label, today's label, or None if it was retired or split."""


def label_successors(release: Release, labels: Iterable[str]) -> Successors:
    """Find the labels that are outdated ids. A number counts only in the graph's own spelling."""
    ids = (label for label in labels if not label.isdecimal() or release.is_exact(label))
    return {id: successor for id in ids if (successor := release.current_id(id)) != id}


def with_successors(examples: Sequence[Example], successors: Successors) -> list[Example]:
    """Rewrite merged labels, and leave out retired ones, with any example that has no other."""
    kept, counts = [], Counter[str]()
    for example in examples:
        is_single = isinstance(example.label, str)
        old = [example.label] if is_single else list(example.label or ())
        counts.update(label for label in old if label in successors)
        new = tuple(dict.fromkeys(filter(None, (successors.get(name, name) for name in old))))
        if successors.keys().isdisjoint(old):
            kept.append(example)
        elif new:
            kept.append(replace(example, label=new[0] if is_single else new))
    if merged := [f"{label} as {successors[label]}" for label in counts if successors[label]]:
        log.info(
            "The graph has replaced some labels, which are read as their successors: "
            f"{listing(merged)}."
        )
    if retired := [f"{label} ({n:,})" for label, n in counts.items() if not successors[label]]:
        if not kept:
            raise KnowgraftError(f"The graph has retired every label: {listing(retired)}.")
        log.warning(
            f"The graph has retired or split these labels, which are left out: {listing(retired)}. "
            "`graph migrate` lists the ids to consider in their place."
        )
    return kept
