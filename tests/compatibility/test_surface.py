"""A program written against an earlier release keeps working."""

import runpy
from pathlib import Path

import pytest

from helpers import forked

SCRIPT = Path(__file__).with_name("surface.py")
surface = runpy.run_path(str(SCRIPT))
PINNED = surface["PINNED"].read_text().splitlines()


@pytest.fixture(scope="module")
def today():
    """From a new process, where no test has registered parts of its own."""
    code = "import runpy, sys; print(*runpy.run_path(sys.argv[1])['surface'](), sep='\\n')"
    return set(forked(code, SCRIPT).splitlines())


def test_nothing_that_was_pinned_is_broken(today):
    assert [line for line in PINNED if not surface["still_works"](line, today)] == []


def test_everything_in_the_manual_is_pinned(today):
    assert sorted(today.difference(PINNED)) == [], f"run python {SCRIPT}"


@pytest.mark.parametrize(
    ("now", "works"),
    [
        ("a, b=, c=, *new=, *k=", True),
        ("a=, b=, *k=, **more", True),
        ("a, c=, b=, *k=", False),
        ("a, b, *k=", False),
        ("a, b=, *k=, *needed", False),
        ("a, b=", False),
    ],
)
def test_which_changes_break_a_call(now, works):
    assert surface["still_works"]("call f(a, b=, *k=)", {f"call f({now})"}) == works
