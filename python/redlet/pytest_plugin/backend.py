"""What stands behind the fixtures unless --redlet-url is given: a new engine for each test."""

from __future__ import annotations

import asyncio
import inspect
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from typing import Any

import pytest
import redis
import redis.asyncio

import redlet
from redlet import topology
from redlet.client.topologies import client_of

ENGINE_OPTIONS = ("version", "cluster_rules", "seed", "config", "modules", *topology.OPTIONS)


def make_engine(options: dict[str, Any]) -> Any:
    """An engine, or the topology that takes its place."""
    return topology.build(**options)


def _client_options(for_engine: dict[str, Any]) -> set[str]:
    kinds: list[Any] = [redis.Redis, *[redis.RedisCluster] * bool(for_engine.get("shards"))]
    return {name for kind in kinds for name in inspect.signature(kind.__init__).parameters}


class Options:
    """The options in a test's `redlet` markers. Those nearest the test win."""

    def __init__(self, markers: Iterable[pytest.Mark]) -> None:
        given: dict[str, Any] = {}
        for marker in markers:
            if marker.args:
                pytest.fail("the redlet marker takes only keywords, as in version='7.2'", pytrace=False)
            given = {**marker.kwargs, **given}
        self.for_engine = {name: given.pop(name) for name in ENGINE_OPTIONS if name in given}
        self.for_client = given
        if given and (unknown := given.keys() - _client_options(self.for_engine)):
            names = ", ".join(sorted(unknown))
            pytest.fail(f"neither redlet.Engine nor redis.Redis has the option {names}", pytrace=False)


class Backend:
    """Makes one test's clients. They take the engine anew, since a project may override that fixture."""

    def __init__(self, engine: redlet.Engine, options: Options) -> None:
        self.engine, self.options = engine, options.for_client

    def client(self, engine: redlet.Engine) -> redis.Redis:
        if isinstance(engine, topology.Topology):
            return client_of(engine, **self.options)
        return redlet.Client(engine=engine, **self.options)

    @contextmanager
    def async_client(self, engine: redlet.Engine) -> Iterator[redis.asyncio.Redis]:
        if isinstance(engine, topology.Topology):
            client = client_of(engine, is_async=True, **self.options)
        else:
            client = redlet.AsyncClient(engine=engine, **self.options)
        try:
            yield client
        finally:
            with closing(asyncio.new_event_loop()) as loop:
                loop.run_until_complete(client.aclose())
