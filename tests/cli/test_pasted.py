import random

import pytest

from redlet import _native
from redlet.cli.pasted import InputError, read_commands


def words_of(text):
    return [[word.decode() for word in command.words] for command in read_commands(text.split("\n"))]


@pytest.mark.parametrize(
    "lead",
    [
        *(
            "127.0.0.1:6379> ",
            "127.0.0.1:6379[3](TX)> ",
            "redis 127.0.0.1:6379> ",
            "localhost:6380>",
            "[::1]:6379> ",
        ),
        *("redis> ", "redis>\xa0", "redlet[1]> ", "> ", "  redis> ", "\ufeffredis> ", "$ redis-cli ", "\t"),
    ],
)
def test_a_leading_prompt_is_dropped(lead):
    assert words_of(f"{lead}SET k >\r") == [["SET", "k", ">"]]


def test_the_replies_in_a_transcript_are_passed_over():
    transcript = """
        $ redis-cli
        redis> MULTI
        OK
        redis> INCR n
        QUEUED
        redis> EXEC
        1) (integer) 1
        2) 1) "it's"
        redis> TYPE n
        string
        "unbalanced
        (nil)
        GET n
        SETT n 1
    """
    assert [words[0] for words in words_of(transcript)] == ["MULTI", "INCR", "EXEC", "TYPE", "GET", "SETT"]


@pytest.mark.parametrize(
    "reply",
    [
        *("1", "3.5", "+OK", ":1", "1700000000000-0", "Ada", "it's", "ERR no such key", "-ERR no", "\nOK"),
        *("ping", "flushall", "GET", "hello world", "del users", "OK\nping", "a\nsave\nb", "3 wishes"),
        *("*2\n$4\nPING\n$5\nDEL k", "# Server\nredis_version:8.8.0"),
    ],
)
def test_a_bare_reply_is_passed_over(reply):
    assert words_of(f"> EXEC\n{reply}\n> GET k") == [["EXEC"], ["GET", "k"]]


@pytest.mark.parametrize("value", ["flushall", "FLUSHALL", "DEL k", "del k", "a\nDEL k"])
def test_a_stored_value_is_a_reply_even_on_the_last_line(value):
    typed = value.replace("\n", "\\n")
    assert words_of(f'> SET k "{typed}"\nOK\n> GET k\n{value}') == [["SET", "k", value], ["GET", "k"]]


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("> SET a 1\nGET a\n> TTL a", "SET GET TTL"),
        ("> set a 1\nOK\nget a\n> ttl a", "set get ttl"),
        ("> incr n\n1\nget n\ndbsize", "incr get dbsize"),
        ("> MULTI\nincr n\nINCR n\nexec\n> GET n", "MULTI incr INCR exec GET"),
        ("> PING\nDBSIZE", "PING DBSIZE"),
        ("> GET job\nflushall", "GET"),
        ("$ redis-cli\nping", "ping"),
    ],
)
def test_commands_added_to_a_transcript_run(text, names):
    assert [words[0] for words in words_of(text)] == names.split()


def test_without_a_prompt_every_line_is_a_command():
    assert words_of('"SET" k v\nOK') == [["SET", "k", "v"], ["OK"]]


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("GET k   # it's “there”", ["GET", "k"]),
        ("GET get # a key named get", ["GET", "get"]),
        ("SET colour #fff", ["SET", "colour", "#fff"]),
        ("SET sign #", ["SET", "sign", "#"]),
        ("RPUSH l '#' \"a # b\" # two", ["RPUSH", "l", "#", "a # b"]),
        ("SORT l BY w* GET # GET o* # sorted", ["SORT", "l", "BY", "w*", "GET", "#", "GET", "o*"]),
        ("sort l get  # alpha", ["sort", "l", "get", "#", "alpha"]),
    ],
)
def test_a_lone_hash_starts_a_comment(line, words):
    assert words_of(f"# heading\n  #note\nredis> # nothing\n{line}") == [words]


def test_typographic_marks_are_data_inside_a_word_or_quotes():
    line = "RPUSH l it\u2019s \"a “b”\xa0c\" '“d”'"
    assert words_of(line) == [["RPUSH", "l", "it\u2019s", "a “b”\xa0c", "“d”"]]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("SET k “two words”", "“ is a typographic quote"),
        ("SET k \u2018v\u2019", "\u2018 is a typographic quote"),
        ("SET k „v“", "„ is a typographic quote"),
        ('SET k "v', 'unbalanced quote: the " is not closed'),
        ('SET k "v\\"', 'unbalanced quote: the " is not closed'),
        ("SET k it's", "unbalanced quote: the ' is not closed"),
        ('SET k "a"b', "a closing quote must be followed by a space"),
        ("SET\xa0k v", "no-break space"),
        ("GET k\u200b", "zero-width space"),
        ("SET k \x1b[31mred\x1b[0m", "terminal colour code"),
        pytest.param("SET k " + '\\"' * 1_000_000, "is not closed", id="a million open quotes"),
        ("G\0E\0T\0", "UTF-16"),
    ],
)
def test_what_cannot_be_meant_is_refused_with_its_line_and_cause(line, cause):
    with pytest.raises(InputError, match=f"^line 2: .*{cause}"):
        words_of(f"PING\n{line}")


def test_any_bytes_that_are_shown_can_be_typed_back():
    rng = random.Random(1)
    pieces = [
        *(bytes([byte]) for byte in range(256)),
        *(text.encode() for text in "é“”\xa0\u200b\u202e\ufeff😀"),
    ]
    pieces += [b" # ", b"#", b"\\", b'"', b"'"] * 20
    for _ in range(3000):
        words = [b"ECHO", *(b"".join(rng.choices(pieces, k=rng.randrange(5))) for _ in range(3))]
        line = " ".join(_native.readable_word(word, 100) for word in words)
        assert [command.words for command in read_commands([line])] == [words], line


def test_any_line_is_read_or_refused():
    rng = random.Random(2)
    outcomes = set()
    for _ in range(20_000):
        line = "".join(
            rng.choices([*"\"'\\ #>x0\t\r\x0b\x1c\xa0“\udcff\ufeff", "redis>", "\\x4"], k=rng.randrange(9))
        )
        try:
            assert all(command.words for command in read_commands([line])), line
            outcomes.add("read")
        except InputError:
            outcomes.add("refused")
    assert outcomes == {"read", "refused"}
