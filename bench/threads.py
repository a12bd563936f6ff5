"""Several threads that share one client."""

from __future__ import annotations

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import Any

from bench import peers
from bench.report import Report, table

SECONDS = 0.2


def _seconds_per_incr(r: Any, threads: int) -> float:
    def work(_: int) -> int:
        calls = 0
        while time.perf_counter() < start + SECONDS:
            for _ in range(50):
                r.incrby("counter", 1)
            calls += 50
        return calls

    r.delete("counter")
    with ThreadPoolExecutor(threads) as pool:
        start = time.perf_counter()
        calls = sum(pool.map(work, range(threads)))
        elapsed = time.perf_counter() - start
    assert int(r.get("counter")) == calls, "an increment was lost"
    return elapsed / calls


def section() -> Iterator[Report]:
    with peers.real_redis() as server:
        clients = {peer.name: peer.new() for peer in peers.sync_peers(server) if not peer.is_async}
        rows = [
            [name, *(min(_seconds_per_incr(r, threads) for _ in range(3)) * 1e6 for r in clients.values())]
            for name, threads in {"1 thread": 1, "8 threads": 8}.items()
        ]
    yield Report("Threads on one engine", table(["µs per INCRBY", *clients], rows))
