"""A `RedisCluster`'s commands take the fast path, and nothing can tell."""

import asyncio
import inspect
import sys
from contextlib import contextmanager
from unittest import mock

import pytest
import redis
import redis.asyncio

import redlet
from redlet.client.topologies import client_of


class Driver:
    """Calls a sync or an asyncio client in the same way. The key b is in shard 0, c in 1 and a in 2."""

    def __init__(self, cluster, client, loop):
        self.cluster, self.client, self.loop = cluster, client, loop
        self.is_async = isinstance(client, redis.asyncio.RedisCluster)
        self.module = redis.asyncio.cluster if self.is_async else redis.cluster

    def __call__(self, method, *args, **options):
        result = getattr(self.client, method)(*args, **options)
        return self.loop.run_until_complete(result) if inspect.isawaitable(result) else result

    def keys(self):
        return [redlet.Client(engine=shard.primary).keys() for shard in self.cluster.shards]


@pytest.fixture(params=["patched", "patched asyncio", "own", "own asyncio"])
def r(request):
    cluster, loop, is_async = (
        redlet.Cluster(replicas=1, modules=False),
        asyncio.new_event_loop(),
        "asyncio" in request.param,
    )
    patch = redlet.patch(cluster)
    if request.param.startswith("own"):
        client = client_of(cluster, is_async=is_async)
    else:
        patch.start()
        client = (redis.asyncio if is_async else redis).RedisCluster("any.invalid", 7000)
    r = Driver(cluster, client, loop)
    for key in "abc" * 2:
        r("get", key)
    yield r
    r("aclose" if hasattr(client, "aclose") else "close")
    patch.stop()
    loop.close()


@contextmanager
def watching_the_wire():
    """Gives a list of redis-py's sends, found in a way that replaces nothing."""
    sends, before = [], sys.getprofile()
    sys.setprofile(
        lambda frame, event, _: (
            event == "call" and frame.f_code.co_name == "send_packed_command" and sends.append(1)
        )
    )
    try:
        yield sends
    finally:
        sys.setprofile(before)


def test_commands_with_keys_of_one_slot_go_straight_to_its_node(r):
    with watching_the_wire() as sends:
        assert [r("set", "a", 1), r("hset", b"b", "f", 2), r("incr", "c"), r("get", "a")] == [
            True,
            1,
            1,
            b"1",
        ]
        assert r("hgetall", "b") == {b"f": b"2"}
        assert r("mget", "a", "{a}2") == [b"1", None]
        assert r("eval", "return redis.call('get', KEYS[1])", 1, "c", "a") == b"1"
    assert sends == []
    assert r.keys() == [[b"b"], [b"c"], [b"a"]]


def test_a_command_that_redis_py_splits_by_slot_adds_up(r):
    r("mset_nonatomic", {"a": 1, "{a}2": 2, "b": 3})
    with watching_the_wire() as sends:
        assert [r("exists", "a", "{a}2", "a"), r("delete", "{a}2"), r("touch", "{a}2")] == [3, 1, 0]
    assert sends == []
    with r.cluster.fail("DEL", error="ERR no", times=1), pytest.raises(redis.ResponseError, match="pipeline"):
        r("delete", "a")
    with r.cluster.migrating("b", to=r.cluster.shards[1]):
        pass
    assert [r("delete", "b"), r("unlink", "a", "b"), r("exists", "a")] == [1, 1, 0]
    with mock.patch.object(r.module.ClusterPipeline, "execute", return_value=[7]):
        assert r("delete", "a") == 7


def test_a_split_command_whose_reply_is_lost_runs_again_as_on_the_wire(r):
    r("set", "a", 1)
    with r.cluster.fail("DEL", error=redis.ConnectionError, times=1, after=True):
        assert r("delete", "a") == 0


def test_redis_py_routes_the_rest(r):
    with watching_the_wire() as sends:
        assert r("dbsize", target_nodes=r.client.ALL_NODES) == 0
    assert sends
    with pytest.raises(redis.exceptions.RedisClusterException, match="same key slot"):
        r("rename", "a", "b")
    with pytest.raises(redis.DataError):
        r("get", None)
    assert r("execute_command", "GET", "a", target_nodes=r.client.get_node_from_key("b")) is None
    assert "errorstat_MOVED" in redlet.Client(engine=r.cluster.shards[0].primary).info("errorstats")


def test_an_error_is_raised_after_one_try(r):
    r("set", "a", "text")
    with r.cluster.fail("INCRBY", error="ERR no", times=1), pytest.raises(redis.ResponseError, match="no"):
        r("incr", "b")
    with r.cluster.record() as log, pytest.raises(redis.ResponseError, match="not an integer"):
        r("incr", "a")
    assert (len(log), r("incr", "b")) == (1, 1)


def test_redirections_are_followed_and_each_command_runs_once(r):
    with r.cluster.fail("INCRBY", error="TRYAGAIN later", times=2):
        assert r("incr", "b") == 1
    with r.cluster.migrating("b", to=r.cluster.shards[1]) as migration:
        migration.move("b")
        assert r("incr", "b") == 2
    assert [r("incr", "b"), r("incr", "b")] == [3, 4]
    r.cluster.shard_for("b").failover()
    assert [r("incr", "b"), r("incr", "b"), r("incr", "b")] == [5, 6, 7]


def test_a_lost_reply_is_retried_as_on_the_wire(r):
    with r.cluster.fail("INCRBY", error=redis.ConnectionError, times=1, after=True):
        assert r("incr", "b") == 2


def test_a_blocked_command_waits(r):
    assert r("blpop", "a", 0.01) is None
    assert [r("rpush", "a", 1), list(r("blpop", "a", 1))] == [1, [b"a", b"1"]]


@pytest.mark.parametrize(
    "place",
    [
        lambda r: (type(r.client), "_execute_command"),
        lambda r: (r.client, "_execute_command"),
        lambda r: (type(r.client), "_determine_nodes"),
        lambda r: (type(r.client.nodes_manager), "get_node_from_slot"),
        lambda r: (type(r.client.commands_parser), "get_keys"),
        lambda r: (r.module, "key_slot"),
        lambda r: (
            (r.module.ClusterNode, "acquire_connection") if r.is_async else (r.module, "get_connection")
        ),
        lambda r: (r.module.ClusterNode if r.is_async else redis.Redis, "parse_response"),
        lambda r: ((redis.asyncio if r.is_async else redis).Connection, "send_packed_command"),
    ],
)
def test_a_mock_is_seen_until_it_is_removed(r, place):
    with mock.patch.object(*place(r), side_effect=ZeroDivisionError), pytest.raises(ZeroDivisionError):
        r("get", "a")
    assert r("set", "b", 1)


def test_a_callback_that_is_set_later_is_called(r):
    r.client.set_response_callback("GET", lambda reply, **options: "mine")
    assert r("get", "a") == "mine"


def test_redis_py_chooses_the_node_once_the_client_reads_from_replicas(r):
    r.client.read_from_replicas = True
    with watching_the_wire() as sends:
        assert r("get", "a") is None
    assert sends


def test_tasks_take_turns_and_a_cancelled_one_loses_its_connection():
    async def use():
        order = []

        async def work(name):
            for _ in range(3):
                await r.incr("a")
                order.append(name)

        async with redis.asyncio.RedisCluster("any.invalid", 7000) as r:
            await asyncio.gather(r.get("a"), r.get("a"))
            await asyncio.gather(work(1), work(2))
            assert order not in ([1, 1, 1, 2, 2, 2], [2, 2, 2, 1, 1, 1])
            task = asyncio.create_task(r.incr("a"))
            await asyncio.sleep(0)
            task.cancel()
            with pytest.raises(asyncio.CancelledError):
                await task
            assert [await r.strlen("a") for _ in range(3)] == [1, 1, 1]

    with redlet.patch(redlet.Cluster()):
        asyncio.run(use())


def test_an_asyncio_delete_comes_after_waiting_tasks_and_keeps_its_own_error():
    async def use(cluster):
        async with redis.asyncio.RedisCluster("any.invalid", 7000) as r:
            await asyncio.gather(*(r.set("a", 1) for _ in range(3)))
            with watching_the_wire() as sends:
                assert await asyncio.gather(r.delete("a"), r.get("a")) == [1, b"1"]
            # Before 8.0, tasks that wait run while redis-py checks a hiredis connection, so it sends.
            assert len(sends) == (2 if redis.utils.HIREDIS_AVAILABLE and redis.VERSION < (8,) else 0)

            async def count():
                return [await r.incr("{a}count") for _ in range(5)]

            with cluster.fail("DEL", error="ERR no", times=1):
                error, counts = await asyncio.gather(r.delete("a"), count(), return_exceptions=True)
            assert (type(error), counts) == (redis.ResponseError, [1, 2, 3, 4, 5])

    with redlet.patch(redlet.Cluster()) as cluster:
        asyncio.run(use(cluster))


@pytest.mark.parametrize("turns", range(1, 5))
def test_an_asyncio_delete_that_is_cancelled_leaves_no_reply_behind(turns):
    async def use(cluster):
        async with redis.asyncio.RedisCluster("any.invalid", 7000) as r:
            await r.set("a", 1)
            with cluster.fail("DEL", error="ERR no"):
                task = asyncio.create_task(r.delete("a"))
                for _ in range(turns):
                    await asyncio.sleep(0)
                task.cancel()
                await asyncio.gather(task, return_exceptions=True)
            assert await r.get("a") == b"1"

    with redlet.patch(redlet.Cluster()) as cluster:
        asyncio.run(use(cluster))
