"""Search: ranked text against SQLite's FTS5, exact neighbours against numpy, and how indexing grows."""

from __future__ import annotations

import itertools
import random
import sqlite3
import string
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing

import numpy

import redlet
from bench.report import Goal, Report, Score, table

SIZES, DIMENSIONS = (30_000, 300_000), 384
TEXT, NEIGHBOURS = Goal("Ranked text", "SQLite FTS5", 2), Goal("Exact neighbours", "numpy", 1)
# Each word is known by its rank in frequency.
QUERIES = {
    "a common word": "{5}",
    "a rare word": "{3000}",
    "two words": "{20} {100}",
    "either word": "{50}|{200}",
    "a phrase": '"{1} {2}"',
}

Line = tuple[str, float, float]


def _milliseconds(action: Callable[[], object], rounds: int = 7) -> float:
    """The least processor time."""

    def once() -> float:
        start = time.process_time()
        action()
        return time.process_time() - start

    return 1000 * min(once() for _ in range(rounds))


def _fill(r: redlet.Client, field: str, values: Iterable[str | bytes]) -> None:
    for n, value in enumerate(values):
        r.hset(f"doc:{n}", field, value)


def _text(size: int) -> tuple[list[Line], float]:
    """The queries' times, and the microseconds that a document takes to write and index."""
    rng = random.Random(1)
    words = ["".join(rng.choices(string.ascii_lowercase, k=rng.randint(4, 9))) for _ in range(20_000)]
    zipf = list(itertools.accumulate(1 / rank for rank in range(1, len(words) + 1)))
    texts = [" ".join(rng.choices(words, cum_weights=zipf, k=30)) for _ in range(size)]
    r = redlet.Client(protocol=2)
    r.execute_command("FT.CREATE", "ix", "SCHEMA", "body", "TEXT")
    writing = _milliseconds(lambda: _fill(r, "body", texts), rounds=1)
    with closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE VIRTUAL TABLE ix USING fts5(body, tokenize=porter)")
        db.executemany("INSERT INTO ix VALUES (?)", zip(texts))
        db.execute("INSERT INTO ix(ix) VALUES ('optimize')")
        select = "SELECT rowid, body FROM ix WHERE ix MATCH ? ORDER BY rank LIMIT 10"

        def line(name: str, query: str) -> Line:
            ours = _milliseconds(lambda: r.execute_command("FT.SEARCH", "ix", query))
            return (
                name,
                ours,
                _milliseconds(lambda: db.execute(select, [query.replace("|", " OR ")]).fetchall()),
            )

        return [
            line(f"{name} in {size:,}", form.format(*words)) for name, form in QUERIES.items()
        ], 1000 * writing / size


def _neighbours(size: int) -> Line:
    vectors = numpy.random.default_rng(1).random((size, DIMENSIONS), dtype=numpy.float32)
    r, query = redlet.Client(protocol=2), vectors[7]
    r.execute_command(
        *f"FT.CREATE ix SCHEMA v VECTOR FLAT 6 TYPE FLOAT32 DIM {DIMENSIONS} DISTANCE_METRIC IP".split()
    )
    _fill(r, "v", (vector.tobytes() for vector in vectors))
    command = (
        "FT.SEARCH",
        "ix",
        "*=>[KNN 10 @v $v]",
        "NOCONTENT",
        "PARAMS",
        2,
        "v",
        query.tobytes(),
        "DIALECT",
        2,
    )
    theirs = _milliseconds(lambda: numpy.argpartition(vectors @ query, -10)[-10:])
    return (
        f"10 of {size:,} in {DIMENSIONS} dimensions",
        _milliseconds(lambda: r.execute_command(*command)),
        theirs,
    )


def _report(goal: Goal, lines: Sequence[Line]) -> Report:
    rows = [(*line, line[2] / line[1]) for line in lines]
    scores = [Score(goal, name, times) for name, _, _, times in rows]
    return Report(goal.work, table(["ms", "redlet", goal.against, "times"], rows), scores)


def section() -> Iterator[Report]:
    lines, writing = zip(*map(_text, SIZES), strict=True)
    yield _report(TEXT, list(itertools.chain(*lines)))
    rows = [(f"{size:,}", each) for size, each in zip(SIZES, writing, strict=True)]
    yield Report("Indexing", table(["Documents of 30 words", "µs for each"], rows))
    yield _report(NEIGHBOURS, [_neighbours(size) for size in SIZES])
