"""Filters and sketches: one item in a small one, and a thousand at once in a large one."""

from __future__ import annotations

from bench.peers import FAKEREDIS
from bench.report import Goal
from bench.rows import Row

ITEMS = "items = [f'visitor:{n}' for n in range(1000)]\n"
SMALL = "bf = r.bf()\nawait bf.reserve('seen', 0.01, 100)\nawait bf.add('seen', 'ada')"
LARGE = f"{ITEMS}bf = r.bf()\nawait bf.reserve('seen', 0.001, 1_000_000)\nawait bf.madd('seen', *items)"
CUCKOO = "cf = r.cf()\nawait cf.reserve('nest', 1000)"
COUNTS = "cms = r.cms()\nawait cms.initbydim('hits', 2000, 5)"
TOP = "topk = r.topk()\nawait topk.reserve('top', 10, 50, 4, 0.9)\nawait topk.add('top', 'home')"
DIGEST = "digest = r.tdigest()\nawait digest.create('lag', 100)\nawait digest.add('lag', list(range(1000)))"

TITLE = "filters and sketches"
ROWS = [
    Row("BF.ADD", "await bf.add('seen', 'ada')", SMALL),
    Row("BF.EXISTS", "await bf.exists('seen', 'ada')", SMALL),
    Row("BF.EXISTS, with `r.bf()` each time", "await r.bf().exists('seen', 'ada')", SMALL),
    Row("BF.MADD of 1,000, large", "await bf.madd('seen', *items)", LARGE),
    Row("BF.MEXISTS of 1,000, large", "await bf.mexists('seen', *items)", LARGE),
    Row("CF.ADD, DEL", "await cf.add('nest', 'wren')\nawait cf.delete('nest', 'wren')", CUCKOO),
    Row("CMS.INCRBY", "len(await cms.incrby('hits', ['home'], [1]))", COUNTS),
    Row("TOPK.ADD", "await topk.add('top', 'home')", TOP),
    Row("TDIGEST.QUANTILE of 1,000", "len(await digest.quantile('lag', 0.5, 0.99))", DIGEST),
]
GOALS = [Goal("Filters and sketches", FAKEREDIS, 20)]
