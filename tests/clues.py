"""Data and options with which each method learns the toy tasks from a random encoder."""

import knowgraft

import toy
from helpers import BRISK

# The graph is no input of these, and test_objectives.py has what they learn from it.
TAUGHT_ONLY = {"kadapter", "kepler", "wklm"}
COLOURS = dict(zip(toy.COLOURS, toy.KINDS, strict=True))
SEEN, UNSEEN = ({name: toy.KIND_OF[name] for name in names} for names in (toy.SEEN, toy.UNSEEN))
# These read facts as words, to which a random encoder first has to give a meaning.
_SLOWER = {"kbert": {"steps": 70}, "facts": {"steps": 50}}
_SLOWER |= {"graft": {"steps": 70, "new_learning_rate": 5e-2}}
_SLOWER |= {"knowbert": {"steps": 60, "new_learning_rate": 5e-3}}


def clue_training(method, task):
    """Return the rows and the options. A colour tells the answer, and a name does by the graph."""
    colours = 192 if method == "plain" else 48  # to which names are only noise
    rows = toy.clue_rows(task, COLOURS, colours) + toy.clue_rows(task, SEEN, 240 - colours)
    options = BRISK | {"steps": 30, "frozen_epochs": 0} | _SLOWER.get(method, {})
    if "+" not in method and knowgraft.METHODS[method].reads_unlabelled:
        options[method] = {"steps": 2}
        if method not in {"jaket", *TAUGHT_ONLY}:
            # A random encoder's text vectors are too alike for so few steps.
            options[method] |= {"vectors": "distmult"}
    if (method, task) == ("facts", "qa"):
        # There the facts of two names must first be matched to their places in the passage.
        options |= {"steps": 150}
    if task in ("typing", "relation"):
        options |= {"task": task}
    return rows, options
