import subprocess
import sys

import pytest


@pytest.fixture
def redlet_command():
    return [sys.executable, "-m", "redlet"]


@pytest.fixture
def run(redlet_command, tmp_path):
    """Runs `redlet` in a scratch folder, and returns its exit code, output and error output."""

    def run(*options, stdin=b""):
        stdin = stdin.encode() if isinstance(stdin, str) else stdin
        done = subprocess.run(
            [*redlet_command, *options], input=stdin, capture_output=True, cwd=tmp_path, timeout=60
        )
        return done.returncode, done.stdout.decode(errors="backslashreplace"), done.stderr.decode()

    return run
