"""Run `link` or `predict` from Parquet files into a folder of them."""

import sys
from contextlib import redirect_stdout
from pathlib import Path
from typing import Any

import knowgraft
from knowgraft._support.errors import KnowgraftError
from knowgraft.cli.output import print_json


def writes_folder(data: str | None, out: Path | None, to: str | None, ray: str | None) -> bool:
    """Return whether the data is Parquet and `out` is a folder, that is, has no suffix."""
    if data and out is not None and to is None and not out.suffix:
        from knowgraft._support.files.parquet import parquet_files

        if parquet_files(Path(data).expanduser()):
            return True
    if ray:
        raise KnowgraftError(
            "--ray reads a .parquet file or a folder of them, and writes a folder. Give --out a "
            "folder's name, with no suffix, and leave out --to."
        )
    return False


def run(out: Path | None, data: str | None, graphs: Any, json: bool, **options: Any) -> None:
    """Write the folder, and print its report if `--json` asks for that."""
    assert out and data
    with redirect_stdout(sys.stderr):  # where Ray reports its progress
        report = knowgraft.map_parquet(out, data, graphs or (), **options)
    if json:
        print_json(report)
