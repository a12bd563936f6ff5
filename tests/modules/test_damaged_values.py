"""A damaged payload, header, document or path is refused, or gives a value that can be used."""

import random
from contextlib import suppress

import pytest
import redis
from rdb.contents import raw
from rdb.test_fuzz import NO_CHECKSUM, ROUNDS, damaged

import redlet

NUMBERS = " ".join(str(n * n % 31) for n in range(40))
SAMPLES = " ".join(f"k {n * n} {n / 7}" for n in range(12))
SERIES_USES = (
    "TS.INFO k DEBUG; TS.ADD k 5 1; TS.INCRBY k 1; TS.DEL k 3 50; TS.REVRANGE k - + AGGREGATION twa 9"
)
DOCUMENT = (
    r'{"a":[1,300],"b":[0.5,1e30],"c":[{"a":"é\n\u0001"},[],null,true],"d":-7,"e":18446744073709551615}'
)
PATHS = ["$..[?(@.a>1&&(@.b=~'^x+'||$.d<=-7e0))].a", "$.c[0:3:2]['a',\"b\"]", ".c[-1,0].*", "c[0].a"]
BSON = b"\x1d\0\0\0\x03d\0\x0e\0\0\0\x02a\0\x02\0\0\0x\0\0\x10n\0\x01\0\0\0\0"
# What makes a value, and what uses it.
VALUES = {
    "bloom": ("BF.INSERT k CAPACITY 2 ITEMS a b c", "BF.MADD k a x y z w v; BF.INFO k; BF.DEBUG k"),
    "cuckoo": ("CF.INSERT k CAPACITY 4 ITEMS a a a b", "CF.INSERT k ITEMS x y; CF.DEL k a; CF.COMPACT k"),
    "count-min": ("CMS.INITBYDIM k 3 2; CMS.INCRBY k a 1", "CMS.INCRBY k a 1; CMS.MERGE k 2 k k"),
    "top-k": ("TOPK.RESERVE k 2 2 1 0.9; TOPK.ADD k a b", "TOPK.INCRBY k a 9 c 99; TOPK.LIST k"),
    "t-digest": (
        f"TDIGEST.CREATE k COMPRESSION 5; TDIGEST.ADD k {NUMBERS}",
        "TDIGEST.QUANTILE k 0 0.1 0.5 1; TDIGEST.RANK k 0 3 28; TDIGEST.BYREVRANK k 1; TDIGEST.ADD k 1; "
        "TDIGEST.TRIMMED_MEAN k 0.1 0.9; TDIGEST.MERGE k 1 k",
    ),
    "document": (
        f"JSON.SET k $ {DOCUMENT}",
        "JSON.GET k $..*; JSON.NUMINCRBY k $..* 1; JSON.ARRAPPEND k $..* 0.5; JSON.RESP k; JSON.CLEAR k $.*",
    ),
    "compressed series": (f"TS.CREATE k CHUNK_SIZE 48 LABELS a b; TS.MADD {SAMPLES}", SERIES_USES),
    "plain series": (f"TS.CREATE k CHUNK_SIZE 48 UNCOMPRESSED; TS.MADD {SAMPLES}", SERIES_USES),
}


def made(name):
    call = raw(redlet.Client(protocol=3))
    for command in VALUES[name][0].split(";"):
        call(*command.split())
    return call


def outcome(call, name, *loading):
    try:
        call("DEL", "k")
        call(*loading)
    except redis.ResponseError:
        return "refused"
    for use in VALUES[name][1].split(";"):
        with suppress(redis.ResponseError):
            call(*use.split())
    if call("MEMORY", "USAGE", "k") < 2**20:
        call("RESTORE", "k", 0, call("DUMP", "k"), "REPLACE")
    return "used"


@pytest.mark.parametrize("name", VALUES)
def test_damaged_payloads(name):
    call, draw = made(name), random.Random(1)
    payload = call("DUMP", "k")[:-10]
    payloads = (damaged(draw, payload) + b"\x0e\x00" + NO_CHECKSUM for _ in range(ROUNDS // 8))
    assert {outcome(call, name, "RESTORE", "k", 0, each) for each in payloads} == {"refused", "used"}


@pytest.mark.parametrize(("name", "family"), [("bloom", "BF"), ("cuckoo", "CF")])
def test_damaged_headers(name, family):
    call, draw = made(name), random.Random(1)
    _, header = call(f"{family}.SCANDUMP", "k", 0)
    headers = (damaged(draw, header) for _ in range(ROUNDS // 8))
    assert {outcome(call, name, f"{family}.LOADCHUNK", "k", 1, each) for each in headers} == {
        "refused",
        "used",
    }


@pytest.mark.parametrize(
    ("text", "form"), [(DOCUMENT.encode(), "JSON"), (BSON, "BSON")], ids=["JSON", "BSON"]
)
def test_damaged_documents(text, form):
    call, draw = made("document"), random.Random(1)
    texts = (damaged(draw, text) for _ in range(ROUNDS // 8))
    outcomes = {outcome(call, "document", "JSON.SET", "k", "$", each, "FORMAT", form) for each in texts}
    assert outcomes == {"refused", "used"}


def test_a_damaged_path_changes_nothing_if_it_is_refused():
    call, draw, refusals = made("document"), random.Random(1), 0
    whole = call("JSON.GET", "k")
    for _ in range(ROUNDS // 4):
        call("JSON.SET", "k", "$", whole)
        try:
            call("JSON.SET", "k", damaged(draw, draw.choice(PATHS).encode()), "[1]")
        except redis.ResponseError:
            refusals += 1
            assert call("JSON.GET", "k") == whole
    assert 0 < refusals < ROUNDS // 4
