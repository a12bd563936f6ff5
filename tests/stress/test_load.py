"""Threads, tasks, forked children, sockets, signal handlers and finalizers, all at one engine or topology."""

import _thread
import asyncio
import gc
import multiprocessing
import os
import random
import signal
import sys
import threading
import time
import warnings
from collections import Counter
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import nullcontext, suppress
from itertools import product

import pytest
import redis
import redis.asyncio
from differential.cluster import unlike
from redis.backoff import NoBackoff
from redis.exceptions import ClusterError, RedisClusterException
from redis.retry import Retry
from stress import bank, chain
from stress.isolation import SCALE, SEED, isolated
from support.waiting import run_python, until

import redlet

STEPS = 150 * SCALE
# A slow machine must not look like a fault.
PATIENT = {"socket_timeout": None, "socket_connect_timeout": None}


class Load:
    def __init__(self, work, rough):
        self.work, self.rough, self.ledgers, self.over = work, rough, [], threading.Event()
        self.engine = redlet.Engine(config={"busy-reply-threshold": 0})
        self.shared = self.client()
        self.faults = Counter()
        work.open_accounts(self.shared)

    def client(self, **options):
        return redlet.Client(engine=self.engine, **PATIENT, **options)

    def worker(self, name, *tolerated):
        worker = self.work.Worker(name, SEED, (*tolerated, *[redis.RedisError] * self.rough))
        self.ledgers.append(worker.ledger)
        return worker

    def in_thread(self, name, r):
        worker = self.worker(name)
        for _ in range(STEPS):
            worker.run(r)
        return worker.ledger

    async def in_task(self, name, r):
        worker = self.worker(name)
        for _ in range(STEPS // 2):
            step = asyncio.ensure_future(worker.run_async(r))
            if self.rough and worker.rng.random() < 0.3:
                for _ in range(worker.rng.randrange(8)):
                    await asyncio.sleep(0)
                self.faults["cancellation"] += step.cancel()
            await asyncio.wait([step])
            assert step.cancelled() or step.result() is None

    async def in_tasks(self):
        async with redlet.AsyncClient(engine=self.engine, **PATIENT) as r:
            await asyncio.gather(*(self.in_task(f"task{number}", r) for number in range(4)))

    def fork(self, name):
        """Returns a function that waits for the child."""
        context = multiprocessing.get_context("fork")
        ours, theirs = context.Pipe()
        child = context.Process(target=lambda: theirs.send(self.in_thread(name, self.shared)), daemon=True)
        child.start()
        theirs.close()
        return lambda: self.ledgers.append(ours.recv())

    def make_trouble(self):
        rng, engine = random.Random(SEED), self.engine
        troubles = {
            "dropped connection": lambda: engine.fail(times=3, after=rng.random() < 0.5),
            "error reply": lambda: engine.fail("EVAL", "EXEC", "BLMOVE", error="LOADING wait", times=3),
            "offline": engine.offline,
            "restart": lambda: nullcontext(engine.restart()),
            "snapshot": lambda: nullcontext(engine.snapshot()),
        }
        while self.rough and not self.over.wait(0.02):
            os.kill(os.getpid(), signal.SIGINT)
            name = rng.choice(list(troubles))
            with troubles[name]():
                time.sleep(0.002)
            self.faults[name] += 1

    def in_main_thread(self, others):
        """Works, with a signal handler and finalizers cutting in, until the others have finished."""
        own, worker, armed = self.client(), self.worker("main"), False
        # Inside this thread's own script the answer can only be BUSY.
        intruder = self.worker("intruder", redis.ResponseError)

        class Garbage:
            def __init__(garbage):
                garbage.cycle = garbage

            def __del__(garbage):
                if os.getpid() == process:
                    self.faults["finalizer"] += 1
                    intruder.run(self.shared)

        def on_alarm(*_):
            nonlocal armed
            was_armed, armed = armed, False
            self.faults["signal"] += 1
            intruder.run(own)
            signal.setitimer(signal.ITIMER_REAL, worker.rng.uniform(0.0001, 0.005))
            armed = was_armed

        def on_ctrl_c(*_):
            nonlocal armed
            if armed:
                armed = False
                raise KeyboardInterrupt

        process = os.getpid()
        signal.signal(signal.SIGALRM, on_alarm)
        signal.signal(signal.SIGINT, on_ctrl_c)
        on_alarm()
        while not all(other.done() for other in others):
            if worker.rng.random() < 0.2:
                Garbage()
            try:
                armed = self.rough
                worker.run(own)
                armed = False
            except KeyboardInterrupt:
                self.faults["Ctrl-C"] += 1
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        gc.collect()


@pytest.mark.timeout(0)
@pytest.mark.parametrize("rough", [False, True], ids=["calm", "with faults"])
@pytest.mark.parametrize("modules", [False, True], ids=["plain types", "modules"])
@isolated
def test_no_money_and_no_item_is_lost_or_doubled(modules, rough):
    warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
    sys.setswitchinterval(1e-4)
    gc.set_threshold(100)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # Python cannot raise a Ctrl-C out of a finalizer. Anything else there fails the test.
    sys.unraisablehook = lambda lost: lost.exc_type is KeyboardInterrupt or sys.__unraisablehook__(lost)
    load = Load(chain if modules else bank, rough)
    with load.engine.serve() as server, ThreadPoolExecutor(20) as pool:
        remote = redis.Redis.from_url(server.url, retry=Retry(NoBackoff(), 0), **PATIENT)
        clients = [
            load.shared,
            load.shared,
            load.client(protocol=2),
            load.client(max_connections=9),
            remote,
            remote,
        ]
        work = [pool.submit(load.in_thread, f"thread{number}", r) for number, r in enumerate(clients)]
        work += [pool.submit(load.fork(f"child{number}")) for number in range(2)]
        work.append(pool.submit(asyncio.run, load.in_tasks()))
        trouble = pool.submit(load.make_trouble)
        try:
            load.in_main_thread(work)
        finally:
            load.over.set()
        for done in [*work, trouble]:
            done.result()
    load.work.check(load.client(), load.ledgers, replies_were_lost=rough)
    errors = sum((ledger.errors for ledger in load.ledgers), Counter())
    print(sum(ledger.steps for ledger in load.ledgers), "steps", load.faults, errors)


class ShiftingLoad:
    """Work that goes on while primaries fail over, replicas lag and slots move."""

    # What a client may be left with once its own retries are spent.
    TOLERATED = (redis.ConnectionError, ClusterError, RedisClusterException)

    def __init__(self, topology):
        self.topology, self.rng, self.over = topology, random.Random(SEED), threading.Event()
        self.is_cluster = isinstance(topology, redlet.Cluster)
        self.shards = topology.shards if self.is_cluster else [topology]
        self.ledgers, self.work, self.shifts = [], [], Counter()

    def client(self, library, address):
        if self.is_cluster:
            return library.RedisCluster(*address, **PATIENT)
        return library.Sentinel([address], **PATIENT).master_for("mymaster")

    def start(self, pool, work, address):
        kind = chain.ClusterWorker if self.is_cluster else chain.Worker
        worker = kind(f"worker{len(self.work)}", SEED, self.TOLERATED)
        self.ledgers.append(worker.ledger)
        self.work.append(pool.submit(work, worker, address))

    def in_thread(self, worker, address):
        with self.client(redis, address) as r:
            while not self.over.is_set():
                worker.run(r)

    def in_loop(self, worker, address):
        async def task():
            async with self.client(redis.asyncio, address) as r:
                while not self.over.is_set():
                    await worker.run_async(r)

        asyncio.run(task())

    def let_work(self):
        """Waits for steps, not for seconds, so that a slow machine does as much between two shifts."""
        goals = [(ledger, ledger.steps + 3) for ledger in self.ledgers]
        until(lambda: all(each.steps >= goal for each, goal in goals) or any(map(Future.done, self.work)))

    def fail_over(self):
        self.rng.choice(self.shards).failover()

    def lag(self):
        with self.rng.choice(self.shards).lagging():
            self.let_work()

    def migrate(self):
        branch = self.rng.choice(chain.BRANCHES)
        others = [shard for shard in self.shards if shard is not self.topology.shard_for(branch)]
        with self.topology.migrating(branch, to=self.rng.choice(others)) as migration:
            migration.move(*self.rng.sample(chain.keys(branch), self.rng.choice([0, 4, 10])))
            self.let_work()

    def shift(self, rounds):
        shifts = [self.fail_over, self.lag, *[self.migrate] * self.is_cluster] * rounds
        for shift in self.rng.sample(shifts, len(shifts)):
            self.let_work()
            shift()
            self.shifts[shift.__name__] += 1
        self.let_work()


@pytest.mark.timeout(0)
@pytest.mark.parametrize("kind", ["ReplicaSet", "Cluster"])
@isolated
def test_no_transfer_is_lost_or_cut_in_half_as_nodes_change(kind):
    sys.setswitchinterval(1e-4)
    topology = getattr(redlet, kind)(replicas=2, config={"busy-reply-threshold": 1_000_000})
    load, patched = ShiftingLoad(topology), ("any.invalid", 26379)
    with redlet.patch(topology), topology.serve() as server, ThreadPoolExecutor(4) as pool:
        served = server.host, server.ports[-1]
        chain.open_accounts(load.client(redis, patched))
        try:
            for work, address in product([load.in_thread, load.in_loop], [patched, served]):
                load.start(pool, work, address)
            load.shift(rounds=3 * SCALE)
        finally:
            load.over.set()
        for work in load.work:
            work.result()
        chain.check(load.client(redis, patched), load.ledgers, replies_were_lost=True)
        ports = dict(zip(topology.nodes, server.ports, strict=False))
        for shard in load.shards:
            assert [unlike(ports[replica], ports[shard.primary]) for replica in shard.replicas] == [[], []]
    errors = sum((ledger.errors for ledger in load.ledgers), Counter())
    print(sum(ledger.steps for ledger in load.ledgers), "steps", load.shifts, errors)


@pytest.mark.parametrize("event", ["Ctrl-C", "restart"])
@isolated
def test_a_short_script_that_has_written_is_not_cut_in_half(event):
    r = redlet.Client(**PATIENT)
    script = """
        local start = os.clock()
        redis.call('set', 'first', 1)
        while os.clock() < start + 0.06 do end
        redis.call('set', 'second', 1)
    """
    # The pause lets this thread start the script. Coming too early or late does no harm.
    timer = threading.Timer(0.02, r.engine.restart if event == "restart" else _thread.interrupt_main)
    with suppress(KeyboardInterrupt):
        timer.start()
        r.eval(script, 0)
        timer.join()
    assert r.exists("first") == r.exists("second")


@pytest.mark.parametrize("ending", ["pass", "sys.exit()"])
def test_the_interpreter_exits_cleanly_with_waiters_of_every_kind(ending):
    program = f"""
        import asyncio, atexit, socket, sys, threading, time, redis, redlet
        r = redlet.Client(socket_timeout=None)
        server = r.engine.serve()
        listener = r.pubsub(ignore_subscribe_messages=True)
        listener.subscribe("news")
        remote = socket.create_connection(("127.0.0.1", server.port))
        remote.sendall(b"BLPOP never 0\\r\\n")
        async def wait():
            await redlet.AsyncClient(engine=r.engine, socket_timeout=None).blpop("never", 0)
        for waiter in (lambda: r.blpop("never", 0), lambda: asyncio.run(wait()), listener.listen().__next__):
            threading.Thread(target=waiter, daemon=True).start()
        while r.info()["blocked_clients"] < 3:
            time.sleep(0.002)
        atexit.register(lambda: print(r.incr("n")))
        {ending}
    """
    assert run_python(program) == "1"
