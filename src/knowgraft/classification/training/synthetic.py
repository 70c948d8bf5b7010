"""Examples that nobody labelled: from the graph's own text, or from what a model has learnt."""

import random
from collections.abc import Collection, Sequence

from knowgraft.classification.classifier import Classifier
from knowgraft.classification.decoding import chances, portions
from knowgraft.classification.zero_shot import Entries
from knowgraft.data.examples import Example
from knowgraft.graph.descriptions import sentences
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.predictor import predict_in_batches
from knowgraft.network.protocol import Predictor
from knowgraft.tasks.labelling import Labelling
from knowgraft.text.ngrams import WORD

_MOST_GRAPH_EXAMPLES = 5000
_SURE_SHARE = 0.3
_WORDS_TRIED, _NAMES_TRIED, _TELLING_WORDS, _WORDS_IN_A_TEXT = 6000, 1000, 20, 4
_MOST_FOR_A_LABEL = 16


def graph_examples(classifier: Classifier, seed: int) -> list[Example]:
    """Each name and each sentence of a definition, as an example of its label."""
    assert classifier.scheme is not None
    task, entries = classifier.task, Entries.of(classifier.scheme)
    pairs = [
        (text, task.labels[label])
        for label, entry in zip(*entries.members.nonzero(), strict=True)
        for text in (*entries.names[entry], *sentences(entries.definitions[entry]))
    ]
    return _examples(task, random.Random(seed).sample(pairs, min(len(pairs), _MOST_GRAPH_EXAMPLES)))


def self_labelled(classifier: Classifier, texts: Sequence[Example]) -> list[Example]:
    """The texts that a classifier with no network is surest of, among those given each label."""
    by_label: dict[int, list[tuple[float, str]]] = {}
    for part in portions(classifier, len(texts)):
        baseline_outputs = classifier.baseline_outputs(
            [text.texts for text in texts[part]], cached=True
        )
        shares = chances(classifier, classifier.rest_logits(baseline_outputs, classifier.weights))
        for text, own in zip(texts[part], shares, strict=True):
            by_label.setdefault(own.argmax(), []).append((own.max(), text.texts[0]))
    pairs = [
        (text, classifier.task.labels[label])
        for label, own in by_label.items()
        for _, text in sorted(own, reverse=True)[: round(_SURE_SHARE * len(own))]
    ]
    return _examples(classifier.task, pairs)


def reminders(
    earlier: Predictor, task: Labelling, absent: Collection[str], new: Sequence[Example], seed: int
) -> list[Example]:
    """Stand-ins for the examples of `absent` labels, which a model folder does not hold.

    They are made of the words that the model most ties to each. New examples are jumbled too,
    or a jumble of words would itself come to mean an old label.
    """
    draw, words = random.Random(seed), _vocabulary(earlier.info)
    sides = earlier.info.texts or 1
    ranked: dict[str, list[tuple[float, str]]] = {label: [] for label in absent}
    alone = [task.stand_in(Example(number, (word,) * sides)) for number, word in enumerate(words)]
    for word, said in zip(words, predict_in_batches(earlier, alone), strict=True):
        for label in ranked.keys() & said.probabilities.keys():
            ranked[label].append((said.probabilities[label], word))
    present = {name for example in new for name in task.classes(example)}
    each = min(_MOST_FOR_A_LABEL, max(2, len(new) // max(len(present), 1)))
    pairs = []
    for label, found in ranked.items():
        telling = [word for _, word in sorted(found, reverse=True)[:_TELLING_WORDS]] or [label]
        pairs += [(" ".join(draw.choices(telling, k=_WORDS_IN_A_TEXT)), label) for _ in range(each)]
    jumbled = []
    for number, example in enumerate(draw.sample(new, min(len(new), len(pairs)))):
        own = [WORD.findall(text) for text in example.texts]
        texts = tuple(" ".join(draw.sample(side, len(side))) for side in own)
        jumbled.append(task.stand_in(Example(f"jumbled {number}", texts, example.label)))
    return [*_examples(task, pairs, sides), *jumbled]


def _vocabulary(info: ModelInfo) -> list[str]:
    """A tokenizer's early words are its commonest. The graphs' names are words to the model too."""
    tokenizer = info.tokens.tokenizer
    pieces = (tokenizer.decode([id]).strip() for id in range(tokenizer.get_vocab_size()))
    words = [piece for piece in pieces if piece.isalpha() and len(piece) > 1][:_WORDS_TRIED]
    for graph in info.graphs:
        words += graph.column("label", range(0, len(graph), len(graph) // _NAMES_TRIED + 1))
    return list(dict.fromkeys(words))


def _examples(task: Labelling, pairs: Sequence[tuple[str, str]], sides: int = 1) -> list[Example]:
    return [
        task.stand_in(Example(number, (text,) * sides, label if task.is_exclusive else (label,)))
        for number, (text, label) in enumerate(pairs)
    ]
