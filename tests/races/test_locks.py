"""Python's own locks and simple queues, when tasks share them."""

import contextlib
import itertools
import logging
import os
import queue
import random
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import redis

import redlet
from redlet.races import threads

SCENARIOS = int(os.environ.get("RACE_SCENARIOS", "6"))


def results_of(*tasks, **options):
    seen = set()
    assert redlet.explore(*tasks, check=lambda r, results: seen.add(tuple(results)), **options).complete
    return seen


@contextlib.contextmanager
def by_hand(lock, **options):
    assert lock.acquire(**options)
    yield
    lock.release()


@contextlib.contextmanager
def by_stack(lock):
    with contextlib.ExitStack() as stack:
        yield stack.enter_context(lock)


@pytest.mark.parametrize("kind", [threading.Lock, threading.RLock, threading.Condition])
@pytest.mark.parametrize("holding", [lambda lock: lock, by_hand, by_stack, lambda it: by_hand(it, timeout=9)])
def test_a_free_lock_is_taken_in_every_order(kind, holding):
    lock, order = kind(), []

    def task_of(key):
        def task(r):
            r.get(key)
            with holding(lock):
                order.append(key)
                return len(order)

        return task

    assert results_of(*map(task_of, "abc"), setup=lambda r: order.clear()) == {
        *itertools.permutations([1, 2, 3])
    }


def test_coroutines_take_a_free_lock_in_every_order():
    lock, order = threading.Lock(), []

    def task_of(key):
        async def task(r):
            await r.get(key)
            with lock:
                order.append(key)
                return len(order)

        return task

    assert results_of(*map(task_of, "ab"), setup=lambda r: order.clear()) == {(1, 2), (2, 1)}


def test_an_order_that_depends_on_a_lock_is_replayed(race):
    lock, order = threading.Lock(), []

    def note(name):
        with lock:
            order.append(name)

    tasks = lambda r: note(r.incr("a")), lambda r: note(r.get("b"))
    race(*tasks, setup=lambda r: order.clear(), check=lambda r: order == [1, None])


def test_a_lock_may_be_found_taken():
    lock = threading.Lock()

    def hold(r):
        with lock:
            r.get("a")

    def attempt(r):
        return lock.acquire(blocking=False) and not lock.release()

    def wait(seconds):
        return lambda r: lock.acquire(timeout=seconds) and not lock.release()

    either = {(None, True), (None, False)}
    assert results_of(hold, lambda r: lock.locked()) == either
    assert results_of(hold, attempt) == either
    assert results_of(hold, wait(1)) == either
    assert results_of(hold, wait(60)) == {(None, True)}


def test_locks_taken_in_opposite_orders_are_a_deadlock(race, monkeypatch):
    monkeypatch.setattr(threads, "LOCK_PATIENCE", 0.01)
    monkeypatch.setattr(threads.Worker, "lock_wait", lambda worker: None)
    locks = threading.Lock(), threading.RLock()

    def taking(first, second, key):
        def task(r):
            with first, second:
                r.incr(key)

        return task

    error = race(taking(*locks, "a"), taking(*reversed(locks), "b"))
    assert error.reason.count("waits for ever on a Python lock at test_locks.py") == 2
    assert not locks[0].locked()


def test_a_daemon_may_get_a_lock_that_is_never_released():
    def task(r):
        lock = threading.Lock()
        threading.Thread(target=lambda: (r.get("a"), lock.acquire(), r.set("b", 1)), daemon=True).start()
        return lock.acquire(blocking=False), r.get("b")

    assert results_of(task) == {((True, None),), ((False, None),), ((False, b"1"),)}


def test_a_simple_queue_is_filled_and_emptied_in_every_order():
    items = [None]

    def setup(r):
        items[0] = queue.SimpleQueue()

    def look(r):
        with contextlib.suppress(queue.Empty):
            return items[0].get_nowait()

    puts = lambda r: items[0].put(r.incr("a")), lambda r: items[0].put(r.incr("b", 2))
    takes = lambda r: items[0].get(), lambda r: items[0].get(timeout=60)
    assert {each[2:] for each in results_of(*puts, takes[0], setup=setup)} == {(1,), (2,)}
    assert {each[2:] for each in results_of(*puts, *takes, setup=setup)} == {(1, 2), (2, 1)}
    assert {each[2] for each in results_of(*puts, look, setup=setup)} == {None, 1, 2}
    assert {each[2] for each in results_of(*puts, lambda r: items[0].qsize(), setup=setup)} == {0, 1, 2}


def test_a_method_that_is_handed_to_a_thread_is_a_step():
    def task(r):
        items = queue.SimpleQueue()
        with ThreadPoolExecutor(2) as pool:
            pool.submit(items.put, 1)
            pool.submit(items.put, 2)
        return r.set("first", items.get()) and r.get("first")

    assert results_of(task) == {(b"1",), (b"2",)}


def test_a_wait_on_a_simple_queue_takes_the_runs_time():
    def task(r):
        r.set("key", 1, ex=3000)
        with pytest.raises(queue.Empty):
            queue.SimpleQueue().get(timeout=3600)
        return r.get("key")

    assert results_of(task) == {(None,)}


def test_locks_that_are_private_or_a_librarys_add_no_orders():
    shared, log = [], logging.Logger("races")
    log.addHandler(logging.Handler())
    log.handlers[0].emit = lambda record: None

    def task_of(key):
        def task(r):
            with threading.Lock():
                log.error(shared[0].incr(key))

        return task

    def setup(r):
        shared[:] = [redis.Redis("cache.invalid")]

    assert redlet.explore(*map(task_of, "abc"), setup=setup).schedules == 1


@pytest.mark.parametrize(("line", "orders"), [("pass", 1), ("r.get(key)", 2)])
def test_the_lock_of_an_installed_package_counts_if_the_package_sends_commands(line, orders):
    package = {"__name__": "meter", "lock": threading.Lock(), "order": []}
    source = f"def note(r, key):\n  {line}\n  with lock:\n    order.append(key)\n    return len(order)"
    exec(compile(source, os.path.join("lib", "site-packages", "meter.py"), "exec"), package)
    tasks = [lambda r, key=key: (r.get(key), package["note"](r, key)) for key in "ab"]
    seen = set()
    report = redlet.explore(
        *tasks, setup=lambda r: package["order"].clear(), check=lambda r, results: seen.add(tuple(results))
    )
    assert len(seen) == orders
    assert any("locks of meter" in each for each in report.assumptions) == (orders == 1)


def test_polls_that_share_a_lock_come_to_an_end():
    lock, state = threading.Lock(), {}

    def waiting_for(turn):
        def task(r):
            while True:
                with lock:
                    if state["turn"] == turn:
                        state["turn"] += 1
                        break
                time.sleep(0.1)
            r.incr(turn)

        return task

    report = redlet.explore(*map(waiting_for, [2, 1, 0]), setup=lambda r: state.update(turn=0))
    assert report.complete


def test_a_poll_that_works_off_a_list_under_a_lock_is_not_left_waiting():
    lock, jobs, done = threading.Lock(), [], []

    def work(r):
        while len(done) < 4:
            with lock:
                if jobs:
                    done.append(jobs.pop())
            time.sleep(0.1)

    def hand_out(r):
        with lock:
            jobs.extend([r.get("job")] * 4)

    assert redlet.explore(work, hand_out, setup=lambda r: done.clear()).complete


def test_wrong_uses_raise_what_they_do_outside():
    lock, items = threading.Lock(), queue.SimpleQueue()

    def task(r):
        with pytest.raises(ValueError, match="non-blocking"):
            lock.acquire(False, 1)
        with pytest.raises(RuntimeError):
            threading.Lock().release()
        with pytest.raises(ValueError, match="non-negative"):
            items.get(timeout=-1)
        with lock:
            r.incr("n")

    assert redlet.explore(task, task).complete


def test_the_classes_are_left_as_they_were():
    kinds = type(threading.Lock()), type(threading.RLock()), queue.SimpleQueue, threading.Condition
    before = [dict(vars(kind)) for kind in kinds]
    redlet.explore(lambda r: r.get("a"))
    assert [dict(vars(kind)) for kind in kinds] == before


class World:
    def reset(self, r):
        self.locks, self.logs, self.items = (
            [threading.Lock(), threading.Lock()],
            [[], []],
            queue.SimpleQueue(),
        )

    def note(self, r, me, at):
        with self.locks[at]:
            self.logs[at].append(me)

    def append(self, r, me, at):
        with self.locks[at]:
            return r.append("key", me)

    def nest(self, r, me, at):
        with self.locks[0]:
            self.note(r, me, 1)

    def attempt(self, r, me, at):
        if is_taken := self.locks[at].acquire(blocking=False):
            self.logs[at].append(me)
            self.locks[at].release()
        return is_taken

    def put(self, r, me, at):
        self.items.put(me)

    def take(self, r, me, at):
        with contextlib.suppress(queue.Empty):
            return self.items.get_nowait()

    def write(self, r, me, at):
        return r.append("key", me)


def test_skipping_orders_loses_no_outcome():
    def outcomes(programs, every_order):
        world, seen = World(), set()
        tasks = [
            lambda r, me=me, program=program: [getattr(world, name)(r, me, at) for name, at in program]
            for me, program in enumerate(programs)
        ]
        report = redlet.explore(
            *tasks,
            lambda r: r.get("key"),
            setup=world.reset,
            check=lambda r, results: seen.add(repr((results, world.logs, r.get("key")))),
            every_order=every_order,
        )
        assert report.complete
        return seen

    names = ["note", "note", "append", "nest", "attempt", "put", "take", "write"]
    for seed in range(SCENARIOS):
        rng = random.Random(seed)
        lengths = rng.choice([(2, 1), (1, 1)])
        programs = [[(name, rng.choice([0, 0, 1])) for name in rng.choices(names, k=n)] for n in lengths]
        assert outcomes(programs, every_order=False) == outcomes(programs, every_order=True), seed
