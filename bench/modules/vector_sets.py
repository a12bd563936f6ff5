"""Vector sets of embeddings: many dimensions, of which a few say nearly all."""

from __future__ import annotations

from bench.peers import REDIS
from bench.report import Goal
from bench.rows import Row

VECTORS = """
import array, itertools, random
rng = random.Random(1)
mixes = [(rng.randrange(20), rng.randrange(20), rng.gauss(0, 1)) for _ in range({dimensions})]
def embedding():
    topics = [rng.gauss(0, 1) for _ in range(20)]
    return array.array('f', [topics[a] + weight * topics[b] for a, b, weight in mixes]).tobytes()
vectors, v = [embedding() for _ in range({size})], r.vset()
queries, names = itertools.cycle(vectors[::10]), itertools.cycle(range({size} - 1))
"""
FILL = "for n, vector in enumerate(vectors): await v.vadd('set', vector, n, attributes={'n': n % 10})"
OTHERS = "others = itertools.cycle([embedding() for _ in vectors])\n"


def _rows(size: int, dimensions: int) -> list[Row]:
    made, which = VECTORS.format(size=size, dimensions=dimensions), f"{size:,} of {dimensions} dimensions"
    return [
        Row(f"VADD of all {which}", f"{FILL}\nawait r.delete('set')", made),
        Row(
            f"VADD over one in {which}",
            "await v.vadd('set', next(others), next(names))",
            made + OTHERS + FILL,
        ),
        Row(f"VSIM in {which}", "(await v.vsim('set', next(queries)))[0]", made + FILL),
        Row(
            f"VSIM FILTER in {which}", "(await v.vsim('set', next(queries), filter='.n < 3'))[0]", made + FILL
        ),
    ]


TITLE = "vector sets"
ROWS = [*_rows(100, 32), *_rows(5000, 384)]
GOALS = [Goal("Vector sets", REDIS, 2)]
