"""One drawn mixture of calls, through each way of reaching an engine."""

from __future__ import annotations

import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import redis

import redlet
from bench import drawn, peers
from bench.peers import FAKEREDIS, REDLET, Peer
from bench.report import Report, table
from bench.rows import Row
from bench.timing import measure

SET_UP, CALLS = drawn.mixture()
DIRECT = drawn.row("", SET_UP, CALLS)


def _queued(transaction: bool) -> Row:
    lines = [f"p = r.pipeline({transaction})", *(f"p.{call}" for call in CALLS), "len(await p.execute())"]
    return Row("", "\n".join(lines), SET_UP, len(CALLS))


def _scripted() -> Row:
    pipeline = redis.Redis().pipeline()
    for call in CALLS:
        eval(f"p.{call}", {"p": pipeline})
    encode = redis.Redis().get_encoder().encode
    commands = (
        ", ".join(f"'{encode(word).decode()}'" for word in words) for words, _ in pipeline.command_stack
    )
    source = " ".join(f"redis.call({command})" for command in commands)
    return Row("", "await script()", f"{SET_UP}\nscript = r.register_script({source!r})", len(CALLS))


def _alone(new: Callable[..., Any], **more: Any) -> float:
    return measure(DIRECT, [Peer(REDLET, new, **more)]).seconds[REDLET]


def _patched(target: Any, kind: Callable[..., Any]) -> float:
    return _alone(partial(kind, "any.invalid", 7000), around=partial(redlet.patch, target))


def _in_a_child() -> float:
    with redlet.patch():
        command = [sys.executable, "-m", "bench.interfaces"]
        return float(subprocess.check_output(command, cwd=Path(__file__).parent.parent))


def _over_a_socket() -> float:
    with peers.redlet_server() as server:
        return _alone(server.client)


def section() -> Iterator[Report]:
    with peers.real_redis() as server:
        sync, awaited = peers.stock_peers(server), peers.async_peers(server)
        rows = {
            "`Client`": DIRECT,
            "A pipeline": _queued(False),
            "A transaction": _queued(True),
            "Lua": _scripted(),
        }
        seconds = {name: measure(replace(row, name=name), sync).seconds for name, row in rows.items()}
        seconds["`AsyncClient`"] = measure(DIRECT, awaited).seconds
    # These are all calls of a sync client, one by one.
    for name, ours in {
        "redis-py under `patch`": _patched(redlet.Engine(), redis.Redis),
        "`RedisCluster` under `patch`": _patched(redlet.Cluster(), redis.RedisCluster),
        "A child process under `patch`": _in_a_child(),
        "A socket to `redlet serve`": _over_a_socket(),
    }.items():
        seconds[name] = seconds["`Client`"] | {REDLET: ours}
    names = [peer.name for peer in sync]
    lines = [
        [name, *(each[peer] * 1e6 for peer in names), each[FAKEREDIS] / each[REDLET]]
        for name, each in seconds.items()
    ]
    yield Report(
        "Each interface", table(["µs for a drawn call", *names, "times fakeredis"], lines), is_main=True
    )


if __name__ == "__main__":
    print(_alone(partial(redis.Redis, "any.invalid")))
