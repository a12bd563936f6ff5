"""Runs cases on two servers."""

import random
from collections import Counter
from contextlib import closing
from typing import NamedTuple

from differential.wire import CLOSED, Connection, is_error

from .compare import in_any_order, same
from .data import Data
from .queries import KINDS, Queries

QUERIES_PER_CASE = 100
RETRIES = 100


class Difference(NamedTuple):
    seed: int
    kind: str
    setup: list
    command: list
    want: object
    got: object
    #: Redis gave redlet's reply too when it was asked again. Its threads build an HNSW graph in no set order.
    is_chance: bool


def spell(command):
    return [(word if isinstance(word, bytes) else str(word).encode()).decode("latin-1") for word in command]


def case(seed, kinds):
    """The commands that set a case up, and its queries with their kinds."""
    data = Data(random.Random(seed))
    # A hash that outgrows its listpack has its fields in no set order.
    settings = ["hash-max-listpack-value", 1000, "search-timeout", 60_000]
    setup = [["FLUSHALL"], ["CONFIG", "SET", *settings], *data.commands()]
    queries = Queries(data)
    drawn = data.rng.choices(kinds, [KINDS[kind] for kind in kinds], k=QUERIES_PER_CASE)
    return list(map(spell, setup)), [(kind, spell(getattr(queries, kind)())) for kind in drawn]


def connect(port, seed):
    connection = Connection(port)
    connection.call("HELLO", "3" if seed % 3 == 0 else "2")
    return closing(connection)


def fresh_replies(port, seed, setup, command):
    """What a server says to a command, each time after a new setup."""
    with connect(port, seed) as connection:
        for _ in range(RETRIES):
            connection.send(*setup, command)
            yield [connection.read() for _ in [*setup, command]][-1]


def differences(ports, seeds, kinds=tuple(KINDS), tally=None):
    tally = Counter() if tally is None else tally
    for seed in seeds:
        setup, queries = case(seed, kinds)
        steps = [("write", command) for command in setup] + queries
        found = []
        with connect(ports[0], seed) as real, connect(ports[1], seed) as ours:
            for connection in (real, ours):
                connection.send(*(command for _, command in steps))
            for kind, command in steps:
                want, got = real.read(), ours.read()
                if CLOSED in (want, got):
                    raise ConnectionError(f"a server went away in case {seed}, at or after {command}")
                if command[0] == "FT.SPELLCHECK":
                    want, got = in_any_order(want), in_any_order(got)
                tally[kind] += 1
                tally["refused"] += is_error(want)
                if not same(want, got):
                    found.append((kind, command, want, got))
        for kind, command, want, got in found:
            again = fresh_replies(ports[0], seed, setup, command) if "HNSW" in setup[2] else []
            yield Difference(seed, kind, setup, command, want, got, any(same(reply, got) for reply in again))
