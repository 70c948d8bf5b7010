"""Writes that happen whole or not at all."""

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
from knowgraft._support.files.locks import claim
from knowgraft.version import __version__


def check_output(
    path: Path, force: bool, marker: str | None = None, inputs: Iterable[object] = ()
) -> None:
    """Refuse to overwrite. Even `force` spares the `inputs`, and a folder without our `marker`."""
    _check_writable(path)
    recover(path)
    ownership.protect_inputs(path, inputs, marker)
    if not path.exists() or (marker and path.is_dir() and not any(path.iterdir())):
        return
    if not force:
        raise KnowgraftError(f"{path} already exists. Choose another name, or pass --force.")
    if not (ownership.is_marked(path, marker) if marker else path.is_file()):
        kind = f"a folder with knowgraft's {marker}" if marker else "a file"
        raise KnowgraftError(f"{path} is not {kind}, so --force leaves it alone.")


def _check_writable(path: Path) -> None:
    """Try it, with as long a name as a draft has: permissions do not tell of a read-only disk."""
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
    except (OSError, RuntimeError) as error:  # the latter for a loop of links
        reason = getattr(error, "strerror", None) or error
        raise KnowgraftError(f"{path}: cannot be written ({reason}).") from None


@contextmanager
def new_file(path: Path, force: bool = False) -> Iterator[Path]:
    """Yield a path to write to. It takes the place of `path` when the block ends well."""
    with _draft(path, force) as draft:
        yield draft
        draft.replace(path.resolve())


@contextmanager
def reserved(path: Path) -> Iterator[None]:
    """Hold an output from the start of a long run, so that no other run takes it meanwhile."""
    _check_writable(path)
    with claim(path):
        yield


@contextmanager
def new_folder(path: Path, marker: str, force: bool = False) -> Iterator[Path]:
    """Yield a folder to fill. It takes the place of `path`, whose user's files it then holds."""
    with _draft(path, force, marker) as draft:
        path = path.resolve()
        draft.mkdir()
        yield draft
        checksums.seal(draft)
        for kept in ownership.users_files(path, marker):
            _duplicate(kept, draft / kept.relative_to(path))
        shutil.rmtree(_previous(path), ignore_errors=True)
        if path.exists():
            path.rename(_previous(path))
        try:
            draft.rename(path)
        finally:
            recover(path)
        shutil.rmtree(_previous(path), ignore_errors=True)


def remove_folder(path: Path, marker: str) -> None:
    """Delete one of our folders, but for what a user put into it."""
    if not ownership.is_marked(path, marker):
        return
    for inside in sorted(path.rglob("*")):
        if inside.is_file() and ownership.is_ours(inside, path, marker):
            inside.unlink()
    if not any(path.iterdir()):
        path.rmdir()


def recover(path: Path) -> None:
    """Put a folder back if a kill came between the two renames that replace it."""
    if not path.exists() and _previous(path).is_dir():
        _previous(path).rename(path)


def remove_leftovers(path: Path) -> None:
    """Delete what a killed writer left beside `path`."""
    with claim(path):
        recover(path)
        path = path.resolve()
        for draft in path.parent.glob(f".{'[0-9a-f]' * 8}.{glob.escape(path.name)}"):
            _remove(draft)
        shutil.rmtree(_previous(path), ignore_errors=True)


def remove_abandoned(folder: Path) -> None:
    """Delete the drafts in a folder of the cache whose writers are dead."""
    for draft in folder.glob(".*"):
        if named := re.fullmatch(r"\.[0-9a-f]{8}\.(.+)", draft.name):
            with suppress(KnowgraftError), claim(folder / named[1], wait=False):
                remove_leftovers(folder / named[1])


def write_manifest(path: Path, version: int, content: dict[str, Any]) -> None:
    stamped = {"format_version": version, "written_by": f"knowgraft {__version__}", **content}
    path.write_text(json.dumps(stamped, indent=1) + "\n", "utf-8")


def read_manifest(path: Path, version: int, kind: str) -> dict[str, Any]:
    """The JSON file that describes one of our folders, if this release knows its version."""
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
    """Report a missing or broken file in one of our folders as that, whichever library finds it."""
    try:
        yield
    except (KnowgraftError, MemoryError):
        raise
    except Exception as error:
        raise KnowgraftError(
            f"{folder}: the {kind} folder is damaged or incomplete ({error}). Copy it again."
        ) from error


def _duplicate(path: Path, copy: Path) -> None:
    """A hard link takes no room, and is the same file. Not every file system has them."""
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
    path = path.resolve()
    return path.parent / f".{path.name}.previous"


@contextmanager
def _draft(path: Path, force: bool, marker: str | None = None) -> Iterator[Path]:
    _check_writable(path)
    with claim(path), _named_failures(path):
        check_output(path, force, marker)
        remove_leftovers(path)
        draft = path.resolve().with_name(f".{uuid.uuid4().hex[:8]}.{path.resolve().name}")
        try:
            yield draft
        finally:
            _remove(draft)


def _remove(draft: Path) -> None:
    if draft.is_dir():
        shutil.rmtree(draft, ignore_errors=True)
    else:
        draft.unlink(missing_ok=True)


@contextmanager
def _named_failures(path: Path) -> Iterator[None]:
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
