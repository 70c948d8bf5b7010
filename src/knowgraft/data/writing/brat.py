"""brat's standoff annotations: a folder with NAME.txt and NAME.ann for each text."""

import itertools
import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from knowgraft._support.files.atomic import check_output, new_folder
from knowgraft._support.files.ownership import FILE_LIST
from knowgraft.data.layouts.brat import CONFIGURATION, DISPLAY_NAMES, ORIGINAL_TYPE
from knowgraft.data.spans import concept_ids, quoted_id
from knowgraft.data.statuses import true_statuses
from knowgraft.data.writing.changes import BREAK, on_one_line, reporting_changes
from knowgraft.data.writing.marked_text import Mark, MarkedText

_LONGEST_NAME = 50
_UNFIT_FOR_A_NAME = re.compile(r"(?i)[^\w.-]|^\.|^$|^(?=(con|prn|aux|nul|com\d|lpt\d)(\.|$))")


def check(path: Path, force: bool, *, inputs: Iterable[object]) -> None:
    check_output(path, force, FILE_LIST, inputs)


def write(texts: Iterable[MarkedText], path: Path, force: bool) -> None:
    names: Counter[str] = Counter()
    types: dict[str, str] = {}
    statuses: dict[str, bool] = {}
    with (
        reporting_changes(path) as changes,
        new_folder(path, FILE_LIST, force) as draft,
        (draft / FILE_LIST).open("w", encoding="utf-8") as file_list,
    ):

        def write_file(name: str, content: str) -> None:
            # To keep the offsets true, a lone surrogate becomes "?". A byte order mark, which
            # readers would drop, becomes a space.
            (draft / name).write_bytes(re.sub("^\ufeff", " ", content).encode(errors="replace"))
            print(name, file=file_list)

        form = None
        for marked in texts:
            id, text, marks = marked
            form = marked.form
            name = _unique_file_name(str(id), names)
            typed = [mark._replace(label=_type_name(mark.label, types)) for mark in marks]
            for mark in marks:
                statuses |= {
                    name: True for name, holds in mark.statuses.items() if holds is not None
                }
            changes["texts lack their other columns"] += bool(marked.columns)
            changes["files are not named exactly as their texts' ids"] += name != str(id)
            write_file(f"{name}.txt", text)
            write_file(f"{name}.ann", "".join(f"{line}\n" for line in _annotations(typed, text)))
        for label in form.labels if form else ():
            _type_name(label, types)
        if any(label != name for label, name in types.items()):
            write_file(DISPLAY_NAMES, "\n".join(_display_names(types)))
        sections = [
            "[entities]",
            *sorted(types.values()),
            "[relations]",
            "[events]",
            "[attributes]",
        ]
        sections += [f"{status.capitalize()}\tArg:<ENTITY>" for status in statuses]
        write_file(CONFIGURATION, "\n".join([*sections, ""]))


def _type_name(label: str, types: dict[str, str]) -> str:
    """Return a label's name for brat, which allows only ASCII letters, digits, _ and -.

    `types` holds the name of each label so far, and gains this one's.
    """
    if label not in types:
        letters = unicodedata.normalize("NFKD", label).encode("ascii", "ignore").decode()
        plain = re.sub(r"[^\w-]", "_", letters) or "type"
        names = (plain if number == 1 else f"{plain}-{number}" for number in itertools.count(1))
        types[label] = next(name for name in names if name not in types.values())
    return types[label]


def _display_names(types: dict[str, str]) -> Iterator[str]:
    """Yield the lines that have brat show each type as its label, and let it read back as that."""
    yield "[labels]"
    for label, name in types.items():
        yield ORIGINAL_TYPE + json.dumps([name, label])
        yield f"{name} | {on_one_line(label).replace('|', '/').strip() or name}"
    yield "[drawing]\n"


def _unique_file_name(id: str, used: Counter[str]) -> str:
    """Return a name that any file system accepts, and that is unique even if case is ignored."""
    name = plain = _UNFIT_FOR_A_NAME.sub("_", id)[:_LONGEST_NAME]
    while name.casefold() in used:
        used[plain.casefold()] += 1
        name = f"{plain}-{used[plain.casefold()]}"
    used[name.casefold()] = 1
    return name


def _annotations(marks: list[Mark], text: str) -> Iterator[str]:
    attribute_numbers = itertools.count(1)
    for number, mark in enumerate(marks, 1):
        pieces = list(_fragments(text, mark.start, mark.end))
        offsets = ";".join(f"{start} {end}" for start, end in pieces)
        words = " ".join(text[start:end] for start, end in pieces)
        yield f"T{number}\t{mark.label} {offsets}\t{words}"
        if mark.id is not None:
            name = on_one_line(mark.name) or words
            yield f"N{number}\tReference T{number} {_reference(mark.id)}\t{name}"
        for status in true_statuses(mark.statuses):
            yield f"A{next(attribute_numbers)}\t{status.capitalize()} T{number}"
        cues = f"; cues: {on_one_line(mark.cue_words)}" if mark.cues else ""
        yield f"#{number}\tAnnotatorNotes T{number}\tconfidence {mark.confidence:.3f}{cues}"


def _fragments(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    """Yield a span's fragments. In brat, a span is split at the end of each line."""
    for piece in BREAK.split(text[start:end]):
        if piece.strip():
            yield start, start + len(piece)
        start += len(piece) + 1


def _reference(id: str) -> str:
    """Return an id in the form that brat needs: a database, a colon and a key, with no spaces."""
    return quoted_id(id, bool(re.fullmatch(r"[^\s:]+:\S+", id)) and concept_ids(id) == (id,))
