import pytest

import redlet
from redlet import _native
from redlet.cli.syntax import Syntax

SYNTAX = Syntax(redlet.Engine())


@pytest.mark.parametrize(
    ("typed", "hint"),
    [
        ("getrange", "key start end"),
        ("GETRANGE k 0", "end"),
        ("getrange k 0 1", ""),
        ("getrange k 0 1 2", ""),
        ("hset h a 1 b", "value [field value ...]"),
        ("zrange z 0 1 withscores limit", "offset count [BYSCORE|BYLEX] [REV]"),
        ("lmove a b left", "<LEFT|RIGHT>"),
        ("expire nx 5", "[NX|XX|GT|LT]"),
        ("config", "subcommand"),
        ("config get", "parameter [parameter ...]"),
        ("nosuch", ""),
    ],
)
def test_the_hint_is_what_remains_to_be_typed(typed, hint):
    assert SYNTAX.hint(typed.split()) == hint


def test_each_hint_starts_as_the_tables_syntax_line():
    for command in _native.command_syntax(redlet.Engine()):
        assert SYNTAX.hint(command.name.split()) == " ".join(command.arguments.split())


def test_options_are_offered_in_any_order_and_once():
    assert SYNTAX.keywords(["set", "k", "v", "ex", "5", "nx"]) == ["GET"]
    assert SYNTAX.keywords(["script"]) == ["DEBUG", "EXISTS", "FLUSH", "HELP", "KILL", "LOAD"]


def test_an_older_release_is_offered_only_its_commands():
    assert "HEXPIRE" in SYNTAX.keywords([])
    assert "HEXPIRE" not in Syntax(redlet.Engine(version="7.2")).keywords([])


def test_keys_are_expected_only_where_they_go():
    assert SYNTAX.expects_key(["mset", "a", "1"])
    assert not SYNTAX.expects_key(["mset", "a"])
