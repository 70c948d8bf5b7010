"""Atomic writes: a file or folder is written as a hidden draft, and then renamed into place."""

import glob
import json
import os
import re
import shutil
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from knowgraft._support.errors import KnowgraftError
from knowgraft._support.files import checksums, ownership
from knowgraft._support.files.locks import write_lock
from knowgraft.version import __version__


def check_output(
    path: Path, force: bool, marker: str | None = None, inputs: Iterable[object] = ()
) -> None:
    """Raise an error if `path` cannot be written, or would be overwritten without `force`.

    `marker` is the file that identifies a kind of folder, or None if the output is a file. Even
    with `force`, none of the `inputs` is replaced, nor a folder that lacks the marker.
    """
    _check_writable(path)
    recover(path)
    ownership.protect_inputs(path, inputs, marker)
    if not path.exists() or (marker and path.is_dir() and not any(path.iterdir())):
        return
    if not force:
        raise KnowgraftError(f"{path} already exists. Choose another name, or pass --force.")
    if not (ownership.is_marked(path, marker) if marker else path.is_file()):
        kind = f"a folder with knowgraft's {marker}" if marker else "a file"
        raise KnowgraftError(
            f"{path} is not {kind}, so --force leaves it alone. Choose another name."
        )


def _check_writable(path: Path) -> None:
    """Try to create a file with a draft's length of name. Permissions miss a read-only disk."""
    try:
        real = path.resolve()
        if os.path.ismount(real):
            raise KnowgraftError(
                f"{path} is a mount point, and cannot be replaced. Name a folder in it."
            )
        folder = next(parent for parent in real.parents if parent.exists())
        if not folder.is_dir():
            raise KnowgraftError(f"{path}: cannot be written, because {folder} is a file.")
        tempfile.NamedTemporaryFile(dir=folder, prefix=f".{real.name}.writable.probe.").close()
    except (OSError, RuntimeError) as error:  # RuntimeError is for a loop of symbolic links
        reason = getattr(error, "strerror", None) or error
        raise KnowgraftError(f"{path}: cannot be written ({reason}).") from None


@contextmanager
def new_file(path: Path, force: bool = False) -> Iterator[Path]:
    """Yield a path to write to, which replaces `path` if the block succeeds."""
    with _draft(path, force) as draft:
        yield draft
        draft.replace(path.resolve())


@contextmanager
def reserved(path: Path) -> Iterator[None]:
    """Lock an output from the start of a long run, so that no other run takes it meanwhile."""
    _check_writable(path)
    with write_lock(path):
        yield


@contextmanager
def new_folder(path: Path, marker: str, force: bool = False) -> Iterator[Path]:
    """Yield a folder to fill, which replaces `path` if the block succeeds.

    Files that the user put into the old folder are carried over.
    """
    with _draft(path, force, marker) as draft:
        path = path.resolve()
        draft.mkdir()
        yield draft
        checksums.record_all(draft)
        for user_file in ownership.user_files(path, marker):
            _link_or_copy(user_file, draft / user_file.relative_to(path))
        shutil.rmtree(_previous(path), ignore_errors=True)
        if path.exists():
            path.rename(_previous(path))
        try:
            draft.rename(path)
        finally:
            recover(path)
        shutil.rmtree(_previous(path), ignore_errors=True)


def remove_folder(path: Path, marker: str) -> None:
    """Delete a folder that knowgraft wrote, except for files that the user put into it."""
    if not ownership.is_marked(path, marker):
        return
    for inside in sorted(path.rglob("*")):
        if inside.is_file() and ownership.is_ours(inside, path, marker):
            inside.unlink()
    if not any(path.iterdir()):
        path.rmdir()


def recover(path: Path) -> None:
    """Restore a folder whose writer was killed between the two renames that replace it."""
    if not path.exists() and _previous(path).is_dir():
        _previous(path).rename(path)


def remove_leftovers(path: Path) -> None:
    """Delete what a killed writer left beside `path`."""
    with write_lock(path):
        recover(path)
        path = path.resolve()
        for draft in path.parent.glob(f".{'[0-9a-f]' * 8}.{glob.escape(path.name)}"):
            remove(draft)
        shutil.rmtree(_previous(path), ignore_errors=True)


def remove_abandoned(folder: Path) -> None:
    """Delete the drafts in `folder` whose writers are no longer running."""
    for draft in folder.glob(".*"):
        if match := re.fullmatch(r"\.[0-9a-f]{8}\.(.+)", draft.name):
            with suppress(KnowgraftError), write_lock(folder / match[1], wait=False):
                remove_leftovers(folder / match[1])


def write_manifest(path: Path, version: int, content: dict[str, Any]) -> None:
    """Write the JSON file that describes a folder, with its format version and its writer."""
    stamped = {"format_version": version, "written_by": f"knowgraft {__version__}", **content}
    path.write_text(json.dumps(stamped, indent=1) + "\n", "utf-8")


def read_manifest(path: Path, version: int, kind: str) -> dict[str, Any]:
    """Return the JSON file that describes a folder, after checking its version and checksums."""
    recover(path.parent)
    if not path.parent.exists():
        raise KnowgraftError(f"{path.parent}: no such {kind} folder.")
    if not path.is_file():
        raise KnowgraftError(f"{path.parent}: not a {kind} folder, as it has no {path.name}.")
    with reading(path.parent, kind):
        content = json.loads(path.read_text("utf-8"))
        found, writer = int(content.pop("format_version")), content.pop("written_by")
    if found > version:
        raise KnowgraftError(
            f"{path.parent}: {kind} format {found}, written by {writer}, is newer than format "
            f"{version} of knowgraft {__version__}. Upgrade knowgraft."
        )
    with reading(path.parent, kind):
        (checksums.verify_all if kind == "model" else checksums.verify)(path.parent)
    return content


@contextmanager
def reading(folder: Path, kind: str) -> Iterator[None]:
    """Report any library's error in the block as damage to the folder that is being read."""
    try:
        yield
    except (KnowgraftError, MemoryError):
        raise
    except Exception as error:
        raise KnowgraftError(
            f"{folder}: the {kind} folder is damaged or incomplete ({error}). Copy it again."
        ) from error


def _link_or_copy(path: Path, copy: Path) -> None:
    """Make a hard link, which takes no room, or a copy where the file system has no such links."""
    copy.parent.mkdir(parents=True, exist_ok=True)
    if path.is_dir() and not path.is_symlink():
        copy.mkdir(exist_ok=True)
        return
    try:
        os.link(path, copy, follow_symlinks=False)
    except FileExistsError:
        raise
    except (OSError, NotImplementedError):
        shutil.copy2(path, copy, follow_symlinks=False)


def _previous(path: Path) -> Path:
    """Return the path at which the old folder is kept while it is being replaced."""
    path = path.resolve()
    return path.parent / f".{path.name}.previous"


@contextmanager
def _draft(path: Path, force: bool, marker: str | None = None) -> Iterator[Path]:
    _check_writable(path)
    with write_lock(path), _reporting_write_errors(path):
        check_output(path, force, marker)
        remove_leftovers(path)
        draft = path.resolve().with_name(f".{uuid.uuid4().hex[:8]}.{path.resolve().name}")
        try:
            yield draft
        finally:
            remove(draft)


def remove(path: Path) -> None:
    """Delete a file or a folder, if it exists."""
    if path.is_dir():
        shutil.rmtree(path, ignore_errors=True)
    else:
        path.unlink(missing_ok=True)


@contextmanager
def _reporting_write_errors(path: Path) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # safetensors and tokenizers raise exceptions of their own that quote the system's error.
        if not isinstance(error, OSError) and "os error" not in str(error):
            raise
        reason = getattr(error, "strerror", None) or error
        raise KnowgraftError(
            f"{path}: could not be written ({reason}). What was there before is unchanged."
        ) from error
