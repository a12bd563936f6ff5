"""An RQ job, run by RQ's usual forking worker. Run it with `pytest examples/rq_job.py`."""

import os

import redis
import rq

connection = redis.Redis("queue.invalid")
queue = rq.Queue("reports", connection=connection)


def count_words(text: str) -> int:
    """Adds a text's words to the running totals, and returns the ID of the process that did so."""
    for word in text.split():
        connection.hincrby("words", word)
    return os.getpid()


def test_the_worker_counts_words_in_a_child_process(redlet_patch):
    job = queue.enqueue(count_words, "to be or not to be")
    rq.Worker([queue], connection=connection).work(burst=True)
    assert connection.hget("words", "be") == b"2"
    assert job.get_status() == "finished"
    assert job.return_value() != os.getpid()
