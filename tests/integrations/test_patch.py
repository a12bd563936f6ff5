"""Where connections go under `patch`."""

import asyncio
import inspect
import select
import subprocess
import sys
import threading
from unittest import mock

import pytest
import redis
import redis.asyncio
from redis.backoff import NoBackoff
from redis.retry import Retry

import redlet

HOST = "cache.invalid"


def engine_named(name):
    client = redlet.Client()
    client.set("where", name)
    return client.engine


def client(host=HOST, **options):
    return redis.Redis(host, retry=Retry(NoBackoff(), 0), **options)


@pytest.mark.parametrize("package", ["redis", "valkey"])
@pytest.mark.parametrize(
    "url",
    [
        f"redis://{HOST}/2",
        f"rediss://{HOST}:6380/2",
        "unix://{folder}/absent.sock?db=2",
        f"redis://:secret@{HOST}/2",
        f"redis://app:secret@{HOST}/2",
        f"redis://app:secret@{HOST}/2?protocol=2",
        f"redis://:secret@{HOST}/2?protocol=2",
        f"redis://app:secret@{HOST}/2?protocol=3",
    ],
)
def test_every_kind_of_connection_reaches_the_engine(package, url, tmp_path):
    url = url.format(folder=tmp_path)
    sync, asynchronous = pytest.importorskip(package), pytest.importorskip(f"{package}.asyncio")

    async def increment():
        async with asynchronous.from_url(url) as r:
            return await r.incr("n"), await r.incr("n")

    with redlet.patch() as engine, sync.from_url(url) as r:
        assert (r.incr("n"), r.incr("n")) == (1, 2)
        assert asyncio.run(increment()) == (3, 4)
    assert redlet.Client(engine=engine, db=2).get("n") == b"4"


def test_a_connected_client_leaves_its_server_and_goes_back(stock, outside):
    with redlet.patch():
        assert stock.get("where") is None
        stock.flushall()
        stock.set("made", "inside")
    assert stock.mget("where", "made") == [b"outside", None]
    assert outside.data.keys() == [b"where"]


def test_a_connection_held_outside_any_pool_is_moved_too(stock, outside):
    single, pipeline = stock.client(), stock.pipeline()
    pipeline.watch("where")
    bare = redis.Connection(host="127.0.0.1", port=outside.port)
    bare.connect()
    with redlet.patch(engine_named("inside")):
        assert single.get("where") == pipeline.get("where") == b"inside"
        bare.send_command("GET", "where")
        assert bare.read_response() == b"inside"
    assert single.get("where") == b"outside"
    bare.disconnect()


def test_a_connected_async_client_leaves_its_server_and_goes_back(outside):
    async def main():
        async with redis.asyncio.Redis(host="127.0.0.1", port=outside.port) as r:
            seen = [await r.get("where")]
            with redlet.patch(engine_named("inside")):
                seen += [await r.get("where"), await r.get("where")]
            return [*seen, await r.get("where")]

    assert asyncio.run(main()) == [b"outside", b"inside", b"inside", b"outside"]


def test_an_async_client_outlives_its_loop_and_its_patch():
    r = redis.asyncio.Redis(host=HOST)
    for _ in range(2):
        with redlet.patch():
            assert [asyncio.run(r.incr("n")) for _ in range(2)] == [1, 2]
    asyncio.run(r.connection_pool.disconnect())


def test_a_subscriber_follows_the_patch(stock, outside):
    subscriber = stock.pubsub()
    subscriber.subscribe("news")
    assert subscriber.get_message(timeout=5)["type"] == "subscribe"
    with redlet.patch():
        assert subscriber.get_message(timeout=5)["type"] == "subscribe"
        stock.publish("news", "inside")
        assert subscriber.get_message(timeout=5)["data"] == b"inside"
    assert subscriber.get_message(timeout=5)["type"] == "subscribe"
    assert outside.data.publish("news", "outside") == 1
    subscriber.close()


def test_an_async_subscriber_follows_the_patch(outside):
    async def main():
        async with redis.asyncio.Redis(host="127.0.0.1", port=outside.port) as r, r.pubsub() as subscriber:
            await subscriber.subscribe("news")
            await subscriber.get_message(timeout=5)
            with redlet.patch():
                assert (await subscriber.get_message(timeout=5))["type"] == "subscribe"
                assert await r.publish("news", "inside") == 1
                return (await subscriber.get_message(timeout=5))["data"]

    assert asyncio.run(main()) == b"inside"


def test_a_client_side_cache_does_not_cross_the_patch(outside):
    caching = pytest.importorskip("redis.cache")
    if redis.utils.HIREDIS_AVAILABLE and redis.__version__.startswith("5."):
        pytest.skip("redis-py 5 cannot cache with hiredis")
    with redis.Redis("127.0.0.1", outside.port, protocol=3, cache_config=caching.CacheConfig()) as r:
        assert r.get("where") == r.get("where") == b"outside"
        with redlet.patch(engine_named("inside")):
            assert r.get("where") == r.get("where") == b"inside"
        assert r.get("where") == b"outside"


def test_a_connection_class_that_makes_its_own_socket_is_caught():
    class Tunnelled(redis.Connection):
        def _connect(self):
            raise AssertionError("opened the tunnel")

    with redlet.patch():
        assert redis.Redis(connection_pool=redis.BlockingConnectionPool(connection_class=Tunnelled)).ping()


def test_redlets_own_clients_keep_their_engines():
    own = redlet.Client(engine=engine_named("own"))
    with redlet.patch():
        assert own.get("where") == own.client().get("where") == b"own"


def test_the_innermost_patch_decides():
    r = client()
    with redlet.patch(engine_named("outer")):
        assert r.get("where") == b"outer"
        with redlet.patch(engine_named("inner")):
            assert r.get("where") == b"inner"
        assert r.get("where") == b"outer"


def test_a_patch_within_a_patch_of_the_same_engine_keeps_connections():
    with redlet.patch() as engine:
        r = client()
        before = r.client_id()
        with redlet.patch(engine):
            assert r.client_id() == before
        assert r.client_id() == before


def test_patches_may_end_in_any_order(stock):
    first, second = redlet.patch(engine_named("first")), redlet.patch(engine_named("second"))
    first.start(), second.start()
    first.stop()
    assert stock.get("where") == b"second"
    second.stop(), second.stop()
    assert stock.get("where") == b"outside"


def test_the_end_of_a_patch_closes_its_connections():
    with redlet.patch() as engine:
        r = client()
        r.ping()
    assert len(redlet.Client(engine=engine).client_list()) == 1


def test_a_mapping_gives_each_address_its_engine_and_refuses_the_rest(stock, outside, tmp_path):
    path = str(tmp_path / "redis.sock")
    addresses = ["Cache.invalid", "redis://queue.invalid:7000/3", f"localhost:{outside.port}", path]
    with redlet.patch({address: engine_named(str(place)) for place, address in enumerate(addresses)}):
        clients = [client(), client("queue.invalid", port=7000), stock, client(unix_socket_path=path)]
        assert [r.get("where") for r in clients] == [b"0", b"1", b"2", b"3"]
        with pytest.raises(redis.ConnectionError, match=r"redlet\.patch has engines for cache\.invalid:6379"):
            client("queue.invalid").ping()


def test_a_mapping_keeps_a_connected_client_from_its_server(outside):
    r = client("127.0.0.1", port=outside.port)
    r.ping()
    with redlet.patch({}), pytest.raises(redis.ConnectionError):
        r.flushall()
    assert r.get("where") == b"outside"


@pytest.mark.parametrize("address", ["", ":6379", "cache:port", "cache:70000", " cache", 6379])
def test_a_bad_address_is_named(address):
    with pytest.raises(ValueError, match="is not an address"):
        redlet.patch({address: redlet.Engine()})


@pytest.mark.parametrize(
    ("address", "where"),
    [
        ("::1", {"host": "::1"}),
        ("absent.sock", {"unix_socket_path": "absent.sock"}),
        ("../absent", {"unix_socket_path": "../absent"}),
    ],
)
def test_a_bare_ipv6_loopback_and_relative_paths_are_addresses(address, where):
    engine = redlet.Engine()
    with redlet.patch({address: engine}):
        assert redis.Redis(**where).incr("n") == 1
    assert redlet.Client(engine=engine).get("n") == b"1"


def test_a_bad_target_is_named():
    with pytest.raises(TypeError, match="not Client"):
        redlet.patch(redlet.Client())
    with pytest.raises(TypeError, match=r"must map to a redlet\.Engine"):
        redlet.patch({HOST: redlet.Client()})
    with pytest.raises(ValueError, match="another engine"):
        redlet.patch({HOST: redlet.Engine(), f"{HOST}:6379": redlet.Engine()})
    with pytest.raises(TypeError, match="cannot decorate"):
        redlet.patch()(object())


def test_an_engine_with_a_password_checks_it():
    with redlet.patch(redlet.Engine(config={"requirepass": "right"})):
        assert client(password="right").ping()
        for wrong in {}, {"password": "wrong"}, {"username": "app", "password": "right"}:
            with pytest.raises(redis.AuthenticationError):
                client(**wrong).ping()


def test_a_user_that_the_engine_knows_is_held_to_its_rules():
    with redlet.patch():
        client().execute_command("ACL SETUSER", "reader", "on", ">right", "~*", "+get")
        with pytest.raises(redis.AuthenticationError):
            client(username="reader", password="wrong").get("k")
        with pytest.raises(redis.exceptions.NoPermissionError):
            client(username="reader", password="right").set("k", 1)


@pytest.mark.parametrize("decorate", [redlet.patch, redlet.patch()])
def test_a_decorated_function_has_a_new_engine_for_each_call(decorate):
    @decorate
    def plain(step):
        return client().incrby("n", step)

    @decorate
    async def coroutine():
        await asyncio.sleep(0)
        return client().incr("n")

    @decorate
    def generator():
        yield client().incr("n")
        yield client().incr("n")

    assert [plain(2), plain(step=3)] == [2, 3]
    assert list(inspect.signature(plain).parameters) == ["step"]
    assert inspect.iscoroutinefunction(coroutine)
    assert [asyncio.run(coroutine()) for _ in range(2)] == [1, 1]
    assert list(generator()) == [1, 2]


def test_an_exception_ends_the_patch(stock):
    with pytest.raises(ZeroDivisionError):
        redlet.patch(lambda: stock.flushall() / 0)()
    assert stock.get("where") == b"outside"


def test_other_threads_are_patched_and_may_block():
    popped = []
    with redlet.patch():
        r = client()
        waiter = threading.Thread(target=lambda: popped.append(r.blpop("jobs", 30)))
        waiter.start()
        r.rpush("jobs", "one")
        waiter.join()
    assert popped == [(b"jobs", b"one")]


def test_the_descriptor_can_be_polled():
    with redlet.patch():
        connection = redis.Connection(host=HOST)
        connection.send_command("BRPOP", "jobs", 0)
        assert select.select([connection._sock], [], [], 0)[0] == []
        client().rpush("jobs", "one")
        assert select.select([connection._sock], [], [], 5)[0] == [connection._sock]
        assert connection.read_response() == [b"jobs", b"one"]


def test_undoing_a_mock_that_the_hooks_went_over_does_not_open_a_way_out(outside):
    program = f"""
import redis, redlet
from unittest import mock
base = redis.connection.AbstractConnection
r = redis.Redis("127.0.0.1", {outside.port}, single_connection_client=True)
send = base.send_packed_command
with mock.patch.object(base, "send_packed_command", autospec=True, side_effect=send) as spy:
    with redlet.patch():
        r.ping()
    assert spy.called
r.connection.disconnect()
r.ping()
with redlet.patch():
    r.flushall()
"""
    subprocess.run([sys.executable, "-c", program], check=True)
    assert outside.data.get("where") == b"outside"


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (redis.Redis, "execute_command"),
        (redis.Redis, "parse_response"),
        (redis.connection.AbstractConnection, "send_packed_command"),
    ],
)
@pytest.mark.parametrize("mock_first", [True, False])
def test_a_mock_sees_every_command(owner, name, mock_first):
    spying = mock.patch.object(owner, name, autospec=True, side_effect=getattr(owner, name))
    first, second = (spying, redlet.patch()) if mock_first else (redlet.patch(), spying)
    with first as one, second as other:
        spy, r = one if mock_first else other, client()
        r.ping()
        spy.reset_mock()
        assert [r.incr("n") for _ in range(3)] == [1, 2, 3]
    assert spy.call_count == 3
