"""Synthetic examples: from the graph's text, from pseudo-labels, or from an earlier model."""

import random
from collections.abc import Collection, Sequence

from knowgraft.classification.classifier import Classifier
from knowgraft.classification.decoding import batch_slices, to_probabilities
from knowgraft.classification.zero_shot import Entries
from knowgraft.data.examples import Example
from knowgraft.graph.descriptions import sentences
from knowgraft.network.model_info import ModelInfo
from knowgraft.network.predictor import predict_in_batches
from knowgraft.network.protocol import Predictor
from knowgraft.tasks.labelling import Labelling
from knowgraft.text.ngrams import WORD

_MAX_GRAPH_EXAMPLES = 5000
_CONFIDENT_SHARE = 0.3
_WORDS_TRIED, _NAMES_TRIED, _TOP_WORDS, _WORDS_IN_A_TEXT = 6000, 1000, 20, 4
_MAX_PER_LABEL = 16


def graph_examples(classifier: Classifier, seed: int) -> list[Example]:
    """Make an example of its label from each name, and each sentence of a definition."""
    assert classifier.scheme is not None
    task, entries = classifier.task, Entries.of(classifier.scheme)
    pairs = [
        (text, task.labels[label])
        for label, entry in zip(*entries.members.nonzero(), strict=True)
        for text in (*entries.names[entry], *sentences(entries.definitions[entry]))
    ]
    return _examples(task, random.Random(seed).sample(pairs, min(len(pairs), _MAX_GRAPH_EXAMPLES)))


def pseudo_labelled(classifier: Classifier, texts: Sequence[Example]) -> list[Example]:
    """Label the texts with the baselines, and keep the most confident for each label."""
    by_label: dict[int, list[tuple[float, str]]] = {}
    for part in batch_slices(classifier, len(texts)):
        outputs = classifier.baseline_outputs([text.texts for text in texts[part]], cached=True)
        probs = to_probabilities(
            classifier, classifier.baseline_logits(outputs, classifier.weights)
        )
        for text, row in zip(texts[part], probs, strict=True):
            by_label.setdefault(row.argmax(), []).append((row.max(), text.texts[0]))
    pairs = [
        (text, classifier.task.labels[label])
        for label, scored in by_label.items()
        for _, text in sorted(scored, reverse=True)[: round(_CONFIDENT_SHARE * len(scored))]
    ]
    return _examples(classifier.task, pairs)


def replay_examples(
    earlier: Predictor, task: Labelling, absent: Collection[str], new: Sequence[Example], seed: int
) -> list[Example]:
    """Make up examples of the `absent` labels, since a model folder holds no training data.

    They consist of the words that the model most associates with each label. New examples are
    added with their words shuffled, or else shuffled words would come to predict an old label.
    """
    rng, words = random.Random(seed), _vocabulary(earlier.info)
    sides = earlier.info.texts or 1
    ranked: dict[str, list[tuple[float, str]]] = {label: [] for label in absent}
    single_words = [
        task.stand_in(Example(number, (word,) * sides)) for number, word in enumerate(words)
    ]
    for word, prediction in zip(words, predict_in_batches(earlier, single_words), strict=True):
        for label in ranked.keys() & prediction.probabilities.keys():
            ranked[label].append((prediction.probabilities[label], word))
    present = {name for example in new for name in task.classes(example)}
    per_label = min(_MAX_PER_LABEL, max(2, len(new) // max(len(present), 1)))
    pairs = []
    for label, found in ranked.items():
        top_words = [word for _, word in sorted(found, reverse=True)[:_TOP_WORDS]] or [label]
        pairs += [
            (" ".join(rng.choices(top_words, k=_WORDS_IN_A_TEXT)), label) for _ in range(per_label)
        ]
    shuffled = []
    for number, example in enumerate(rng.sample(new, min(len(new), len(pairs)))):
        word_lists = [WORD.findall(text) for text in example.texts]
        texts = tuple(" ".join(rng.sample(side, len(side))) for side in word_lists)
        shuffled.append(task.stand_in(Example(f"jumbled {number}", texts, example.label)))
    return [*_examples(task, pairs, sides), *shuffled]


def _vocabulary(info: ModelInfo) -> list[str]:
    """Return common words, which a tokenizer lists first, and a sample of the graphs' names."""
    tokenizer = info.tokens.tokenizer
    pieces = (tokenizer.decode([id]).strip() for id in range(tokenizer.get_vocab_size()))
    words = [piece for piece in pieces if piece.isalpha() and len(piece) > 1][:_WORDS_TRIED]
    for graph in info.graphs:
        words += graph.sample_labels(_NAMES_TRIED)
    return list(dict.fromkeys(words))


def _examples(task: Labelling, pairs: Sequence[tuple[str, str]], sides: int = 1) -> list[Example]:
    return [
        task.stand_in(Example(number, (text,) * sides, label if task.is_exclusive else (label,)))
        for number, (text, label) in enumerate(pairs)
    ]
