"""The data in the dump files beside this one: every type, in every encoding that a release has.

To add a release's file, fill an empty server with `python sample.py PORT`, and copy the dump that it saves.
"""

import sys

import redis

FAR_MS = 4_102_444_800_000
LONG = "long " * 20
INTEGERS = [0, 12, 13, 127, 128, -1, -129, 4095, -4097, 40_000, -(2**23), 2**23, 2**31, -(2**63), 2**63 - 1]
SCORES = ["-inf", "-1.5", "0", "0.1", "3", "1e17", "1e300", "inf"]
LIBRARY = "#!lua name=sample\nredis.register_function('greet', function(_, args) return 'hi ' .. args[1] end)"


def numbered(words):
    return [word for number, each in enumerate(words) for word in (each, f"m{number}")]


SINCE = {
    (6, 2): [
        ["SET", "text", "hello"],
        ["SET", "", ""],
        ["SET", b"\x00\xff", bytes(range(256))],
        ["SET", "compressible", "ab" * 10_000],
        ["SET", "expiring", "soon", "PXAT", FAR_MS + 1],
        ["MSET", *numbered(INTEGERS), *reversed(numbered(INTEGERS))],
        ["PFADD", "hyperloglog", *range(30)],
        ["RPUSH", "list:small", "", "a", "007", "x" * 300, *INTEGERS],
        ["RPUSH", "list:large", *(f"element {n:030}" for n in range(400))],
        ["RPUSH", "list:huge-element", "a", "x" * 20_000, "b"],
        ["PEXPIREAT", "list:small", FAR_MS],
        ["SADD", "set:16-bit", 3, -2, 1],
        ["SADD", "set:32-bit", 3, -40_000],
        ["SADD", "set:64-bit", *INTEGERS],
        ["SADD", "set:small", "b", "a", 5],
        ["SADD", "set:large", LONG, "a", 5],
        ["ZADD", "zset:small", *numbered(SCORES), 3, 77],
        ["ZADD", "zset:large", *numbered(SCORES), 3, LONG],
        ["HSET", "hash:small", *numbered(INTEGERS), "", ""],
        ["HSET", "hash:large", "a", LONG, "b", 2],
        *(
            ["XADD", "stream", f"{n}-{n % 3}", "n", n, *(["extra", LONG] * (n % 50 == 0))]
            for n in range(1, 130)
        ),
        ["XGROUP", "CREATE", "stream", "workers", 0],
        ["XGROUP", "CREATE", "stream", "idle", "$"],
        ["XGROUP", "CREATECONSUMER", "stream", "workers", "lazy"],
        ["XREADGROUP", "GROUP", "workers", "first", "COUNT", 3, "STREAMS", "stream", ">"],
        ["XREADGROUP", "GROUP", "workers", "second", "COUNT", 2, "STREAMS", "stream", ">"],
        ["XCLAIM", "stream", "workers", "second", 0, "1-1", "RETRYCOUNT", 7],
        ["XDEL", "stream", "2-2", "60-0"],
        ["XGROUP", "CREATE", "stream:empty", "workers", "$", "MKSTREAM"],
        ["SET", "elsewhere", "in the last database"],
        ["MOVE", "elsewhere", 15],
    ],
    (7, 0): [["FUNCTION", "LOAD", LIBRARY]],
    (7, 4): [
        ["HSET", "hash:small-timed", "a", 1, "b", 2, "c", 3, "d", 4],
        ["HSET", "hash:large-timed", "a", LONG, "b", 2, "c", 3, "d", 4],
        *(
            ["HPEXPIREAT", f"hash:{size}-timed", FAR_MS + later, "FIELDS", 1, field]
            for size in ("small", "large")
            for field, later in [("b", 70_000), ("c", 0), ("d", 0)]
        ),
    ],
    (8, 6): [
        ["XADD", "stream:idempotent", f"{FAR_MS}-0", "n", 0],
        ["XCFGSET", "stream:idempotent", "IDMP-DURATION", 86_400, "IDMP-MAXSIZE", 7],
    ],
    (8, 8): [
        ["XNACK", "stream", "workers", "FAIL", "IDS", 1, "3-0"],
        ["ARSET", "array", 2, "a", 1, "1.5", LONG, "", 2**63 - 1],
        ["ARSET", "array", 2**50, "far"],
        ["ARRING", "array:ring", 3, "a", "b", "c", "d"],
    ],
}


def fill(client, release):
    for since, commands in SINCE.items():
        for command in commands if since <= release else []:
            client.execute_command(*command)


if __name__ == "__main__":
    server = redis.Redis("127.0.0.1", int(sys.argv[1]), protocol=2)
    fill(server, tuple(map(int, server.info()["redis_version"].split(".")[:2])))
    server.save()
