"""What test_processes.py runs under torchrun to exit while gloo's threads still hold a tensor."""

import atexit
import gc
import os
from contextlib import suppress
from pathlib import Path

from knowgraft._support import processes

atexit.register(gc.freeze)  # as the command line does
processes.join()

# transformers imports this module, whose functions then keep the default group alive.
import torch.distributed.nn  # noqa: E402, F401

# The other threads share a core with the main one, and run only while it waits.
cores = sorted(os.sched_getaffinity(0))
for thread in [int(task.name) for task in Path("/proc/self/task").iterdir()]:
    with suppress(ProcessLookupError):  # the thread has ended since
        os.sched_setaffinity(thread, {cores[processes.rank() % len(cores)]})
        if thread != os.getpid():
            os.sched_setscheduler(thread, os.SCHED_IDLE, os.sched_param(0))

print(processes.on_first(lambda: "shared"))
