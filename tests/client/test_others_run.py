"""Other threads, greenlets and tasks run while a command is under way."""

import asyncio
import gc
import sys
import threading
import time
from contextlib import suppress

import psutil
import pytest
import redis
from support.programs import GREEN
from support.waiting import until

import redlet

each_library = pytest.mark.parametrize("library", GREEN)


def in_threads(count, work):
    threads = [threading.Thread(target=work) for _ in range(count)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()


def happens(trial):
    """Whether a matter of timing comes about ten times in sixty trials.

    A busy machine spoils many of them, on Redis too.
    """
    outcomes = (trial() for _ in range(60))
    return all(any(outcomes) for _ in range(10))


@pytest.mark.parametrize(("threads", "updates"), [(8, 100), (2, 1000), (8, 3)])
def test_threads_lose_unguarded_updates(sync, threads, updates):
    r = sync()

    def loses_some():
        start = threading.Barrier(threads)

        def add():
            start.wait()
            for _ in range(updates):
                r.set("n", int(r.get("n")) + 1)

        r.set("n", 0)
        in_threads(threads, add)
        return int(r.get("n")) < threads * updates

    assert happens(loses_some)


def test_the_main_thread_competes_too(sync):
    r = sync()

    def add():
        for _ in range(1000):
            r.set("n", int(r.get("n")) + 1)

    def loses_some():
        r.set("n", 0)
        (other := threading.Thread(target=add)).start()
        add()
        other.join()
        return int(r.get("n")) < 2000

    assert happens(loses_some)


@pytest.mark.parametrize(
    ("options", "error"), [({}, redis.WatchError), ({"max_connections": 2}, redis.ConnectionError)]
)
def test_threads_trip_watches_and_use_up_a_small_pool(sync, options, error):
    def fails():
        r, errors, start = sync(**options), [], threading.Barrier(6)

        def work():
            start.wait()
            try:
                for _ in range(20):
                    with r.pipeline() as pipe:
                        pipe.watch("n")
                        pipe.multi()
                        pipe.incr("n").execute()
            except redis.RedisError as raised:
                errors.append(raised)

        in_threads(6, work)
        return any(isinstance(raised, error) for raised in errors)

    assert happens(fails)


def test_a_subscribing_thread_hears_all_of_a_burst(sync):
    def keeps_up(channel):
        r, heard = sync(), []
        with r.pubsub() as subscriber:
            subscriber.subscribe(**{channel: lambda message: heard.append(len(message["data"]))})
            thread = subscriber.run_in_thread(0.01, daemon=True, exception_handler=lambda *_: None)
            until(lambda: r.pubsub_numsub(channel)[0][1])
            was_kept = all(r.publish(channel, "x" * 100_000) for _ in range(600))
            until(lambda: not was_kept or len(heard) == 600)
            thread.stop()
            thread.join()
        return was_kept

    # Without the interpreter lock, a subscriber that gets no core can fall behind, on Redis too.
    tries = 1 if getattr(sys, "_is_gil_enabled", lambda: True)() else 10
    assert any(keeps_up(f"news{n}") for n in range(tries))


def test_a_subscribing_task_hears_all_of_a_burst(awaited):
    async def main():
        async with awaited() as r, r.pubsub(ignore_subscribe_messages=True) as subscriber:

            async def listen():
                return [len(await anext(subscriber.listen())) for _ in range(1000)]

            await subscriber.subscribe("news")
            await subscriber.get_message(timeout=30)
            listening = asyncio.ensure_future(listen())
            assert {await r.publish("news", "x" * 50_000) for _ in range(1000)} == {1}
            return len(await listening)

    assert asyncio.run(main()) == 1000


def test_a_thread_that_waits_for_messages_hears_another_unsubscribe(sync):
    with sync(socket_timeout=None).pubsub() as subscriber:
        subscriber.subscribe("news")
        subscriber.get_message(timeout=30)
        threading.Timer(0.05, subscriber.unsubscribe).start()
        assert subscriber.get_message(timeout=None)["type"] == "unsubscribe"


def test_an_idle_thread_leaves_the_main_thread_on_the_fast_path():
    r, stop, calls = redlet.Client(), threading.Event(), []
    (idle := threading.Thread(target=stop.wait)).start()
    r.set("k", "v")
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    for _ in range(100):
        r.get("k")
    sys.setprofile(None)
    stop.set()
    idle.join()
    assert calls == []


@each_library
def test_greenlets_wake_each_other_lose_updates_and_end_polls(with_clients, library):
    source = """
        r, added = Sync(), []
        def add():
            # A server that answers before it is read from gives no turn, so the first loss may come late.
            while len(added) <= int(r.get("n") or 0):
                added.append(r.set("n", int(r.get("n") or 0) + 1))
        def poll():
            while not r.get("flag"):
                pass
        popped = []
        work = [add, add, add, poll, lambda: popped.append(r.blpop("jobs", 30))]
        threads = [threading.Thread(target=each) for each in work]
        for thread in threads: thread.start()
        time.sleep(0.05)
        r.pipeline().set("flag", 1).rpush("jobs", "one").execute()
        for thread in threads: thread.join()
        print(list(popped[0]), int(r.get("n")) < len(added))
    """
    assert with_clients(source, first=GREEN[library]) == "[b'jobs', b'one'] True"


@each_library
def test_a_greenlets_timeout_ends_a_wait_and_its_connection(with_clients, library):
    source = """
        r = Sync(socket_timeout=None)
        subscriber = r.pubsub(ignore_subscribe_messages=True)
        subscriber.subscribe("news")
        for wait in lambda: r.blpop("jobs"), lambda: next(subscriber.listen()):
            with pytest.raises(green.Timeout), green.Timeout(0.05):
                wait()
        while r.info()["blocked_clients"]:
            pass
        print(r.rpush("jobs", "kept"), r.llen("jobs"))
    """
    assert with_clients(source, first=GREEN[library]) == "1 1"


@each_library
def test_a_subscribers_greenlet_leaves_the_process_running(with_clients, library):
    source = """
        import queue
        r, heard = Sync(), queue.Queue()
        subscriber = r.pubsub()
        subscriber.subscribe(news=heard.put)
        subscriber.get_message(timeout=30)
        subscriber.run_in_thread(sleep_time=0.01, daemon=True)
        r.publish("news", "hello")
        print(heard.get(timeout=30)["data"])
    """
    assert with_clients(source, first=GREEN[library]) == "b'hello'"


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere a waiter has a pair of descriptors")
def test_a_waiting_task_costs_one_descriptor_and_is_not_woken_while_idle(redlet_engine, monkeypatch):
    async def main():
        r = redlet.AsyncClient(engine=redlet_engine, socket_timeout=None)
        gc.collect()
        before = psutil.Process().num_fds()
        waiters = [asyncio.ensure_future(r.blpop("jobs")) for _ in range(50)]
        while (await r.info())["blocked_clients"] < 50:
            pass
        await asyncio.sleep(0.05)
        polls, poll = [], redlet.client.waiting.poll
        monkeypatch.setattr(redlet.client.waiting, "poll", lambda link: polls.append(link) or poll(link))
        await asyncio.sleep(0.3)
        # The connection that asked for INFO may have had to wait too.
        assert polls == [] and psutil.Process().num_fds() - before in (50, 51)
        await r.rpush("jobs", *range(50))
        await asyncio.gather(*waiters)
        await r.connection_pool.disconnect()
        await asyncio.sleep(0)
        assert psutil.Process().num_fds() <= before

    asyncio.run(main())


def test_a_sleeping_subscriber_hears_of_expiry_that_is_switched_on_later(redlet_client):
    def switch_on():
        redlet_client.config_set("notify-keyspace-events", "Ex")
        redlet_client.set("k", "v", px=30)

    with redlet_client.pubsub() as subscriber:
        subscriber.subscribe("__keyevent@0__:expired")
        subscriber.get_message(timeout=30)
        threading.Timer(0.1, switch_on).start()
        assert subscriber.get_message(timeout=None)["data"] == b"k"


def test_a_sleeping_waiter_times_out_by_a_clock_that_was_moved_most_of_the_way(redlet_engine, redlet_client):
    def advance():
        until(lambda: redlet_client.info("clients")["blocked_clients"])
        redlet_engine.clock.advance(3599.7)

    threading.Timer(0.1, advance).start()
    assert redlet.Client(engine=redlet_engine, socket_timeout=None).blpop("jobs", 3600) is None


@pytest.mark.parametrize("way", ["timer", "own hand"])
@pytest.mark.parametrize("send", [lambda r: r.incr("n"), lambda r: r.pipeline().incr("n").execute()])
def test_a_cancellation_that_is_due_strikes_the_next_command(awaited, way, send):
    async def main():
        async with awaited(socket_timeout=None) as r:
            await r.ping()
            identity, cancel = await r.client_id(), asyncio.current_task().cancel
            if way == "timer":
                asyncio.get_running_loop().call_later(0.001, cancel)
                time.sleep(0.005)
            else:
                cancel()
            try:
                await send(r)
                return "unnoticed"
            except asyncio.CancelledError:
                getattr(asyncio.current_task(), "uncancel", bool)()
            if await r.client_id() == identity:
                return "before sending", await r.get("n")
            while not await r.get("n"):
                pass
            return "after sending"

    # Such a pool first reads for no time at all, and can take a cancellation for that timeout.
    reads_first = redis.utils.HIREDIS_AVAILABLE and redis.VERSION < (8,)
    while_reading = {"timer": ("before sending", None), "own hand": "unnoticed"}
    assert asyncio.run(main()) == (while_reading[way] if reads_first else "after sending")


def test_the_cancelled_timers_of_a_lone_task_do_not_pile_up(awaited):
    async def main():
        async with awaited(socket_timeout=None) as r:
            loop = asyncio.get_running_loop()
            for _ in range(20):
                for _ in range(100):
                    loop.call_later(3600, print).cancel()
                await r.ping()
            return len(loop._scheduled)

    assert asyncio.run(main()) < 500


def test_two_tasks_may_not_read_from_one_connection(awaited):
    async def main():
        async with awaited() as r, r.pubsub() as subscriber:
            await subscriber.subscribe("news")
            await subscriber.get_message(timeout=30)
            waits = [subscriber.get_message(timeout=0.1) for _ in range(2)]
            return await asyncio.gather(*waits, return_exceptions=True)

    first, second = asyncio.run(main())
    assert (first, type(second)) == (None, RuntimeError)


def test_a_waiter_that_is_cancelled_and_awaited_takes_no_later_job(awaited):
    async def main():
        async with awaited() as r:
            waiter = asyncio.ensure_future(r.blpop("jobs"))
            while not (await r.info())["blocked_clients"]:
                pass
            waiter.cancel()
            with suppress(asyncio.CancelledError):
                await waiter
            while (await r.info())["blocked_clients"]:
                pass
            return await r.rpush("jobs", "kept"), await r.llen("jobs")

    assert asyncio.run(main()) == (1, 1)


def test_a_pool_can_be_disconnected_while_threads_use_it():
    r, done, interval = redlet.Client(socket_timeout=0.5), threading.Event(), sys.getswitchinterval()
    pool = r.connection_pool

    def use():
        while not done.is_set():
            # Stock redis-py raises all kinds when its connection is closed under it.
            with suppress(Exception):
                r.hgetall("h")

    threads = [threading.Thread(target=use) for _ in range(8)]
    sys.setswitchinterval(1e-5)
    try:
        for thread in threads:
            thread.start()
        for _ in range(200):
            r.ping()
            pool.disconnect()
    finally:
        done.set()
        sys.setswitchinterval(interval)
        for thread in threads:
            thread.join()
    assert r.ping()
