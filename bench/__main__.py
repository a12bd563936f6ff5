"""Runs the sections that are named, or all of them, and prints Markdown."""

from __future__ import annotations

import argparse
import tempfile
from collections.abc import Callable, Iterator
from typing import Any

from bench import peers, rows
from bench.tables import side_by_side
from bench.timing import measure

Section = Callable[[], Iterator[tuple[str, str]]]


def compared(interface: str, groups: dict[str, list[rows.Row]], **options: Any) -> Section:
    def section() -> Iterator[tuple[str, str]]:
        with peers.real_redis() as server, tempfile.TemporaryDirectory() as folder:
            field = {
                "Client": lambda: peers.sync_peers(server, folder),
                "AsyncClient": lambda: peers.async_peers(server),
                "redis-py under patch": lambda: peers.patched_peers(server),
            }[interface]()
            for title, group in groups.items():
                timings = {row.name: measure(row, field, **options) for row in group}
                yield f"{interface}: {title}", side_by_side(timings, [peer.name for peer in field])

    return section


MAIN_JOB = {"common commands": rows.COMMON, "transactions": rows.TRANSACTIONS, "scripts": rows.SCRIPTS}
EVERYDAY = {"commands, transactions and scripts": [*rows.COMMON, *rows.TRANSACTIONS, *rows.SCRIPTS[:4]]}

SECTIONS: dict[str, Section] = {
    "client": compared("Client", MAIN_JOB),
    "tail": compared("Client", {"the long tail": rows.LONG_TAIL}),
    "new": compared("Client", {"starting up": rows.NEW_CLIENT}),
    "decoded": compared("Client", {"decoded replies": rows.DECODED}, decode_responses=True),
    "large": compared("Client", {"large values": rows.LARGE}),
    "async": compared("AsyncClient", EVERYDAY),
    "patch": compared("redis-py under patch", EVERYDAY),
}


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("sections", nargs="*", help=", ".join(SECTIONS))
    names = parser.parse_args().sections or list(SECTIONS)
    if unknown := set(names) - set(SECTIONS):
        parser.error(f"no such section: {', '.join(sorted(unknown))}")
    for name in names:
        for title, body in SECTIONS[name]():
            print(f"### {title}\n\n{body}\n", flush=True)


if __name__ == "__main__":
    main()
