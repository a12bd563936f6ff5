"""The examples of applications. Each sets up a framework for its whole process, so each gets its own."""

import subprocess
import sys
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.mark.parametrize(
    "name", ["django_cache", "rq_job", "celery_task", "fastapi_rate_limit", "redis_vector_search"]
)
def test_the_example_passes(name, tmp_path):
    pytest.importorskip(name.partition("_")[0])
    example = tmp_path / f"{name}.py"
    example.write_bytes((EXAMPLES / example.name).read_bytes())
    run = subprocess.run(
        [sys.executable, "-m", "pytest", example], cwd=tmp_path, capture_output=True, text=True
    )
    assert run.returncode == 0, run.stdout + run.stderr
