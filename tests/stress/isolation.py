"""Runs a test in a process of its own, where a crash, a hang or a huge allocation is only a failure."""

import functools
import os
import subprocess
import sys
import textwrap
from pathlib import Path

# STRESS_SCALE=50 does fifty times the work, and STRESS_SEED varies it.
SCALE = int(os.environ.get("STRESS_SCALE", "1"))
SEED = int(os.environ.get("STRESS_SEED", "0"))

MB = 1 << 20
_MEMORY_CAP = 3072 * MB
_SECONDS = 100 * SCALE


def isolated(test):
    """The test may take parameters that `repr` can write, but no fixtures."""

    @functools.wraps(test)
    def run(**parameters):
        program = f"""
            import faulthandler, resource, runpy, sys
            resource.setrlimit(resource.RLIMIT_DATA, ({_MEMORY_CAP}, {_MEMORY_CAP}))
            faulthandler.enable()
            faulthandler.dump_traceback_later({_SECONDS}, exit=True)
            sys.path.insert(0, {str(Path(__file__).parents[1])!r})
            runpy.run_path({test.__code__.co_filename!r})[{test.__name__!r}].__wrapped__(**{parameters!r})
        """
        command = [sys.executable, "-c", textwrap.dedent(program)]
        done = subprocess.run(command, stderr=subprocess.PIPE, text=True)
        assert done.returncode == 0 and not done.stderr, f"exit status {done.returncode}\n{done.stderr}"

    return run


def memory(field="VmRSS"):
    """Bytes in use by this process; with VmHWM, the most that ever were."""
    status = dict(line.split(":", 1) for line in Path("/proc/self/status").read_text().splitlines())
    return int(status[field].split()[0]) * 1024


def threads_and_descriptors():
    return len(os.listdir("/proc/self/task")), len(os.listdir("/proc/self/fd"))
