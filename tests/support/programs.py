"""Small programs, each in an interpreter of its own, that state what a caller sees of a server."""

import subprocess
import sys
import textwrap

IMPORTS = """
import asyncio, contextlib, copy, functools, os, signal, sys, threading, time
from unittest import mock
import pytest, redis, redis.asyncio, redlet
from redis.backoff import NoBackoff
from redis.retry import Retry
"""
GREEN = {
    "gevent": "from gevent import monkey; monkey.patch_all(); import gevent as green",
    "eventlet": "import eventlet as green; green.monkey_patch()",
}
OWN_CLIENTS = """
engine = redlet.Engine()
Sync = functools.partial(redlet.Client, engine=engine)
Async = functools.partial(redlet.AsyncClient, engine=engine)
"""


def stock_clients(port):
    return f"""
Sync = functools.partial(redis.Redis, host="127.0.0.1", port={port})
Async = functools.partial(redis.asyncio.Redis, host="127.0.0.1", port={port})
"""


def run(folder, source, *, first="", given="", options=()):
    """What a program prints. It must end cleanly."""
    path = folder / "program.py"
    path.write_text(first + IMPORTS + given + textwrap.dedent(source))
    done = subprocess.run(
        [sys.executable, *options, path], cwd=folder, capture_output=True, text=True, timeout=100
    )
    assert done.returncode == 0, done.stdout[-2000:] + done.stderr[-2000:]
    return done.stdout.strip()
