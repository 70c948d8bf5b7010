import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knowgraft
from knowgraft import Example, Span
from knowgraft.network.features.alignment import align_row
from knowgraft.tasks.encoding.rows import RowEncoder, TokenOptions
from knowgraft.tasks.qa import QuestionAnswering
from knowgraft.tasks.tagging import Tagging

import toy

KINDS = ["wordpiece", "bpe", "unigram"]


def tokens_of(kind, **options):
    return RowEncoder(toy.make_tokenizer(kind).backend_tokenizer, TokenOptions(**options), 1)


@pytest.mark.parametrize("kind", KINDS)
def test_rows_are_what_the_tokenizer_itself_gives(kind):
    pair = "we saw Zürich 😀", "one red bird"
    row, expected = (
        tokens_of(kind).row(*pair),
        toy.make_tokenizer(kind).backend_tokenizer.encode(*pair),
    )
    assert (row.ids.tolist(), row.type_ids.tolist()) == (expected.ids, expected.type_ids)


def test_a_special_token_in_the_text_is_text():
    assert tokens_of("bpe").row("we </s> saw").ids.tolist().count(2) == 1


def test_the_longer_text_of_a_pair_is_cut_first():
    row = tokens_of("wordpiece", max_length=12).row("we saw", "red " * 30)
    assert row.truncated
    assert np.bincount(row.segments).tolist() == [3, 2, 7]


@pytest.mark.parametrize("kind", KINDS)
def test_a_mentions_tokens_cover_exactly_its_characters(kind):
    linker = knowgraft.Linker(knowgraft.open_graph([("Halden 40", "sold_in", "Zürich")]))
    text = "😀 we saw  the HALDEN-40 , in Zürich 東京"
    row = tokens_of(kind).row(text)
    placed = align_row(row, [linker(text)])
    spans = [text[row.offsets[first, 0] : row.offsets[end - 1, 1]] for first, end in placed.tokens]
    assert spans == ["HALDEN-40", "Zürich"]


def test_a_lone_space_piece_carries_no_link_and_no_tag():
    tokens, task, text = tokens_of("unigram"), Tagging(["thing"]), "we saw Halden today"
    example = Example(0, (text,), (Span(7, 13, "thing"),))
    (row,) = task.rows(example, tokens)
    assert row.ids[3] == tokens.tokenizer.token_to_id("▁")
    linker = knowgraft.Linker(knowgraft.open_graph([("Halden", "is_a", "town")]))
    assert align_row(row, [linker(text)]).tokens.tolist() == [[4, 10]]
    (tags,) = task.targets(example, [row])
    assert tags[3:5].tolist() == [-100, 1]
    answer = task.decode(example, [row], [10 * np.eye(3)[tags.clip(0)]], tokens).answer
    assert [(span["start"], span["end"]) for span in answer] == [(7, 13)]


def test_the_step_is_capped_at_the_room_beside_the_question():
    tokens, task = tokens_of("wordpiece", max_length=128, stride=128), QuestionAnswering()
    passage = "we " * 120 + "red" + " we" * 150
    example = Example(0, ("saw " * 11, passage), (Span(360, 363),))
    rows = task.rows(example, tokens)
    assert [row.first for row in rows] == [0, 114, 228]
    assert task.targets(example, rows) == [(0, 0), (13 + 6, 13 + 6), (0, 0)]


def test_an_answer_belongs_to_the_windows_that_hold_it_whole():
    tokens, task = tokens_of("wordpiece", max_length=16, stride=8), QuestionAnswering()
    passage = " ".join(f"q{letter}" for letter in "abcdefghij")
    example = Example(0, ("we", passage), (Span(21, 23),))
    rows = task.rows(example, tokens)
    assert [len(row.words(2)) for row in rows] == [12, 12]
    assert task.targets(example, rows) == [(0, 0), (3 + 6, 3 + 7)]


@pytest.mark.parametrize("kind", KINDS)
@settings(max_examples=40, derandomize=True, deadline=None)
@given(
    words=st.lists(
        st.tuples(st.sampled_from(["red", "Zq7", "bird", "é", "東"]), st.sampled_from("OAB")),
        max_size=40,
    )
)
def test_tags_survive_windows_and_decoding(kind, words):
    tokens, task = tokens_of(kind, max_length=14), Tagging(["A", "B"])
    text, spans = "", []
    for word, label in words:
        spans += [Span(len(text), len(text) + len(word), label)] * (label != "O")
        text += word + " "
    example = Example(0, (text,), tuple(spans))
    rows = task.rows(example, tokens)
    logits = [10 * np.eye(5)[tags.clip(0)] for tags in task.targets(example, rows)]
    found = task.decode(example, rows, logits, tokens).answer
    assert [Span(span["start"], span["end"], span["label"]) for span in found] == spans


def test_a_tokenizer_that_knows_no_word_is_refused(encoder):
    rows = [{"text": "東京 大阪 京都", "label": label} for label in "abab"]
    with pytest.raises(knowgraft.KnowgraftError, match=r"100% of the tokens are \[UNK\]"):
        knowgraft.train(rows, encoder=encoder)
