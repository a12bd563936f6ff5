"""Fixtures that pytest finds by itself once redlet is installed."""

from __future__ import annotations

from collections.abc import Iterator

import pytest

import redlet


@pytest.fixture
def redlet_engine() -> redlet.Engine:
    """A new, empty engine."""
    return redlet.Engine()


@pytest.fixture
def redlet_client(redlet_engine: redlet.Engine) -> Iterator[redlet.Client]:
    """A client of `redlet_engine`."""
    with redlet.Client(engine=redlet_engine) as client:
        yield client
