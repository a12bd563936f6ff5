"""Replays every transcript under tests/. Their replies were recorded from Redis 8.8 by support/replay.py."""

import pytest
from support.replay import play, transcripts


@pytest.mark.parametrize("lines", [pytest.param(lines, id=name) for name, lines in transcripts()])
def test_replies_are_as_recorded(lines, server_port):
    assert list(play(lines, server_port)) == lines
