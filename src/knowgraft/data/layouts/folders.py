"""A folder for each class, with a file for each text. Different splits are never mixed."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from knowgraft._support.errors import KnowgraftError, listing
from knowgraft._support.files.documents import document_text
from knowgraft._support.files.source import Source, expand
from knowgraft.data import Data, DataInput, Example

_SPLITS = ("train", "test", "dev", "val", "valid", "validation")
_SPLIT_OF_WORD = {
    **dict.fromkeys(("train", "training"), "train"),
    **dict.fromkeys(("dev", "devel", "development", "val", "valid", "validation", "eval"), "dev"),
    **dict.fromkeys(("test", "testing"), "test"),
}
_TEXTS = ("", ".txt", ".text", ".md", ".eml", ".docx", ".html", ".htm", ".pdf")


def class_files(path: Path, files: list[Source], encoding: str | None) -> list[Source]:
    """Return the files in the class folders of a folder or zip, or [] if it has none.

    `files` are those at the top level of a folder, which must hold no data.
    """
    if path.is_dir():
        if not all(file.name.startswith(("readme", "licen")) for file in files):
            return []
        folders = sorted(p for p in path.iterdir() if p.is_dir() and not p.name.startswith("."))
        files = [file for folder in folders for file in expand(folder, encoding)]
    else:
        depth = max((str(file).count("/") for file in files), default=0)
        files = [file for file in files if str(file).count("/") == depth]
    return files if _are_in_classes(files) else []


def check_one_split(folder: Path, parts: list[Path]) -> None:
    """Refuse files of different splits. If they were joined, a model would learn its test set."""
    examples: dict[frozenset[str], str] = {}
    for part in parts:
        name = part.relative_to(folder).as_posix()
        words = re.findall(r"[a-z]+", name.lower())
        if splits := frozenset(_SPLIT_OF_WORD[word] for word in words if word in _SPLIT_OF_WORD):
            examples.setdefault(splits, name)
    if len(examples) > 1:
        raise KnowgraftError(
            f"{folder}: its files are named as different splits ({listing(examples.values())}), "
            "which must not be mixed. Give one split: its file, or a folder of its files alone."
        )


def detect(given: DataInput) -> bool:
    return _are_in_classes(given.sources)


def read(given: DataInput) -> Data:
    task = None if given.labelled else given.options.task
    return Data(task or "classification", _texts(given))


def _class(source: Source) -> str:
    return PurePosixPath(source.member or source.path.as_posix()).parent.name


def _is_text(source: Source) -> bool:
    return source.suffix in _TEXTS or source.suffix[1:].isdigit()


def _are_in_classes(sources: list[Source]) -> bool:
    if any(source.suffix == ".ann" for source in sources):
        return False
    return len({_class(source) for source in sources if _is_text(source)}) > 1


def _texts(given: DataInput) -> Iterator[Example]:
    for source in given.sources:
        if given.labelled and _class(source).lower() in _SPLITS:
            raise KnowgraftError(
                f"{source}: the folder {_class(source)} is named like a split of the data, so it "
                "is not taken as a class. Give the folder of one split."
            )
        if _is_text(source):
            label = _class(source) if given.labelled else None
            id = f"{_class(source)}/{source.title}"
            yield Example(id, (document_text(source).strip(),), label, where=str(source))
        else:
            given.notes["files that are not texts or documents left out"] += 1
