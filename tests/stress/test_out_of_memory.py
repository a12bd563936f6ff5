"""When the process runs out of memory, a write is refused and the data stays."""

import contextlib
import itertools
import sys
import tempfile

import pytest
import redis
from stress.isolation import MB, isolated, memory

import redlet

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces these limits")


def limit_memory():
    """Call it before the first engine, for which the allocator would take a gigabyte of addresses."""
    import resource

    limit = memory("VmSize") + 400 * MB
    resource.setrlimit(resource.RLIMIT_AS, (limit, limit))


def refused():
    return pytest.raises(redis.ResponseError, match="the process is out of memory")


def fill_up(r):
    """Leaves only a few megabytes, and returns the number of keys."""
    with refused():
        for number in itertools.count():
            r.setrange(f"ballast:{number}", 2 * MB, "x")
    return r.dbsize()


@contextlib.contextmanager
def connected(way):
    """A function that runs a command in that way, and a client to look with."""
    limit_memory()
    r = redlet.Client(socket_timeout=None)
    if way == "socket":
        with r.engine.serve() as server, redis.Redis.from_url(server.url, socket_timeout=None) as far:
            yield far.execute_command, r
    elif way == "script":
        yield lambda *words: r.eval("return redis.call(unpack(ARGV))", 0, *words), r
    else:
        yield r.execute_command, r


@pytest.mark.parametrize("way", ["client", "script", "socket"])
@isolated
def test_a_string_that_does_not_fit_is_refused(way):
    with connected(way) as (run, r):
        r.set("kept", "value")
        for key in "new", "kept":
            for command in [
                ("SETBIT", key, 2**32 - 1, 1),
                ("SETRANGE", key, 500 * MB, "x"),
                ("BITFIELD", key, "SET", "u8", 2**32 - 9, 1),
            ]:
                with refused():
                    run(*command)
        assert (r.keys(), r.get("kept")) == ([b"kept"], b"value")


@pytest.mark.parametrize("way", ["client", "script", "socket"])
@isolated
def test_a_copy_that_does_not_fit_is_refused(way):
    with connected(way) as (run, r):
        assert r.setrange("big", 60 * MB - 1, "x") == 60 * MB
        r.copy("big", "twin")
        keys = fill_up(r)
        for command in [
            ("APPEND", "big", "more"),
            ("SETBIT", "twin", 0, 1),
            ("BITOP", "NOT", "other", "big"),
            ("GETRANGE", "big", 0, -1),
            ("DUMP", "big"),
        ]:
            with refused():
                run(*command)
        assert (r.dbsize(), r.strlen("big"), r.getbit("twin", 0)) == (keys, 60 * MB, 0)


FILLERS = {
    "keys": lambda n: ("MSET", *[word for k in range(20) for word in (f"{n}:{k}", "v" * 2000)]),
    "list": lambda n: ("RPUSH", "all", *["v" * 2000] * 20),
    "hash": lambda n: ("HSET", "all", *[word for k in range(20) for word in (f"{n}:{k}", "v" * 2000)]),
    "stream": lambda n: ("XADD", "all", "*", "field", "v" * 40_000),
}


@pytest.mark.parametrize(
    ("way", "filler"), [("script", "keys"), ("socket", "keys"), *[("client", filler) for filler in FILLERS]]
)
@isolated
def test_small_writes_are_refused_until_there_is_room_again(way, filler):
    with connected(way) as (run, r):
        r.set("kept", "value")
        with refused():
            for done in itertools.count():
                run(*FILLERS[filler](done))
        assert done * 40_000 > 150 * MB
        count = {"keys": lambda _: r.dbsize() - 1, "list": r.llen, "hash": r.hlen, "stream": r.xlen}[filler]
        assert count("all") == done * (1 if filler == "stream" else 20)
        assert r.get("kept") == b"value"
        r.flushall()
        run(*FILLERS[filler](0))
        assert r.dbsize() > 0


@isolated
def test_tables_and_payloads_that_do_not_fit_are_refused():
    with connected("client") as (_, r), tempfile.TemporaryDirectory() as folder:
        # A copy of the list must not fit the few megabytes that stay free, but its DUMP must fit before.
        padding = b"v" * 25
        for start in range(1, 300_000, 10_000):
            r.rpush("list", *[b"%d" % number + padding for number in range(start, start + 10_000)])
            r.mset(dict.fromkeys(range(start, start + 10_000), 1))
        payload, snapshot = r.dump("list"), r.engine.snapshot()
        r.engine.save(f"{folder}/dump.rdb")
        keys = fill_up(r)
        for command in [
            ("RESTORE", "twin", 0, payload),
            ("LPOP", "list"),
            ("LRANGE", "list", 0, -1),
            ("KEYS", "*"),
        ]:
            with refused():
                r.execute_command(*command)
        for copying in [
            r.engine.snapshot,
            lambda: r.engine.restore(snapshot),
            lambda: r.engine.save(f"{folder}/other.rdb"),
            lambda: redlet.Engine.load(f"{folder}/dump.rdb"),
        ]:
            with pytest.raises(MemoryError):
                copying()
        assert (r.dbsize(), r.llen("list"), r.lrange("list", 0, 0)) == (keys, 300_000, [b"1" + padding])
        snapshot = None
        assert r.lpop("list") == b"1" + padding


@pytest.mark.parametrize(
    "script",
    [
        "local t = {} for k = 1, 1e9 do t[k] = ('x'):rep(5000) .. k end",
        "local s = 'x' while true do pcall(function() s = s .. s end) end",
        "return ('x'):rep(6e8)",
        "local s, t = ('x'):rep(1e6), {} for k = 1, 900 do t[k] = s end return t",
        "local s, t = ('x'):rep(1e6), {} for k = 1, 900 do t[k] = s end return #cmsgpack.pack(t)",
    ],
)
@isolated
def test_a_script_that_takes_all_memory_is_ended(script):
    with connected("client") as (_, r):
        with refused():
            r.eval(script, 0)
        assert r.set("after", "wards")
        assert r.eval("return redis.call('get', 'after')", 0) == b"wards"


@isolated
def test_a_socket_is_told_when_its_request_or_reply_does_not_fit():
    with connected("socket") as (run, r):
        r.setrange("big", 100 * MB, "x")
        with refused():
            run("GET", "big")
        connection = run.__self__.connection_pool.get_connection()
        # The server hangs up at the first pause in the request. If there is none, its reason can be read.
        with contextlib.suppress(redis.ConnectionError), refused():
            connection.send_packed_command(
                [b"*3\r\n$3\r\nSET\r\n$1\r\nk\r\n$500000000\r\n", *[bytes(MB)] * 400]
            )
            connection.read_response()
        assert run("DBSIZE") == 1
