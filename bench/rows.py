"""The statements that are timed. Each is the same Python for every peer; sync peers drop the awaits."""

from __future__ import annotations

from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Row:
    name: str
    statement: str
    """Run again and again, so it leaves the data as it found it, or nearly. Its last line is its result."""
    set_up: str = "pass"
    calls: int = 1
    """Its time is divided by this."""
    copies: object = None
    """What must be copied into the engine, which counts toward the floor."""


RELEASE = "if redis.call('get', KEYS[1]) == ARGV[1] then return redis.call('del', KEYS[1]) end return 0"
WINDOW = """
redis.call('zremrangebyscore', KEYS[1], 0, ARGV[1] - 1000)
if redis.call('zcard', KEYS[1]) >= tonumber(ARGV[2]) then return 0 end
redis.call('zadd', KEYS[1], ARGV[1], ARGV[1])
redis.call('pexpire', KEYS[1], 600000)
return 1
"""
JSON_EDIT = """
local order = cjson.decode(redis.call('get', KEYS[1]))
order.state = ARGV[1]
redis.call('set', KEYS[1], cjson.encode(order))
return #order.items
"""
HUNDRED_CALLS = "for i = 1, 100 do redis.call('set', KEYS[1], i) end return redis.call('get', KEYS[1])"

NAMES = {
    "RELEASE": RELEASE,
    "WINDOW": WINDOW,
    "JSON_EDIT": JSON_EDIT,
    "HUNDRED_CALLS": HUNDRED_CALLS,
    "ORDER": '{"id":1017,"state":"new","items":[{"sku":"pen","count":2},{"sku":"ink","count":1}]}',
    "KEYS": [f"key:{number}" for number in range(10)],
    "FIELDS": {f"field:{number}": f"value:{number}" for number in range(10)},
    "SCORES": {f"player:{number}": number * 1.5 for number in range(100)},
    "MEGABYTE": b"x" * 2**20,
}

SET_KEYS = "for key in KEYS: await r.set(key, 'value')"
HASH = "await r.hset('hash', mapping=FIELDS)"
BOARD = "await r.zadd('board', SCORES)"

COMMON = [
    Row("GET", "await r.get('key')", "await r.set('key', 'value')"),
    Row("SET", "await r.set('key', 'value')"),
    Row("SET NX PX", "await r.set('lock', 'token', nx=True, px=600000)"),
    Row("INCR", "await r.incr('counter')"),
    Row("HSET", "await r.hset('hash', 'field:5', 'value')", HASH),
    Row("HGETALL of 10", "await r.hgetall('hash')", HASH),
    Row(
        "RPUSH, LPOP", "await r.rpush('queue', 'job')\nawait r.lpop('queue')", "await r.rpush('queue', *KEYS)"
    ),
    Row("SADD", "await r.sadd('set', 'key:5')", "await r.sadd('set', *KEYS)"),
    Row("ZADD", "await r.zadd('board', {'player:50': 7.5})", BOARD),
    Row("ZRANGE of 100 with scores", "await r.zrange('board', 0, -1, withscores=True)", BOARD),
    Row("MGET of 10", "await r.mget(KEYS)", SET_KEYS),
]

TRANSACTIONS = [
    Row("transaction of 10", "p = r.pipeline()\nfor key in KEYS: p.set(key, 'value')\nawait p.execute()"),
    Row("transaction of 1,000", "p = r.pipeline()\nfor key in KEYS * 100: p.incr(key)\nawait p.execute()"),
    Row(
        "WATCH, read, write",
        "p = r.pipeline()\nawait p.watch('stock')\nleft = int(await p.get('stock'))\n"
        "p.multi()\np.set('stock', left - 1)\nawait p.execute()",
        "await r.set('stock', 10**9)",
    ),
]


def _script(name: str, source: str, key: str, args: list[object], set_up: str = "pass") -> list[Row]:
    registered = f"{set_up}\nscript = r.register_script({source})"
    return [
        Row(f"{name}, EVAL", f"await r.eval({source}, 1, {key!r}, {', '.join(map(repr, args))})", set_up),
        Row(f"{name}, Script", f"await script(keys=[{key!r}], args={args!r})", registered),
    ]


SCRIPTS = [
    *_script("lock release", "RELEASE", "lock", ["mine"], "await r.set('lock', 'theirs')"),
    *_script("sliding window", "WINDOW", "window", [5000, 10]),
    *_script("cjson edit", "JSON_EDIT", "order", ["paid"], "await r.set('order', ORDER)"),
    *_script("100 calls", "HUNDRED_CALLS", "key", []),
]

STREAM = "for n in range(1, 11): await r.xadd('log', {'event': n}, id=f'{n}-0')"
PLACES = "await r.geoadd('places', [13.36, 38.11, 'Palermo', 15.08, 37.5, 'Catania', 12.49, 41.9, 'Rome'])"

LONG_TAIL = [
    Row("keys: EXPIRE, TTL", "await r.expire('key', 1000)\nawait r.ttl('key') > 0", "await r.set('key', 1)"),
    Row("keys: SCAN", "len((await r.scan(0, match='key:*', count=100))[1])", SET_KEYS),
    Row("keys: DUMP, RESTORE", "await r.restore('copy', 0, await r.dump('hash'), replace=True)", HASH),
    Row("strings: GETRANGE", "await r.getrange('key', 2, 8)", "await r.set('key', ORDER)"),
    Row("strings: LCS", "await r.lcs('a', 'b')", "await r.mset({'a': 'ohmytext', 'b': 'mynewtext'})"),
    Row("lists: BLMOVE", "await r.blmove('ring', 'ring', 1)", "await r.rpush('ring', *KEYS)"),
    Row("lists: SORT", "await r.sort('list', alpha=True, desc=True)", "await r.rpush('list', *KEYS)"),
    Row("hashes: HEXPIRE", "await r.hexpire('hash', 1000, 'field:1')", HASH),
    Row("sets: SINTER", "await r.sinter('a', 'b')", "await r.sadd('a', *KEYS)\nawait r.sadd('b', *KEYS[5:])"),
    Row("sorted sets: ZRANK", "await r.zrank('board', 'player:70')", BOARD),
    Row("bitmaps: SETBIT", "await r.setbit('bits', 1000, 1)"),
    Row("HyperLogLog: PFADD, PFCOUNT", "await r.pfadd('seen', 'ann')\nawait r.pfcount('seen')"),
    Row(
        "geo: GEOSEARCH",
        "await r.geosearch('places', member='Palermo', radius=200, unit='km', sort='ASC')",
        PLACES,
    ),
    Row("streams: XADD", "len(await r.xadd('log', {'event': 'click'}, maxlen=100, approximate=False))"),
    Row("streams: XRANGE of 10", "await r.xrange('log')", STREAM),
    Row("arrays: ARSET, ARGET", "await r.arset('array', 5, 'x')\nawait r.arget('array', 5)"),
    Row("pub/sub: PUBLISH", "await r.publish('news', 'hello')"),
    Row(
        "functions: FCALL",
        "await r.fcall('read', 1, 'key')",
        'await r.function_load(\'#!lua name=lib\\nredis.register_function("read", '
        'function(keys) return redis.call("get", keys[1]) end)\', replace=True)',
    ),
    Row("server: PING", "await r.ping()"),
]

IN_PARTS = "for part in (range(n, n + 10**4) for n in range(0, 10**6, 10**4)): await "
BIG_LIST = IN_PARTS + "r.rpush('list', *part)"
BIG_HASH = IN_PARTS + "r.hset('hash', mapping=dict.fromkeys(map(str, part), 'v'))"
BIG_BOARD = IN_PARTS + "r.zadd('board', {str(m): m for m in part})"

LARGE = [
    Row("GET of 1 MB", "await r.get('key')", "await r.set('key', MEGABYTE)"),
    Row("SET of 1 MB", "await r.set('key', MEGABYTE)", copies=NAMES["MEGABYTE"]),
    Row("LRANGE of a million", "await r.lrange('list', 0, -1)", BIG_LIST),
    Row("RPUSH, LPOP on a million", "await r.rpush('list', 'job')\nawait r.lpop('list')", BIG_LIST),
    Row("HGET in a million", "await r.hget('hash', '654321')", BIG_HASH),
    Row("ZRANK in a million", "await r.zrank('board', '654321')", BIG_BOARD),
    Row("ZINCRBY in a million", "await r.zincrby('board', 1.5, '654321')", BIG_BOARD),
]

DECODED = [
    replace(row, name=f"{row.name}, decoded")
    for row in COMMON
    if row.name.startswith(("GET", "HGETALL", "ZRANGE", "MGET"))
]

NEW_CLIENT = [
    Row("new client, SET, GET", "c = new()\nawait c.set('key', 'value')\nawait c.get('key')"),
    Row("new client, script", "c = new()\nawait c.eval(RELEASE, 1, 'lock', 'mine')"),
]

CROWD = 1000

WAITERS = f"""
done = asyncio.Queue()
async def work():
    while True: done.put_nowait((await r.blpop('jobs'))[1])
workers = [asyncio.create_task(work()) for _ in range({CROWD})]
await r.rpush('jobs', *range({CROWD}))
for _ in workers: await done.get()
"""
SUBSCRIBERS = f"""
listeners = [r.pubsub() for _ in range({CROWD})]
for listener in listeners:
    await listener.subscribe('news')
    await listener.get_message(timeout=5)
"""

CROWDS = [
    Row("a job for one of 1,000 in BLPOP", "await r.rpush('jobs', 'job')\nawait done.get()", WAITERS),
    Row(
        "a message read by 1,000 subscribers",
        "await r.publish('news', 'hello')\n[(await one.get_message(timeout=5))['data'] for one in listeners]",
        SUBSCRIBERS,
    ),
]
