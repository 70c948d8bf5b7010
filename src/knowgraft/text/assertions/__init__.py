"""What a text asserts of a span: whether it is negated, uncertain, or about someone else."""

from knowgraft.text.assertions.cues import CueFiles
from knowgraft.text.assertions.detector import Detector, assertions, open_detector
from knowgraft.text.assertions.statuses import STATUSES, Assertion, Cue, is_affirmed

__all__ = [
    "STATUSES",
    "Assertion",
    "Cue",
    "CueFiles",
    "Detector",
    "assertions",
    "is_affirmed",
    "open_detector",
]
