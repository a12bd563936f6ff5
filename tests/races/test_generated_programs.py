"""With sleeps, polls, clocks, threads and faults, the search must reach the outcomes of every order.

The reference skips no order, uses no symmetry and always minds the time. RACE_PROGRAMS says how many
programs both must search to the end, and RACE_SEED is the seed of the first that is tried.
"""

import os
import random
import threading
import time
import warnings
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import mock

import pytest
import redis

import redlet
from redlet.races import IncompleteSearch
from redlet.races.search import Search

PROGRAMS = int(os.environ.get("RACE_PROGRAMS", "12"))
FIRST = int(os.environ.get("RACE_SEED", "0"))
SEEDS = range(FIRST, FIRST + 2 * PROGRAMS)
# Seconds: sleeps are 2 and 3 units long, a key lives for 4, and tasks are held up for 1.5.
UNIT = 0.1


def poll(r, key):
    for _ in range(4):
        if found := r.get(key):
            return found
        time.sleep(UNIT)
    return None


def in_thread(r, key):
    thread = threading.Thread(target=attempt, args=[lambda r, key: r.append(key, "t"), r, key])
    thread.start()
    found = attempt(ACTIONS["get"], r, "a")
    thread.join()
    return found


def watch(r, key):
    with r.pipeline() as pipe, suppress(redis.WatchError):
        pipe.watch(key)
        pipe.multi()
        return pipe.append(key, "w").execute()[0]


ACTIONS = {
    "get": lambda r, key: r.get(key),
    "append": lambda r, key: r.append(key, "x"),
    "delete": lambda r, key: r.delete(key),
    "watch": watch,
    "lease": lambda r, key: r.set(key, "l", nx=True, px=int(4000 * UNIT)),
    "nap": lambda r, key: time.sleep(2 * UNIT),
    "sleep": lambda r, key: time.sleep(3 * UNIT),
    "clock": lambda r, key: time.time() - START[0] > 2.75 * UNIT,
    "poll": poll,
    "pop": lambda r, key: r.blpop("list", UNIT) is not None,
    "push": lambda r, key: r.rpush("list", 1),
    "thread": in_thread,
}
WEIGHTS = [4, 4, 1, 1, 2, 1, 2, 1, 1, 1, 1, 1]
START = [0.0]


def attempt(action, r, key):
    try:
        return action(r, key)
    except redis.ConnectionError:
        return "lost"


def generate(seed):
    """Returns the tasks, of which some are the same function, and the faults."""
    rng = random.Random(seed)

    def task_of(program):
        return lambda r: tuple(attempt(ACTIONS[name], r, key) for name, key in program)

    lengths = rng.choice([(2, 1), (2, 1), (2, 2), (1, 1, 1), (3, 1)])
    programs = [
        [(name, rng.choice("aab")) for name in rng.choices([*ACTIONS], WEIGHTS, k=n)] for n in lengths
    ]
    tasks = [task_of(program) for program in programs]
    if rng.random() < 0.25:
        tasks[1] = tasks[0]
    return tasks, rng.choice([[], [], [], ["crash"], ["lost_reply"], ["expire"]])


def setup(r):
    START[0] = time.time()


def outcome(r, results):
    return tuple(results), *r.mget("a", "b"), r.llen("list")


def outcomes(tasks, faults, max_pause=1.5 * UNIT, max_schedules=150, **options):
    """Those that the search has reached, and whether it was complete."""
    seen = set()

    def begin_again(*args):
        # Until a loop is known to be a poll, its sleeps hold others up beyond the bounds.
        seen.clear()
        return Search(*args)

    with warnings.catch_warnings(), mock.patch.object(redlet.races, "Search", begin_again):
        warnings.simplefilter("ignore", IncompleteSearch)
        report = redlet.explore(
            *tasks,
            setup=setup,
            check=lambda r, results: seen.add(outcome(r, results)),
            faults=faults,
            max_pause=max_pause,
            max_schedules=max_schedules,
            **options,
        )
    return seen, report.complete


def by_every_order(tasks, faults, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(redlet.races.timeline.Timeline, "ignore", lambda *args, **options: False)
        return outcomes(tasks, faults, every_order=True)


def test_the_search_reaches_the_outcomes_of_every_order(monkeypatch):
    compared = 0
    for seed in SEEDS:
        tasks, faults = generate(seed)
        found, is_complete = outcomes(tasks, faults)
        if is_complete:
            expected, is_whole = by_every_order(tasks, faults, monkeypatch)
            assert found == expected if is_whole else found >= expected, seed
            compared += is_whole
        if compared == PROGRAMS:
            break
    assert compared == PROGRAMS


@pytest.mark.parametrize("fault", ["crash", "lost_reply"])
def test_equal_tasks_that_have_polled_unequally_often_are_not_interchangeable(fault):
    def task(r):
        return attempt(poll, r, "a"), time.sleep(3 * UNIT), attempt(ACTIONS["append"], r, "b")

    found, is_complete = outcomes([task, task], [fault], max_schedules=2000)
    expected, _ = outcomes([task, lambda r: task(r)], [fault], max_schedules=2000)
    assert is_complete
    assert found == expected


def on_real_threads(r, tasks):
    r.flushdb()
    setup(r)
    with ThreadPoolExecutor(len(tasks)) as pool:
        return outcome(r, list(pool.map(lambda task: task(r), tasks)))


@pytest.mark.skipif("REAL_REDIS_URL" not in os.environ, reason="needs a real Redis")
def test_what_happens_on_real_threads_is_among_the_outcomes():
    compared = 0
    with redis.Redis.from_url(os.environ["REAL_REDIS_URL"]) as r:
        for seed in SEEDS:
            tasks, _ = generate(seed)
            expected, is_complete = outcomes(tasks, [])
            # A busy machine may hold a task up for longer than the pause, but not every time.
            assert not is_complete or any(on_real_threads(r, tasks) in expected for _ in range(10)), seed
            if (compared := compared + is_complete) == PROGRAMS:
                break
    assert compared == PROGRAMS
