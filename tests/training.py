"""The work on which `make wheel` trains the compiler. It has none of the benchmark's inputs.

Code that is not run here is compiled for size, so every family and module must have its turn.
"""

import array
import asyncio
import inspect
import random
import tempfile
from contextlib import closing, suppress
from pathlib import Path

import redis
import redis.asyncio
from differential.draw import Draw
from differential.tester import Tester
from support import calls
from support.replay import play, transcripts

import redlet

RNG = random.Random(1)
CALLS = [eval(f"lambda r: r.{call}", calls.NAMES) for call in calls.split(calls.ORDINARY)]
WORDS = [f"{RNG.choice(['user', 'session:', 'é'])}{RNG.randrange(10**digits)}" for digits in [2, 5, 20] * 700]
SCRIPTS = [
    "if redis.call('hincrby', KEYS[1], ARGV[1], 1) > 3 then return redis.call('hdel', KEYS[1], ARGV[1]) end",
    "for i = 1, 9 do redis.call('hset', KEYS[1], i, i * 2) end return redis.call('hget', KEYS[1], 4)",
    "return cjson.decode(cjson.encode({who = ARGV[1], seen = {1, 2.5, {at = KEYS[1]}}})).who",
]


async def done(value):
    return await value if inspect.iscoroutine(value) else value


async def application(r, size):
    """Reads and writes among `size` keys, and in collections that grow to that."""
    scripts, words = [r.register_script(source) for source in SCRIPTS], WORDS[:size]
    for _ in range(600):
        word, other = RNG.choices(words, k=2)
        for reply in (
            *(r.set(word, other), r.set(other, word, ex=60), r.get(other), r.get("absent"), r.incr("visits")),
            *(r.hset("names", word, other), r.hget("names", other), r.sadd("online", word), r.exists(word)),
            *(r.zadd("ranks", {word: RNG.random()}), r.zrank("ranks", other), r.zincrby("ranks", 2, other)),
            *(r.lpush("recent", word, other), r.rpop("recent"), r.lrange("recent", 0, 9), r.ttl(other)),
            *(r.mget(words[:7]), r.zrevrange("ranks", 0, 19, withscores=True), r.hgetall("counts")),
            *(r.zscore("ranks", word), r.zrange("ranks", 2, 12), r.zrem("ranks", RNG.choice(WORDS))),
            *(r.zadd("due", {other: RNG.randrange(10**5)}, ch=True), r.hset("seen", mapping={word: 1.5})),
            *(r.expire(word, 90), RNG.choice(scripts)(keys=["counts"], args=[word[:5]])),
            r.eval(RNG.choice(SCRIPTS), 1, "counts", other[:5]),
        ):
            await done(reply)
        pipeline = r.pipeline(transaction=RNG.random() < 0.7)
        if RNG.random() < 0.3:
            await done(pipeline.watch(word))
            await done(pipeline.get(word))
            pipeline.multi()
        for each in words[: RNG.randrange(1, 9)]:
            pipeline.set(each, word).incr("writes")
        await done(pipeline.execute())


async def through(r):
    for size in 8, 60, len(WORDS):
        await done(r.flushall())
        await application(r, size)
    for _ in range(15):
        await done(r.flushall())
        for call in CALLS:
            with suppress(UnicodeDecodeError):  # Some of them store bytes that are no text.
                await done(call(r))


def in_process():
    for kind in redlet.Client, redlet.Client, redlet.AsyncClient:
        for options in {}, {"decode_responses": True}:
            asyncio.run(through(kind(**options)))
    with redlet.patch():
        for kind in redis.Redis, redis.Redis, redis.asyncio.Redis:
            asyncio.run(through(kind(host="cache.invalid")))
    for _ in range(2000):
        redlet.Client().setnx("first", 1)


def over_sockets():
    with redlet.Engine().serve() as server:
        with redis.Redis(port=server.port) as r:
            for _ in range(200):
                pipeline = r.pipeline(transaction=False).flushall()
                for call in CALLS:
                    call(pipeline)
                pipeline.execute()
        with closing(Tester(server.port, server.port)) as tester:
            for number in range(400):
                draw = Draw(f"training/{number}", tester.catalog, tester.payloads)
                tester.play(tester.real, tester.build_case(draw))
    for _, lines in transcripts():
        if not any(line.startswith("sleep ") for line in lines):
            with redlet.Engine().serve() as server:
                list(play(lines, server.port))


def searches():
    def buy(r):
        with r.lock("shelf", timeout=5):
            r.pipeline().hincrby("basket", r.rpop("stock") or "none").expire("basket", 60).execute()

    for _ in range(10):
        redlet.explore(buy, lambda r: buy(r), lambda r: r.lpush("stock", "pen"), max_pause=0)


def text(length):
    return " ".join(f"w{int(RNG.paretovariate(0.4)) % 5000}" for _ in range(length))


def vector():
    return array.array("f", [RNG.gauss(0, 1) for _ in range(200)]).tobytes()


def large_values(folder):
    r = redlet.Client()
    run, documents, series, seen = r.execute_command, r.json(), r.ts(), r.bf()
    run("FT.CREATE i PREFIX 1 d: SCHEMA t TEXT v VECTOR FLAT 6 TYPE FLOAT32 DIM 200 DISTANCE_METRIC COSINE")
    for n in range(2000):
        r.hset(f"d:{n}", mapping={"t": text(20), "v": vector()})
        r.vset().vadd("near", vector(), n, attributes={"year": n % 30})
        series.add(f"s:{n % 4}", 1 + n * 700, RNG.randrange(99) / 8, labels={"of": "load"})
        r.geoadd("spots", [RNG.uniform(2, 3), RNG.uniform(48, 49), n])
        r.xadd("events", {"n": n}, maxlen=500)
    for n in range(60):
        for query in text(1), text(2), text(2).replace(" ", "|"), f'"{text(2)}"':
            run("FT.SEARCH", "i", query)
        run("FT.SEARCH", "i", "*=>[KNN 5 @v $v]", "PARAMS", 2, "v", vector(), "DIALECT", 2)
        r.vset().vsim("near", vector(), filter=".year > 20" if n % 2 else None)
        documents.set("doc", "$", [{"title": text(3), "stars": m / 2, "open": True} for m in range(200)])
        documents.get("doc"), documents.get("doc", "$[?(@.stars > 90)].title")
        (
            series.range("s:1", "-", "+"),
            series.range("s:2", 0, "+", aggregation_type="avg", bucket_size_msec=9000),
        )
        series.mget(["of=load"]), series.mrange(0, 50_000, ["of=load"])
        seen.madd("seen", *WORDS[:300]), seen.mexists("seen", *WORDS[200:500])
        r.geosearch("spots", member=n, radius=5, unit="km"), r.xrange("events", count=50)
    r.mset(dict.fromkeys(WORDS, "stored"))
    for _ in range(3):
        r.engine.restore(r.engine.snapshot())
        r.engine.save(folder / "dump.rdb")
        redlet.Engine.load(folder / "dump.rdb")


if __name__ == "__main__":
    in_process()
    over_sockets()
    searches()
    with tempfile.TemporaryDirectory() as name:
        large_values(Path(name))
