"""The one relation that a text states from one marked span, the head, to another, the tail."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache
from statistics import fmean

from knowgraft._support.errors import listing
from knowgraft._support.files.table import plain_name
from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.data.target_spans import undirected
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.classification import Classification
from knowgraft.tasks.marked_spans import MarkedSpanTask
from knowgraft.tasks.metrics import f_scores, set_scores

_UNRELATED = [
    {"norelation", "norel", "unrelated", "notrelated", "nota"},
    {"none", "na"},
    {"false", "no"},
    {"other"},
    {"negative"},
]
"""Names for "not related", the plainest first. Beside a plainer one, a name is a relation's."""
_ANY_HEAD, _ANY_TAIL = "it", "that"
_CONTEXT_WORDS = 3
_MAX_CHARACTERS = 400  # on either side of the head


@lru_cache(1024)
def _unrelated_names(labels: tuple[str, ...]) -> set[str]:
    names = set(map(plain_name, labels))
    if "positive" in names and len(names) > 2:  # these are polarities
        names.discard("negative")
    return next((group for group in _UNRELATED if group & names), set())


class RelationClassification(MarkedSpanTask, Classification):
    spans = 2
    metrics = ("f1", "macro_f1", "accuracy")

    def is_relation(self, label: str) -> bool:
        """Return False for a label that says that the spans are not related."""
        is_binary = sorted(self.labels[:3]) == ["0", "1"]
        unrelated = _unrelated_names((*self.labels, label))
        return plain_name(label) not in unrelated and not (is_binary and label == "0")

    def log_unrelated_labels(self) -> None:
        """Log which labels are taken to mean "not related".

        The scores and `extract` depend on this, and it is guessed from the labels' names.
        """
        if unrelated := [label for label in self.labels if not self.is_relation(label)]:
            log.info(
                "These labels are taken to mean no relation, and are left out of F1: "
                f"{listing(unrelated)}."
            )
        elif len(self.labels) > 2 and all(label.lstrip("-").isdecimal() for label in self.labels):
            log.warning(
                "The labels are bare numbers, so none is taken as unrelated, and f1 is the "
                "accuracy. If one of them means no relation, rename it no_relation."
            )
        else:
            log.info("No label is taken as unrelated, so f1 is the accuracy.")

    def wording(self, example: Example) -> tuple[str, ...]:
        """Return the words around the pair, and the tail.

        The head is replaced by a pronoun, which shows the direction.
        """
        if not example.marked:
            return example.texts * 2
        text = example.texts[0]
        head, tail = example.marked
        start, end = min(head[0], tail[0]), max(head[1], tail[1])
        before = text[max(start - _MAX_CHARACTERS, 0) : start].split()[-_CONTEXT_WORDS:]
        after = text[end : end + _MAX_CHARACTERS].split()[:_CONTEXT_WORDS]
        before += text[start : head[0]][-_MAX_CHARACTERS:].split()
        after = text[head[1] : end][:_MAX_CHARACTERS].split() + after
        return " ".join([*before, _ANY_HEAD, *after]), text[slice(*tail)]

    def stand_in(self, example: Example) -> Example:
        text = f"{_ANY_HEAD} {example.texts[0]} {_ANY_TAIL}"
        marked = (0, len(_ANY_HEAD)), (len(text) - len(_ANY_TAIL), len(text))
        return replace(example, texts=(text,), marked=marked)

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        """Score `f1` as TACRED does, and `macro_f1` as SemEval does: without unrelated pairs."""
        pairs = [(e.label, p.answer) for e, p in zip(examples, predictions, strict=True)]
        by_label = set_scores([[gold] for gold, _ in pairs], [[answer] for _, answer in pairs])
        relations = {label: undirected(label) for label in by_label["per_class"]}
        right: Counter[str] = Counter()
        answered: Counter[str] = Counter()
        wanted: Counter[str] = Counter()
        for (gold, answer), count in Counter(pairs).items():
            answered[relations[answer]] += count * self.is_relation(answer)
            wanted[relations[gold]] += count * self.is_relation(gold)
            right[relations[gold]] += count * (gold == answer and self.is_relation(gold))
        f1s = [f_scores(right[name], answered[name], wanted[name])["f1"] for name in +wanted]
        return f_scores(right.total(), answered.total(), wanted.total()) | {
            "macro_f1": fmean(f1s or [0]),
            "accuracy": by_label["f1"],
            "per_class": by_label["per_class"],
        }
