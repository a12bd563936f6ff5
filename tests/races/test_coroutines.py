"""Coroutine functions as tasks."""

import asyncio

import pytest
import redis.asyncio

import redlet


async def add(r):
    await r.set("n", int(await r.get("n") or 0) + 1)


async def is_two(r):
    return await r.get("n") == b"2"


def test_a_lost_update(race):
    error = race(add, add, check=is_two)
    assert [step.task for step in error.steps] == [0, 1, 1, 0]
    assert error.steps[0].source.endswith('await r.set("n", int(await r.get("n") or 0) + 1)')


def test_a_coroutine_races_with_a_function(race):
    assert len(race(add, lambda r: r.incr("n"), check=is_two).steps) == 3


def test_a_watch_loop():
    async def attempt(pipe):
        n = int(await pipe.get("n"))
        pipe.multi()
        pipe.set("n", n + 1)

    async def task(r):
        await r.transaction(attempt, "n")

    async def setup(r):
        await r.set("n", 0)

    assert redlet.explore(task, task, setup=setup, check=is_two).complete


@pytest.mark.parametrize("kind", ["redis", "asyncio"])
def test_a_lock_protects_an_update(kind):
    shared = asyncio.Lock()

    async def locked(r):
        async with r.lock("lock", timeout=10) if kind == "redis" else shared:
            await add(r)

    assert redlet.explore(locked, locked, check=is_two).complete


def test_a_sleep_lets_keys_expire():
    async def task(r):
        await r.set("k", 1, ex=100)
        await asyncio.sleep(99)
        assert await r.exists("k")
        await asyncio.sleep(2)
        assert not await r.exists("k")

    assert redlet.explore(task).complete


def test_wait_for_times_out_only_when_nothing_else_can_happen(race):
    async def consume(r):
        await asyncio.wait_for(r.blpop("jobs"), 600)

    async def produce(r):
        await r.rpush("jobs", 1)

    assert redlet.explore(consume, produce).complete
    assert isinstance(race(consume, consume, produce).__cause__, asyncio.TimeoutError)


def test_blocked_coroutines_are_unwound(race):
    unwound = []

    async def task(r):
        try:
            await r.blpop("nothing")
        finally:
            unwound.append(True)

    assert race(task, setup=lambda r: unwound.clear()).reason == "task 1 is blocked for ever"
    assert unwound == [True]


def test_waiting_for_an_event_that_nobody_sets(race):
    async def wait(r):
        await asyncio.Event().wait()

    assert race(wait).reason == "wait is blocked for ever, on something other than Redis"


def test_a_task_may_gather():
    async def task(r):
        await asyncio.gather(r.incr("n"), asyncio.to_thread(int), r.incr("m"))

    assert redlet.explore(task, task, check=is_two).complete


@pytest.mark.parametrize(("timeout", "outcomes"), [(0, {True, False}), (5, {True})])
def test_get_message_sees_what_has_arrived_in_time(timeout, outcomes):
    seen = set()

    async def listen(r):
        async with r.pubsub() as pubsub:
            await pubsub.subscribe("news")
            await pubsub.get_message(timeout=1)
            await r.rpush("ready", 1)
            seen.add(await pubsub.get_message(timeout=timeout) is not None)

    redlet.explore(listen, lambda r: (r.blpop("ready"), r.publish("news", "hello")))
    assert seen == outcomes


def test_a_client_that_the_application_made(race):
    client = redis.asyncio.Redis(host="127.0.0.1", port=7799)

    async def task(_):
        await add(client)

    assert len(race(task, task, check=is_two).steps) == 4


def test_a_function_that_runs_its_own_loop(race):
    def task(r):
        asyncio.run(add(redlet.AsyncClient(engine=r.engine)))

    assert len(race(task, task, check=is_two).steps) == 4


def test_explore_can_be_called_inside_an_event_loop(race):
    async def main():
        return race(add, add, check=is_two)

    assert asyncio.run(main()).reason == "check returned False"


def test_a_lambda_that_returns_a_coroutine_is_refused():
    with pytest.raises(TypeError, match=r"returned the coroutine add\(\)"):
        redlet.explore(lambda r: add(r))


def test_the_sleeps_of_one_task_run_side_by_side():
    async def keep_alive(r):
        while True:
            await asyncio.sleep(2)
            await r.expire("lease", 3)

    async def task(r):
        await r.set("lease", 1, ex=3)
        background = asyncio.create_task(keep_alive(r))
        await asyncio.sleep(9)
        assert await r.ttl("lease") == 2
        assert not background.done()
        with pytest.raises(asyncio.TimeoutError):
            await asyncio.wait_for(asyncio.sleep(1.5), 0.5)

    assert redlet.explore(task, max_pause=0).complete


async def by_queue(r):
    keys = asyncio.Queue()

    async def fetch(key):
        await r.get(key)
        keys.put_nowait(key)

    await asyncio.gather(fetch("a"), fetch("b"))
    return keys.get_nowait() == "a"


async def by_event(r):
    event = asyncio.Event()

    async def announce():
        await r.get("a")
        event.set()

    async def look():
        await r.get("b")
        return event.is_set()

    return (await asyncio.gather(announce(), look()))[1]


async def by_future(r):
    first = asyncio.get_running_loop().create_future()

    async def fetch(key):
        await r.get(key)
        if not first.done():
            first.set_result(key)

    await asyncio.gather(fetch("a"), fetch("b"))
    return first.result() == "a"


async def by_done(r):
    other = asyncio.create_task(r.get("a"))
    await r.get("b")
    was_done = other.done()
    await other
    return was_done


@pytest.mark.parametrize("task", [by_queue, by_event, by_future, by_done])
def test_coroutines_can_tell_which_of_them_came_first(task):
    seen = set()
    assert redlet.explore(task, check=lambda r, results: seen.update(results)).complete
    assert seen == {True, False}


def test_a_timeout_can_strike_after_the_command_has_run():
    async def charge(r):
        try:
            return await asyncio.wait_for(r.incr("n"), 1)
        except asyncio.TimeoutError:
            return "timed out"

    seen = set()
    assert redlet.explore(charge, check=lambda r, results: seen.add((*results, r.get("n")))).complete
    assert seen == {(1, b"1"), ("timed out", None), ("timed out", b"1")}


def test_a_coroutine_can_be_cancelled_at_each_stage():
    async def task(r):
        writer = asyncio.create_task(r.incr("n"))
        await r.get("other")
        return writer.cancel()

    seen = set()
    assert redlet.explore(task, check=lambda r, results: seen.add((*results, r.get("n")))).complete
    assert seen == {(True, None), (True, b"1"), (False, b"1")}
