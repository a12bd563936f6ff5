"""Time as on real threads: sleeps, clocks, deadlines and the loops that wait for them."""

import asyncio
import dataclasses
import datetime
import queue
import sched
import sys
import threading
import time
from time import monotonic as seconds_now

import freezegun
import pytest
import time_machine

import redlet
from redlet.races import IncompleteSearch

COUNTER = {"setup": lambda r: r.set("n", 0), "check": lambda r: r.get("n") == b"2"}


@dataclasses.dataclass
class Job:
    created: float = dataclasses.field(default_factory=time.time)


def add(r):
    r.set("n", int(r.get("n")) + 1)


def test_a_throttled_loop_over_different_fields_is_not_a_poll(race):
    def audit(r):
        total = 0
        for field in "abcde":
            total += int(r.hget("accounts", field))
            time.sleep(0.01)
        assert total == 50

    def transfer(r):
        r.pipeline().hincrby("accounts", "d", -1).hincrby("accounts", "e", 1).execute()

    race(audit, transfer, setup=lambda r: r.hset("accounts", mapping=dict.fromkeys("abcde", 10)))


def test_a_waiter_gives_up_only_if_the_pause_is_long_enough(race):
    def careless(r):
        lock = r.lock("lock", blocking_timeout=1)
        held = lock.acquire()
        add(r)
        if held:
            lock.release()

    assert race(careless, careless, **COUNTER).reason == "check returned False"
    assert redlet.explore(careless, careless, max_pause=0.5, **COUNTER).complete


def test_the_sleeps_of_two_tasks_overlap(race):
    def redeem(r):
        time.sleep(0.6)
        if r.get("coupon"):
            r.delete("coupon")
            r.incr("redeemed")

    once = {"setup": lambda r: r.set("coupon", 1, px=1000), "check": lambda r: r.get("redeemed") != b"2"}
    race(redeem, redeem, **once)


def test_three_sleeps_of_four_seconds_do_not_expire_a_key_of_ten():
    def task(r):
        time.sleep(4)
        assert r.exists("k")

    assert redlet.explore(task, task, task, setup=lambda r: r.set("k", 1, ex=10)).complete


def test_sleeps_cost_nothing_if_nobody_minds_the_time():
    def task_of(key):
        return lambda r: [(r.incr(key), time.sleep(1)) for _ in range(10)]

    assert redlet.explore(task_of("a"), task_of("b")).schedules == 1


@pytest.mark.parametrize(
    "clock",
    [
        lambda: time.time(),
        lambda: seconds_now(),
        lambda: time.perf_counter_ns() / 1e9,
        lambda: datetime.datetime.now(datetime.timezone.utc).timestamp(),
        lambda: time.mktime(time.localtime()),
        lambda kept=time.time: kept(),
        lambda kept=datetime.datetime.now: kept(tz=datetime.timezone.utc).timestamp(),
        lambda: Job().created,
    ],
)
def test_reading_a_clock_is_a_step_that_sees_sleeps(race, clock):
    def use_lease(r):
        if float(r.get("lease")) < clock():
            raise TimeoutError

    lease = {"setup": lambda r: r.set("lease", clock() + 10)}
    assert isinstance(race(use_lease, lambda r: time.sleep(11), **lease).__cause__, TimeoutError)
    assert redlet.explore(use_lease, lambda r: time.sleep(5), **lease).complete


def test_a_coroutine_can_be_held_up_before_it_reads_the_clock(race):
    async def use_lease(r):
        if float(await r.get("lease") or "inf") < time.time():
            raise TimeoutError

    async def wait(r):
        await r.delete("lease")
        await asyncio.sleep(11)

    race(use_lease, wait, setup=lambda r: r.set("lease", time.time() + 10))


def test_a_report_says_to_which_moments_tasks_were_held_up():
    report = redlet.explore(lambda r: r.set("a", time.time()), lambda r: r.get("a"))
    assert any("held up only until moments" in sentence for sentence in report.assumptions)


def test_pythons_clocks_are_put_back():
    redlet.explore(lambda r: r.incr("n"))
    called = []
    sys.setprofile(lambda frame, event, _: event == "call" and called.append(frame))
    try:
        time.time(), time.sleep(0), time.gmtime(), datetime.datetime.now()
    finally:
        sys.setprofile(None)
    assert called == []


@pytest.mark.parametrize("pretend", [freezegun.freeze_time, time_machine.travel])
def test_a_pretended_time_goes_on_with_the_runs(pretend):
    def task(r):
        time.sleep(86400)
        r.set("now", datetime.datetime.now(datetime.timezone.utc).date().isoformat())

    with pretend(datetime.datetime(2001, 2, 3, 12, tzinfo=datetime.timezone.utc)):
        assert redlet.explore(task, check=lambda r: r.get("now") == b"2001-02-04").complete
        assert time.gmtime()[:3] == (2001, 2, 3)
    assert time.gmtime().tm_year > 2001


def test_other_threads_keep_the_real_time():
    asked, answers = queue.SimpleQueue(), queue.SimpleQueue()
    outsider = threading.Thread(target=lambda: [answers.put(time.time()) for _ in iter(asked.get, None)])

    def task(r):
        time.sleep(86400)
        r.set("now", time.time())

    def check(r):
        asked.put(True)
        return float(r.get("now")) - answers.get() > 80000

    outsider.start()
    try:
        assert redlet.explore(task, check=check).complete
    finally:
        asked.put(None)
        outsider.join()


def test_a_kept_sleep_takes_the_runs_time():
    def task(r):
        scheduler = sched.scheduler()
        scheduler.enter(100, 1, r.get, ["key"])
        scheduler.run()

    report = redlet.explore(task, setup=lambda r: r.set("key", 1, ex=99), check=lambda r: not r.get("key"))
    assert report.complete


@pytest.mark.parametrize(
    "call", [lambda: time.sleep(-1), lambda: time.sleep("1"), lambda: datetime.datetime.now(zone=None)]
)
def test_clocks_refuse_what_they_always_do(race, call):
    with pytest.raises((TypeError, ValueError)) as expected:
        call()
    assert type(race(lambda r: call()).__cause__) is expected.type


def test_a_subscriber_hears_a_key_expire():
    def wait(r):
        subscriber = r.pubsub(ignore_subscribe_messages=True)
        subscriber.subscribe("__keyevent@0__:expired")
        r.set("timer", 1, px=300)
        assert next(subscriber.listen())["data"] == b"timer"

    assert redlet.explore(wait, config={"notify-keyspace-events": "Ex"}).complete


def wait_until_ready(r, tries=300):
    for _ in range(tries):
        if r.get("ready"):
            return True
        time.sleep(0.1)
    return False


def test_a_bounded_poll_ends_and_takes_the_time_that_it_slept():
    session = {"setup": lambda r: r.set("session", 1, ex=3600), "check": lambda r: r.ttl("session") == 3570}
    assert redlet.explore(wait_until_ready, **session).complete


@pytest.mark.parametrize(("tries", "outcomes"), [(10, {True, False}), (30, {True})])
def test_a_poll_can_spend_only_the_pause(tries, outcomes):
    seen = set()
    tasks = lambda r: wait_until_ready(r, tries), lambda r: r.set("ready", 1)
    assert redlet.explore(*tasks, check=lambda r, results: seen.add(results[0])).complete
    assert seen == outcomes


def test_a_poll_with_a_deadline_of_its_own_can_give_up(race):
    def wait(r):
        end = time.monotonic() + 1
        while not r.get("ready"):
            if time.monotonic() > end:
                raise TimeoutError
            time.sleep(0.1)

    race(wait, lambda r: r.set("ready", 1))
    assert redlet.explore(wait, lambda r: r.set("ready", 1), max_pause=0.5).complete


def test_a_poll_that_counts_its_tries_leaves_the_search_incomplete():
    def wait(r):
        tries = 0
        while not r.get("ready"):
            tries += 1
            time.sleep(0.1)
        return tries

    with pytest.warns(IncompleteSearch, match="counts its tries"):
        report = redlet.explore(wait, lambda r: r.set("ready", 1))
    assert not report.complete
    assert any("counts its tries" in sentence for sentence in report.assumptions)


def test_a_short_lock_can_expire_within_the_pause(race):
    def task_of(milliseconds):
        def task(r):
            if r.set("lock", 1, nx=True, px=milliseconds):
                r.incr("holders")

        return task

    alone = {"check": lambda r: r.get("holders") == b"1"}
    race(*[task_of(500)] * 2, **alone)
    assert redlet.explore(*[task_of(10_000)] * 2, **alone).complete


def test_a_packages_stopwatch_needs_no_orders_unless_its_readings_are_shown():
    package = {"__name__": "meter", "time": time}
    exec(compile("now = lambda: time.perf_counter()", "/site-packages/meter.py", "exec"), package)
    now, seen = package["now"], set()

    def compare(r, results):
        seen.add(float(r.get("a") or results[0]) < float(r.get("b") or results[1]))

    assert redlet.explore(lambda r: r.set("a", int(now() - now() < 9)), lambda r: now() > 0).schedules == 1
    sending = lambda r: r.set("a", now()), lambda r: r.set("b", now())
    returning = lambda r: r.incr("n") * now(), lambda r: now()
    for tasks in sending, returning:
        seen.clear()
        assert redlet.explore(*tasks, check=compare).complete
        assert seen == {True, False}
