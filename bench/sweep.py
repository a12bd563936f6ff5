"""Every command beside Redis's own time for it, on small keys and as keys grow.

Calls come from the differential tester and run in one transaction, whose time is read from `INFO
commandstats`. Left out are commands that cannot be queued, and those of clusters, replicas, files and
modules. UNLINK may grow more steeply than in Redis: redlet starts no thread, so it frees a value at once, as
DEL does.
"""

from __future__ import annotations

import statistics
from collections.abc import Iterator

from bench import peers
from bench.peers import REDIS, REDLET
from bench.report import Report, number, table
from bench.workload import Batch, Data, Session, ValidDraw, catalog_of, draw_batch

SHOWN = 10
SMALL, LARGE = 2000, 20_000
# Between a constant cost and a linear one, or a linear and a quadratic one, lies a factor of ten.
TOLERATED = 3


def _microseconds(data: Data, session: Session, batch: Batch, rounds: int) -> float:
    """Per call, or 0 if a call fails."""

    def once() -> int:
        failed = any(isinstance(reply, Exception) for reply in data.play(session, batch))
        return 0 if failed else max(session.microseconds_in_exec(), 1)

    return min(once() for _ in range(rounds)) / len(batch.commands)


def _both(data: Data, ours: Session, real: Session, batch: Batch, rounds: int) -> tuple[float, float]:
    return _microseconds(data, ours, batch, rounds), _microseconds(data, real, batch, rounds)


def outliers() -> Iterator[Report]:
    times = {}
    with peers.both_servers() as servers:
        ours, real = map(Session, servers.values())
        catalog, names, total = catalog_of(servers[REDIS], ours)
        data, draw = Data(real, catalog, variety=80), ValidDraw(catalog, variety=80)
        draw.payloads = [dump.decode("latin-1") for dump in data.dumps.values() if dump]
        for name in names:
            batch = data.valid_part(real, draw_batch(draw, name, calls=80))
            if batch.commands and all(pair := _both(data, ours, real, batch, rounds=3)):
                times[name.upper().replace("|", " ")] = pair
    ratios = {name: theirs / mine for name, (mine, theirs) in times.items()}
    rows = [[name, *times[name], ratios[name]] for name in sorted(ratios, key=ratios.__getitem__)[:SHOWN]]
    wins, mean = sum(ratio > 1 for ratio in ratios.values()), statistics.geometric_mean(ratios.values())
    text = (
        f"Of redlet's {total} commands and subcommands, {len(times)} were timed. Redlet is the faster "
        f"on {wins}, and {number(mean)} times as fast on the geometric mean. The {SHOWN} where it does worst:"
    )
    yield Report("Every command", f"{text}\n\n{table(['µs', REDLET, REDIS, 'times Redis'], rows)}")


def growth() -> Iterator[Report]:
    with peers.both_servers() as small_servers, peers.both_servers() as large_servers:
        small, large = ([*map(Session, servers.values())] for servers in (small_servers, large_servers))
        catalog, names, _ = catalog_of(small_servers[REDIS], small[0])
        few, many = Data(small[1], catalog, 2, SMALL), Data(large[1], catalog, 2, LARGE)
        draw = ValidDraw(catalog, variety=2)
        draw.payloads = [few.dumps["str1"].decode("latin-1")]

        def factors(batch: Batch, rounds: int) -> list[float]:
            before, after = _both(few, *small, batch, rounds), _both(many, *large, batch, rounds)
            return [b / a for a, b in zip(before, after, strict=True)] if all(before + after) else []

        def is_steep(pair: list[float]) -> bool:
            return bool(pair) and pair[0] > TOLERATED * max(pair[1], 1)

        found = {}
        for name in names:
            batch = few.valid_part(small[1], draw_batch(draw, name, calls=8))
            pair = factors(batch, rounds=2) if batch.commands else []
            if pair := factors(batch, rounds=7) if is_steep(pair) else pair:
                found[name.upper().replace("|", " ")] = pair
    steep = [[name, *pair] for name, pair in found.items() if is_steep(pair)]
    text = (
        f"From {SMALL:,} to {LARGE:,} elements and keys, the cost of {len(steep) or 'none'} of {len(found)} "
        f"commands grows more than {TOLERATED} times as steeply as in Redis."
    )
    details = f"\n\n{table(['times the cost', REDLET, REDIS], steep)}" if steep else ""
    yield Report("Ten times the size", text + details)
