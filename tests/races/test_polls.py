"""Loops that look like polls and are not, and polls that do not look like it."""

import asyncio
import random
import time
import uuid
from concurrent.futures import ThreadPoolExecutor, as_completed

import pytest

import redlet

IDS = [f"customer-{number:04}" for number in range(12)]
count = 0


class Tally:
    count = 0


class Slotted:
    __slots__ = ("count",)


def count_globally():
    global count
    count += 1
    return count


def counts_in_a_global(r):
    while not r.get("ready"):
        assert count_globally() < 8
        time.sleep(0.1)


def counts_in_a_class(r):
    Tally.count = 0
    while not r.get("ready"):
        Tally.count += 1
        assert Tally.count < 8
        time.sleep(0.1)


def counts_in_a_slot(r):
    tally = Slotted()
    tally.count = 0
    while not r.get("ready"):
        tally.count += 1
        time.sleep(0.1)
    assert tally.count != 3


def counts_in_a_large_number(r):
    number = 10**12
    while not r.get("ready"):
        number += 1
        assert number < 10**12 + 8
        time.sleep(0.1)


@pytest.mark.parametrize(
    "task", [counts_in_a_global, counts_in_a_class, counts_in_a_slot, counts_in_a_large_number]
)
def test_tries_that_are_counted_are_not_skipped(race, task):
    error = race(task, lambda r: r.set("ready", 1), setup=lambda r: globals().update(count=0))
    assert isinstance(error.__cause__, AssertionError)


def test_a_throttled_loop_over_long_ids_is_not_a_poll(race):
    def find(r):
        for each in IDS:
            if r.sismember("active", each):
                return
            time.sleep(0.01)
        raise LookupError

    def move(r):
        r.pipeline().srem("active", IDS[8]).sadd("active", IDS[7]).execute()

    assert isinstance(race(find, move, setup=lambda r: r.sadd("active", IDS[8])).__cause__, LookupError)


@pytest.mark.parametrize("token", [lambda: f"{uuid.uuid4()}0", lambda: time.time() + 10])
def test_a_loop_with_a_new_token_in_each_try_is_a_poll(token):
    def add(r):
        while not r.set("lock", token(), nx=True):
            time.sleep(1)
        r.set("n", int(r.get("n") or 0) + 1)
        r.delete("lock")

    assert redlet.explore(add, add, check=lambda r: r.get("n") == b"2").complete


def asks_twice(r):
    def get(key):
        return r.get(key)

    while not (state := [get("stop"), get("state"), get("stop")][1]):
        time.sleep(0.5)
    return state


def asks_on_a_thread(r):
    with ThreadPoolExecutor() as pool:
        while not (state := pool.submit(r.get, "state").result()):
            time.sleep(0.5)
    return state


async def asks_in_a_coroutine(r):
    while not (state := (await asyncio.gather(r.get("state")))[0]):
        await asyncio.sleep(0.5)
    return state


@pytest.mark.parametrize("poll", [asks_twice, asks_on_a_thread, asks_in_a_coroutine])
def test_a_poll_sees_each_change_of_what_it_reads(poll):
    def work(r):
        time.sleep(1.75)
        r.set("state", "half")
        r.set("state", "done")

    seen = set()
    assert redlet.explore(poll, work, check=lambda r, results: seen.add(results[0]), max_pause=0.5).complete
    assert seen == {b"half", b"done"}


def test_a_coroutine_may_spin_until_another_is_done():
    async def task(r):
        writer = asyncio.create_task(r.set("key", 1))
        while not writer.done():
            await asyncio.sleep(0)

    assert redlet.explore(task, check=lambda r: r.get("key") == b"1").complete


def test_a_poll_with_a_random_pause_and_a_thread_for_each_try_is_searched_to_the_end(race):
    def locked(r, seconds=10):
        while True:
            with ThreadPoolExecutor() as pool:
                (job,) = as_completed([pool.submit(r.set, "lock", 1, nx=True, ex=seconds)])
            if job.result():
                break
            pause = random.uniform(0.1, 0.2)
            time.sleep(pause)
        r.set("n", int(r.get("n") or 0) + 1)
        r.delete("lock")

    assert redlet.explore(locked, locked, check=lambda r: r.get("n") == b"2").complete
    race(*[lambda r: locked(r, 1)] * 2, check=lambda r: r.get("n") == b"2")


def test_a_thread_that_a_poll_starts_as_it_gives_up_is_no_part_of_a_try():
    def poll(r):
        with ThreadPoolExecutor() as pool:
            for _ in range(6):
                pool.submit(r.get, "never").result()
                time.sleep(0.2)
            start = time.time()
            return pool.submit(r.get, "late").result(), start

    def write(r):
        r.set("late", 1)
        return time.time()

    seen = set()

    def check(r, results):
        (late, gave_up), wrote = results
        seen.add((late, gave_up < wrote))

    assert redlet.explore(poll, write, check=check).complete
    assert seen == {(b"1", False), (b"1", True), (None, True)}
