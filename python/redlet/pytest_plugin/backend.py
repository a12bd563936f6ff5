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

ENGINE_OPTIONS = ("version", "cluster_rules", "seed", "config", "modules")


def make_engine(options: dict[str, Any]) -> redlet.Engine:
    return redlet.Engine(**options)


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
        if given and (unknown := given.keys() - inspect.signature(redis.Redis.__init__).parameters.keys()):
            names = ", ".join(sorted(unknown))
            pytest.fail(f"neither redlet.Engine nor redis.Redis has the option {names}", pytrace=False)


class Backend:
    """Makes one test's clients. They take the engine anew, since a project may override that fixture."""

    def __init__(self, engine: redlet.Engine, options: Options) -> None:
        self.engine, self.options = engine, options.for_client

    def client(self, engine: redlet.Engine) -> redis.Redis:
        return redlet.Client(engine=engine, **self.options)

    @contextmanager
    def async_client(self, engine: redlet.Engine) -> Iterator[redis.asyncio.Redis]:
        client = redlet.AsyncClient(engine=engine, **self.options)
        try:
            yield client
        finally:
            with closing(asyncio.new_event_loop()) as loop:
                loop.run_until_complete(client.aclose())
