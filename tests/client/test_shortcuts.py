"""A shortcut sends what redis-py's method would, and really does leave redis-py out."""

import asyncio
import inspect
import random
import struct
import subprocess
import sys
from unittest import mock

import pytest
import redis
from support.calls import ORDINARY, make, redis_py_functions_called_by, split

import redlet
from redlet import _native

SIGNATURES = {signature.partition("(")[0]: signature for signature in _native.signatures()}
SIGNATURES = {name: signature for name, signature in SIGNATURES.items() if hasattr(redis.Redis, name)}


def test_the_compared_calls_cover_every_shortcut():
    assert SIGNATURES.keys() - {call.partition("(")[0] for call in split(ORDINARY)} == {"fcall"}


@pytest.mark.parametrize("name", SIGNATURES)
def test_a_shortcut_names_redis_pys_parameters_in_order(name):
    ours = SIGNATURES[name][len(name) + 1 : -1].replace(",", "").split()
    theirs = [
        "*" * (p.kind is p.VAR_POSITIONAL) + p.name + "?" * (p.default is not p.empty)
        for p in inspect.signature(getattr(redis.Redis(), name)).parameters.values()
        if p.kind is not p.VAR_KEYWORD
    ]
    assert ours == theirs[: len(ours)]
    assert all(parameter.endswith("?") for parameter in theirs[len(ours) :])


def test_shortcuts_queue_the_words_that_redis_py_would():
    ours, stock = redlet.Client().pipeline(), redis.Redis().pipeline()
    for call in split(ORDINARY):
        make(ours, call)
        make(stock, call)
    encode = redlet.Client().get_encoder().encode
    sent = [[list(map(encode, args)) for args, _ in pipe.command_stack] for pipe in (ours, stock)]
    assert sent[0] == sent[1]


def test_the_ordinary_calls_all_succeed_without_a_pool():
    r = redlet.Client()
    assert [make(r, call) for call in split(ORDINARY)][:4] == [True, 0, True, b"text"]
    assert "connection_pool" not in vars(r)


def test_no_ordinary_call_reaches_redis_pys_method():
    r, reached = redlet.Client(), set()
    for call in split(ORDINARY):
        reached.update(redis_py_functions_called_by(lambda c=call: make(r.pipeline(), c)))
    # Some releases deprecate setex, and it is then left to give its warning.
    assert reached & SIGNATURES.keys() <= {"setex"}


@pytest.mark.parametrize("make_client", [redlet.Client, lambda: redlet.Client.from_url("redis://any/1")])
def test_the_main_job_runs_no_redis_py_code(make_client):
    r = make_client()
    take = r.register_script("return redis.call('decrby', KEYS[1], ARGV[1])")

    def job():
        r.set("stock", 5)
        with r.pipeline() as pipe:
            pipe.watch("stock")
            left = int(pipe.get("stock"))
            pipe.multi()
            pipe.set("stock", left - 1).execute()
        assert take(keys=["stock"], args=[2]) == 2

    job()
    assert redis_py_functions_called_by(job) == []


@pytest.mark.parametrize(
    "make_client", [redlet.AsyncClient, lambda: redlet.AsyncClient.from_url("redis://any")]
)
def test_async_commands_transactions_and_scripts_run_no_redis_py_code(make_client):
    r = make_client()
    take = r.register_script("return redis.call('decr', KEYS[1])")

    async def job():
        await r.set("stock", 5)
        assert await r.pipeline().decr("stock").execute() == [4]
        assert await take(keys=["stock"]) == 3

    asyncio.run(job())
    assert redis_py_functions_called_by(lambda: asyncio.run(job())) == []


def test_shortcuts_come_back_however_often_classes_have_been_mocked():
    r = redlet.Client.from_url("redis://any")
    for _ in range(70):
        with mock.patch.object(redlet.Connection, "connect"):
            pass
        r.get("k")
        r.get("k")
        assert redis_py_functions_called_by(lambda: r.get("k")) == []


def test_hashes_keep_their_own_field_names_as_bytes_and_as_text():
    raw = redlet.Client()
    text = redlet.Client(engine=raw.engine, decode_responses=True)
    for size in 3, 2000, 3:
        fields = {f"field {number}": str(number) for number in range(size)}
        raw.pipeline().delete("h").hset("h", mapping=fields).execute()
        assert text.hgetall("h") == fields
        assert raw.hgetall("h") == {name.encode(): value.encode() for name, value in fields.items()}


def test_floats_are_written_as_python_writes_them():
    rng, r = random.Random(1), redlet.Client(decode_responses=True)
    numbers = [struct.unpack("d", rng.randbytes(8))[0] for _ in range(1000)]
    numbers += [
        round(rng.uniform(-1, 1) * 10 ** rng.randint(-6, 17), rng.randint(0, 20)) for _ in range(10000)
    ]
    numbers += [2.0**power * rng.randrange(1, 2**20, 2) for power in range(-40, 40) for _ in range(20)]
    r.rpush("numbers", *numbers)
    assert r.lrange("numbers", 0, -1) == list(map(repr, numbers))


def test_a_queued_command_ignores_later_changes_to_its_arguments():
    pipe, fields, keys = redlet.Client().pipeline(), {"a": 1}, ["none"]
    pipe.hset("h", mapping=fields).mget(keys).hgetall("h")
    fields["b"] = 2
    keys.append("more")
    assert pipe.execute() == [1, [None], {b"a": b"1"}]


def test_native_methods_keep_redis_pys_signature_and_help():
    assert str(inspect.signature(redlet.Client().hincrby)) == "(name, key, amount=1)"
    assert redlet.Client.get.__doc__ == redis.Redis.get.__doc__


def test_importing_the_package_and_its_plugin_loads_nothing_heavy():
    code = "import sys, redlet.pytest_plugin.plugin; print({'redis', 'redlet._native'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
