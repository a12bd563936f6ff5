"""--redlet-lua-cov, as a project that has installed redlet sees it."""

import subprocess
import sys

import pytest

import redlet
from redlet import _native

LIMITER = """\
local used = redis.call('incr', KEYS[1])
-- OPTIONAL
redis.call('expire', KEYS[1], 60)
return used <= tonumber(ARGV[1])
"""


@pytest.fixture
def table(tmp_path):
    """Runs a project of one test file, and returns the words of each line that pytest printed."""

    def table(source, *options):
        (tmp_path / "test_it.py").write_text(source)
        command = [sys.executable, "-m", "pytest", "test_it.py", "--redlet-lua-cov=out/lua.info", *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return [line.split() for line in done.stdout.splitlines()]

    return table


@pytest.fixture
def branches():
    """Runs a script with each list of arguments. Returns each branch's line, next line and count."""

    def branches(script, *calls):
        was_on, r = _native.switch_lua_coverage(True), redlet.Client()
        try:
            for args in calls:
                r.eval(script, 0, *args)
        finally:
            _native.switch_lua_coverage(was_on)
        return sorted(_native.take_lua_coverage()[script.encode()][1])

    return branches


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_lines_and_branches_are_counted_by_file(table, tmp_path, options):
    (tmp_path / "scripts").mkdir()
    sign = "\r\nlocal n = tonumber(ARGV[1])\r\nif n < 0 then\r\n  return -1\r\nend\r\nreturn 1\r\n"
    (tmp_path / "scripts/sign.lua").write_bytes(sign.encode("utf-8-sig"))
    source = '''import pathlib, pytest
INLINE = """
    if ARGV[1] then
        redis.call('set', 'k', ARGV[1])
    end
    return 'done'
"""

@pytest.mark.parametrize("number", [1, 2])
def test_scripts(redlet_client, number):
    redlet_client.eval(pathlib.Path("scripts/sign.lua").read_text("utf-8-sig").strip(), 0, number)
    redlet_client.eval(INLINE, 0, number)
    redlet_client.eval(f"return {6 * 7}", 0)
'''
    rows = table(source, *options)
    assert ["scripts/sign.lua", "4", "1", "2", "1", "66%", "4"] in rows
    assert ["test_it.py", "3", "0", "2", "1", "80%", "3->6"] in rows
    assert ["1fa00e76", "'return", "42'", "1", "0", "0", "0", "100%"] in rows
    assert ["TOTAL", "8", "1", "4", "2", "75%"] in rows
    lines = "SF:scripts/sign.lua\nDA:2,2\nDA:3,2\nDA:4,0\nDA:6,2\nLF:4\nLH:3\n"
    record = f"{lines}BRDA:3,0,0,0\nBRDA:3,0,1,2\nBRF:2\nBRH:1\nend_of_record\n"
    assert record in (tmp_path / "out/lua.info").read_text()


def test_the_scripts_of_installed_packages_are_left_out(table, tmp_path):
    packages = tmp_path / "venv/lib/site-packages"
    (packages / "limiter/lua").mkdir(parents=True)
    (packages / "limiter/__init__.py").touch()
    (packages / "limiter/lua/limit.lua").write_text(LIMITER)
    for folder in packages, tmp_path:
        (folder / "shop.py").write_text("\nPRICE = 'return 3'\n")
    source = f"""import pathlib, sys
sys.path.insert(0, {str(packages)!r})
import limiter, shop

def test_scripts(redlet_client):
    with redlet_client.lock("lock"):
        script = pathlib.Path(limiter.__path__[0], "lua/limit.lua").read_text()
        redlet_client.eval(script, 1, "n", 5)
        redlet_client.eval(script.replace("-- OPTIONAL", ""), 1, "n", 5)
        redlet_client.eval(shop.PRICE, 0)
"""
    rows = table(source)
    first = rows.index(["Script", "Lines", "Missed", "Branches", "Missed", "Cover", "Missing"]) + 1
    assert [row[:2] for row in rows[first : first + 2]] == [["shop.py", "1"], ["TOTAL", "1"]]


def test_each_condition_on_a_line_has_two_branches(branches):
    script = "if ARGV[1] and ARGV[2] then\nreturn 1\nend\nreturn 2"
    assert branches(script, [], [], [], ["a"]) == [(1, 1, 1), (1, 2, 0), (1, 4, 1), (1, 4, 3)]


@pytest.mark.parametrize("loop", ["for i = 1, #ARGV do", "for _ in ipairs(ARGV) do", "while ARGV[n + 1] do"])
def test_a_loop_goes_round_or_ends(branches, loop):
    assert branches(f"local n = 0\n{loop}\nn = n + 1\nend", "abc", "") == [(2, 0, 2), (2, 3, 3)]


@pytest.mark.parametrize("value", ["1", "'a'", "true", "{}", "{1}", "{a = 1}", "#ARGV", "'a' .. ARGV[1]"])
def test_a_value_that_is_never_false_makes_no_branch(branches, value):
    assert branches(f"return ARGV[1] and {value} or 0", [], ["a"]) == [(1, 1, 1), (1, 1, 1)]


def test_a_local_that_starts_as_a_constant_still_makes_branches(branches):
    assert branches("local go = true\nwhile go do\ngo = false\nend", []) == [(2, 0, 1), (2, 3, 1)]


def test_code_that_runs_within_a_condition_keeps_its_own_branches(branches):
    script = """local meta = {__lt = function(a, b) if a.n then return true end end}
    local a, b = setmetatable({n = 1}, meta), setmetatable({}, meta)
    if coroutine.wrap(function() return 1 end)() and a < b then
        return 1
    end"""
    assert branches(script, []) == [(1, 0, 0), (1, 1, 1), (3, 0, 0), (3, 0, 0), (3, 3, 1), (3, 4, 1)]


def test_functions_on_one_line_are_counted_apart(branches):
    twin = "function(x) if x then return 1 end end"
    assert branches(f"local f, g = {twin}, {twin} f(1) g(1) g(1)", []) == [
        *[(1, 0, 0)] * 2,
        *[(1, 1, 1), (1, 1, 2)],
    ]
