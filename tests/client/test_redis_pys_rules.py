"""What redis-py does around a command holds here too."""

import asyncio
import copy
import shutil
import time
from unittest import mock

import pytest
import redis
import redis.asyncio
from redis.backoff import NoBackoff
from support import compare_redis_py
from support.waiting import until

import redlet

REFUSE_TWICE = "if redis.call('incr', 'n') < 3 then return redis.error_reply('READONLY not yet') end return 7"
SLOW = "local start = os.clock() while os.clock() - start < 0.15 do end"


def retrying(package, count, *errors):
    return {"retry": package.retry.Retry(NoBackoff(), count), "retry_on_error": list(errors)}


@pytest.fixture
def warm(sync):
    """Makes clients that have already taken the fast path."""

    def make(**options):
        r = sync(**options)
        assert r.ping() and r.ping() and r.pipeline().ping().execute()
        return r

    return make


@pytest.mark.parametrize("error", [redis.ReadOnlyError, redis.ResponseError, redis.RedisError])
def test_an_error_reply_is_retried_if_the_client_asks_for_that(warm, error):
    assert warm(**retrying(redis, 3, error)).eval(REFUSE_TWICE, 0) == 7


def test_an_error_reply_is_retried_for_an_async_client_too(awaited):
    async def main():
        async with awaited(**retrying(redis.asyncio, 3, redis.ReadOnlyError)) as r:
            await r.ping()
            return await r.eval(REFUSE_TWICE, 0)

    assert asyncio.run(main()) == 7


def test_a_watch_just_after_a_disconnection_is_on_the_new_connection(sync, awaited):
    async def main():
        async with awaited() as r, r.pipeline() as pipeline:
            pool = r.connection_pool
            assert await r.ping() and await r.ping()
            await pool._available_connections[-1].disconnect(nowait=True)
            await pipeline.watch("k")
            await asyncio.sleep(0.01)
            await pipeline.get("k")
            sync().set("k", "theirs")
            pipeline.multi()
            with pytest.raises(redis.WatchError):
                await pipeline.set("k", "ours").execute()

    asyncio.run(main())


def test_a_retry_policy_that_is_set_later_counts(warm):
    r = warm(retry_on_error=[redis.ReadOnlyError], retry=redis.retry.Retry(NoBackoff(), 0))
    r.set_retry(redis.retry.Retry(NoBackoff(), 3, (redis.ReadOnlyError,)))
    assert r.eval(REFUSE_TWICE, 0) == 7


@pytest.mark.parametrize(
    "send",
    [
        lambda r: r.eval(SLOW + " redis.call('incr', 'n')", 0),
        lambda r: r.eval("redis.call('incr', 'n') " + SLOW, 0),
        lambda r: r.pipeline(transaction=False).eval(SLOW, 0).incr("n").execute(),
        lambda r: r.pipeline().eval(SLOW, 0).incr("n").execute(),
        lambda r: r.client().eval(SLOW + " redis.call('incr', 'n')", 0),
    ],
)
def test_a_slow_script_times_out_and_still_runs_to_its_end(sync, warm, send):
    r = warm(socket_timeout=0.1, **retrying(redis, 0))
    with pytest.raises(redis.TimeoutError):
        send(r)
    assert until(lambda: sync().get("n")) == b"1"


@pytest.mark.parametrize("own_timeout", [True, False])
def test_a_slow_script_times_out_for_an_async_client(sync, awaited, own_timeout):
    async def main():
        async with awaited(socket_timeout=0.1 if own_timeout else None, **retrying(redis.asyncio, 0)) as r:
            await r.ping()
            with pytest.raises(redis.TimeoutError if own_timeout else asyncio.TimeoutError):
                await asyncio.wait_for(
                    r.eval(SLOW + " redis.call('incr', 'n')", 0), 30 if own_timeout else 0.1
                )

    asyncio.run(main())
    assert sync().get("n") == b"1"


@pytest.mark.parametrize("timeout", [0.002, 0.02])
def test_a_slow_command_times_out(sync, timeout):
    patient = sync(socket_timeout=None)
    patient.rpush("list", *(number * 7919 % 50_000 for number in range(50_000)))
    pipeline = sync(socket_timeout=timeout, **retrying(redis, 0)).pipeline()
    for _ in range(30):
        pipeline.sort("list", alpha=True, store="sorted")
    with pytest.raises(redis.TimeoutError):
        pipeline.execute()
    assert patient.ping()


def test_a_reply_that_is_read_late_enough_is_in_time(sync):
    pool = sync(socket_timeout=0.1).connection_pool
    connection = pool.make_connection()
    connection.send_command("EVAL", SLOW + " return 1", 0)
    time.sleep(0.3)
    until(lambda: connection.can_read(0.05))
    assert connection.read_response() == 1
    connection.disconnect()


def test_a_health_check_is_sent_after_a_silence_and_only_then(sync, warm):
    def pings():
        return observer.info("commandstats")["cmdstat_ping"]["calls"]

    observer, r = sync(), warm(health_check_interval=1)
    before = pings()
    for _ in range(8):
        r.get("k")
        time.sleep(0.15)
    assert pings() == before
    time.sleep(1)
    r.get("k")
    assert pings() == before + 1


@pytest.mark.skipif(redis.VERSION < (6,), reason="earlier releases have no events")
def test_a_listener_hears_of_each_release(warm):
    released, r = [], warm()
    listener = mock.Mock(listen=released.append)
    table = r.connection_pool._event_dispatcher._event_listeners_mapping
    table[redis.event.AfterConnectionReleasedEvent] = [listener]
    r.get("k"), r.pipeline().get("k").execute(), r.get("k")
    assert len(released) == 3


def connection_of(r):
    return r.connection_pool._available_connections[-1]


@pytest.mark.parametrize("on_class", [True, False])
@pytest.mark.parametrize(
    ("part", "name"),
    [
        (lambda r: r, "parse_response"),
        (lambda r: r.connection_pool, "release"),
        (connection_of, "send_command"),
        (connection_of, "can_read"),
        (lambda r: connection_of(r)._parser, "read_response"),
        (lambda r: connection_of(r).retry, "call_with_retry"),
    ],
)
def test_a_spy_on_any_part_sees_each_command(warm, part, name, on_class):
    r = warm()
    target = part(r)
    on_class = on_class or not hasattr(target, "__dict__")
    owner = next(base for base in type(target).__mro__ if name in vars(base)) if on_class else target
    with mock.patch.object(owner, name, autospec=on_class, side_effect=getattr(owner, name)) as spy:
        r.set("k", "v")
        calls = spy.call_count
        r.set("k", "v")
    assert 0 < calls < spy.call_count


@pytest.mark.parametrize("part", [lambda r: r, lambda r: r.connection_pool, connection_of])
def test_a_second_mock_on_one_object_is_seen(warm, part):
    r = warm()
    target = part(r)
    name = next(
        name for name in ("execute_command", "get_connection", "send_command") if hasattr(target, name)
    )
    with mock.patch.object(target, "unrelated", create=True):
        r.set("k", 1), r.set("k", 1)
    with mock.patch.object(target, name, side_effect=KeyError("mocked")), pytest.raises(KeyError):
        r.set("k", 2)


def test_a_copy_of_a_pipeline_shares_what_was_queued(warm):
    pipeline = warm().pipeline().incr("n")
    twin = copy.copy(pipeline)
    assert twin.incr("n").execute() == [1, 2]
    assert pipeline.execute() == [3, 4]


def test_an_argument_that_redis_py_refuses_for_a_script_is_refused(sync):
    def outcome(script):
        try:
            return script(keys=None, args=None)
        except TypeError:
            return TypeError

    r = sync()
    assert outcome(r.register_script("return 1")) == outcome(redis.commands.core.Script(r, "return 1"))


@pytest.mark.parametrize("kind", [redlet.Client, redlet.AsyncClient])
@pytest.mark.parametrize(
    ("url", "error", "text"),
    [
        ("redis://cache.invalid?ssl_cert_reqs=none", TypeError, "ssl_cert_reqs"),
        ("redis://cache.invalid?path=/none", TypeError, "path"),
        ("unix:///none?socket_keepalive=yes", TypeError, "socket_keepalive"),
        ("rediss://cache.invalid?ssl_cert_reqs=sometimes", redis.RedisError, "sometimes"),
        ("rediss://cache.invalid?ssl_colour=red", TypeError, "ssl_colour"),
    ],
)
def test_an_option_that_redis_py_refuses_is_refused(kind, url, error, text):
    with pytest.raises(error, match=text):
        kind.from_url(url).connection_pool.make_connection()


def test_the_installed_redis_py_has_been_compared():
    assert [name for name, _ in compare_redis_py.unknown().values()] == []


@pytest.mark.parametrize(
    ("file", "old", "new", "call", "usual"),
    [
        (
            "commands/core.py",
            '"HSET", name',
            '"HSETNX", name',
            "hset('h', 'f', 2), r.hget('h', 'f')",
            "0 b'2'",
        ),
        ("commands/helpers.py", "keys.extend(args)", "pass", "mget('a', 'b')", "[None, None]"),
        (
            "client.py",
            "return self.parse_response(conn,",
            "return 7, self.parse_response(conn,",
            "get('k')",
            "None",
        ),
        ("_parsers/helpers.py", 'str_if_bytes(response) == "OK"', "7", "set('k', 1)", "True"),
    ],
)
def test_a_later_redis_py_is_obeyed(program, tmp_path, file, old, new, call, usual):
    package = shutil.copytree(
        redis.__path__[0], tmp_path / "redis", ignore=shutil.ignore_patterns("__pycache__")
    )
    text = (package / file).read_text(encoding="utf-8")
    assert old in text
    (package / file).write_text(text.replace(old, new), encoding="utf-8")
    source = f"""
        with redlet.Engine().serve() as server:
            for r in redlet.Client(), redis.Redis.from_url(server.url):
                r.execute_command("HSET", "h", "f", "1")
                print(r.{call})
    """
    ours, stock = program(source).splitlines()
    assert ours == stock != usual


def test_a_script_takes_any_iterable_of_arguments_but_not_of_keys(sync, awaited):
    source = "return {KEYS[1], ARGV[1]}"
    assert sync().register_script(source)({"k"}, iter("v")) == [b"k", b"v"]
    with pytest.raises(TypeError, match="has no len"):
        sync().register_script(source)(iter("k"))

    async def main():
        r = awaited()
        await r.script_flush()
        assert await r.register_script(source)({"k"}, iter("v")) == [b"k", b"v"]
        with pytest.raises(TypeError, match="has no len"):
            await r.register_script(source)(iter("k"))
        await r.connection_pool.disconnect()

    asyncio.run(main())
