"""The `redlet` command."""

from __future__ import annotations

import argparse
import logging
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from pathlib import Path

from redlet.cli import mass_insertion, options, serving
from redlet.cli.console import Console
from redlet.cli.pasted import Command, InputError, read_commands, script_command
from redlet.cli.saving import saved_afterwards
from redlet.cli.session import Session, Stuck

ERROR_REPLY = FAILED = 1
BAD_INPUT = 2
# What a shell reports of a program that SIGINT or SIGPIPE has ended.
INTERRUPTED, NO_READER = 130, 141


def main(argv: Sequence[str] | None = None) -> int:
    """Runs the command line and returns its exit code."""
    words = list(sys.argv[1:] if argv is None else argv)
    logging.basicConfig(format="redlet: %(message)s", level=logging.INFO)
    try:
        if words[:1] == ["serve"]:
            serving.serve(options.for_serve().parse_args(words[1:]))
            return 0
        if words[:1] == ["run"]:
            from redlet.cli import running

            return running.run(options.for_run().parse_args(words[1:]))
        return _run_commands(options.for_commands().parse_args(words))
    except InputError as error:
        return _complain(error, BAD_INPUT)
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # Python flushes stdout as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return NO_READER
    except (OSError, Stuck) as error:
        return _complain(error, FAILED)


def _complain(error: Exception, code: int) -> int:
    print(f"redlet: {error}", file=sys.stderr)
    return code


def _run_commands(given: argparse.Namespace) -> int:
    if not (sys.stdin and sys.stdout):
        raise InputError("standard input or output is closed")
    single = _single_command(given)
    engine = options.make_engine(given)
    if given.db >= (databases := int(engine._setting("databases"))):
        raise InputError(f"-n: '{given.db}' is not a number from 0 to {databases - 1}")
    session = Session(engine._primaries()[0], db=given.db, protocol=given.protocol)
    raw = not sys.stdout.isatty() if given.raw is None else given.raw
    console = Console(session, raw=raw, alone=given.listen is None)
    with saved_afterwards(engine, given.save), ExitStack() as stack:
        if given.pipe:
            return ERROR_REPLY if mass_insertion.insert(session, sys.stdin.buffer) else 0
        if given.listen is not None:
            server = serving.listen(engine, given.listen)
            stack.callback(server.close)
            print(f"Other programs reach this engine at {server.url}", file=sys.stderr)
        if not single and sys.stdin.isatty():
            from redlet.cli.prompt import Prompt

            Prompt(console).run()
            return 0
        if console.run_all([single] if single else _piped_commands(console)):
            try:
                console.listen()
            except KeyboardInterrupt:
                # It is the only way to end this, so the data is saved.
                return INTERRUPTED
    return BAD_INPUT if console.saw_bad_line else ERROR_REPLY if console.saw_error else 0


def _piped_commands(console: Console) -> Iterator[Command]:
    with open(sys.stdin.fileno(), encoding="utf-8", errors="surrogateescape", closefd=False) as lines:
        yield from read_commands(lines, console.report_bad_line)


def _single_command(given: argparse.Namespace) -> Command | None:
    """The command that the command line itself gives, if any."""
    words = [os.fsencode(word) for word in given.words]
    if given.pipe and (words or given.eval is not None or given.listen is not None):
        raise InputError("--pipe takes no command, --eval or --listen; give its file as in: --pipe < FILE")
    if given.eval is not None:
        try:
            return script_command(Path(given.eval).read_bytes(), words)
        except OSError as error:
            raise InputError(f"cannot read {given.eval}: {error.strerror}") from None
    if words[:1] in ([b"serve"], [b"run"]):
        raise InputError(f"{given.words[0]} goes before its options: redlet {given.words[0]} [OPTIONS]")
    return Command(words) if words else None
