"""The one relation that a text states from one marked span, the head, to another, the tail."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from statistics import fmean

from knowgraft._support.errors import listing
from knowgraft._support.files.table import plain_name
from knowgraft._support.report import log
from knowgraft.data.examples import Example
from knowgraft.data.target_spans import undirected
from knowgraft.tasks.base import Prediction, Scores
from knowgraft.tasks.classification import Classification
from knowgraft.tasks.marked import AboutSpans
from knowgraft.tasks.metrics import f_scores, set_scores

_UNRELATED = "norelation norel other none na nota unrelated negative false no".split()
_ANY_HEAD, _ANY_TAIL = "it", "that"
_WORDS_BESIDE = 3
_MOST_READ = 400  # characters on either side of the head


class RelationClassification(AboutSpans, Classification):
    spans = 2
    metrics = ("f1", "macro_f1", "accuracy")

    def is_relation(self, label: str) -> bool:
        """False for a label that says that the spans are not related."""
        is_binary = sorted(self.labels[:3]) == ["0", "1"]
        return plain_name(label) not in _UNRELATED and not (is_binary and label == "0")

    def announce_unrelated(self) -> None:
        """The scores and `extract` depend on it, and only the labels' names tell."""
        if unrelated := [label for label in self.labels if not self.is_relation(label)]:
            log.info(f"Taken as unrelated, and left out of F1: {listing(unrelated)}.")
        elif len(self.labels) > 2 and all(own.lstrip("-").isdecimal() for own in self.labels):
            log.warning(
                "The labels are bare numbers, so none is taken as unrelated, and f1 is the "
                "accuracy. If one means that, call it no_relation."
            )
        else:
            log.info("No label is taken as unrelated, so f1 is the accuracy.")

    def wording(self, example: Example) -> tuple[str, ...]:
        """The words around the pair, with a pronoun as the head to show direction; the tail."""
        if not example.marked:
            return example.texts * 2
        text, (head, tail) = example.texts[0], example.marked
        start, end = min(head[0], tail[0]), max(head[1], tail[1])
        before = text[max(start - _MOST_READ, 0) : start].split()[-_WORDS_BESIDE:]
        after = text[end : end + _MOST_READ].split()[:_WORDS_BESIDE]
        inner = text[start : head[0]][-_MOST_READ:], _ANY_HEAD, text[head[1] : end][:_MOST_READ]
        return " ".join(" ".join([*before, *inner, *after]).split()), text[slice(*tail)]

    def stand_in(self, example: Example) -> Example:
        text = f"{_ANY_HEAD} {example.texts[0]} {_ANY_TAIL}"
        marked = (0, len(_ANY_HEAD)), (len(text) - len(_ANY_TAIL), len(text))
        return replace(example, texts=(text,), marked=marked)

    def score(self, examples: Sequence[Example], predictions: Sequence[Prediction]) -> Scores:
        """`f1` is TACRED's measure, and `macro_f1` SemEval's. Neither counts unrelated pairs."""
        pairs = [(e.label, p.answer) for e, p in zip(examples, predictions, strict=True)]
        by_label = set_scores([[gold] for gold, _ in pairs], [[said] for _, said in pairs])
        relations = {label: undirected(label) for label in by_label["per_class"]}
        right: Counter[str] = Counter()
        answered: Counter[str] = Counter()
        wanted: Counter[str] = Counter()
        for (gold, said), count in Counter(pairs).items():
            answered[relations[said]] += count * self.is_relation(said)
            wanted[relations[gold]] += count * self.is_relation(gold)
            right[relations[gold]] += count * (gold == said and self.is_relation(gold))
        each = [f_scores(right[name], answered[name], wanted[name])["f1"] for name in +wanted]
        return f_scores(right.total(), answered.total(), wanted.total()) | {
            "macro_f1": fmean(each or [0]),
            "accuracy": by_label["f1"],
            "per_class": by_label["per_class"],
        }
