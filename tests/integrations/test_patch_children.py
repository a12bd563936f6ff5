"""Child interpreters follow the patch."""

import os
import stat
import subprocess
import sys

import pytest
import redis
from support.programs import run
from support.waiting import run_python

import redlet


def counting(outside):
    return f"import redis; print(redis.Redis('127.0.0.1', {outside.port}).incr('n'))"


@pytest.mark.parametrize("method", ["fork", "spawn", "forkserver"])
def test_a_worker_reaches_the_patch_and_a_later_one_does_not(method, outside, tmp_path):
    program = f"""
        import multiprocessing
        def count():
            return redis.Redis("127.0.0.1", {outside.port}).incr("n")
        def in_a_worker():
            with multiprocessing.get_context("{method}").Pool(1) as pool:
                return pool.apply(count)
        if __name__ == "__main__":
            before = in_a_worker()
            with redlet.patch() as engine:
                redlet.Client(engine=engine).set("n", 10)
                under = in_a_worker()
            print(before, under, in_a_worker())
    """
    assert run(tmp_path, program) == "1 11 2"


def test_a_subprocess_and_its_own_child_reach_the_patch(outside):
    nested = (
        f"import subprocess, sys; subprocess.run([sys.executable, '-c', {counting(outside)!r}], check=True)"
    )
    bare = {name: value for name, value in os.environ.items() if name.startswith("PYTHON")}
    with redlet.patch() as engine:
        assert (run_python(counting(outside)), run_python(nested)) == ("1", "2")
        assert subprocess.check_output([sys.executable, "-c", counting(outside)], env=bare) == b"3\n"
    assert (redlet.Client(engine=engine).get("n"), outside.data.get("n")) == (b"3", None)


def test_a_child_that_outlives_the_patch_is_refused_until_the_next(outside):
    program = f"""
import redis, sys
r = redis.Redis("127.0.0.1", {outside.port})
for _ in sys.stdin:
    try:
        print(r.incr("n"), flush=True)
    except redis.ConnectionError as error:
        print(error, flush=True)
"""

    def ask():
        print(file=child.stdin, flush=True)
        return child.stdout.readline().strip()

    with redlet.patch():
        child = subprocess.Popen([sys.executable, "-c", program], stdin=-1, stdout=-1, text=True)
        assert (ask(), ask()) == ("1", "2")
    with child:
        ask()
        assert "this process began under redlet.patch" in ask()
        with redlet.patch():
            assert ask() == "1"
    assert outside.data.get("n") is None


def test_the_channel_is_this_users_alone_and_is_named_only_under_the_patch():
    with redlet.patch():
        folder = os.path.dirname(os.environ["REDLET_PATCH"])
    assert stat.S_IMODE(os.stat(folder).st_mode) == 0o700
    assert "REDLET_PATCH" not in os.environ


def test_an_interpreter_imports_only_what_it_needs():
    loaded = "import sys; print(*(name in sys.modules for name in ('redlet', 'redlet._native', 'redis')))"
    assert run_python(loaded) == "False False False"
    with redlet.patch():
        assert run_python(loaded) == "True False False"


def test_what_cannot_be_covered_is_warned_of_once(tmp_path):
    (tmp_path / "coredis.py").touch()
    program = """
        import multiprocessing, warnings
        with multiprocessing.get_context("fork").Pool(1), warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            for _ in range(2):
                with redlet.patch():
                    import coredis
        print(*(each.message for each in said if each.category is RuntimeWarning), sep="\\n")
    """
    pool, library = run(tmp_path, program).splitlines()
    assert "started before" in pool and "coredis" in library
    assert "redlet run" in pool and "redlet run" in library


def redlet_run(*arguments):
    return subprocess.run([sys.executable, "-m", "redlet", "run", *arguments], capture_output=True, text=True)


def test_run_gives_every_python_and_the_url_one_engine(outside):
    program = f"""
import os, socket, subprocess, sys
for _ in range(2):
    subprocess.run([sys.executable, "-c", {counting(outside)!r}])
with socket.create_connection(("127.0.0.1", int(os.environ["REDIS_URL"].rpartition(":")[2]))) as plain:
    plain.sendall(b"INCR n\\r\\n")
    print(plain.recv(9).decode().strip())
sys.exit(7)
"""
    done = redlet_run("--", sys.executable, "-c", program)
    assert (done.returncode, done.stdout.split(), outside.data.get("n")) == (7, ["1", "2", ":3"], None)


def test_run_at_one_address_leaves_the_others_dead(outside):
    done = redlet_run("--at", "cache.invalid", "--", sys.executable, "-c", counting(outside))
    assert done.returncode == 1 and redis.ConnectionError.__name__ in done.stderr
    assert outside.data.get("n") is None


@pytest.mark.parametrize(
    ("arguments", "code", "text"), [((), 2, "needs a command"), (("--", "./absent"), 127, "absent")]
)
def test_run_says_what_it_cannot_run(arguments, code, text):
    done = redlet_run(*arguments)
    assert done.returncode == code and text in done.stderr
