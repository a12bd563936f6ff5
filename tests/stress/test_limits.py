"""Past each limit in docs/limits.md comes a clear error, in little memory, and the engine lives on."""

import asyncio
from contextlib import contextmanager

import pytest
import redis
from redis.backoff import NoBackoff
from redis.retry import Retry
from stress.isolation import MB, isolated, memory

import redlet

OPTIONS = {"retry": Retry(NoBackoff(), 0), "socket_timeout": None}
both_ways = pytest.mark.parametrize("way", ["in process", "by socket"])


@contextmanager
def client(way, megabytes=100, **config):
    """On the way out, checks that the engine answers and the process grew by at most `megabytes`."""
    engine = redlet.Engine(config={name.replace("_", "-"): value for name, value in config.items()})
    before = memory()
    with engine.serve() as server:
        remote = redis.Redis.from_url(server.url, **OPTIONS)
        r = remote if way == "by socket" else redlet.Client(engine=engine, **OPTIONS)
        yield r
        assert r.ping()
    growth = (memory("VmHWM") - before) // MB
    assert growth <= megabytes, f"grew by {growth} MB"


def refuses(r, cause, *command):
    with pytest.raises(redis.ResponseError, match=cause):
        r.execute_command(*command)


@both_ways
@isolated
def test_a_string_cannot_be_stretched_past_the_limit(way):
    with client(way) as r:
        for limit, offset in [("512mb", 512 * MB), (2**63 - 1, 2**33), (2**63 - 1, 2**59)]:
            r.config_set("proto-max-bulk-len", limit)
            refuses(r, "maximum allowed size", "SETRANGE", "k", offset, "x")
            refuses(r, "bit offset", "SETBIT", "k", offset * 8, 1)
            refuses(r, "bit offset", "BITFIELD", "k", "SET", "u8", offset * 8, 1)
        assert not r.exists("k")
        r.config_set("proto-max-bulk-len", MB)
        assert r.set("k", bytes(MB))
        refuses(r, "maximum allowed size", "APPEND", "k", "x")


@both_ways
@isolated
def test_lcs_refuses_a_large_table_and_makes_a_narrow_one_cheaply(way):
    with client(way) as r:
        r.mset({"a": "a" * 12_000, "short": "ab", "long": bytes(range(256)) * 30_000})
        refuses(r, "Insufficient memory", "LCS", "a", "a")
        assert r.lcs("short", "long") == b"ab"


@both_ways
@isolated
def test_an_argument_past_the_limit_is_refused_and_not_run(way):
    for setting in ("proto_max_bulk_len", "client_query_buffer_limit"):
        with client(way, **{setting: MB}) as r:
            for send in (r.set, lambda *words: r.pipeline().set(*words).execute()):
                # Over a socket the client may still be writing when the connection is closed.
                with pytest.raises((redis.ResponseError, redis.ConnectionError)):
                    send("k", bytes(MB + 1))
                r.connection_pool.disconnect()
                assert not r.exists("k")
            assert r.rpush("list", *[bytes(1000)] * 2000) == 2000


def test_async_and_patched_clients_honour_the_limit_on_an_argument():
    engine = redlet.Engine(config={"proto-max-bulk-len": MB})
    with pytest.raises(redis.ResponseError, match="invalid bulk length"):
        asyncio.run(redlet.AsyncClient(engine=engine).set("k", bytes(MB + 1)))
    with redlet.patch(engine), redis.Redis() as r:
        assert r.set("k", bytes(MB))
        with pytest.raises(redis.ResponseError, match="invalid bulk length"):
            r.set("k", bytes(MB + 1))


@both_ways
@isolated
def test_a_transaction_that_queues_past_the_limit_costs_its_connection(way):
    with client(way, client_query_buffer_limit=MB) as r:
        for transaction in (True, False):
            pipe = r.pipeline(transaction)
            for _ in range(300):
                pipe.set("k", bytes(10_000))
            if transaction:
                with pytest.raises(redis.ConnectionError):
                    pipe.execute()
                assert not r.exists("k")
            else:
                assert pipe.execute() == [True] * 300


@both_ways
@isolated
def test_a_count_cannot_ask_for_an_endless_reply(way):
    with client(way) as r:
        r.pipeline().sadd("set", "a").hset("hash", "a", 1).zadd("zset", {"a": 1}).execute()
        r.execute_command("ARSET", "array", 0, "a")
        for command in (["SRANDMEMBER", "set"], ["HRANDFIELD", "hash"], ["ZRANDMEMBER", "zset"]):
            refuses(r, "limit of 33554432 elements", *command, -(10**10))
        refuses(r, "limit of 33554432 elements", "EVAL", "return redis.call('srandmember', 'set', -1e10)", 0)
        refuses(r, "1000000", "ARGETRANGE", "array", 0, 10**10)
        refuses(r, "Out of memory", "ARGREP", "array", 0, 1, "RE", "((a{255}){255}){255}")
        r.rpush("list", *range(6000))
        refuses(r, "limit of 33554432 elements", "SORT", "list", *["GET", "#"] * 6000)
        assert len(r.srandmember("set", -10_000)) == 10_000


@both_ways
@isolated
def test_a_large_value_cannot_be_asked_for_over_and_over(way):
    with client(way) as r:
        large, times = bytes(MB), 5000
        r.pipeline().set("k", large).sadd("set", large).hset("hash", "a", large).zadd(
            "zset", {large: 1}
        ).execute()
        r.rpush("list", *range(times))
        r.set("k0", large)
        r.execute_command("ARSET", "array", 0, large)
        r.xadd("stream", {"field": large}, id=1)
        r.xgroup_create("stream", "group")
        for command in (
            ["MGET", *["k"] * times],
            ["HMGET", "hash", *["a"] * times],
            ["ARMGET", "array", *[0] * times],
            ["XCLAIM", "stream", "group", "consumer", 0, *[1] * times, "FORCE"],
            ["SRANDMEMBER", "set", -times],
            ["HRANDFIELD", "hash", -times, "WITHVALUES"],
            ["ZRANDMEMBER", "zset", -times],
            ["SORT", "list", "LIMIT", 0, 1, *["GET", "k*"] * times],
            ["SORT", "list", "LIMIT", 0, 1, *["GET", "k*"] * times, "STORE", "sorted"],
        ):
            refuses(r, "limit of 2 GB", *command)
        pipe = r.pipeline()
        for _ in range(times):
            pipe.get("k")
        with pytest.raises(redis.ResponseError, match="limit of 2 GB"):
            pipe.execute()


@both_ways
@isolated
def test_nesting_and_memory_are_limited_in_scripts(way):
    with client(way, lua_memory_limit="10mb") as r:
        refuses(r, "lua-memory-limit", "EVAL", "local t = {} while true do t = {t, t} end", 0)
        refuses(r, "lua-memory-limit", "EVAL", "return string.rep('x', 2^31 - 1)", 0)
        refuses(r, "too many syntax levels", "EVAL", "return " + "{" * 100_000, 0)
        refuses(r, "too many nested", "EVAL", "return cjson.decode(ARGV[1])", 0, "[" * 100_000)
        refuses(r, "stack overflow", "EVAL", "local function f() return 1 + f() end return f()", 0)


@both_ways
@isolated
def test_a_subscriber_or_monitor_that_never_reads_is_disconnected(way):
    with client(way, megabytes=250) as r:
        subscribers, monitor = [r.pubsub(), r.pubsub()], r.monitor().__enter__()
        for subscriber in subscribers:
            subscriber.subscribe("news")
            assert subscriber.get_message(timeout=None)["type"] == "subscribe"
        sent = 0
        while r.info("stats")["client_output_buffer_limit_disconnections"] < 3:
            r.publish("news", b"x" * MB)
            if way == "in process":
                # kombu asks for a connection's descriptor, and may then not read.
                subscribers[1].connection._sock.fileno()
            sent += 1
            assert sent < 120
        assert sent >= 32
        with pytest.raises(redis.ConnectionError):
            while True:
                monitor.next_command()
