"""Waiting for another thread or process without guessing how long it needs."""

import subprocess
import sys
import textwrap
import time


def until(condition):
    """Returns the first true result of `condition`. The test's own timeout ends a wait in vain."""
    while not (result := condition()):
        time.sleep(0.002)
    return result


def run_python(code):
    """The output of a program that must end cleanly."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code)], capture_output=True, text=True, timeout=60
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout.strip()
