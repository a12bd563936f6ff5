"""What importing costs, each time in a new interpreter."""

from __future__ import annotations

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator

from bench.report import Goal, Report, Score, table

PROGRAM = "import time; {}; start = time.perf_counter(); {}; print(time.perf_counter() - start)"
IMPORTS = {
    "`import redlet` after redis": ("import redis", "import redlet"),
    "`from redlet import Client` after redis": ("import redis", "from redlet import Client"),
    "the pytest plugin after pytest": ("import pytest", "import redlet.pytest_plugin.plugin"),
}


def _seconds(before: str, statement: str) -> float:
    command = [sys.executable, "-c", PROGRAM.format(before, statement)]
    # An installed package has its bytecode, which the first run here leaves for the others.
    with tempfile.TemporaryDirectory() as cache:
        environment = os.environ | {"PYTHONPYCACHEPREFIX": cache, "PYTHONDONTWRITEBYTECODE": ""}
        return min(float(subprocess.check_output(command, env=environment)) for _ in range(6))


def section() -> Iterator[Report]:
    goal = Goal("Importing", "import redis", 10)
    baseline = _seconds("pass", "import redis")
    seconds = {name: _seconds(*program) for name, program in IMPORTS.items()}
    rows = [
        [name, taken * 1000, baseline / taken]
        for name, taken in {"`import redis`": baseline, **seconds}.items()
    ]
    scores = [Score(goal, name, baseline / taken) for name, taken in seconds.items()]
    yield Report("Importing", table(["", "ms", "times less"], rows), scores)
