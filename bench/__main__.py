"""Runs the sections that are named, or all of them, and prints Markdown."""

from __future__ import annotations

import argparse
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

from bench import (
    calls,
    clusters,
    imports,
    interfaces,
    memory,
    modules,
    page,
    races,
    search,
    serving,
    storage,
    sweep,
    threads,
)
from bench.report import Report, reports_of, standings, summary

Section = Callable[[], Iterator[Report]]

IN_PROCESS: dict[str, Section] = {
    "client": calls.main_job,
    "tail": calls.long_tail,
    "drawn": calls.drawn_calls,
    "new": calls.new_client,
    "decoded": calls.decoded,
    "large": calls.large,
    "modules": modules.section,
    "search": search.section,
    "async": calls.awaited,
    "crowds": calls.crowds,
    "threads": threads.section,
    "patch": calls.patched,
    "interfaces": interfaces.section,
    "imports": imports.section,
    "snapshots": storage.snapshots,
    "races": races.section,
}
BESIDE_REDIS: dict[str, Section] = {
    "serve": serving.section,
    "clusters": clusters.section,
    "memory": memory.section,
    "files": storage.files,
    "sweep": sweep.outliers,
    "growth": sweep.growth,
}
SECTIONS = IN_PROCESS | BESIDE_REDIS


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    parser.add_argument(
        "--write", action="store_true", help="run all, and rewrite docs/speed.md and its chart"
    )
    options = parser.parse_args()
    if unknown := set(options.sections) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    if options.write and options.sections:
        parser.error("--write runs every section, so name none")
    names = options.sections or list(SECTIONS)
    if not (shutil.which("redis-server") and shutil.which("redis-benchmark")):
        needed = f"{', '.join(BESIDE_REDIS)} need redis-server and redis-benchmark on PATH"
        if options.write or set(options.sections) & set(BESIDE_REDIS):
            parser.error(needed)
        print(f"Left out: {needed}.", file=sys.stderr)
        names = [name for name in names if name in IN_PROCESS]
    reports = []
    for name in names:
        start = time.perf_counter()
        # A process of its own, or the hooks of one section's patch would slow the peers in the next.
        with ProcessPoolExecutor(1, get_context("spawn")) as process:
            made = process.submit(reports_of, SECTIONS[name]).result()
        for report in made:
            print(report, flush=True)
            reports.append(report)
        print(f"({name} took {time.perf_counter() - start:.0f} s)\n", file=sys.stderr)
    if goals := standings(reports):
        print(summary(goals))
    if options.write:
        page.write(reports)


if __name__ == "__main__":
    main()
