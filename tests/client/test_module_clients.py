"""`ts()`, `bf()` and the like return what redis-py's do, need no pool, and hide nothing."""

import asyncio
import inspect
from unittest import mock

import pytest
import redis
from client.test_json_client import PROTOCOLS, outcome
from client.test_shortcuts import redis_py_functions_called_by

import redlet
from redlet.client.modules import KINDS

METHODS = [kind.method for kind in KINDS]
HAS_UNIFIED = "legacy_responses" in inspect.signature(redis.Redis).parameters
UNIFIED = [{**each, "legacy_responses": False} for each in PROTOCOLS if HAS_UNIFIED]
VALUES = [0, 21.5, -0.25, 1e300, 5e-324, "nan"]


def fill(r):
    series = {
        b"b": b"hall",
        "é".encode(): "é".encode(),
        b"a": b"1",
        b"null": b"odd",
        b"\xff": b"bad",
        b"c": b"null",
    }
    for key, room in series.items():
        kind = "plain" if key in (b"a", b"b", "é".encode()) else key.hex()
        r.execute_command("TS.CREATE", key, "LABELS", "kind", kind, "room", room)
        r.execute_command("TS.MADD", *(word for at, value in enumerate(VALUES) for word in (key, at, value)))
    r.execute_command("TS.CREATE", "empty", "LABELS", "kind", "plain")
    return [*series, "empty", "none"]


def readings(ts, keys):
    ranges = [
        {},
        {"count": 1},
        {"aggregation_type": "sum", "bucket_size_msec": 2},
        {"aggregation_type": "min,max", "bucket_size_msec": 2},
    ]
    labels = [{}, {"with_labels": True}, {"select_labels": ["room", "none"]}]
    filters = [[f"kind={kind}"] for kind in ["plain", "none", b"null".hex(), "ff", b"c".hex()]]
    grouping = {"groupby": "room", "reduce": "max"}
    calls = [
        *((ts.get, [key], {}) for key in keys),
        *(
            (read, [key, "-", "+"], each)
            for read in (ts.range, ts.revrange)
            for key in keys
            for each in ranges
        ),
        *((ts.mget, [wanted], each) for wanted in filters for each in labels),
        *(
            (ts.mrange, ["-", "+", wanted], each | shown)
            for wanted in filters
            for each in [*ranges, grouping]
            for shown in labels
        ),
    ]
    return [outcome(lambda: call(*args, **options)) for call, args, options in calls]  # noqa: B023


@pytest.mark.parametrize("decode", [False, True])
@pytest.mark.parametrize("options", PROTOCOLS + UNIFIED, ids=str)
def test_samples_are_those_of_a_stock_client(options, decode):
    r = redlet.Client(decode_responses=decode, **options)
    keys = fill(r)
    with (
        r.engine.serve() as server,
        redis.Redis.from_url(server.url, decode_responses=decode, **options) as stock,
    ):
        assert readings(r.ts(), keys) == readings(stock.ts(), keys)


@pytest.mark.parametrize("options", PROTOCOLS + UNIFIED, ids=str)
@pytest.mark.parametrize("method", METHODS)
def test_a_client_and_its_callbacks_are_those_of_a_stock_client(method, options):
    def described(client):
        made = getattr(client, method)()
        assert made.client is client
        callbacks = {command: each.__qualname__ for command, each in client.response_callbacks.items()}
        return type(made), vars(made).keys() - {"_encode"}, callbacks

    assert described(redlet.Client(**options)) == described(redis.Redis(**options))


def test_commands_of_modules_make_no_pool():
    def work():
        r = redlet.Client()
        r.json().set("doc", "$", [1])
        r.bf().reserve("seen", 0.01, 10)
        r.ts().add("heat", 1, 2.5)
        assert (r.json().get("doc"), r.bf().info("seen").capacity, r.ts().get("heat")[1]) == ([1], 10, 2.5)
        assert vars(r) == {}

    assert not [name for name in redis_py_functions_called_by(work) if name.startswith("parse_")]


def test_callbacks_stay_with_the_client_that_asked_for_them():
    r, other = redlet.Client(protocol=2), redlet.Client(protocol=2)
    r.ts().pipeline().set_response_callback("TS.GET", len)
    for client in r, other:
        client.execute_command("TS.ADD", "heat", 1, 2)
    assert r.execute_command("TS.GET", "heat") == (1, 2.0)
    assert other.execute_command("TS.GET", "heat") == [1, b"2"]
    assert other.ts().pipeline().get("heat").execute() == [(1, 2.0)]


def test_callbacks_outlive_the_making_of_the_pool():
    r = redlet.Client(protocol=2)
    ts, documents = r.ts(), r.json()
    ts.add("heat", 1, 2), documents.set("doc", "$", [1])
    assert r.connection_pool
    assert (ts.get("heat"), documents.get("doc")) == ((1, 2.0), [1])


def test_an_async_client_gets_the_same():
    async def main():
        r = redlet.AsyncClient(protocol=2)
        await r.ts().add("heat", 1, 2)
        return await r.ts().range("heat", "-", "+"), type(r.ts())

    assert asyncio.run(main()) == ([(1, 2.0)], type(redis.asyncio.Redis().ts()))


@pytest.mark.parametrize(
    "target",
    [
        "redis.Redis.ts",
        "redis.commands.timeseries.TimeSeries",
        "redis.commands.timeseries.TimeSeries.__init__",
        "redis.commands.timeseries.TimeSeries.get",
        "redis.commands.timeseries.parse_get",
    ],
)
def test_a_mock_on_the_way_is_called(target):
    r = redlet.Client(protocol=2)
    r.ts().add("heat", 1, 2)
    with mock.patch(target, side_effect=KeyError), pytest.raises(KeyError):
        r.ts().get("heat")
    assert r.ts().get("heat") == (1, 2.0)


def test_a_mock_on_the_client_itself_is_called():
    r = redlet.Client()
    r.ts()
    with mock.patch.object(r, "set_response_callback", side_effect=KeyError), pytest.raises(KeyError):
        r.ts()
