"""Time series of a reading each second: ten of them, and ten thousand."""

from __future__ import annotations

from bench.peers import FAKEREDIS
from bench.report import Goal
from bench.rows import Row

SERIES = """
import itertools
ts, stamps = r.ts(), itertools.count({size} * 1000, 1000)
for key in {keys}:
    await ts.create(key, labels={{'kind': 'heat', 'room': key}})
    await ts.madd([(key, n * 1000, 20 + n % 17 / 4) for n in range({size})])
"""
BY_MINUTE = "aggregation_type='max', bucket_size_msec=60_000"


def _rows(size: int) -> list[Row]:
    statements = {
        "TS.ADD": "bool(await ts.add('hall', next(stamps), 21.5))",
        "TS.GET": "await ts.get('hall')",
        "TS.RANGE of all": "await ts.range('hall', '-', '+')",
        "TS.RANGE by the minute": f"await ts.range('hall', '-', '+', {BY_MINUTE})",
    }
    made = SERIES.format(size=size, keys=["hall"])
    return [Row(f"{name}, {size:,} samples", statement, made) for name, statement in statements.items()]


ROOMS = SERIES.format(size=10, keys=[f"room{n:02}" for n in range(100)])
MANY = "len(await ts.madd([('room00', next(stamps), 21.5) for _ in range(100)]))"

TITLE = "time series"
ROWS = [
    *_rows(10),
    *_rows(10_000),
    Row("TS.GET, with `r.ts()` each time", "await r.ts().get('room00')", ROOMS),
    Row("TS.MADD of 100", MANY, ROOMS),
    Row("TS.MGET of 100 series", "await ts.mget(['kind=heat'])", ROOMS),
    Row("TS.MRANGE of 100 series", "await ts.mrange('-', '+', ['kind=heat'])", ROOMS),
]
GOALS = [Goal("Time series", FAKEREDIS, 20)]
