"""The spelling corrector, and the hashes that it rests on."""

import random

from rapidfuzz.distance import OSA

from knowgraft.text.analyzer import Analyzer
from knowgraft.text.hashing import Characters, text_hashes
from knowgraft.text.spelling import SpellingCorrector, spelling_table


def corrections(words, known, spares_coinages=False):
    table, words_at = spelling_table(known), lambda rows: [known[row] for row in rows]
    return SpellingCorrector(table, words_at, Analyzer(), spares_coinages).corrections(words)


def test_deletions_hash_as_the_shorter_strings_do():
    words = ["lung", "é肺😀", "a"]
    shorter = [word[:cut] + word[cut + 1 :] for word in words for cut in range(len(word))]
    assert Characters.of(words).deletions().tolist() == text_hashes(shorter).tolist()


def test_stored_hashes_keep_their_values():
    """SplitMix64 gives this first, from the seed 0."""
    assert text_hashes(["\0"]).tolist() == [0xE220A8397B1DCDAF]


def test_every_word_one_edit_from_a_known_one_is_corrected():
    draw = random.Random(0)
    words = ["".join(draw.choices("bcdf", k=draw.randint(5, 8))) for _ in range(900)]
    known, asked = sorted(set(words[:600])), sorted(set(words[600:]) - set(words[:600]))
    found = corrections(asked, known)
    near = {i for i, word in enumerate(asked) if min(OSA.distance(word, k) for k in known) == 1}
    assert set(found) == near and len(near) > 50
    assert all(OSA.distance(asked[i], c.word) == c.edits == 1 for i in found for c in found[i])


def test_only_the_nearest_words_are_given():
    found = corrections(["pneumonya"], ["pneumonic", "pneumonia"])
    assert found == {0: [("pneumonia", 1, 1)]}


def test_there_may_be_no_words_on_either_side():
    assert corrections([], ["pneumonia"]) == corrections(["pneumonya", "42", ""], []) == {}


def test_a_word_with_an_ending_of_known_words_is_no_slip():
    known = ["aphasia", "dysphagia", "polyphagia", "persistent", "resistant", "distant"]
    found = corrections(["aphagia", "aphadia", "persistant"], known, spares_coinages=True)
    assert {at: near[0].word for at, near in found.items()} == {1: "aphasia", 2: "persistent"}
