"""`redlet` with commands from a pipe, from its arguments and from `--eval`."""

import os
import shutil
import subprocess
from urllib.parse import urlsplit

import pytest

import redlet

RESP3_SHAPES = (
    "redis.setresp(3) return {true, false, {double=1.5}, {verbatim_string={format='txt', string='a b'}},"
    "{map={a={1,2}}}, {map={a={1}}}, {map={a={map={b=1}}}}, {map={a={}}}, {map={a={set={x=true}}}},"
    "{map={[{1,2}]={{1,2}}}}, {map={a={map={b={1,2}}}}}, {map={[{1,2}]=1}}}"
)
EVERY_SHAPE = f"""\
set a "x\\ny\\xff\\x00\\a é"
get a
get missing
set 'it\\'s' ""
get "it's"
nosuch a
lrange missing 0 -1
rpush l 1 2 3 4 5 6 7 8 9 10
lrange l 0 -1
blpop missing 0.01
eval "return {{1,{{2,{{}},{{3,'a'}}}},redis.error_reply('E x'),{{ok='fine'}},false,6,7,8,9,{{10,11}}}}" 0
hset h a 1 b 2 c 3 d 4 e 5 f 6 g 7 h 8 i 9 j 10
hgetall h
hgetall missing
sadd s 1 2
smembers s
smembers missing
zadd z 1.5 a 1e100 b inf c
zrange z 0 -1 withscores
xadd x 1-1 f v
xread streams x 0
info cluster
3 incr n
multi
incr n
lpush n x
exec
eval "{RESP3_SHAPES}" 0
subscribe one two
"""


@pytest.mark.parametrize("protocol", [[], ["-3"]])
@pytest.mark.parametrize("form", ["--raw", "--no-raw"])
def test_output_is_redis_clis(run, real_redis_url, protocol, form):
    program = os.environ.get("REDIS_CLI") or shutil.which("redis-cli")
    assert program, "put redis-cli on PATH, or name it in REDIS_CLI"
    url = urlsplit(real_redis_url)
    theirs = [program, "-h", url.hostname, "-p", str(url.port), form, *protocol]
    expected = subprocess.run(theirs, input=EVERY_SHAPE.encode(), capture_output=True, timeout=60).stdout
    assert run(form, *protocol, stdin=EVERY_SHAPE)[1] == expected.decode(errors="backslashreplace")


def test_a_pipe_gets_bare_values(run):
    assert run(stdin='RPUSH l a "b c"\nLRANGE l 0 -1\nGET nothing\n') == (0, "2\na\nb c\n\n", "")


def test_no_raw_numbers_and_quotes_as_on_a_terminal(run):
    commands = "HSET h f é\nEVAL \"return {1, redis.call('hgetall', 'h')}\" 0"
    shown = '(integer) 1\n1) (integer) 1\n2) 1) "f"\n   2) "\\xc3\\xa9"\n'
    assert run("--no-raw", stdin=commands) == (0, shown, "")


def test_an_error_reply_sets_the_exit_code_and_later_commands_still_run(run):
    assert run(stdin="SET k v\nINCR k\nGET k\n") == (
        1,
        "OK\nERR value is not an integer or out of range\n\nv\n",
        "",
    )


def test_an_error_inside_exec_sets_the_exit_code(run):
    assert run(stdin="SET k v\nMULTI\nINCR k\nEXEC\n")[0] == 1


def test_a_line_that_cannot_be_read_is_named_and_later_ones_still_run(run):
    assert run(stdin='PING\n\nSET k "v\nECHO \u201ca\u201d\nDBSIZE\n') == (
        2,
        "PONG\n0\n",
        'redlet: line 3: unbalanced quote: the " is not closed on this line\n'
        "redlet: line 4: \u201c is a typographic quote; type \" or ' around the argument\n",
    )


def test_a_file_saved_on_windows_gives_the_same(run):
    assert run(stdin="\ufeff# stock\r\nset k 'é'\r\n\r\nGeT k".encode()) == (0, "OK\né\n", "")


def test_bytes_that_are_not_text_pass_through(run):
    assert run("--no-raw", stdin=b"ECHO \xe9\xff\n") == (0, '"\\xe9\\xff"\n', "")


@pytest.mark.parametrize("last", ["quit", "EXIT", "shutdown"])
def test_it_stops_when_told(run, last):
    assert run(stdin=f"PING\n{last}\nPING\n") == (0, "PONG\n", "")


def test_commands_whose_replies_are_off_do_not_hang(run):
    commands = "CLIENT REPLY SKIP\nINCR n\nINCR n\nCLIENT REPLY OFF\nINCR n\nCLIENT REPLY ON\nGET n"
    assert run(stdin=commands) == (0, "2\nOK\n3\n", "")


def test_it_reconnects_to_the_same_database(run):
    commands = "SELECT 3\nSET k v\nCLIENT KILL TYPE normal SKIPME no\nGET k"
    assert run(stdin=commands) == (0, "OK\nOK\n1\nv\n", "")


def test_a_wait_that_nobody_could_end_is_refused(run):
    code, _, error = run("blpop", "queue", "0")
    assert code == 1
    assert error.startswith("redlet: BLPOP would wait for ever")


def test_a_reply_nested_thousands_deep_is_printed(run):
    script = "local t = {7} for i = 1, 2000 do t = {t} end return t"
    assert run("--no-raw", "EVAL", script, "0") == (0, "1) " * 2001 + "(integer) 7\n", "")


def test_one_command_can_ask_a_dump(run, tmp_path):
    r = redlet.Client(db=2)
    r.rpush("l", "a", "b")
    r.engine.save(tmp_path / "dump.rdb")
    assert run("--load", "dump.rdb", "-n", "2", "LRANGE", "l", "0", "-1") == (0, "a\nb\n", "")


@pytest.mark.parametrize(
    ("words", "keys", "args"),
    [
        ([], "", ""),
        (["a", "b"], "a|b", ""),
        (["a", ",", "-1", ",", "x,y", "--raw"], "a", "-1|,|x,y|--raw"),
        ([",", "x y"], "", "x y"),
        (["a,b", ","], "a,b", ""),
    ],
)
def test_eval_parts_keys_from_arguments_at_a_lone_comma(run, tmp_path, words, keys, args):
    source = "\ufeff-- echo\r\nreturn {table.concat(KEYS, '|'), table.concat(ARGV, '|')}\r\n"
    (tmp_path / "echo.lua").write_bytes(source.encode())
    assert run("--eval", "echo.lua", *words) == (0, f"{keys}\n{args}\n", "")


def test_a_failing_script_gets_its_hint(run, tmp_path):
    (tmp_path / "bad.lua").write_bytes("return “a”".encode())
    code, out, error = run("--eval", "bad.lua")
    assert (code, out[:26]) == (1, "ERR Error compiling script")
    assert error.startswith("Hint: this line has typographic quotes")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--eval", "s.lua", "key,arg"], "'key,arg' needs a space on each side of the comma"),
        (["--eval", "s.lua", "key,", "arg"], "'key,' needs a space on each side of the comma"),
        (["--eval", "s.lua", "key", ",", "“two", "words”"], "“ is a typographic quote"),
        (["--eval", "missing.lua"], "cannot read missing.lua: No such file"),
        (["--eval", "."], "cannot read .: Is a directory"),
        (["--eval", "wide.lua"], "UTF-16"),
        (["--load", "missing.rdb"], "missing.rdb: No such file"),
        (["--load", "s.lua"], "s.lua"),
        (["--redis-version", "5"], "unknown Redis version"),
        (["--config", "nosuch=1"], "cannot set nosuch"),
        (["--config", "maxmemory"], "'maxmemory' is not NAME=VALUE"),
        (["-n", "16"], "'16' is not a number from 0 to 15"),
        (["--nosuch"], "--nosuch"),
        (["--seed", "1", "serve"], "serve goes before its options"),
        (["serve", "--port", "65536"], "'65536' is not a number from 0 to 65535"),
        (["serve", "--port", "0", "--bind", "no address"], "no address"),
    ],
)
def test_bad_options_get_one_line_that_names_the_cause(run, tmp_path, options, cause):
    (tmp_path / "s.lua").write_text("return 'a script, not a dump'")
    (tmp_path / "wide.lua").write_text("return 1", encoding="utf-16")
    code, out, error = run(*options)
    assert (code, out, error.count("\n")) == (2, "", 1)
    assert cause in error


def test_version_and_help(run):
    assert run("--version") == (0, f"redlet {redlet.__version__}\n", "")
    assert "redlet serve" in run("--help")[1]
    assert run("help", "getrange") == (0, "GETRANGE key start end\n  since 2.4.0, in @string\n", "")


def test_a_reader_that_leaves_early_causes_no_traceback(redlet_command):
    pipe = subprocess.PIPE
    with subprocess.Popen(redlet_command, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        process.stdout.close()
        process.stdin.write(b"PING\n")
        process.stdin.close()
        assert (process.wait(30), process.stderr.read()) == (141, b"")
