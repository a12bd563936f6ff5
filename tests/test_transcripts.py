"""Replays every transcript under tests/. Their replies were recorded from Redis 8.8 by support/replay.py."""

import re
from pathlib import Path

import pytest
from support.replay import play

TESTS = Path(__file__).parent


def cases():
    for path in sorted(TESTS.rglob("*.txt")):
        for case in re.split(r"(?m)^(?=== )", path.read_text(encoding="utf-8")):
            if case.startswith("== "):
                lines = case.removesuffix("\n").split("\n")
                yield pytest.param(lines, id=f"{path.relative_to(TESTS).as_posix()}: {lines[0][3:]}")


@pytest.mark.parametrize("lines", list(cases()))
def test_replies_are_as_recorded(lines, server_port):
    assert list(play(lines, server_port)) == lines
