"""A Celery task with Redis as broker and result store. Run it with `pytest examples/celery_task.py`."""

import celery
import pytest
from celery.contrib.testing.worker import start_worker

app = celery.Celery(broker="redis://queue.invalid/0", backend="redis://queue.invalid/1")


@app.task
def total(numbers: list[int]) -> int:
    return sum(numbers)


@pytest.fixture
def worker(redlet_patch):
    """A worker in a thread. It needs the patch, so it starts after it and stops before it."""
    with start_worker(app, perform_ping_check=False):
        yield


def test_a_chord_adds_up_its_parts(worker):
    parts = [total.s([1, 2]), total.s([3, 4])]
    assert celery.chord(parts)(total.s()).get(timeout=30) == 10
