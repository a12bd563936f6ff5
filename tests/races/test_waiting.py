"""Tasks that wait: in blocking commands, for messages, on locks and in loops."""

import queue
import signal
import threading
import time
from time import sleep

import pytest
import redis

import redlet
from redlet.races import IncompleteSearch, search, threads


def add(r):
    r.set("n", int(r.get("n") or 0) + 1)


def counts_to(total):
    return lambda r: int(r.get("n")) == total


def test_a_timeout_passes_while_a_task_can_run_only_within_the_pause(race):
    def consume(r):
        assert r.blpop("jobs", timeout=1) == (b"jobs", b"job")

    def produce(r):
        threading.Event().wait(0.005)
        r.rpush("jobs", "job")

    assert redlet.explore(consume, produce, max_pause=0.9).complete
    assert isinstance(race(consume, produce).__cause__, AssertionError)


def test_a_timeout_passes_when_all_tasks_wait(race):
    def consume(r):
        assert r.blpop("jobs", timeout=3600)

    error = race(consume, consume, lambda r: r.rpush("jobs", "job"))
    assert [step.commands for step in error.steps[-2:]] == [["(3600 s pass)"], ["(BLPOP returns)"]]


def test_a_worker_that_never_stops_is_blocked_for_ever(race):
    def work(r):
        while True:
            r.blpop("jobs", timeout=1)

    error = race(work, lambda r: r.rpush("jobs", "job"))
    assert error.reason == "work is blocked for ever"
    assert len(error.steps) < 10


@pytest.mark.parametrize("options", [{}, {"timeout": 10}, {"timeout": 10, "blocking_timeout": 5}])
def test_redis_pys_lock_protects_an_update(options):
    def locked(r):
        with r.lock("lock", **options):
            add(r)

    report = redlet.explore(locked, locked, locked, check=counts_to(3))
    assert report.complete
    assert report.schedules < 200


def test_a_lock_that_expires_changes_hands(race):
    def slow(r):
        with r.lock("lock", timeout=60):
            time.sleep(90)

    def quick(r):
        with r.lock("lock", timeout=600):
            pass

    assert isinstance(race(slow, quick).__cause__, redis.exceptions.LockNotOwnedError)


def test_a_lock_that_is_never_released_is_taken_when_it_expires():
    def take(r):
        assert r.lock("lock", timeout=3600).acquire()

    assert redlet.explore(take, take).complete


def test_waiting_for_a_lock_gives_up_after_its_blocking_timeout():
    taken = []

    def take(r):
        taken.append(r.lock("lock", blocking_timeout=3).acquire())

    redlet.explore(take, take, setup=lambda r: taken.clear(), check=lambda r: taken == [True, False])


def test_locks_taken_in_opposite_orders_block_for_ever(race):
    def taking(first, second):
        def task(r):
            with r.lock(first), r.lock(second):
                pass

        return task

    error = race(taking("a", "b"), taking("b", "a"))
    assert error.reason == "task 1 and task 2 are blocked for ever"
    assert len(error.steps) < 12


@pytest.mark.parametrize("pause", [lambda: None, lambda: sleep(60)])
def test_a_handwritten_spin_lock(pause):
    def locked(r):
        while not r.setnx("lock", 1):
            pause()
        add(r)
        r.delete("lock")

    assert redlet.explore(locked, locked, check=counts_to(2)).complete


def test_a_search_is_cut_off_at_max_schedules():
    with pytest.warns(IncompleteSearch, match="max_schedules=20"):
        report = redlet.explore(add, add, add, add, add, max_schedules=20)
    assert (report.schedules, report.complete) == (20, False)


def test_a_loop_that_writes_as_it_waits_is_cut_off(monkeypatch):
    monkeypatch.setattr(search, "_MOST_RECORDS", 3)

    def wait(r):
        while not r.get("go"):
            r.incr("tries")

    with pytest.warns(IncompleteSearch, match="endless orders"):
        assert not redlet.explore(wait, lambda r: r.set("go", 1)).complete


def test_sleeps_move_the_engines_clock_and_pythons():
    def task(r):
        start = time.time(), time.monotonic(), r.time()[0]
        time.sleep(1000)
        end = time.time(), time.monotonic(), r.time()[0]
        assert [after - before for before, after in zip(start, end, strict=True)] == pytest.approx([1000] * 3)

    real = time.sleep, time.time, sleep
    redlet.explore(task)
    assert (time.sleep, time.time, sleep) == real


def test_a_message_published_before_the_subscription_is_lost(race):
    def listen(r):
        with r.pubsub(ignore_subscribe_messages=True) as pubsub:
            pubsub.subscribe("news")
            r.rpush("ready", 1)
            assert next(pubsub.listen())["data"] == b"hello"

    def publish(r):
        r.publish("news", "hello")

    assert race(listen, publish).reason == "listen is blocked for ever"
    assert redlet.explore(listen, lambda r: (r.blpop("ready"), publish(r))).complete


@pytest.mark.parametrize(("timeout", "outcomes"), [(0, {True, False}), (5, {True})])
def test_get_message_sees_what_has_arrived_in_time(timeout, outcomes):
    seen = set()

    def listen(r):
        pubsub = r.pubsub()
        pubsub.subscribe("news")
        pubsub.get_message(timeout=1)
        r.rpush("ready", 1)
        seen.add(pubsub.get_message(timeout=timeout) is not None)

    redlet.explore(listen, lambda r: (r.blpop("ready"), r.publish("news", "hello")))
    assert seen == outcomes


def test_polling_for_a_message_ends():
    def listen(r):
        pubsub = r.pubsub(ignore_subscribe_messages=True)
        pubsub.subscribe("news")
        r.rpush("ready", 1)
        while not pubsub.get_message():
            time.sleep(0.01)

    assert redlet.explore(listen, lambda r: (r.blpop("ready"), r.publish("news", "hello"))).complete


def test_tasks_that_share_a_python_lock_take_it_in_every_order():
    lock, orders = threading.Lock(), set()

    def task_of(name):
        def task(r):
            with lock:
                add(r)
                r.append("order", name)

        return task

    def check(r):
        orders.add(r.get("order"))
        return r.get("n") == b"3"

    assert redlet.explore(*map(task_of, "abc"), check=check).complete
    assert len(orders) == 6


def test_a_python_lock_that_covers_too_little(race):
    lock = threading.RLock()

    def task(r):
        with lock:
            n = int(r.get("n") or 0)
        with lock:
            r.set("n", n + 1)

    assert race(task, task, check=counts_to(2)).reason == "check returned False"


def test_tasks_that_share_a_queue():
    handover = queue.Queue()
    tasks = lambda r: r.set("copy", handover.get()), lambda r: handover.put(r.incr("n"))
    assert redlet.explore(*tasks, check=lambda r: r.get("copy") == b"1").complete


def test_blocking_in_redis_while_holding_a_python_lock(monkeypatch):
    monkeypatch.setattr(threads, "LOCK_PATIENCE", 0.1)
    lock = threading.Lock()

    def consume(r):
        with lock:
            r.blpop("jobs")

    def produce(r):
        with lock:
            r.rpush("jobs", 1)

    with pytest.raises(redlet.RaceFound, match=r"produce waits for ever on a Python lock at .*with lock"):
        redlet.explore(consume, produce)
    assert not lock.locked()


def test_a_task_that_sends_commands_for_ever(race):
    def count(r):
        while True:
            r.incr("n")

    error = race(count, max_steps=300)
    assert error.reason == "count had not ended after max_steps=300 steps"
    assert len(str(error).splitlines()) < 80


def test_a_task_that_loops_without_commands(monkeypatch):
    monkeypatch.setattr(threads, "PATIENCE", 0.1)

    def spin(r):
        while True:
            pass

    with pytest.raises(redlet.RaceFound, match=r"spin has run for 0\.1 s without a command"):
        redlet.explore(spin)


@pytest.mark.parametrize("work", [lambda r: r.incr("n"), lambda r: None])
def test_ctrl_c_ends_a_search(work):
    unwound = []

    def task(r):
        try:
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            while True:
                work(r)
        finally:
            unwound.append(True)

    with pytest.raises(KeyboardInterrupt):
        redlet.explore(task, max_steps=10**9)
    assert unwound == [True]


def test_ctrl_c_ends_a_script_that_never_returns():
    def task(r):
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        r.eval("while true do end", 0)

    with pytest.raises(KeyboardInterrupt):
        redlet.explore(task)


def test_a_script_that_never_returns_times_out(race):
    error = race(lambda r: r.eval("while true do end", 0), lambda r: r.get("k"), socket_timeout=0.05)
    assert isinstance(error.__cause__, redis.TimeoutError)


def test_a_sleep_beside_a_poll_still_moves_the_clock(race):
    def locked(r):
        while not r.set("lock", 1, nx=True, ex=60):
            sleep(0.01)
        n = int(r.get("n") or 0)
        sleep(90)
        r.set("n", n + 1)

    assert race(locked, locked, check=counts_to(2)).reason == "check returned False"


def test_a_poll_may_begin_before_or_after_another_tasks_sleep():
    outcomes = set()

    def poll(r):
        for _ in range(8):
            if r.exists("done"):
                return True
            sleep(0.5)
        return False

    def first(r):
        poll(r)
        r.set("done", 1)

    def second(r):
        start = time.time()
        sleep(4)
        outcomes.add(poll(r))
        assert time.time() - start >= 4

    redlet.explore(first, second)
    assert outcomes == {True, False}


def subscribe_briefly(r):
    with r.pubsub() as subscriber:
        subscriber.subscribe("news")
        r.set("subscribed", 1)


async def subscribe_briefly_in_a_coroutine(r):
    async with r.pubsub() as subscriber:
        await subscriber.subscribe("news")
        await r.set("subscribed", 1)


@pytest.mark.parametrize("task", [subscribe_briefly, subscribe_briefly_in_a_coroutine])
def test_closing_a_subscriber_is_a_step(task):
    def publish(r):
        return r.get("subscribed") and r.publish("news", 1)

    seen = set()
    assert redlet.explore(task, publish, check=lambda r, results: seen.add(results[1])).complete
    assert seen == {None, 0, 1}
