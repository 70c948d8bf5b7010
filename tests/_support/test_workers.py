"""The pool of processes."""

import os
import signal
import subprocess
import sys

import pytest

SCRIPT = """
import signal, sys
from knowgraft._support.workers import map_in_workers

if __name__ == "__main__":
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job starts without it
    try:
        list(map_in_workers(abs, range(1000), 2))
    except KeyboardInterrupt:
        sys.exit("Interrupted.")
else:  # a worker, which is held in its imports until the file appears
    import os, time

    print("importing", flush=True)
    while not os.path.exists(__file__ + ".go"):
        time.sleep(0.01)
"""


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs process groups")
def test_ctrl_c_while_workers_start_gives_one_message(write):
    script = write("script.py", SCRIPT)
    pipes = dict.fromkeys(["stdout", "stderr"], subprocess.PIPE)
    with subprocess.Popen([sys.executable, script], start_new_session=True, **pipes) as run:
        assert run.stdout.readline().startswith(b"importing")
        os.killpg(run.pid, signal.SIGINT)
        write("script.py.go", "")
        assert run.communicate()[1] == b"Interrupted.\n"
