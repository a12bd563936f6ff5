"""redlet's clients return, raise and warn what stock redis-py does, by value and by type."""

import asyncio
import inspect

import pytest
import redis
import redis.asyncio
from support.calls import ODD, ORDINARY, make, outcome, split

import redlet

CALLS = split(ORDINARY) + split(ODD)
SHAPES = [{}, {"protocol": 2}, {"protocol": 3}]
if "legacy_responses" in inspect.signature(redis.Redis).parameters:
    SHAPES += [{"protocol": protocol, "legacy_responses": False} for protocol in (2, 3)]


OPTIONS = [{**shape, "decode_responses": decode} for shape in SHAPES for decode in (False, True)]

# Stock redis-py on redlet's own server stands in where there is no real one.
pytestmark = pytest.mark.parametrize(
    ("url", "options"),
    [("real", options) for options in OPTIONS] + [("served", OPTIONS[0]), ("served", OPTIONS[3])],
    indirect=["url"],
    ids=str,
)


@pytest.fixture
def url(request):
    if request.param == "real":
        yield request.getfixturevalue("real_redis_url")
    else:
        with redlet.Engine().serve() as server:
            yield server.url


def directly(client, call):
    return make(client, call)


def in_a_pipeline(client, call):
    return make(client.pipeline(transaction=False), call).ping().execute()


def in_a_transaction(client, call):
    return make(client.pipeline().ping(), call).execute()


def keeping_errors(client, call):
    return make(client.pipeline(), call).ping().execute(raise_on_error=False)


def while_watching(client, call):
    with client.pipeline() as pipe:
        pipe.watch("watched")
        return make(pipe, call)


def differences(ours, stock, run):
    pairs = (
        (call, outcome(lambda c=call: run(ours(), c)), outcome(lambda c=call: run(stock, c)))
        for call in CALLS
    )
    return [pair for pair in pairs if pair[1] != pair[2]]


@pytest.mark.parametrize("run", [directly, in_a_pipeline, in_a_transaction, keeping_errors, while_watching])
@pytest.mark.parametrize("fresh", [True, False], ids=["new clients", "one client with a pool"])
def test_a_client_answers_as_stock_redis_py_does(url, options, run, fresh):
    pooled = redlet.Client.from_url("redis://any", **options)

    def ours():
        return redlet.Client(engine=pooled.engine, **options) if fresh else pooled

    with redis.Redis.from_url(url, **options) as stock:
        assert differences(ours, stock, run) == []


@pytest.mark.parametrize("run", [directly, in_a_pipeline, keeping_errors])
def test_an_async_client_answers_as_stock_redis_py_does(url, options, run):
    ours, stock = redlet.AsyncClient(**options), redis.asyncio.Redis.from_url(url, **options)
    loop = asyncio.new_event_loop()
    try:
        assert differences(lambda: ours, stock, lambda *args: loop.run_until_complete(run(*args))) == []
    finally:
        loop.run_until_complete(stock.connection_pool.disconnect())
        loop.close()
