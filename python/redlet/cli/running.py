"""`redlet run`."""

from __future__ import annotations

import argparse
import os
import signal
import subprocess
import sys

from redlet.cli.options import make_engine
from redlet.cli.pasted import InputError
from redlet.cli.saving import saved_afterwards
from redlet.cli.serving import listen
from redlet.patching import patch
from redlet.patching._uncovered import SERVED

# What a shell reports of a command that cannot be run, is not there, or was ended by a signal.
_CANNOT_RUN, _NOT_FOUND, _SIGNALLED = 126, 127, 128


def run(given: argparse.Namespace) -> int:
    command = given.command[given.command[:1] == ["--"] :]
    if not command:
        raise InputError("run needs a command: redlet run [OPTIONS] -- COMMAND")
    engine = make_engine(given)
    try:
        patched = patch(dict.fromkeys(given.at or ["*"], engine))
    except ValueError as error:
        raise InputError(f"--at: {error}") from None
    with saved_afterwards(engine, given.save), patched, listen(engine, given.port) as server:
        try:
            environment = {**os.environ, "REDIS_URL": server.url, SERVED: "1"}
            child = subprocess.Popen(command, env=environment, close_fds=False)
        except OSError as error:
            print(f"redlet: cannot run {command[0]}: {error.strerror}", file=sys.stderr)
            return _NOT_FOUND if isinstance(error, FileNotFoundError) else _CANNOT_RUN
        # The engine must outlive the command.
        for name in {"SIGINT", "SIGTERM", "SIGHUP"} & set(vars(signal)):
            signal.signal(getattr(signal, name), lambda number, _: _pass_on(number, child))
        code = child.wait()
    return code if code >= 0 else _SIGNALLED - code


def _pass_on(number: int, child: subprocess.Popen[bytes]) -> None:
    # Ctrl-C has reached the child already.
    if number != signal.SIGINT or not _is_in_foreground():
        child.send_signal(number)


def _is_in_foreground() -> bool:
    try:
        with open("/dev/tty") as terminal:
            return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    except OSError:
        return sys.platform == "win32"
