"""JSON through redis-py, in dumps and views, and at its limits."""

import json
import sys

import pytest
import redis
from stress.isolation import isolated
from stress.test_limits import client, refuses
from stress.test_out_of_memory import limit_memory

import redlet
from redlet.notebook import changes, keys

ORDER = {"id": 7, "paid": False, "note": None, "items": [{"sku": "pén", "sizes": [1, 300], "kg": [0.5]}]}
# What Redis 8.8 stores of ORDER, after the module's ID and the marks of a string.
ORDER_AS_CBOR = bytes.fromhex(
    "a4626964076470616964f4646e6f7465f6656974656d7381a363736b756470c3a96e6573697a6573d84d4401002c01626b67d854420038"
)
TYPE_AND_ID = bytes.fromhex("078145e25238df912c")


def payload(version, *strings):
    """A DUMP without a checksum. Each string is shorter than 64 bytes."""
    fields = b"".join(each if each[:1] == b"\2" else bytes([5, len(each)]) + each for each in strings)
    return TYPE_AND_ID + bytes([version]) + fields + b"\0\x09\0" + bytes(8)


@pytest.mark.parametrize("protocol", [2, 3])
def test_a_document_reads_back_whole_and_in_parts(connect, protocol):
    documents = connect(protocol=protocol).json()
    assert documents.set("order", "$", ORDER)
    assert documents.get("order") == ORDER
    assert documents.get("order", "$..sku") == ["pén"]
    assert documents.get("order", "$.id", "$.paid") == {"$.id": [7], "$.paid": [False]}


def test_a_dump_holds_the_bytes_that_redis_writes(r):
    r.config_set("rdbcompression", "no")
    try:
        r.json().set("order", "$", ORDER)
        dumped = r.dump("order")
    finally:
        r.config_set("rdbcompression", "yes")
    assert dumped[:-10] == payload(4, ORDER_AS_CBOR)[:-10]
    r.restore("again", 0, dumped)
    assert r.json().get("again") == ORDER


def test_a_dump_keeps_the_precision_of_an_array(r):
    r.execute_command("JSON.SET", "vector", "$", "[1.1,2.2]", "FPHA", "BF16")
    r.restore("again", 0, r.dump("vector"))
    assert r.json().get("again") == [1.1, 2.2]
    assert r.json().get("again", "$[*]") == [1.1015625, 2.203125]


@pytest.mark.redlet_only
@pytest.mark.parametrize("fields", [(3,), (2, b"\2\0"), (2, b"\2\1", b"index", b"field")])
def test_the_text_that_older_releases_store_is_read(r, fields):
    r.restore("old", 0, payload(fields[0], b'{"a":[1.5]}', *fields[1:]))
    assert r.json().get("old") == {"a": [1.5]}


@pytest.mark.redlet_only
@pytest.mark.parametrize(
    "stored",
    [(4, b"\x82\1"), (4, b"\x9b" + b"\xff" * 8), (4, b"\xf9\x7e\0"), (4, b"\x61\xff"), (3, b"{"), (5, b"\1")],
)
def test_a_malformed_document_is_not_restored(r, stored):
    with pytest.raises(redis.ResponseError, match="Bad data format"):
        r.restore("bad", 0, payload(*stored))
    assert not r.exists("bad")


def test_an_older_release_stores_text_and_lacks_fpha():
    r = redlet.Client(engine=redlet.Engine(version="8.0"))
    r.json().set("old", "$", [1.5])
    assert r.dump("old")[:-10] == payload(3, b"[1.5]")[:-10]
    with pytest.raises(redis.ResponseError, match="syntax error"):
        r.execute_command("JSON.SET", "old", "$", "[1.5]", "FPHA", "FP32")


def test_views_show_a_document_by_its_paths():
    r = redlet.Client()
    r.json().set("order", "$", {"a b": [], "long": "x" * 500, **ORDER})
    assert f'["a b"]: [], long: "{"x" * 32}"…, id: 7, …' in repr(keys(r.engine))
    before = r.engine.snapshot()
    r.json().numincrby("order", "$..sizes[1]", 1)
    assert "items[0].sizes[1]: 301" in repr(changes(before))
    r.engine.restore(before)
    assert r.json().get("order", "$..sizes") == [[1, 300]]


def test_memory_follows_edits_inside_a_document(r):
    r.json().set("doc", "$", {"inner": {"list": []}})
    empty = r.memory_usage("doc")
    r.json().arrappend("doc", "$.inner.list", "x" * 100_000)
    assert r.memory_usage("doc") > empty + 100_000
    r.json().arrpop("doc", "$.inner.list")
    assert r.memory_usage("doc") < empty + 1000


@isolated
def test_a_path_past_a_limit_is_refused():
    with client("in process", megabytes=400) as r:
        r.execute_command("JSON.SET", "deep", "$", "[" * 100 + "]" * 100)
        refuses(r, "65536 bytes", "JSON.TYPE", "deep", ".a" * 40_000)
        refuses(r, "64 nested", "JSON.GET", "deep", "$[?" + "(" * 30_000)
        refuses(r, "64 nested", "JSON.MGET", "deep", "$" + "[?@" * 65 + "]" * 65)
        refuses(r, "values that it visits", "JSON.GET", "deep", "$" + f"[{'0,' * 3000}0]" * 3)
        assert r.json().arrlen("deep", "$" + "[?@" * 64 + "]" * 64) == [1]


@isolated
def test_a_value_cannot_be_multiplied_past_the_limits():
    with client("in process") as r:
        long = json.dumps("x" * 2**20)
        r.execute_command("JSON.SET", "doc", "$", f"[{long}{',[]' * 3000}]")
        before = r.dump("doc")
        refuses(r, "2 GB", "JSON.GET", "doc", f"$[{'0,' * 3000}0]")
        refuses(r, "2 GB", "JSON.RESP", "doc", f"$[{'0,' * 3000}0]")
        refuses(r, "2 GB|out of memory", "JSON.MGET", *["doc"] * 3000, "$[0]")
        refuses(r, "2 GB", "JSON.GET", "doc", "INDENT", " " * 2**20)
        for name in ["JSON.SET", "JSON.MSET", "JSON.MERGE", "JSON.ARRAPPEND"]:
            refuses(r, "1 GB", name, "doc", "$[*]", long)
        refuses(r, "1 GB", "JSON.STRAPPEND", "doc", f"$[{'0,' * 3000}0]", long)
        assert r.dump("doc") == before


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces the limit")
@isolated
def test_what_the_process_has_no_room_for_is_refused():
    limit_memory()
    r, long = redlet.Client(socket_timeout=None), json.dumps("x" * 2**20)
    r.execute_command("JSON.SET", "doc", "$", f"[{long},[[1]]]")
    refuses(r, "out of memory", "JSON.GET", "doc", f"$[{'0,' * 900}0]")
    refuses(r, "out of memory", "JSON.STRAPPEND", "doc", f"$[{'0,' * 900}0]", long)
    refuses(r, "out of memory", "JSON.CLEAR", "doc", f"$[{'1,' * 2500}1][{'0,' * 2500}0]")
    assert r.json().get("doc", "$[1]") == [[[1]]]
