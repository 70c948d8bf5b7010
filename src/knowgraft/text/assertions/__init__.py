"""What a text asserts of a span: whether it is negated, uncertain, or about someone else."""

from knowgraft.text.assertions.cues import CueFiles
from knowgraft.text.assertions.detector import (
    Detector,
    assertions,
    make_detector,
    open_detector,
    read_cue_files,
)
from knowgraft.text.assertions.statuses import STATUSES, Assertion, Cue, is_affirmed

__all__ = [
    "STATUSES",
    "Assertion",
    "Cue",
    "CueFiles",
    "Detector",
    "assertions",
    "is_affirmed",
    "make_detector",
    "open_detector",
    "read_cue_files",
]
