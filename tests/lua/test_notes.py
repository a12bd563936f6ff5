"""The note on a script's error shows the failing line, the call stack and a hint."""

import sys

import pytest
import redis

pytestmark = [
    pytest.mark.redlet_only,
    pytest.mark.skipif(sys.version_info < (3, 11), reason="exceptions have notes from Python 3.11"),
]


def note_of(call, *arguments):
    with pytest.raises(redis.ResponseError) as raised:
        call(*arguments)
    (note,) = raised.value.__notes__
    return note


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_note_has_the_line_and_the_calls_that_led_to_it(r, newline):
    lines = ["#!lua", "local function bump(key)", "  redis.call('incrby', key, 'x')", "end", "bump('k')"]
    assert note_of(r.eval, newline.join(lines), 0).splitlines() == [
        "Line 3 of the script:",
        "    redis.call('incrby', key, 'x')",
        "Lua call stack, innermost first:",
        "    built-in function 'call'",
        "    user_script:3, in function 'bump'",
        "    user_script:5",
    ]


@pytest.mark.parametrize(
    ("script", "hint"),
    [
        ("return keys[1]", "Write KEYS, not keys."),
        ("return Argv[1]", "Write ARGV, not Argv."),
        ("local a = 1 total = a == 1", "Declare 'total' with `local`."),
        ("function helper() end", "Declare 'helper' with `local`."),
        ("return redis.call(\u2018get\u2019, \u2018k\u2019)", "typographic quotes"),
        ("\ufeffreturn 1", "byte order mark"),
        ("return\u00a01", "no-break space"),
        ("return 1 != 2", "~="),
        ("print('here')", "redis.log"),
        ("return redis.call('get', KEYS[1])", "A missing KEYS or ARGV item is nil"),
        ("return '1' > 0", "tonumber"),
    ],
)
def test_a_usual_slip_gets_a_hint(r, script, hint):
    last = note_of(r.eval, script, 0).splitlines()[-1]
    assert last.startswith("Hint: ")
    assert hint in last


def test_changing_a_library_is_not_taken_for_a_forgotten_local(r):
    assert "Hint" not in note_of(r.eval, "string.trim = nil", 0)


def test_a_function_is_shown_in_its_library(r):
    r.function_load("#!lua name=lib\nredis.register_function('f', function()\n  return KEYS[1]\nend)")
    note = note_of(r.fcall, "f", 0)
    assert note.startswith("Line 3 of the script:\n    return KEYS[1]\n")
    assert note.endswith("Hint: a function gets its keys and arguments as parameters.")


def test_a_note_stays_short(r):
    assert len(note_of(r.eval, "local function f() f() end f() --" + "x" * 100_000, 0)) < 1000
