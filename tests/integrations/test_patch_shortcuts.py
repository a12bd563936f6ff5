"""A stock client answers alike under `patch`, where it takes shortcuts, and over a socket."""

import asyncio
import inspect
import sys
from contextlib import closing
from unittest import mock

import pytest
import redis
import redis.asyncio
from redis.commands.core import BasicKeyCommands
from support.calls import ODD, ORDINARY, make, outcome, redis_py_functions_called_by, split, typed

import redlet


async def done(value):
    return await value if inspect.isawaitable(value) and not hasattr(value, "command_stack") else value


async def commands(r):
    await done(r.hset("h", mapping={"a": 1, "b": 2.5}))
    await done(r.zadd("z", {"m": 1}))
    calls = r.hgetall("h"), r.zrange("z", 0, -1, withscores=True), r.get("absent"), r.mget([]), r.dump("h")
    return [await done(call) for call in calls]


async def wrong_type(r):
    await done(r.set("k", 1))
    await done(r.lpush("k", 1))


async def unencodable(r):
    await done(r.set("k", None))


async def blocking(r):
    return await done(r.blpop("absent", 0.01))


async def transaction(r):
    return await done(r.pipeline().set("k", 1).incr("k").hgetall("h").execute())


async def batch_with_an_error(r):
    return repr(await done(r.pipeline(transaction=False).set("k", 1).lpush("k", 1).get("k").execute(False)))


async def aborted_transaction(r):
    await done(r.pipeline().set("k", 1).execute_command("NONSENSE").execute())


async def watch(r, disturb=False):
    pipeline = r.pipeline()
    await done(pipeline.watch("k"))
    seen = pipeline.watching, await done(pipeline.get("k")), await done(pipeline.blpop("absent", 0.01))
    await done(r.set("k" if disturb else "other", 1))
    pipeline.multi()
    return seen, await done(pipeline.incr("k").execute()), pipeline.watching, pipeline.connection


async def tripped_watch(r):
    await watch(r, disturb=True)


async def abandoned_watch(r):
    pipeline = r.pipeline()
    await done(pipeline.watch("k"))
    await done(pipeline.unwatch())
    await done(r.set("k", 1))
    return pipeline.watching, await done(pipeline.incr("k").execute())


async def killed_while_idle(r):
    if redis.__version__.startswith("5.0.") and isinstance(r, redis.asyncio.Redis):
        pytest.skip("redis-py 5.0 hands out an asyncio connection even if it has been closed")
    results = []
    for use in lambda: r.incr("n"), lambda: r.pipeline().incr("n").execute(), lambda: r.pipeline().watch("n"):
        await done(r.execute_command("CLIENT KILL", "TYPE", "normal", "SKIPME", "no"))
        await asyncio.sleep(0.05)
        results.append(await done(use()))
    return results


async def script(r):
    double, pipeline = r.register_script("return ARGV[1] * 2"), r.pipeline()
    await done(double(args=[2], client=pipeline))
    return await done(pipeline.execute()), await done(double(args=[3]))


async def own_callback(r):
    r.set_response_callback("GET", lambda reply, **options: ("mine", reply))
    return await done(r.get("k")), await done(r.pipeline().get("k").execute())


SCENARIOS = [
    *(commands, wrong_type, unencodable, blocking, transaction, batch_with_an_error, aborted_transaction),
    *(watch, tripped_watch, abandoned_watch, killed_while_idle, script, own_callback),
]


@pytest.mark.parametrize("scenario", SCENARIOS)
@pytest.mark.parametrize("kind", [redis.Redis, redis.asyncio.Redis], ids=["sync", "async"])
@pytest.mark.parametrize("options", [{"protocol": 2}, {"protocol": 3, "decode_responses": True}], ids=str)
def test_the_outcome_and_the_commands_are_those_of_a_socket(outside, scenario, kind, options):
    async def play(engine):
        r = kind.from_url(outside.url, health_check_interval=60, **options)
        await done(r.ping())
        with engine.record() as log:
            try:
                outcome = await scenario(r)
            except redis.RedisError as error:
                outcome = type(error), str(error)
        in_use = len(r.connection_pool._in_use_connections)
        await done(r.connection_pool.disconnect())
        return repr(outcome), [entry.args for entry in log], in_use

    expected = asyncio.run(play(outside.engine))
    with redlet.patch() as engine:
        assert asyncio.run(play(engine)) == expected


def test_async_tasks_take_turns(redlet_patch):
    async def add_one(r):
        await r.set("n", int(await r.get("n")) + 1)

    async def main():
        async with redis.asyncio.Redis(host="cache.invalid") as r:
            await r.set("n", 0)
            await asyncio.gather(r.ping(), r.ping())
            await asyncio.gather(add_one(r), add_one(r))
            return await r.get("n")

    assert asyncio.run(main()) == b"1"


def test_a_lost_reply_reaches_the_retry_policy(redlet_patch):
    r = redis.Redis(
        "cache.invalid",
        retry=redis.retry.Retry(redis.backoff.NoBackoff(), 1),
        retry_on_error=[redis.ConnectionError],
    )
    assert r.ping() and r.ping()
    with redlet_patch.fail("INCRBY", times=1, after=True):
        assert r.incr("n") == 2


@pytest.mark.skipif(sys.version_info < (3, 11), reason="exceptions have notes from Python 3.11")
def test_a_script_error_has_its_note(redlet_patch):
    r = redis.Redis("cache.invalid")
    for _ in "first use", "shortcut":
        with pytest.raises(redis.ResponseError) as raised:
            r.eval("return keys[1]", 0)
        assert "return keys[1]" in raised.value.__notes__[0]


@pytest.mark.parametrize("kind", [redis.Redis, redis.asyncio.Redis], ids=["sync", "async"])
@pytest.mark.parametrize("options", [{"protocol": 2}, {"protocol": 3, "decode_responses": True}], ids=str)
def test_a_direct_call_answers_as_redis_pys_function_does(kind, options):
    def outcomes(reach):
        with redlet.patch(redlet.Engine(seed=1)), closing(asyncio.new_event_loop()) as loop:
            r = kind(**options)
            calls = [lambda c=call: make(reach(r), c) for call in split(ORDINARY) + split(ODD)]
            return [outcome(lambda c=call: loop.run_until_complete(done(c()))) for call in calls]

    assert outcomes(lambda r: r) == outcomes(Indirect)


class Indirect:
    """Looks each method up before it is called, which gives redis-py's function."""

    def __init__(self, client):
        self.client = client

    def __getattr__(self, name):
        return getattr(self.client, name)


@pytest.mark.parametrize("kind", [redis.Redis, redis.asyncio.Redis], ids=["sync", "async"])
def test_a_stock_pipelines_queue_is_as_redis_py_leaves_it(redlet_patch, kind):
    direct, indirect = kind().pipeline(), kind().pipeline()
    for call in split(ORDINARY):
        assert make(direct, call) is direct
        make(Indirect(indirect), call)
    assert typed(direct.command_stack) == typed(indirect.command_stack)


def test_common_calls_of_a_stock_client_run_no_redis_py_code(redlet_patch):
    r, pipeline = redis.Redis(), redis.Redis().pipeline()
    r.ping()
    assert redis_py_functions_called_by(lambda: (r.set("k", 1, 9), r.get("k"), pipeline.incr("k"))) == []
    # Given keywords, Python 3.10 looks a method up before it calls it, and so finds redis-py's.
    is_direct = sys.version_info >= (3, 11)
    assert redis_py_functions_called_by(lambda: r.set("k", 1, ex=9)) == ([] if is_direct else ["set"])


def test_a_stock_method_can_be_specced_mocked_and_inspected(redlet_patch):
    r = redis.Redis()
    assert r.set("k", 1) and r.get("k") == b"1"
    assert type(redis.Redis.get) is type(done) and r.get.__func__ is redis.Redis.get
    specced = mock.create_autospec(BasicKeyCommands, instance=True)
    specced.get("k")
    with pytest.raises(TypeError):
        specced.get("k", "one too many")
    for owner in redis.Redis, BasicKeyCommands, r:
        with mock.patch.object(owner, "get", autospec=True, return_value="mocked"):
            assert r.get("k") == "mocked"
        assert r.get("k") == b"1"


@pytest.mark.parametrize("make_sender", [redis.Redis, redis.asyncio.Redis, lambda: redis.Redis().pipeline()])
@pytest.mark.parametrize("on_class", [True, False], ids=["class", "instance"])
def test_a_mock_of_execute_command_sees_a_stock_methods_call(redlet_patch, make_sender, on_class):
    sender, spy = make_sender(), mock.Mock()
    with mock.patch.object(type(sender) if on_class else sender, "execute_command", spy):
        result = sender.incr("k")
    assert result is spy.return_value
    spy.assert_called_once_with("INCRBY", "k", 1)
