"""What holds of assertions in any text, tried on seeded jumbles of cues, signs and markup."""

import os
import pickle
import random
import re

import pytest

from knowgraft.text.assertions import STATUSES, open_detector

ROUNDS = int(os.environ.get("KNOWGRAFT_FUZZ_ROUNDS", "100"))
PIECES = [
    *"no not without normal absent free unlikely if mother reports and or but in was the she".split(),
    *"pas kein non geen não sin leak fever Cough İ ß 没 😀 3 1. E. , . ; : ? ( ) | - ' # ☐".split(),
    *[
        "ruled out",
        "history of",
        "FAMILY HISTORY",
        "Plan:",
        "\n",
        "\r\n",
        "\n\n",
        "\t",
        "\n- ",
        "  ",
    ],
    *["<b>", "</b>", "<li>", "<h2>", "</td><td>", "&amp;", "&nbsp;", "\u00ad", "\ud83d"],
]


def samples(seed):
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        pieces = rng.choices(PIECES, k=rng.randint(1, 40))
        text = "".join(piece + rng.choice(["", " ", " ", " "]) for piece in pieces)
        starts = rng.choices(range(len(text)), k=8)
        yield text, [(start, min(len(text), start + rng.randint(1, 15))) for start in starts]


@pytest.mark.parametrize("language", ["en", "de,fr,es,it,nl,pt"])
def test_each_status_has_cues_that_stand_in_the_text_and_outside_the_span(language):
    detector = open_detector(language)
    for text, spans in samples(language):
        for (start, end), result in zip(spans, detector(text, spans), strict=True):
            assert {cue["status"] for cue in result["cues"]} == set(filter(result.get, STATUSES))
            for cue in result["cues"]:
                assert text[cue["start"] : cue["end"]] == cue["text"] != ""
                assert cue["end"] <= start or cue["start"] >= end


def test_an_answer_does_not_depend_on_the_other_spans():
    detector = open_detector()
    for text, spans in samples(1):
        assert detector(text, spans) == [detector(text, [span])[0] for span in spans]


def test_an_earlier_paragraph_only_moves_the_offsets():
    detector, opening = open_detector(), "All is well.\n\n"
    for text, spans in samples(2):
        text = "The " + text
        moved = detector(opening + text, [(a + len(opening), b + len(opening)) for a, b in spans])
        for cue in (cue for result in moved for cue in result["cues"]):
            cue.update(start=cue["start"] - len(opening), end=cue["end"] - len(opening))
        assert moved == detector(text, spans)


NOUNS = "leak rust noise fever cough rash crack smoke".split()
DENIALS = ["No {}", "She denies {}", "There is no sign of {}", "It ran without {}"]
AFFIRMATIONS = ["she has {}", "there is {}", "we found {}"]


def stories(seed):
    """Texts that deny some nouns and affirm the others, with the nouns that they deny."""
    rng = random.Random(seed)
    for _ in range(ROUNDS):
        nouns, denied, text = rng.sample(NOUNS, len(NOUNS)), set(), ""
        while len(nouns) >= 4:
            listed = [nouns.pop() for _ in range(rng.randint(1, 3))]
            denied.update(listed)
            phrase = " or ".join(filter(None, [", ".join(listed[:-1]), listed[-1]]))
            affirmed = rng.choice(AFFIRMATIONS).format(nouns.pop())
            border = rng.choice([", but ", "; ", ". ", ".\n", "\n\n", ", and "])
            affirmed = affirmed.capitalize() if border[0] in ".\n" else affirmed
            text += f"{rng.choice(DENIALS).format(phrase)}{border}{affirmed}. "
        yield text, denied


@pytest.mark.parametrize(
    "saved",
    [
        str,
        str.upper,
        lambda text: text.replace("\n", "\r\n"),
        lambda text: text.replace(" ", "  "),
        lambda text: text.replace(" ", "\u00a0"),
        lambda text: re.sub("|".join(NOUNS), r"<b>\g<0></b>", text),
    ],
    ids=["plain", "capitals", "crlf", "two spaces", "no-break spaces", "markup"],
)
def test_a_denial_covers_its_list_and_ends_with_its_clause(saved):
    detector = open_detector()
    for text, denied in stories(3):
        text = saved(text)
        found = list(re.finditer("|".join(NOUNS), text, re.IGNORECASE))
        results = detector(text, [match.span() for match in found])
        negated = {m[0].lower() for m, one in zip(found, results, strict=True) if one["negated"]}
        assert negated == denied, text


def test_a_detector_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(open_detector()))("No leak", [(3, 7)])[0]["negated"]
