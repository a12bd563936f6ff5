"""`redlet --pipe`: requests go to the engine as they are, and their replies are only counted."""

from __future__ import annotations

import codecs
import math
import re
import sys
from collections.abc import Iterator
from functools import partial
from itertools import chain
from typing import BinaryIO

from redlet import _native
from redlet.cli.pasted import InputError, refuse_dump
from redlet.cli.session import Reply, Session, Stuck

_CHUNK = 1 << 16
_CHANGED_LINE_ENDS = re.compile(rb"\s*\*\d+(\n|\r\r\n)")


def insert(session: Session, source: BinaryIO) -> int:
    """Prints what redis-cli does, and returns the number of error replies."""
    replies = errors = 0
    for requests in _checked(source):
        for reply in _run(session, requests):
            replies += 1
            # As in redis-cli, the errors inside EXEC's reply are not counted.
            if reply.answer.error and reply.render().startswith(b"(error)"):
                errors += 1
                print(reply.answer.error, file=sys.stderr)
    status = session.status()
    if status and status.in_transaction:
        raise Stuck("the input ends inside MULTI, so its last commands did not run")
    print("All data transferred. Waiting for the last reply...\nLast reply received from server.")
    print(f"errors: {errors}, replies: {replies}", flush=True)
    return errors


def _checked(source: BinaryIO) -> Iterator[bytes]:
    """The input in pieces, for as long as it is well formed."""
    first = source.read(_CHUNK).removeprefix(codecs.BOM_UTF8)
    refuse_dump(first[:16].decode(errors="replace"))
    if b"\0" in first[:4]:
        raise InputError("the input is UTF-16 text; save it as UTF-8")
    if _CHANGED_LINE_ENDS.match(first):
        raise InputError("each line of RESP must end in exactly \\r\\n; write the file in binary mode")
    if b"\n" not in first and b"\r" in first.strip():
        raise InputError("the lines end in a bare \\r; save the file with \\r\\n")
    counter = _native.RequestCounter()
    for piece in chain([first], iter(partial(source.read, _CHUNK), b"")):
        if error := counter.feed(piece):
            raise InputError(f"command {counter.count + 1}: {error}")
        yield piece
    if counter.is_within_request:
        # The last line may lack its end.
        if counter.feed(b"\r\n") or counter.is_within_request:
            raise InputError(f"command {counter.count + 1}: it is cut short")
        yield b"\r\n"


def _run(session: Session, requests: bytes) -> Iterator[Reply]:
    session.send_requests(requests)
    while True:
        status = session.status()
        replies = session.receive()
        yield from replies
        if status is None:
            raise Stuck("the connection was closed, so the commands after that did not run")
        if status.blocked_for == math.inf:
            raise Stuck("a command would wait for ever")
        if status.blocked_for is not None:
            yield from session.receive(status.blocked_for)
        elif not replies:
            return
