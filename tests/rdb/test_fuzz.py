"""Damaged files and payloads are refused or give a usable value. FUZZ_ROUNDS makes the run longer."""

import os
import random
from collections import Counter
from contextlib import suppress
from pathlib import Path

import redis
from rdb import sample
from rdb.contents import raw, value_of

import redlet

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", 3000))
NO_CHECKSUM = bytes(8)
TELLING = [b"\x00", b"\x01", b"\x7f", b"\x80", b"\xc3", b"\xf4", b"\xfe", b"\xff", b"\xff" * 8]
TELLING += [b"\x81" + b"\xff" * 8, b"\x81\x7f" + b"\xff" * 7, b"\x81\x80" + bytes(7), b"\x80\xff\xff\xff\xff"]
USES = {
    b"string": ["APPEND k x"],
    b"list": ["LPUSH k x", "RPOP k 3"],
    b"set": ["SADD k x", "SPOP k 2"],
    b"zset": ["ZADD k 1 x", "ZPOPMIN k 2"],
    b"hash": ["HSET k x y", "HPERSIST k FIELDS 1 b", "HRANDFIELD k -3"],
    b"array": ["ARINSERT k x", "ARRING k 2 x", "ARLASTITEMS k 3", "ARINFO k FULL", "ARDELRANGE k 0 5"],
    b"stream": [
        *["XINFO GROUPS k", "XINFO CONSUMERS k workers", "XPENDING k workers - + 9", "XADD k * a b"],
        *["XREADGROUP GROUP workers c CLAIM 0 STREAMS k >", "XAUTOCLAIM k workers d 0 0", "XREVRANGE k + -"],
        *["XACK k workers 1-1", "XGROUP DELCONSUMER k workers second", "XDEL k 4-1", "XTRIM k MAXLEN 1"],
    ],
}


def damaged(draw, data):
    data = bytearray(data)
    for _ in range(draw.choice([1, 1, 2, 4])):
        # Counts and lengths crowd at both ends of a value.
        near_an_end = int(draw.expovariate(1 / 60)) * draw.choice([1, -1])
        at = draw.choice([draw.randrange(len(data)), near_an_end % len(data)])
        new = draw.choice(
            [draw.choice(TELLING), draw.randbytes(1), bytes([data[at] ^ 1 << draw.randrange(8)])]
        )
        data[at : at + draw.choice([len(new), len(new), 1, 0, 5])] = new
    return bytes(data)


def test_damaged_payloads():
    draw, outcomes, client = random.Random(1), Counter(), redlet.Client(protocol=3)
    sample.fill(client, (8, 8))
    call = raw(client)
    keys = sorted(call("KEYS", "*:*")) + [b"array"] * 3 + [b"stream"] * 6
    payloads = [call("DUMP", key)[:-10] for key in keys]
    for _ in range(ROUNDS):
        try:
            call(
                "RESTORE", "k", 0, damaged(draw, draw.choice(payloads)) + b"\x0e\x00" + NO_CHECKSUM, "REPLACE"
            )
        except redis.ResponseError as error:
            outcomes[str(error)] += 1
            continue
        if call("EXISTS", "k"):
            outcomes["restored"] += 1
            value_of(call, "k")
            for use in USES[call("TYPE", "k")]:
                with suppress(redis.ResponseError):
                    call(*use.split())
            if payload := call("DUMP", "k"):
                call("RESTORE", "k", 0, payload, "REPLACE")
    assert set(outcomes) == {"restored", "Bad data format"}
    assert min(outcomes.values()) > ROUNDS / 10


def test_damaged_files(tmp_path):
    draw, outcomes, path = random.Random(2), Counter(), tmp_path / "d.rdb"
    files = [each.read_bytes()[:-8] for each in sorted(Path(__file__).parent.glob("redis-*.rdb"))]
    for _ in range(ROUNDS // 5):
        path.write_bytes(damaged(draw, draw.choice(files)) + NO_CHECKSUM)
        try:
            redlet.Engine.load(path)
            outcomes["loaded"] += 1
        except ValueError as error:
            assert "cannot load" in str(error)
            outcomes["refused"] += 1
    assert min(outcomes["loaded"], outcomes["refused"]) > ROUNDS / 50
