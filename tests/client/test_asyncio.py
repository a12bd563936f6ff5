"""AsyncClient."""

import asyncio
import inspect
import threading

import pytest
import redis
import redis.asyncio

import redlet


@pytest.fixture(params=["asyncio", "uvloop"])
def run(request):
    return asyncio.run if request.param == "asyncio" else pytest.importorskip("uvloop").run


@pytest.fixture(params=[{}, {"max_connections": 50}], ids=["new", "with a pool"])
def a(redlet_engine, request):
    return redlet.AsyncClient(engine=redlet_engine, **request.param)


async def blocked(client, count=1):
    while (await client.info())["blocked_clients"] < count:
        pass


def test_commands_are_coroutines_that_run_when_awaited(a, redlet_client, run):
    assert isinstance(a, redis.asyncio.Redis)
    command = a.set("k", "v")
    assert inspect.iscoroutine(command)
    assert redlet_client.get("k") is None
    assert run(command) is True


def test_one_client_works_from_one_loop_after_another(a, run):
    for expected in 1, 2:
        assert run(a.blpop("none", 0.01)) is None
        assert run(a.incr("n")) == expected


def test_tasks_interleave_so_that_a_race_shows(a, run):
    async def unsafe_increment():
        await a.set("n", int(await a.get("n") or 0) + 1)

    async def main():
        # Two connections are made first: some releases of redis-py hold one task up while they connect.
        await asyncio.gather(a.blpop(["none"], 0.05), a.blpop(["none"], 0.05))
        await asyncio.gather(unsafe_increment(), unsafe_increment())
        return await a.get("n")

    assert run(main()) == b"1"


def test_watch_scripts_and_locks_lose_no_update(a, run):
    async def increment(pipe):
        value = int(await pipe.get("watch") or 0)
        pipe.multi()
        pipe.set("watch", value + 1)

    async def work():
        await a.transaction(increment, "watch")
        await a.register_script("redis.call('incr', KEYS[1])")(keys=["script"])
        async with a.lock("mutex", sleep=0):
            await a.set("lock", int(await a.get("lock") or 0) + 1)

    async def main():
        await asyncio.gather(*(work() for _ in range(20)))
        return await a.mget("watch", "script", "lock")

    assert run(main()) == [b"20"] * 3


def test_a_script_is_loaded_where_it_is_missing_and_honours_client(a, run):
    script = a.register_script("return redis.call('incrby', KEYS[1], ARGV[1])")

    async def main():
        other = redlet.AsyncClient()
        queued = await script(["n"], [1], client=a.pipeline())
        return (
            await script(["n"], [5]),
            await script(keys=("n",), args=[2], client=other),
            await queued.execute(),
        )

    assert run(main()) == (5, 2, [6])


def test_a_polling_loop_lets_timers_fire(a, redlet_client, run):
    async def main():
        asyncio.get_running_loop().call_later(0.01, redlet_client.set, "flag", "up")
        while not (flag := await a.get("flag")):
            pass
        return flag

    assert run(main()) == b"up"


def test_blocked_tasks_are_served_in_order_by_a_thread(a, redlet_client, run):
    async def main():
        waiters = []
        for count in 1, 2, 3:
            waiters.append(asyncio.ensure_future(a.blpop("queue")))
            await blocked(a, count)
        threading.Timer(0.01, redlet_client.rpush, ["queue", 1, 2, 3]).start()
        return [popped[1] for popped in await asyncio.gather(*waiters)]

    assert run(main()) == [b"1", b"2", b"3"]


@pytest.mark.parametrize("turns", range(8))
def test_a_blpop_that_is_cancelled_while_it_connects_loses_no_push(a, run, turns):
    async def main():
        waiter = asyncio.ensure_future(a.blpop("queue"))
        for _ in range(turns):
            await asyncio.sleep(0)
        waiter.cancel()
        await a.rpush("queue", "job")
        await asyncio.wait([waiter])
        return await a.lrange("queue", 0, -1)

    assert run(main()) == [b"job"]


def test_socket_timeout_ends_a_blocked_command(run):
    async def main():
        a = redlet.AsyncClient(socket_timeout=0.02, retry=None)
        with pytest.raises(redis.TimeoutError):
            await a.blpop("queue")
        return await a.rpush("queue", "job"), await a.llen("queue")

    assert run(main()) == (1, 1)


def test_a_subscriber_gets_a_threads_messages(a, redlet_client, run):
    async def main():
        async with a.pubsub() as pubsub:
            await pubsub.subscribe("channel")
            assert (await pubsub.get_message(timeout=30))["type"] == "subscribe"
            assert await pubsub.get_message(timeout=0.01) is None
            threading.Timer(0.01, redlet_client.publish, ["channel", "hello"]).start()
            return await pubsub.get_message(timeout=30)

    assert run(main())["data"] == b"hello"


def test_a_message_that_has_arrived_is_read_with_a_timeout_of_zero(a, run):
    async def main():
        async with a.pubsub() as pubsub:
            await pubsub.subscribe("channel")
            await pubsub.get_message(timeout=30)
            await a.publish("channel", "hello")
            return await pubsub.get_message(timeout=0)

    assert run(main())["data"] == b"hello"


def test_closing_the_client_ends_a_blocked_command(run):
    async def main():
        a = redlet.AsyncClient(retry=None)
        waiter = asyncio.ensure_future(a.blpop("queue"))
        await blocked(a)
        await a.aclose()
        with pytest.raises(redis.ConnectionError):
            await waiter

    run(main())


@pytest.mark.filterwarnings("ignore:Call WATCH")
def test_watch_on_the_client_guards_only_that_tasks_next_transaction(a, run):
    async def main():
        await a.watch("k")
        assert await asyncio.ensure_future(a.pipeline().set("k", "theirs").execute()) == [True]
        with pytest.raises(redis.WatchError):
            await a.pipeline().set("k", "mine").execute()
        return await a.pipeline().get("k").execute()

    assert run(main()) == [b"theirs"]
