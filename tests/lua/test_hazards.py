"""No script can take Python down. Each runs in a child process, under caps on time and memory."""

import platform
import subprocess
import sys
import textwrap

import pytest

SECONDS = 60
# Linux on Arm starts no thread with less.
SMALLEST_STACK = 128 if platform.machine() == "aarch64" else 64
PRELUDE = f"""
import sys, threading, time, _thread
if sys.platform == "linux":
    import resource
    resource.setrlimit(resource.RLIMIT_AS, (6 << 30, 6 << 30))
    resource.setrlimit(resource.RLIMIT_CPU, ({SECONDS}, {SECONDS}))
import redis, redlet
engine = redlet.Engine(config={{"busy-reply-threshold": "20"}})
r = redlet.Client(engine=engine, socket_timeout=None)
script = sys.stdin.read()

def run():
    try:
        print(r.eval(script, 0))
    except redis.ResponseError as error:
        print(error)
"""
SMALL_MEMORY = "r.config_set('lua-memory-limit', '32mb')\n"
MEMORY_ERROR = "Script exceeded redlet's lua-memory-limit of 33554432 bytes"


def in_child(script, program="run()"):
    """What `program` prints. The engine must still run scripts afterwards."""
    source = (
        PRELUDE + textwrap.dedent(program) + "\nassert r.eval(\"return redis.call('incr', 'after')\", 0) == 1"
    )
    child = subprocess.run(
        [sys.executable, "-c", source],
        input=script,
        capture_output=True,
        text=True,
        timeout=SECONDS,
        check=False,
    )
    assert (child.returncode, child.stderr) == (0, "")
    return child.stdout


READ_ONLY = "Attempt to modify a readonly table"
REFUSED = {
    "rawset(_G, 'type', 1)": READ_ONLY,
    "table.insert(string, 1)": READ_ONLY,
    "setmetatable(redis, {})": READ_ONLY,
    "getmetatable('').__index = {}": READ_ONLY,
    "setmetatable({}, {__newindex = _G}).x = 1": READ_ONLY,
    "return select(2, loadstring(string.dump(function() end)))": "unexpected symbol",
    "\x1bLuaQ": "unexpected symbol",
    "return unpack({1}, 0, 2^31 - 1)": "too many results to unpack",
    "return unpack({1}, -2^31, 2^31 - 1)": "too many results to unpack",
    "return ('a'):rep(300000):find(('a?'):rep(300000))": "pattern too complex",
    "return loadstring(('('):rep(100000) .. '1')": "None",
    "local function f(" + ", ".join(f"a{n}" for n in range(190)) + ", ...) f() end f()": "stack overflow",
    "return load(function() collectgarbage() end, ('name'):rep(99))()": "None",
}


@pytest.mark.parametrize("script", REFUSED, ids=lambda script: ascii(script[:50]))
def test_a_script_that_would_break_the_sandbox_or_stock_lua_is_an_error(script):
    assert REFUSED[script] in in_child(script)


DEEP = {
    "local function f() return (('x'):gsub('x', f)) end f()": "C stack overflow",
    "local function f() coroutine.wrap(f)() end f()": "C stack overflow",
    "local function f() table.sort({1, 2}, f) end f()": "C stack overflow",
    "local function f() xpcall(error, f) end f() return 'ended'": "ended",
    "return ('a'):rep(300000):find(('a?'):rep(300000))": "pattern too complex",
    "return " + "{" * 1000: "chunk has too many syntax levels",
    "local t = {} t[1] = t return cjson.encode(t)": "excessive nesting (1001)",
    "cjson.decode_max_depth(1e9) return cjson.decode(('['):rep(1e6))": "too many nested data structures",
    "return cmsgpack.unpack(('\\145'):rep(1e6))": "stack overflow",
    "local function f(n) return n == 0 and redis.call('ping') "
    "or ('x'):gsub('x', function() f(n - 1) end) end return f(190)": "b'x'",
}


@pytest.mark.parametrize("kilobytes", [SMALLEST_STACK, 1200])
@pytest.mark.parametrize("script", DEEP, ids=lambda script: script[:50])
def test_deep_recursion_is_safe_on_a_thread_with_a_small_stack(script, kilobytes):
    program = f"""
        threading.stack_size({kilobytes} << 10)
        thread = threading.Thread(target=run)
        thread.start()
        thread.join()
    """
    assert DEEP[script] in in_child(script, program)


@pytest.mark.parametrize("kilobytes", [SMALLEST_STACK, 8192])
def test_a_table_that_holds_itself_ends_in_an_error(kilobytes):
    """Thousands of levels are too many for redis-py's parser, and for that of a recent hiredis."""
    program = f"""
        def innermost():
            try:
                reply = r.eval(script, 0)
            except (RecursionError, redis.InvalidResponse):
                reply = "too deep to parse"
            while isinstance(reply, list):
                (reply,) = reply
            print(reply)

        threading.stack_size({kilobytes} << 10)
        thread = threading.Thread(target=innermost)
        thread.start()
        thread.join()
    """
    printed = in_child("local t = {} t[1] = t return t", program)
    assert printed in ("reached lua stack limit\n", "too deep to parse\n")


ENDLESS = [
    "while true do end",
    "repeat until false",
    "local function f() return f() end f()",
    "while true do pcall(function() while true do end end) end",
    "pcall(function() while true do end end) return 'caught'",
    "while true do coroutine.resume(coroutine.create(function() while true do end end)) end",
    "xpcall(error, function() while true do end end)",
    "local function f() while true do xpcall(f, f) end end f()",
    "return ('a'):rep(60):find(('a*'):rep(60) .. 'b')",
    "return load(os.clock)",
    "table.insert({}, -2^31 + 9, 1)",
    "while true do redis.call('ping') end",
    "local s = ('x'):rep(2e7) while true do redis.sha1hex(s:sub(1, 1e6)) end",
]


@pytest.mark.parametrize("script", ENDLESS)
def test_script_kill_ends_an_endless_script(script):
    program = """
        thread = threading.Thread(target=run)
        thread.start()
        other = redlet.Client(engine=engine)
        while thread.is_alive():
            try:
                other.script_kill()
            except redis.ResponseError as error:
                assert "NOTBUSY" in str(error)
            time.sleep(0.01)
    """
    assert in_child(script, program).startswith("Script killed by user with SCRIPT KILL...")


@pytest.mark.parametrize("script", ENDLESS)
def test_ctrl_c_ends_an_endless_script_while_other_threads_run(script):
    program = """
        try:
            threading.Timer(0.1, _thread.interrupt_main).start()
            run()
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert in_child(script, program) == "interrupted\n"


def test_a_script_that_has_written_cannot_be_killed_but_ctrl_c_ends_it():
    program = """
        def try_to_kill():
            other = redlet.Client(engine=engine)
            while True:
                try:
                    other.script_kill()
                except redis.ResponseError as error:
                    if "NOTBUSY" not in str(error):
                        print(str(error).split()[0])
                        return _thread.interrupt_main()

        try:
            threading.Thread(target=try_to_kill).start()
            run()
        except KeyboardInterrupt:
            print(r.get("k"))
    """
    assert in_child("redis.call('set', 'k', 'v') while true do end", program) == "UNKILLABLE\nb'v'\n"


DOUBLING = "local t = {} for i = 1, 60 do t = {t, t} end "
LONG_TEXTS = "local s, t = ('x'):rep(1e6), {} for i = 1, 3000 do t[i] = s end "
GREEDY = [
    "local t = {} while true do t[#t + 1] = {} end",
    "local s = 'x' while true do s = s .. s end",
    "local t = {} while true do pcall(function() t[#t + 1] = ('x'):rep(1e5) .. #t end) end",
    "local t = {} while true do t = {t, coroutine.wrap(function(...) coroutine.yield() end)} t[2](t, t) end",
    "return ('ab'):rep(2^31 - 1)",
    "return load(function() return (' '):rep(1e5) end)",
    "local t = {} t[1], t[2] = t, t return t",
    "local t = {} t.map = {t, t} return t",
    DOUBLING + "return t",
    LONG_TEXTS + "return t",
    LONG_TEXTS + "return cjson.encode(t)",
    LONG_TEXTS + "return cmsgpack.pack(t)",
    LONG_TEXTS + "return struct.pack(('s'):rep(3000), unpack(t))",
    LONG_TEXTS + "return table.concat(t)",
    LONG_TEXTS + "return redis.call('rpush', 'k', unpack(t))",
]


@pytest.mark.parametrize("script", GREEDY, ids=lambda script: script[-50:])
def test_a_script_is_ended_at_its_memory_limit(script):
    assert in_child(script, SMALL_MEMORY + "run()").startswith(MEMORY_ERROR)


def test_the_limit_is_a_gigabyte_unless_configured():
    assert "lua-memory-limit of 1073741824 bytes" in in_child("return ('x'):rep(2^30 + 1)")


def test_memory_is_given_back_when_a_script_ends():
    program = "run()\nassert r.info('memory')['used_memory_lua'] < 5 << 20"
    assert in_child("collectgarbage('stop') return #('x'):rep(3e7)", program) == "30000000\n"


SLOW_IN_STOCK_LUA = {
    # Stock Lua hashes only every 32nd byte of these, so they would all collide: minutes of work.
    "local t, pad = {}, ('x'):rep(1000) for i = 1, 150000 do t[i] = pad .. ('%06d'):format(i) .. 'x' end "
    "return #t": "150000\n",
    "return ('a'):rep(8e6):find(('a'):rep(4e6) .. 'b', 1, true)": "None\n",
    "for i = 1, 1000 do (''):rep(2^31 - 1) end": "None\n",
}


@pytest.mark.parametrize("script", SLOW_IN_STOCK_LUA, ids=lambda script: script[:50])
def test_work_that_is_quadratic_in_stock_lua_ends_in_time(script):
    assert in_child(script) == SLOW_IN_STOCK_LUA[script]
