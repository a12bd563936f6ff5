"""Time as on real threads: sleeps, clocks, deadlines and the loops that wait for them."""

import asyncio
import datetime
import time
from time import monotonic as seconds_now

import pytest

import redlet
from redlet.races import IncompleteSearch

COUNTER = {"setup": lambda r: r.set("n", 0), "check": lambda r: r.get("n") == b"2"}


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
    before = vars(datetime.datetime)["now"], time.perf_counter, seconds_now
    redlet.explore(lambda r: r.incr("n"))
    assert (vars(datetime.datetime)["now"], time.perf_counter, seconds_now) == before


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
