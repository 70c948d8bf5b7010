"""What holds for any text: true offsets, the same result each time, and work in proportion."""

import itertools
import sys
import unicodedata

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import knowgraft
from knowgraft._support.unicode import normalized

NAMES = [
    "Halden 40", "heavy net", "hard nail", "breast cancer", "ovarian cancer", "cancer", "HER2",
    "TNF-α", "type 2 diabetes", "Łódź", "糖尿病", "C++", "HN",
]  # fmt: skip
PIECES = [*NAMES, *"()/-,'.\n\u0301\u200d😀İ", " ", " ", " and ", " (HN) ", "HN (", "II", "\ud83d"]
PIECES += ["-\n", "\n- ", "\nKey: ", "\t", "<i>", "<sup>", "</p>", "&amp;", "&#32;", "بال", "ё"]
TEXTS = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=25).map("".join)


@pytest.fixture(scope="module")
def graphs():
    return [knowgraft.open_graph([{"name": name} for name in own]) for own in (NAMES, NAMES[::-1])]


@pytest.fixture(scope="module")
def used(graphs):
    return knowgraft.Linker(graphs[0])


@settings(max_examples=150, derandomize=True, deadline=None)
@given(text=TEXTS)
def test_mentions_lie_in_the_text_in_order_and_depend_on_nothing_else(graphs, used, text):
    mentions = used(text)
    bounds = [0, *itertools.chain(*(mention[:2] for mention in mentions)), len(text)]
    assert bounds == sorted(bounds)
    for start, end, entities, priors in mentions:
        assert text[start:end] == text[start:end].strip() != ""
        assert len(entities) == len(priors) and sum(priors) == pytest.approx(1)
    assert knowgraft.Linker(graphs[1])(text) == mentions


@settings(max_examples=100, derandomize=True, deadline=None)
@given(text=TEXTS)
def test_a_paragraph_in_front_only_shifts_the_offsets(used, text):
    text, front = "so " + text, "😀 İ ﬁn\n\n"
    shifted = [m._replace(start=m.start + len(front), end=m.end + len(front)) for m in used(text)]
    assert used(front + text) == shifted


def calls(work):
    counter, before = itertools.count(), sys.getprofile()
    sys.setprofile(lambda *_: next(counter))
    try:
        work()
    finally:
        sys.setprofile(before)
    return next(counter)


@pytest.mark.parametrize(
    "piece",
    [
        "Halden 40 (HN) ",
        "heavy net (HN) hard nail (HN) ",
        "HN (heavy net) ",
        "heavy net (HN{}) ",
        "breast and ovarian cancer and ",
        "breast/",
        "a(",
        "- heavy net\nKey: hard\n",
        "can-\ncer <b>heavy</b>&nbsp;net\t",
    ],
)
def test_work_is_linear_in_the_text(graphs, piece):
    def work(repeats):
        text, linker = "".join(map(piece.format, range(repeats))), knowgraft.Linker(graphs[0])
        return calls(lambda: linker.nested(text, linker(text)))

    work(1)
    assert work(400) < 4.5 * work(100)


def test_a_long_run_of_combining_marks_is_normalised_piece_by_piece(used, monkeypatch):
    lengths, normalize = [], unicodedata.normalize
    monkeypatch.setattr(
        unicodedata, "normalize", lambda f, t: lengths.append(len(t)) or normalize(f, t)
    )
    text = "e" + "\u0301\u0323" * 5000 + " cancer"
    assert [mention[:2] for mention in used(text)] == [(len(text) - 6, len(text))]
    assert 0 < max(lengths) < 300
    assert normalized("NFC", "cafe\u0301 " * 100) == "café " * 100
