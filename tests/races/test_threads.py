"""Threads, executors and coroutines that a task starts, and the connections that tasks share."""

import asyncio
import os
import queue
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed, wait

import pytest
import redis

import redlet
from redlet.races import IncompleteSearch

COUNTER = {"setup": lambda r: r.set("n", 0), "check": lambda r: r.get("n") == b"2"}


def add(r):
    r.set("n", int(r.get("n")) + 1)


def incr(r):
    r.incr("n")


def on_threads(work, r):
    threads = [threading.Thread(target=work, args=[r]) for _ in range(2)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def left_running(work, r):
    threading.Timer(0.01, work, [r]).start()
    work(r)


def in_executor(work, r):
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(work, [r, r]))


@pytest.mark.parametrize("twice", [on_threads, left_running, in_executor])
def test_the_threads_of_one_task_race(race, twice):
    assert not race(lambda r: twice(add, r), **COUNTER).note
    assert redlet.explore(lambda r: twice(incr, r), **COUNTER).complete


def test_the_threads_of_two_tasks_race(race):
    def task(r):
        with ThreadPoolExecutor(1) as pool:
            pool.submit(add, r).result()

    race(task, task, **COUNTER)


def test_an_executor_runs_no_more_jobs_than_it_has_workers():
    def task(r):
        with ThreadPoolExecutor(1) as pool:
            list(pool.map(add, [r, r]))

    assert redlet.explore(task, **COUNTER).complete


def test_jobs_complete_in_any_order():
    def task(r):
        with ThreadPoolExecutor(2) as pool:
            return tuple(job.result() for job in as_completed([pool.submit(r.get, key) for key in "ab"]))

    seen = set()
    redlet.explore(
        task, setup=lambda r: r.mset({"a": 1, "b": 2}), check=lambda r, results: seen.update(results)
    )
    assert seen == {(b"1", b"2"), (b"2", b"1")}


def test_threads_fill_a_queue_in_any_order():
    def task(r):
        found = queue.Queue()
        for key in "ab":
            threading.Thread(target=lambda key=key: found.put(r.get(key))).start()
        return found.get()

    seen = set()
    redlet.explore(
        task, setup=lambda r: r.mset({"a": 1, "b": 2}), check=lambda r, results: seen.update(results)
    )
    assert seen == {b"1", b"2"}


def test_a_thread_that_is_slow_to_begin_is_not_taken_for_a_lock():
    class Slow(threading.Thread):
        def _bootstrap(self):
            threading.Event().wait(0.1)
            super()._bootstrap()

    report = redlet.explore(lambda r: Slow(target=r.incr, args=["a"]).start(), lambda r: r.incr("b"))
    assert report.schedules == 1


def test_an_error_on_a_thread_is_a_failure(race):
    def task(r):
        threading.Thread(target=lambda: r.incr("n") / 0).start()

    assert race(task).reason.startswith("a thread of task 1 raised ZeroDivisionError")


def test_a_thread_renews_a_lease_while_its_task_sleeps():
    def task(r):
        stop = threading.Event()

        def renew():
            while not stop.wait(6):
                r.expire("lease", 10)

        r.set("lease", 1, ex=10)
        thread = threading.Thread(target=renew, daemon=True)
        thread.start()
        time.sleep(15)
        assert r.exists("lease")
        stop.set()
        thread.join()

    assert redlet.explore(task).complete


def test_a_daemon_may_or_may_not_get_its_turn():
    def task(r):
        threading.Thread(target=r.set, args=["late", 1], daemon=True).start()
        r.get("other")

    seen = set()
    redlet.explore(task, check=lambda r: seen.add(r.get("late")))
    assert seen == {None, b"1"}


def test_gathered_coroutines_race(race):
    async def add(r):
        await r.set("n", int(await r.get("n")) + 1)

    async def task(r):
        await asyncio.gather(add(r), add(r))

    async def locked_task(r):
        lock = asyncio.Lock()

        async def locked():
            async with lock:
                await add(r)

        await asyncio.gather(locked(), locked())

    race(task, **COUNTER)
    assert redlet.explore(locked_task, **COUNTER).complete


def test_to_thread_is_scheduled(race):
    async def task(r):
        await asyncio.to_thread(add, redis.Redis("cache.invalid"))

    race(task, task, **COUNTER)


def test_a_thread_that_no_task_started_leaves_the_search_incomplete():
    with ThreadPoolExecutor(1) as pool:
        calls, answers = queue.SimpleQueue(), queue.Queue()
        pool.submit(lambda: [answers.put(r.incr("n")) for r in iter(calls.get, None)])
        try:
            with pytest.warns(IncompleteSearch, match="thread that no task started"):
                assert not redlet.explore(lambda r: (calls.put(r), answers.get())).complete
        finally:
            calls.put(None)


def test_tasks_that_share_one_connection_can_lose_an_update(race):
    shared = []

    def setup(r):
        r.set("n", 0)
        shared[:] = [redis.Redis("cache.invalid", single_connection_client=True)]

    race(*[lambda r: add(shared[0])] * 2, setup=setup, check=COUNTER["check"])


def test_a_shared_pool_can_run_out(race):
    shared = []

    def setup(r):
        shared[:] = [
            redis.Redis(connection_pool=redis.ConnectionPool(host="cache.invalid", max_connections=1))
        ]

    error = race(lambda r: shared[0].get("a"), lambda r: shared[0].get("b"), setup=setup)
    assert isinstance(error.__cause__, redis.ConnectionError)


def test_a_control_in_a_task_is_a_step(race):
    def outage(r):
        with r.engine.fail("GET", error="LOADING soon"):
            pass

    assert isinstance(race(lambda r: r.get("k"), outage).__cause__, redis.BusyLoadingError)


def test_a_job_may_or_may_not_be_cancelled_in_time():
    def task(r):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(r.set, "key", 1).cancel()

    seen = set()
    assert redlet.explore(task, check=lambda r, results: seen.add((*results, r.get("key")))).complete
    assert seen == {(True, None), (False, b"1")}


def test_an_executor_keeps_its_thread_from_job_to_job():
    def task(r):
        lock = r.lock("lock")  # Its token is thread-local.
        with ThreadPoolExecutor(1, initializer=incr, initargs=[r]) as pool:
            pool.submit(lock.acquire).result()
            pool.submit(lock.release).result()

    assert redlet.explore(task, check=lambda r: r.get("n") == b"1" and not r.exists("lock")).complete


def test_runs_share_threads_where_they_can_but_no_thread_local_data():
    local, threads = threading.local(), set()

    def task(r):
        assert not vars(local)
        local.is_used = threads.add(threading.current_thread())
        r.incr("n")

    assert redlet.explore(task, task, task, every_order=True).schedules > 3
    assert len(threads) == 3 or sys.version_info >= (3, 13)


def test_to_wait_for_all_jobs_adds_no_orders():
    def task(r):
        with ThreadPoolExecutor(3) as pool:
            wait([pool.submit(r.incr, key) for key in "ab"])
            return next(as_completed([pool.submit(r.incr, "c")])).result()

    assert redlet.explore(task).schedules == 1


def test_a_result_may_come_before_the_jobs_callback_has_run():
    def task(r):
        go = threading.Event()
        with ThreadPoolExecutor(1) as pool:
            job = pool.submit(go.wait)
            job.add_done_callback(lambda _: r.set("called", 1))
            go.set()
            job.result()
            return r.get("called")

    seen = set()
    assert redlet.explore(task, check=lambda r, results: seen.update(results)).complete
    assert seen == {None, b"1"}


@pytest.mark.skipif(not hasattr(os, "sched_getaffinity"), reason="only Linux holds a waiting thread to a CPU")
def test_tasks_and_the_caller_keep_their_processors():
    own, seen = os.sched_getaffinity(0), []

    def look(r):
        for _ in range(2):
            seen.append(os.sched_getaffinity(0))
            r.incr("n")

    redlet.explore(look, lambda r: look(r), check=look)
    assert len(seen) > 30
    assert all(each == own for each in [*seen, os.sched_getaffinity(0)])
