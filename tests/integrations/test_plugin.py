"""The pytest plugin, as a project that has installed redlet sees it."""

import subprocess
import sys

import pytest
import redis

import redlet

LOOPS = """
import asyncio, pytest

@pytest.fixture
def anyio_backend():
    return "asyncio"

@pytest.mark.asyncio
async def test_on_pytest_asyncio(redlet_async_client, redlet_client):
    assert await redlet_async_client.incr("n") == 1
    assert redlet_client.incr("n") == 2

@pytest.mark.anyio
async def test_on_anyio(redlet_async_client):
    assert await redlet_async_client.pipeline().incr("n").execute() == [1]

def test_on_a_loop_of_its_own(redlet_async_client):
    assert asyncio.run(redlet_async_client.incr("n")) == 1
"""

FIXTURES = """
import asyncio, pytest, redis, redis.asyncio, redlet

application = redis.Redis("cache.invalid", username="app", password="secret")

@pytest.mark.parametrize("again", range(2))
def test_all_share_new_data(again, redlet_engine, redlet_client, redlet_server):
    assert redlet_client.incr("n") == 1
    with redlet.Client(engine=redlet_engine) as other:
        assert other.incr("n") == 2
    with redis.Redis.from_url(redlet_server.url) as outside:
        assert outside.incr("n") == 3

@pytest.mark.parametrize("again", range(2))
def test_patch(again, redlet_patch, redlet_client):
    async def increment():
        async with redis.asyncio.Redis(host="cache.invalid", password="secret") as r:
            return await r.incr("n")

    assert (application.incr("n"), redlet_client.incr("n"), asyncio.run(increment())) == (1, 2, 3)

@pytest.mark.redlet(decode_responses=True, db=3, config={"maxmemory-policy": "allkeys-lru"})
class TestMarked:
    @pytest.mark.redlet(db=4)
    def test_the_nearest_marker_wins(self, redlet_client):
        assert redlet_client.echo("text") == "text"
        assert redlet_client.client_info()["db"] == 4
        assert redlet_client.config_get("maxmemory-policy") == {"maxmemory-policy": "allkeys-lru"}
        redlet_client.set("left", "behind")
"""


@pytest.fixture
def run(tmp_path):
    """Runs pytest, with warnings as errors, on a project of one test file. Returns all that it printed."""

    def run(source, *options, status=0):
        (tmp_path / "test_it.py").write_text(source)
        (tmp_path / "pytest.ini").write_text("[pytest]\nasyncio_default_fixture_loop_scope = function\n")
        command = [sys.executable, "-m", "pytest", "-W", "error", "--strict-markers", "-rs", *options]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == status, done.stdout + done.stderr
        return done.stdout + done.stderr

    return run


@pytest.fixture(params=["served engine", "real Redis"])
def url(request):
    if request.param == "real Redis":
        return request.getfixturevalue("real_redis_url")
    return request.getfixturevalue("redlet_server").url


@pytest.mark.parametrize("options", [[], ["-n", "2"]], ids=["alone", "xdist"])
def test_the_fixtures_work_with_no_set_up(run, options):
    assert "8 passed" in run(FIXTURES + LOOPS, *options)


def test_an_unused_plugin_imports_nothing(run):
    run("import sys\ndef test(): assert not {'redis', 'redlet._native'} & set(sys.modules)")


def test_the_fixtures_leave_nothing_behind(run):
    run("""
import asyncio, gc, psutil, pytest, redis, redlet

def held():
    gc.collect()
    engines = sum(type(thing) is redlet.Engine for thing in gc.get_objects())
    return psutil.Process().num_fds(), psutil.Process().num_threads(), engines

@pytest.mark.parametrize("again", range(5))
def test_use(again, redlet_client, redlet_async_client, redlet_patch, redlet_server):
    redlet_client.pubsub().subscribe("news")
    asyncio.run(redlet_async_client.blpop("jobs", 0.01))
    redis.Redis("cache.invalid").ping()
    counts.append(held())

counts = []

def test_flat():
    assert counts[-1] <= counts[1] and counts[-1][2] <= counts[1][2]
    assert held()[1] < counts[-1][1]
""")


def test_the_marker_configures_the_engine_and_names_mistakes(run):
    source = """
import pytest

@pytest.mark.redlet(version="7.2")
def test_version(redlet_client):
    assert redlet_client.info()["redis_version"].startswith("7.2")

@pytest.mark.redlet(verison="7.2")
def test_typo(redlet_engine): ...

@pytest.mark.redlet("7.2")
def test_positional(redlet_engine): ...
"""
    output = run(source, status=1)
    assert "1 passed, 2 errors" in output
    assert "has the option verison" in output
    assert "takes only keywords" in output


def test_a_failure_shows_that_tests_last_commands(run):
    source = """
def test_passes(redlet_client):
    redlet_client.set("of-another-test", 1)

def test_fails(redlet_client):
    for number in range(100):
        redlet_client.set("n", number)
    redlet_client.eval("return redis.call('incr', 'n')", 0)
    assert False
"""
    report = run(source, "-rP", status=1).partition("Last Redis commands")[2]
    assert "SET n 99" in report
    assert "lua> incr n" in report
    assert "SET n 50" not in report
    assert "of-another-test" not in report


def test_the_same_tests_run_on_a_url_and_leave_it_as_it_was(run, url):
    with redis.Redis.from_url(url) as server:
        settings, connections = server.config_get("*"), server.info()["total_connections_received"]
        assert "8 passed" in run(FIXTURES + LOOPS, "--redlet-url", url)
        assert server.info()["total_connections_received"] >= connections + 12
        assert server.info("keyspace") == {}
        assert server.config_get("*") == settings


def test_on_a_url_the_clients_have_the_same_options_and_only_that_server(run, url, outside):
    source = f"""
import asyncio, pytest, redis

@pytest.mark.redlet(host="127.0.0.1", port={outside.port}, ssl=True, ssl_cert_reqs="none")
def test_address(redlet_client, redlet_async_client):
    assert redlet_client.get("where") is None
    assert asyncio.run(redlet_async_client.get("where")) is None

def test_retries(redlet_client):
    ours, usual = (client.connection_pool.make_connection() for client in (redlet_client, redis.Redis()))
    assert ours.retry._retries == usual.retry._retries

def test_rights_are_taken(redlet_client):
    redlet_client.execute_command("ACL SETUSER", "default", "-lpush")

def test_rights_are_back(redlet_client):
    assert redlet_client.lpush("list", 1) == 1
"""
    assert "4 passed" in run(source)
    assert "4 passed" in run(source, "--redlet-url", url)


def test_a_url_may_have_a_password(run):
    with redlet.Engine(config={"requirepass": "right"}).serve() as server:
        assert "5 passed" in run(FIXTURES, "--redlet-url", server.url.replace("//", "//:right@"))
        assert "--redlet-url: " in run(FIXTURES, "--redlet-url", server.url, status=4)


def test_on_a_url_what_only_redlet_can_do_is_skipped(run, url):
    source = """
import pytest

def test_clock(redlet_engine):
    redlet_engine.clock.advance(1)

def test_clients_engine(redlet_client):
    redlet_client.engine.restart()

@pytest.mark.redlet(version="6.2")
def test_old(redlet_client): ...

@pytest.mark.redlet(seed=0)
def test_seeded(redlet_client): ...

@pytest.mark.redlet(version="8.8")
def test_current(redlet_client): ...
"""
    output = run(source, "--redlet-url", url)
    assert "1 passed, 4 skipped" in output
    for reason in "needs engine.clock", "needs engine.restart", "needs Redis 6.2", "needs seed":
        assert reason in output


def test_a_url_that_holds_keys_is_refused_and_left_alone(run, redlet_server):
    r = redlet.Client(engine=redlet_server.engine, db=7)
    r.set("precious", 1)
    assert "holds 1 key," in run(FIXTURES, "--redlet-url", redlet_server.url, status=4)
    assert r.get("precious") == b"1"


def test_keys_that_appear_between_tests_are_left_alone(run, redlet_server, redlet_client):
    source = f"""
import redis

def test_someone_else_writes():
    with redis.Redis.from_url("{redlet_server.url}") as r:
        r.set("precious", 1)

def test_next(redlet_client): ...
"""
    assert "holds 1 key," in run(source, "--redlet-url", redlet_server.url, status=1)
    assert redlet_client.get("precious") == b"1"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--redlet-url={url}", "-n", "2"], "run with -n 0"),
        (["--redlet-url={url}/15"], "leave out its number"),
        (["--redlet-url=nonsense"], "must specify one of the following schemes"),
        (["--redlet-url={url}", "--redlet-lua-cov"], "give only one"),
        (["--redlet-lua-cov", "test_it.py"], "would write over"),
        (["--redlet-lua-cov", "."], "would write over"),
    ],
)
def test_a_mistaken_option_is_refused(run, redlet_server, options, message):
    assert message in run(FIXTURES, *(option.format(url=redlet_server.url) for option in options), status=4)
