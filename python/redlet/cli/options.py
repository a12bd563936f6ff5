"""The options of the command line, and the engine that they ask for."""

from __future__ import annotations

import argparse
import os
from collections.abc import Callable
from typing import Any, NoReturn

from redlet import _files
from redlet.cli.pasted import InputError
from redlet.engine import __version__
from redlet.topology import OPTIONS, Target, build

DEFAULT_PORT = 6379

_USAGE = """\
redlet [OPTIONS]                  a prompt, or commands from a pipe
       redlet [OPTIONS] COMMAND [ARG ...]
       redlet [OPTIONS] --eval FILE [KEY ...] [, ARG ...]
       redlet [OPTIONS] --pipe < FILE    mass insertion
       redlet serve [FILE] [OPTIONS]     a server; see redlet serve --help
       redlet run [OPTIONS] -- COMMAND   a program, patched; see redlet run --help"""

_EXIT_CODES = """\
exit codes:
  0    every command succeeded
  1    a command answered with an error, or could not finish
  2    an option, a file or a line of input could not be used
  130  Ctrl-C"""


class _Parser(argparse.ArgumentParser):
    def __init__(self, **settings: Any) -> None:
        super().__init__(allow_abbrev=False, formatter_class=argparse.RawDescriptionHelpFormatter, **settings)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see {self.prog} --help)")


def for_commands() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="redlet",
        usage=_USAGE,
        description="Runs Redis commands, as redis-cli does, on an engine that lasts until redlet exits.",
        epilog=_EXIT_CODES,
    )
    add = parser.add_argument
    add("--version", action="version", version=f"redlet {__version__}")
    add("--eval", metavar="FILE", help="run a Lua script; a lone comma parts its keys from its arguments")
    add("--pipe", action="store_true", help="send the input as it is, in RESP, and count the replies")
    add("-n", dest="db", type=_number_up_to(2**31 - 1), default=0, help="start in this database")
    add("-3", dest="protocol", action="store_const", const=3, default=2, help="speak RESP3")
    add("--raw", action=argparse.BooleanOptionalAction, help="print bare values, as is done when piped")
    add("--listen", metavar="PORT", type=_port, help="let other programs in, on this port of 127.0.0.1")
    add("words", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    _add_engine_options(parser)
    return parser


def for_serve() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="redlet serve",
        description="Serves RESP2 and RESP3 until SIGTERM, Ctrl-C or SHUTDOWN.",
    )
    add = parser.add_argument
    add("file", metavar="FILE", nargs="?", help="a redis.conf; the options override it")
    add("--port", type=_port, help=f"0 picks a free one (default: {DEFAULT_PORT}, or none with --unixsocket)")
    add("--bind", metavar="ADDRESS", help="any but loopback needs --requirepass (default: 127.0.0.1)")
    add("--unixsocket", metavar="PATH", help="listen on a Unix socket that only this user can open")
    add("--requirepass", metavar="PASSWORD", help="make clients give this password")
    _add_engine_options(parser)
    return parser


def for_run() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="redlet run",
        usage="redlet run [OPTIONS] -- COMMAND [ARG ...]",
        description="Runs a command. Each Python that it starts is patched to one engine, which other\n"
        "clients reach at the address in REDIS_URL. The exit code is the command's.",
    )
    add = parser.add_argument
    add("--port", type=_port, default=0, help="serve on this port of 127.0.0.1 (default: a free one)")
    add(
        "--at",
        metavar="ADDRESS",
        action="append",
        default=[],
        help="patch only this address; may be repeated",
    )
    add("command", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    _add_engine_options(parser)
    return parser


def _add_engine_options(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument_group("the engine").add_argument
    add("--load", metavar="FILE", help="start with the data of an RDB dump")
    add("--save", metavar="FILE", help="write the data there as an RDB dump, at the end")
    add("--redis-version", metavar="X.Y", default="8.8", help="refuse what this release lacks (default: 8.8)")
    add("--modules", action=argparse.BooleanOptionalAction, help="have the modules (default: from 8.0 on)")
    add("--cluster-rules", action="store_true", help="refuse what a Redis Cluster may refuse")
    add("--shards", metavar="N", type=_count, help="be a cluster of this many shards")
    add("--replicas", metavar="N", type=_count, help="of each shard; without --shards, with a Sentinel")
    add("--service", metavar="NAME", help="the Sentinel's name for the primary (default: mymaster)")
    add("--seed", metavar="N", type=_number_up_to(2**64 - 1), help="fix every random choice")
    add(
        "--config",
        metavar="NAME=VALUE",
        type=_setting,
        action="append",
        default=[],
        help="a setting, or the path of a redis.conf; may be repeated",
    )


def _number_up_to(highest: int) -> Callable[[str], int]:
    def number(text: str) -> int:
        if not text.isdecimal() or int(text) > highest:
            raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to {highest}")
        return int(text)

    return number


_port = _number_up_to(65535)
_count = _number_up_to(1000)


def _setting(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if os.path.isfile(text):
        return "include", text
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE, nor a file")
    return name, value


def make_engine(given: argparse.Namespace) -> Target:
    # Files come first, so that the other settings override them.
    config: dict[str, list[str]] = {"include": []}
    for name, value in given.config:
        config.setdefault(name, []).append(value)
    settings = {
        "version": given.redis_version,
        "modules": given.modules,
        "cluster_rules": given.cluster_rules,
        "seed": given.seed,
        "config": config,
        **{name: getattr(given, name) for name in OPTIONS},
    }
    if given.shards is not None and (given.load or given.save):
        raise InputError("a dump is of one server, so --load and --save cannot go with --shards")
    try:
        target = build(**settings)
        if given.load is not None:
            _files.load(target._primaries()[0], given.load)
        return target
    except OSError as error:
        raise InputError(error.strerror or error) from None
    except ValueError as error:
        raise InputError(error) from None
