"""Reading cue files."""

from collections.abc import Sequence
from pathlib import Path

CueFiles = str | Path | Sequence[str | Path] | None
