import random

import numpy as np
import pytest

import knowgraft
from knowgraft.linking.mentions import Mention
from knowgraft.linking.protocol import Linked
from knowgraft.network.features.alignment import align_rows
from knowgraft.tasks.encoding.rows import RowEncoder, TokenOptions

import toy


def any_mentions(text, draw):
    """In no order, overlapping, and cutting through words."""
    for _ in range(draw.randrange(12) if text else 0):
        start, count = draw.randrange(len(text)), draw.randint(1, 4)
        candidates = tuple(draw.sample(range(99), count)), (1 / count,) * count
        yield Mention(start, min(len(text), start + draw.randint(1, 25)), *candidates)


def by_plain_loops(row, mentions):
    for segment, text in enumerate(row.texts, 1):
        for mention in mentions[text]:
            tokens = [
                at
                for at, (start, end) in enumerate(row.offsets.tolist())
                if row.segments[at] == segment and max(start, mention.start) < min(end, mention.end)
            ]
            if tokens:
                yield [tokens[0], tokens[-1] + 1], [segment, *mention[:2]], [*mention.entities]


@pytest.mark.parametrize("kind", ["wordpiece", "unigram"])
@pytest.mark.parametrize("seed", range(10))
def test_many_rows_are_placed_as_plain_loops_place_each(kind, seed):
    draw, tokenizer = random.Random(seed), toy.make_tokenizer(kind).backend_tokenizer
    tokens = RowEncoder(tokenizer, TokenOptions(16, stride=5), 1)
    texts = [" ".join(draw.choices(toy.NAMES, k=count)) for count in (0, 1, 3, 8, 30)]
    mentions = {text: list(any_mentions(text, draw)) for text in texts}
    rows = [row for n in (1, 2, 1, 2, 2) for row in tokens.windows(*draw.choices(texts, k=n))]
    numbers = np.array([texts.index(text) for row in rows for text in row.texts])
    found = align_rows(rows, Linked.of(list(mentions.values())), numbers)
    for row, placed in zip(rows, found, strict=True):
        entities = [own[own >= 0].tolist() for own in placed.entities]
        said = zip(placed.tokens.tolist(), placed.places.tolist(), entities, strict=True)
        assert list(said) == list(by_plain_loops(row, mentions))
        assert placed.priors.shape == (len(entities), max(map(len, entities), default=1))
        np.testing.assert_allclose(placed.priors.sum(1), 1, 1e-6)


def test_examples_linked_together_give_the_batch_that_each_gives_alone(kind_model):
    processor = knowgraft.load(kind_model, lazy=True).network.processor
    texts = ["", "we", *(" and ".join(toy.NAMES[n : 2 * n]) for n in range(1, 6))]
    examples = list(processor.examples(texts + texts, labelled=False))
    together, alone = (
        processor.arrays([row for own in rows for row in own])["knowledge"]
        for rows in (processor.rows_of(examples), map(processor.rows, examples))
    )
    assert together["0.mention"].any()
    np.testing.assert_equal(together, alone)
