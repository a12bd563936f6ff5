"""Nothing that begins under a patch ends on a real server, for which `outside` stands."""

import asyncio
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import fakeredis
import pytest
import redis
import redis.asyncio
from redis.backoff import ConstantBackoff
from redis.retry import Retry
from support.programs import run
from support.waiting import until

import redlet

ENDED = "began under redlet.patch"


def eager(outside, **options):
    """A client that tries again after anything."""
    errors = [redis.ConnectionError, redis.TimeoutError]
    retry = Retry(ConstantBackoff(0.01), 5)
    return redis.Redis("127.0.0.1", outside.port, retry=retry, retry_on_error=errors, **options)


def blocked(engine):
    return redlet.Client(engine=engine).info("clients")["blocked_clients"]


def test_a_blocked_command_is_not_tried_again_outside(outside):
    outside.data.rpush("jobs", "real")
    with ThreadPoolExecutor(1) as older:
        older.submit(int).result()
        with redlet.patch() as engine:
            waiting = older.submit(eager(outside).blpop, "jobs")
            until(lambda: blocked(engine))
        with pytest.raises(redis.ConnectionError, match=ENDED):
            waiting.result()
        assert outside.data.llen("jobs") == 1
        # The thread is older than the patch, so its next command is its own affair.
        assert older.submit(eager(outside).get, "where").result() == b"outside"


def test_a_blocked_task_is_not_tried_again_outside(outside):
    async def main():
        retry = redis.asyncio.retry.Retry(ConstantBackoff(0.01), 5)
        options = {"retry": retry, "retry_on_error": [redis.ConnectionError]}
        async with redis.asyncio.Redis(host="127.0.0.1", port=outside.port, **options) as r:
            with redlet.patch() as engine:
                waiting = asyncio.ensure_future(r.blpop("jobs"))
                while not blocked(engine):
                    await asyncio.sleep(0.001)
            with pytest.raises(redis.ConnectionError, match=ENDED):
                await waiting

    outside.data.rpush("jobs", "real")
    asyncio.run(main())
    assert outside.data.llen("jobs") == 1


def test_a_thread_that_used_the_patch_is_refused_until_the_next(outside):
    r = eager(outside)
    with ThreadPoolExecutor(1) as worker, ThreadPoolExecutor(1) as bystander:
        with redlet.patch():
            for _ in range(3):
                worker.submit(r.incr, "n").result()
            bystander.submit(int).result()
        for client in r, eager(outside):
            with pytest.raises(redis.ConnectionError, match=f"this thread {ENDED}"):
                worker.submit(client.incr, "n").result()
        assert bystander.submit(r.get, "where").result() == r.get("where") == b"outside"
        with redlet.patch():
            assert worker.submit(r.incr, "n").result() == 1
    assert outside.data.get("n") is None


@pytest.mark.parametrize("kind", ["watched", "queued", "plain"])
def test_a_pipeline_does_not_cross_the_end(kind, outside):
    r = eager(outside)
    with redlet.patch():
        pipeline = r.pipeline(transaction=kind != "plain")
        if kind == "watched":
            pipeline.watch("k")
            pipeline.multi()
        pipeline.set("k", "stale")
    with pytest.raises(redis.ConnectionError, match=ENDED):
        pipeline.execute()
    assert outside.data.get("k") is None
    assert r.get("where") == b"outside"


def test_a_transaction_written_by_hand_does_not_cross_the_end(outside):
    with redlet.patch():
        r = eager(outside, single_connection_client=True)
        r.execute_command("MULTI")
    with pytest.raises(redis.ConnectionError, match=f"this transaction {ENDED}"):
        r.set("k", "stale")
    assert outside.data.get("k") is None


def test_a_subscription_is_not_renewed_outside(outside):
    with redlet.patch():
        subscriber = eager(outside).pubsub()
        subscriber.subscribe("news")
        assert subscriber.get_message(timeout=30)["type"] == "subscribe"
    for _ in range(2):
        with pytest.raises(redis.ConnectionError, match=ENDED):
            subscriber.get_message(timeout=30)
    assert outside.data.pubsub_channels() == []


def test_a_listener_moves_when_the_patch_begins_and_goes_back(stock, outside):
    heard = []
    subscriber = stock.pubsub(ignore_subscribe_messages=True)
    subscriber.subscribe("news")

    def listen():
        for message in subscriber.listen():
            heard.append(message["data"])
            if heard[-1] == b"last":
                return

    listener = threading.Thread(target=listen, daemon=True)
    listener.start()
    until(lambda: outside.data.publish("news", "first"))
    until(lambda: heard)
    time.sleep(0.05)
    with redlet.patch() as engine:
        until(lambda: redlet.Client(engine=engine).publish("news", "inside"))
        until(lambda: len(heard) == 2 and not outside.data.pubsub_channels())
    until(lambda: outside.data.publish("news", "last"))
    listener.join()
    subscriber.close()
    assert heard == [b"first", b"inside", b"last"]


def test_a_connection_class_with_its_own_sending_is_covered(outside):
    class Own(redis.Connection):
        def send_packed_command(self, command, check_health=True):
            if not self._sock:
                self.connect()
            for piece in command:
                self._sock.sendall(piece)

    pool = redis.ConnectionPool(connection_class=Own, host="127.0.0.1", port=outside.port)
    with redis.Redis(connection_pool=pool, single_connection_client=True) as r:
        with redlet.patch():
            r.set("where", "inside")
        assert r.get("where") == b"outside"


def test_a_second_import_of_redis_py_is_covered(outside, tmp_path):
    program = f"""
        with redlet.patch() as engine:
            for name in [name for name in sys.modules if name.partition(".")[0] == "redis"]:
                del sys.modules[name]
            import redis as again
            print(again is redis, again.Redis("127.0.0.1", {outside.port}).get("where"))
    """
    assert run(tmp_path, program) == "False None"


def test_fakeredis_keeps_its_own_data():
    with redlet.patch() as engine:
        assert fakeredis.FakeRedis(server=fakeredis.FakeServer()).incr("n") == 1
    assert redlet.Client(engine=engine).dbsize() == 0


def test_retries_do_not_sleep():
    r = redis.Redis(
        "cache.invalid", retry=Retry(ConstantBackoff(3600), 3), retry_on_error=[redis.ConnectionError]
    )
    with redlet.patch() as engine:
        r.ping()
        with engine.fail("INCRBY", error=redis.ConnectionError, times=2):
            assert r.incr("n") == 1


def test_an_address_may_be_dead_and_another_catch_the_rest():
    with redlet.patch({"*": (engine := redlet.Engine()), "localhost:1": None}):
        redis.Redis("cache.invalid").set("k", 1)
        with pytest.raises(redis.ConnectionError, match="Connection refused"):
            redis.Redis("127.0.0.1", 1).ping()
    assert redlet.Client(engine=engine).get("k") == b"1"


def test_a_server_opened_under_the_patch_leads_to_its_own_engine():
    with redlet.patch() as patched, redlet.Engine().serve() as server, redis.from_url(server.url) as r:
        r.set("k", 1)
    assert (redlet.Client(engine=server.engine).dbsize(), redlet.Client(engine=patched).dbsize()) == (1, 0)


@pytest.mark.parametrize("option", [{"server": object()}, {"version": 7}, {"connected": False}])
def test_an_option_of_fakeredis_is_refused_with_our_way(option):
    for make in redlet.Client, redlet.AsyncClient, lambda **o: redlet.Client.from_url("redis://any", **o):
        with pytest.raises(TypeError, match=r"is fakeredis's: write .*engine"):
            make(**option)
