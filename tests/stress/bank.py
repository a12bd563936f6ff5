"""Work whose outcome can be checked whatever the order: money moves between accounts, items pass a queue.

A step is a generator that yields each call's result and is sent it back, so that threads and tasks share it.
"""

import itertools
import random
from collections import Counter
from dataclasses import dataclass, field

import redis

ACCOUNTS = [f"account:{number}" for number in range(6)]
TOTAL = 1000 * len(ACCOUNTS)

# The loop makes some runs long enough to let other threads in, halfway through.
TRANSFER = """
    redis.call('decrby', KEYS[1], ARGV[1])
    for _ = 1, ARGV[2] do end
    redis.call('incrby', KEYS[2], ARGV[1])
    return redis.call('incr', 'transfers')
"""
PRODUCE = "if redis.call('sadd', 'produced', ARGV[1]) == 1 then redis.call('rpush', 'queue', ARGV[1]) end"


@dataclass
class Ledger:
    """What one worker was told."""

    name: str
    transfers: list = field(default_factory=list)
    produced: list = field(default_factory=list)
    received: list = field(default_factory=list)
    errors: Counter = field(default_factory=Counter)
    steps: int = 0


class Worker:
    def __init__(self, name, seed, tolerated):
        self.ledger, self.rng = Ledger(name), random.Random(f"{seed} {name}")
        self.tolerated, self.items = tolerated, map(f"{name}:%d".encode().__mod__, itertools.count())

    def jobs(self):
        return [self.by_watch, self.by_script, self.produce, self.consume, self.audit]

    def step(self, r, pipe):
        self.ledger.steps += 1
        return self.rng.choice(self.jobs())(r, pipe)

    def run(self, r):
        try:
            with r.pipeline() as pipe:
                step, result = self.step(r, pipe), None
                while True:
                    result = step.send(result)
        except StopIteration:
            pass
        except (redis.WatchError, *self.tolerated) as error:
            self.ledger.errors[type(error).__name__] += 1

    async def run_async(self, r):
        try:
            async with r.pipeline() as pipe:
                step, result = self.step(r, pipe), None
                while True:
                    result = await step.send(result)
        except StopIteration:
            pass
        except (redis.WatchError, *self.tolerated) as error:
            self.ledger.errors[type(error).__name__] += 1

    def by_watch(self, r, pipe):
        accounts, amount = self.rng.sample(ACCOUNTS, 2), self.rng.randrange(100)
        yield pipe.watch(*accounts)
        source, target = map(int, (yield pipe.mget(accounts)))
        pipe.multi()
        pipe.set(accounts[0], source - amount).set(accounts[1], target + amount).incr("transfers")
        self.ledger.transfers.append((yield pipe.execute())[2])

    def by_script(self, r, pipe):
        delay = 200_000 if self.rng.random() < 0.03 else 0
        number = yield r.eval(TRANSFER, 2, *self.rng.sample(ACCOUNTS, 2), self.rng.randrange(100), delay)
        self.ledger.transfers.append(number)

    def produce(self, r, pipe):
        item = next(self.items)
        assert (yield r.eval(PRODUCE, 0, item)) is None
        self.ledger.produced.append(item)

    def consume(self, r, pipe):
        if item := (yield r.blmove("queue", "taken", 0.002)):
            self.ledger.received.append(item)

    def audit(self, r, pipe):
        token = next(self.items)
        for account in ACCOUNTS:
            pipe.get(account)
        *balances, echo = yield pipe.echo(token).execute()
        assert (sum(map(int, balances)), echo) == (TOTAL, token)
        assert (yield r.echo(token)) == token


def open_accounts(r):
    r.mset(dict.fromkeys(ACCOUNTS, TOTAL // len(ACCOUNTS)))


def check(r, ledgers, replies_were_lost):
    told = {
        name: [entry for ledger in ledgers for entry in getattr(ledger, name)]
        for name in ("transfers", "produced", "received")
    }
    taken, produced = r.lrange("taken", 0, -1), r.smembers("produced")
    happened = {"transfers": range(1, int(r.get("transfers")) + 1), "produced": produced, "received": taken}
    assert sum(map(int, r.mget(ACCOUNTS))) == TOTAL
    assert sorted(taken + r.lrange("queue", 0, -1)) == sorted(produced)
    for name, entries in told.items():
        assert len(set(entries)) == len(entries) > 0, f"{name}: none, or one twice"
        assert set(entries) <= set(happened[name]), f"{name}: told of one that did not happen"
        assert replies_were_lost or len(entries) == len(happened[name]), f"{name}: one was lost"
