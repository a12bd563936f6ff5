"""The modules' commands, through redis-py's methods for them. Each file has a TITLE, ROWS and GOALS."""

from __future__ import annotations

from collections.abc import Iterator

from bench import calls
from bench.modules import json, probabilistic, time_series, vector_sets
from bench.report import Report

FAMILIES = [json, probabilistic, time_series, vector_sets]


def section() -> Iterator[Report]:
    for family in FAMILIES:
        yield calls.client(family.TITLE, family.ROWS, *family.GOALS)
