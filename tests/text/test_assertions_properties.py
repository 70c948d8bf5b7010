"""What holds of assertions in any text, tried on seeded jumbles of cues, signs and markup."""

import pickle
import random

import pytest

from knowgraft.text.assertions import STATUSES, open_detector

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
    for _ in range(100):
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


def test_a_detector_can_be_sent_to_another_process():
    assert pickle.loads(pickle.dumps(open_detector()))("No leak", [(3, 7)])[0]["negated"]
