"""Generated programs that use clients at once, and the kinds of outcome that one run of a program has.

Run as a script, this reads programs as lines of JSON and answers each with the kinds. Its arguments are the
way in which clients are made (Client, patched or a loopback port) and the library of greenlets, if any.
"""

import sys

LIBRARY = sys.argv[2] if __name__ == "__main__" else ""
if LIBRARY == "gevent":
    from gevent import monkey

    monkey.patch_all()
elif LIBRARY == "eventlet":
    import eventlet

    eventlet.monkey_patch()

import asyncio  # noqa: E402
import functools  # noqa: E402
import inspect  # noqa: E402
import json  # noqa: E402
import threading  # noqa: E402
import time  # noqa: E402

import redis  # noqa: E402
import redis.asyncio  # noqa: E402
from redis.backoff import NoBackoff  # noqa: E402

import redlet  # noqa: E402

TIMEOUT, SLOW = 0.1, 0.2
MOVE = f"""redis.call('incr', 'taken')
           local spins = os.clock() while os.clock() - spins < {SLOW} do end redis.call('incr', 'given')"""
REFUSE_TWICE = "if redis.call('incr', KEYS[1]) < 3 then return redis.error_reply('READONLY not yet') end"


async def done(value):
    return await value if inspect.isawaitable(value) and not hasattr(value, "command_stack") else value


class Run:
    """What the actors of one run share. Each step is written once, for sync and asyncio clients."""

    def __init__(self, r, is_async):
        self.r, self.is_async = r, is_async
        self.kinds, self.added, self.counted = set(), [], []

    async def add(self, me):
        for _ in range(10):
            await done(self.r.set("sum", int(await done(self.r.get("sum")) or 0) + 1))
            self.added.append(me)

    async def watch(self, me):
        for _ in range(10):
            pipeline = self.r.pipeline()
            try:
                await done(pipeline.watch("watched"))
                value = int(await done(pipeline.get("watched")) or 0)
                pipeline.multi()
                await done(pipeline.set("watched", value + 1).execute())
            finally:
                await done(pipeline.reset())

    async def count(self, me):
        for _ in range(5):
            self.counted.append(await done(self.r.incr("count")))
            self.counted.append(*await done(self.r.pipeline(transaction=me % 2 == 0).incr("count").execute()))

    async def wait_in_vain(self, me):
        self.kinds.add(f"popped {await done(self.r.blpop('empty', SLOW))}")

    async def hand_over(self, me):
        await done(self.r.rpush(f"for {me // 2 * 2 + 1 - me % 2}", "job"))
        self.kinds.add("handed over" if await done(self.r.blpop(f"for {me}", 0.5)) else "not handed over")

    async def poll(self, me):
        await done(self.r.set(f"flag {me}", 1))
        deadline = time.monotonic() + 0.5
        while not await done(self.r.get(f"flag {me // 2 * 2 + 1 - me % 2}")):
            if time.monotonic() > deadline:
                return self.kinds.add("polled in vain")

    async def run_slow_script(self, me):
        if me == 0:
            await done(self.r.eval(MOVE, 0))

    async def be_refused(self, me):
        await done(self.r.eval(REFUSE_TWICE, 1, f"tries {me}"))

    async def lose_connection(self, me):
        pipeline = self.r.pipeline()
        try:
            await done(pipeline.watch("unchanged"))
            await done(pipeline.client_kill_filter(_id=await done(pipeline.client_id()), skipme=False))
            pipeline.multi()
            await done(pipeline.ping().execute())
        finally:
            await done(pipeline.reset())

    async def be_paused(self, me):
        if me == 0:
            await done(self.r.client_pause(int(SLOW * 1000)))
            await done(self.r.ping())

    async def give_up(self, me):
        """A deadline ends a wait, and one that has passed ends any command."""
        for command, lateness in (("BLPOP", "empty", 1), 0), (("GET", "empty"), 0.02):
            send = functools.partial(self.r.execute_command, *command)
            self.kinds.add(f"{command[0]} {await self.within(0.01, lateness, send)}")

    async def within(self, seconds, lateness, send):
        def be_late():
            start = time.perf_counter()
            while time.perf_counter() - start < lateness:
                pass

        if self.is_async:
            task = asyncio.current_task()
            timer = asyncio.get_running_loop().call_later(seconds, task.cancel)
            try:
                be_late()
                await send()
            except asyncio.CancelledError:
                getattr(task, "uncancel", bool)()
                return "cancelled"
            finally:
                timer.cancel()
            return "answered"
        with sys.modules[LIBRARY].Timeout(seconds, False):
            send()
            return "answered"
        return "cancelled"

    async def act(self, me, steps):
        for step in steps:
            try:
                await getattr(self, step)(me)
            except redis.RedisError as error:
                self.kinds.add("pool ran out" if "Too many" in str(error) else type(error).__name__)

    def sum_up(self, r):
        total, count, taken, given = (int(value or 0) for value in r.mget("sum", "count", "taken", "given"))
        findings = {
            "update lost": total < len(self.added),
            "reply given twice": len(set(self.counted)) < len(self.counted),
            "count lost": count < len(self.counted),
            "script half run": taken != given,
            "script run": taken > 0,
        }
        return sorted(self.kinds | {kind for kind, holds in findings.items() if holds})


def draw(rng, library):
    """Actors are tasks, or else threads, which a library of greenlets turns into its own."""
    is_async = not library and rng.random() < 0.5
    plain = ["add", "watch", "count", "hand_over", "poll"]
    faults = ["wait_in_vain", "run_slow_script", "be_refused", "lose_connection", "be_paused"]
    fault = rng.choice([None, *faults, *["give_up"] * bool(is_async or library)])
    steps = rng.sample(plain, rng.randint(1, 2))
    return {
        "is_async": is_async,
        "actors": rng.choice([2, 4, 6]),
        # Who comes to a fault first is a matter of microseconds, so it is met first and by all.
        "steps": [fault, *(step for step in steps if step not in ("hand_over", "poll"))] if fault else steps,
        "max_connections": None if fault else rng.choice([None, None, 1]),
        "socket_timeout": rng.choice([None, TIMEOUT]) if fault else 30,
        "retries": rng.choice([None, 0, 3]) if fault in ("be_refused", "lose_connection", None) else 0,
    }


def options_of(program, package):
    options = {name: program[name] for name in ("max_connections", "socket_timeout") if program[name]}
    if program["retries"] is not None:
        options["retry"] = package.retry.Retry(NoBackoff(), program["retries"])
        options["retry_on_error"] = [redis.ReadOnlyError]
    return options


def in_threads(run, program):
    start = threading.Barrier(program["actors"])

    def act(me):
        start.wait()
        # With a sync client no step ever suspends.
        next(run.act(me, program["steps"]).__await__(), None)

    threads = [threading.Thread(target=act, args=[me]) for me in range(program["actors"])]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    run.r.connection_pool.disconnect()


async def in_tasks(run, program):
    await asyncio.gather(*(run.act(me, program["steps"]) for me in range(program["actors"])))
    await run.r.connection_pool.disconnect()


def play(way, program):
    engine, is_async = redlet.Engine(), program["is_async"]

    def client(package, **options):
        if way == "Client":
            return (redlet.Client if package is redis else redlet.AsyncClient)(engine=engine, **options)
        return package.Redis(host="127.0.0.1", port=0 if way == "patched" else int(way), **options)

    patch = redlet.patch(engine)
    if way == "patched":
        patch.start()
    with client(redis, socket_timeout=30) as observer:
        observer.flushall()
        package = redis.asyncio if is_async else redis
        run = Run(client(package, **options_of(program, package)), is_async)
        asyncio.run(in_tasks(run, program)) if is_async else in_threads(run, program)
        kinds = run.sum_up(observer)
    patch.stop()
    return kinds


if __name__ == "__main__":
    for line in sys.stdin:
        print(json.dumps(play(sys.argv[1], json.loads(line))), flush=True)
