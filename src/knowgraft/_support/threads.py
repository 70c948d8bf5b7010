"""How many threads the numerical libraries use, and how they wait."""

import math
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_CGROUP = Path("/sys/fs/cgroup")
_VARIABLES = ("OMP_NUM_THREADS", "MKL_NUM_THREADS", "OPENBLAS_NUM_THREADS", "RAYON_NUM_THREADS")
# By default, a waiting thread spins for milliseconds. If other work occupies a core, then at every
# operation all of torch's threads spin while they wait for the one that has no core.
_BRIEF_SPINNING = {"GOMP_SPINCOUNT": "3000", "KMP_BLOCKTIME": "1"}


def quota(root: Path = _CGROUP) -> int | None:
    """Return the container's CPU quota in cores, rounded up, or None if there is none."""
    for names in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):
        with suppress(OSError, ValueError, ZeroDivisionError):
            allowed, period = map(int, " ".join((root / n).read_text() for n in names).split())
            return math.ceil(allowed / period) if allowed > 0 else None
    return None


def wanted() -> int | None:
    """Return OMP_NUM_THREADS, or else a quota that is below the number of cores.

    None leaves the choice to each library.
    """
    if (stated := os.environ.get(_VARIABLES[0], "")).isdecimal() and int(stated):
        return int(stated)
    allowed = quota()
    return allowed if allowed and allowed < _cores() else None


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


@contextmanager
def shared_among(workers: int) -> Iterator[None]:
    """Give each process that starts within the block an equal share of the threads."""
    before = {name: os.environ.get(name) for name in _VARIABLES}
    share = max((wanted() or _cores()) // workers, 1)
    os.environ.update(dict.fromkeys(_VARIABLES, str(share)))
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                os.environ.pop(name, None)
            else:
                os.environ[name] = value


def configure(count: int | None = None) -> None:
    """Set the number of threads for the whole process. Only the command line may call this."""
    if "OMP_WAIT_POLICY" not in os.environ:
        for name, value in _BRIEF_SPINNING.items():
            os.environ.setdefault(name, value)
    if count:
        os.environ.update(dict.fromkeys(_VARIABLES, str(count)))
        if torch := sys.modules.get("torch"):  # a plugin may have imported it
            torch.set_num_threads(count)
    elif allowed := wanted():
        for name in _VARIABLES:
            os.environ.setdefault(name, str(allowed))
