"""`json()` of redlet's clients sends and returns what redis-py's does, and hides nothing."""

import asyncio
import collections
import enum
import json
import random
import struct
from unittest import mock

import pytest
import redis
from client.test_shortcuts import redis_py_functions_called_by
from redis.commands.json import JSON

import redlet

CHARACTERS = 'a "\\/\n\t\b\0\x1f\x7fé\u2028😀'
PROTOCOLS = [{}, {"protocol": 2}, {"protocol": 3}]


def any_value(rng, depth=3):
    def text():
        return "".join(rng.choices(CHARACTERS, k=rng.choice([0, 1, 3, 30])))

    kind = rng.randrange(7 if depth else 4)
    if kind == 0:
        return rng.choice([None, True, False, 0, -1, 2**63 - 1, 2**63, -(2**63), 10**30])
    if kind == 1:
        anywhere = struct.unpack("d", rng.randbytes(7) + bytes([rng.randrange(0x7F)]))[0]
        return rng.choice([anywhere, -0.0, 1e16, rng.random() * 10 ** rng.randint(-6, 17)])
    if kind < 4:
        return rng.choice([text(), "null", "12", "plain"])
    children = [any_value(rng, depth - 1) for _ in range(rng.randrange(4))]
    return {text(): child for child in children} if kind == 4 else rng.choice([list, tuple])(children)


def outcome(action, *args):
    try:
        return repr(action(*args))
    except Exception as error:
        return type(error), str(error)


def everything(documents, value):
    calls = [
        ("set", "k", "$", {"v": value, "list": [], "n": 1, "s": "", "t": True}),
        ("set", "k", "$.v", value, True),
        *((name, "k", path) for name in ["get", "arrlen", "toggle", "resp"] for path in [".v", "$.*", ".t"]),
        *(("numincrby", "k", path, 1.5) for path in [".n", "$.n", "$.*", ".v"]),
        ("arrappend", "k", "$.list", value, value),
        ("arrpop", "k", ".list"),
        ("arrpop", "k", "$.list"),
        ("mget", ["k", "none"], ".v"),
        ("get", "none"),
        ("delete", "k"),
    ]
    return [outcome(getattr(documents, name), *args) for name, *args in calls]


@pytest.mark.parametrize("decode", [False, True])
@pytest.mark.parametrize("options", PROTOCOLS)
def test_commands_and_results_are_those_of_a_stock_client(options, decode):
    rng, r = random.Random(1), redlet.Client(decode_responses=decode, **options)
    deep, circular = json.loads("[" * 50 + "]" * 50), []
    circular.append(circular)
    number = enum.IntEnum("Number", "ONE").ONE
    unusual = [deep, circular, number, {1: 2}, collections.OrderedDict(a=1), "\ud800", float("nan"), {1}, b""]
    with (
        r.engine.serve() as server,
        redis.Redis.from_url(server.url, decode_responses=decode, **options) as stock,
    ):
        assert r.ping() and stock.ping()
        for value in [*unusual, *(any_value(rng) for _ in range(60))]:
            sides = []
            for client in r, stock:
                with r.engine.record() as commands:
                    results = everything(client.json(), value)
                sides.append((results, [command.args for command in commands]))
            assert sides[0] == sides[1]


def test_an_async_client_gets_the_same():
    async def main():
        r = redlet.AsyncClient()
        assert await r.json().set("k", "$", {"a": [1.5, "é"]})
        return await r.json().get("k"), type(r.json())

    assert asyncio.run(main()) == ({"a": [1.5, "é"]}, type(redis.asyncio.Redis().json()))


def test_each_call_gives_a_new_client_of_redis_pys_class():
    r = redlet.Client()
    first = r.json()
    first.note = "mine"
    assert type(first) is JSON and first.client is r
    assert not hasattr(r.json(), "note")


def test_only_redis_pys_command_methods_run():
    r = redlet.Client()
    called = redis_py_functions_called_by(lambda: r.json().set("k", "$", [1]) and r.json().get("k", "$"))
    assert called == ["set", "get"]


def test_the_last_decoder_given_is_the_one_in_force():
    r = redlet.Client()
    r.json().set("k", "$", [1.5])
    assert r.json(decoder=json.JSONDecoder(parse_float=str)).get("k") == ["1.5"]
    assert r.json().get("k") == [1.5]


@pytest.mark.parametrize(
    "target",
    [
        "redis.Redis.json",
        "redis.Redis.set_response_callback",
        "redis.commands.json.JSON",
        "redis.commands.json.JSON.get",
        "redis.commands.json.JSON._decode",
        "redis.commands.json.JSON._encode",
        "json.JSONEncoder.encode",
        "json.JSONDecoder.decode",
    ],
)
def test_a_mock_on_the_way_is_called(target):
    r = redlet.Client()
    r.json().set("k", "$", 1)
    with mock.patch(target, side_effect=KeyError), pytest.raises(KeyError):
        r.json().set("k", "$", 2)
        r.json().get("k")
    assert r.json().get("k") in (1, 2)
