"""`redlet serve` and Redis under redis-benchmark."""

from __future__ import annotations

import csv
import subprocess
from collections import defaultdict
from collections.abc import Iterator

import psutil

from bench import peers
from bench.peers import REDIS, REDLET
from bench.report import Goal, Report, Score, table

TESTS = ["set", "get", "incr", "lpush", "rpop", "sadd", "hset", "zadd", "mset"]
ROUNDS = 3


def _requests_per_second(server: peers.Server, test: str, requests: int, depth: int) -> float:
    options = f"-h 127.0.0.1 -p {server.port} -t {test} -n {requests} -P {depth} -r 10000 --csv"
    output = subprocess.check_output(["redis-benchmark", *options.split()], text=True)
    return float(next(csv.DictReader(output.splitlines()))["rps"])


def _processor_seconds(server: peers.Server) -> float:
    return float(sum(psutil.Process(server.pid).cpu_times()[:2]))


def _compare(goal: Goal, requests: int, depth: int) -> Report:
    rates: dict[tuple[str, str], float] = defaultdict(float)
    with peers.both_servers() as servers:
        before = {name: _processor_seconds(server) for name, server in servers.items()}
        for test in TESTS * ROUNDS:
            for name, server in servers.items():
                rates[test, name] = max(
                    rates[test, name], _requests_per_second(server, test, requests, depth)
                )
        ours, theirs = (_processor_seconds(servers[name]) - before[name] for name in (REDLET, REDIS))
    ratios = {test: rates[test, REDLET] / rates[test, REDIS] for test in TESTS}
    rows = [[t.upper(), rates[t, REDLET] / 1000, rates[t, REDIS] / 1000, ratios[t]] for t in TESTS]
    body = table(["thousand requests a second", REDLET, REDIS, "times Redis"], rows)
    body += f"\n\nIn all, redlet took {ours:.2f} s of a processor and Redis {theirs:.2f} s."
    return Report(goal.work, body, [Score(goal, test.upper(), ratio) for test, ratio in ratios.items()])


def section() -> Iterator[Report]:
    yield _compare(Goal("redlet serve", REDIS, 1), requests=20_000, depth=1)
    yield _compare(Goal("redlet serve, 16 in a pipeline", REDIS, 1.5), requests=160_000, depth=16)
    yield _compare(Goal("redlet serve, 128 in a pipeline", REDIS, 1.5), requests=512_000, depth=128)
