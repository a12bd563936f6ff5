"""Mocks, subclasses, callbacks and instrumentation see every command."""

import asyncio
import functools
from unittest import mock

import pytest
import redis
import redis.asyncio

import redlet


@pytest.fixture(params=["new", "with a pool"])
def client(request):
    """A client whose shortcuts have already been used."""
    client = redlet.Client() if request.param == "new" else redlet.Client.from_url("redis://any")
    for _ in range(3):
        client.set("k", "v")
    return client


def spy(monkeypatch, owner, name):
    """Wraps a method as instrumentation does, and returns the list of its calls' arguments."""
    calls, original = [], getattr(owner, name)

    @functools.wraps(original)
    def wrapper(*args, **kwargs):
        calls.append(args[isinstance(owner, type) :])
        return original(*args, **kwargs)

    monkeypatch.setattr(owner, name, wrapper)
    return calls


@pytest.mark.parametrize("owner", [redis.Redis, redlet.Client, "the instance"])
def test_a_wrapped_execute_command_sees_commands_and_scripts(client, monkeypatch, owner):
    script = client.register_script("return 1")
    script()
    calls = spy(monkeypatch, client if owner == "the instance" else owner, "execute_command")
    assert (client.get("k"), client.bitcount("k"), script()) == (b"v", 5, 1)
    assert calls == [("GET", "k"), ("BITCOUNT", "k"), ("EVALSHA", script.sha, 0)]


@pytest.mark.parametrize("name", ["execute_command", "parse_response", "get"])
@pytest.mark.parametrize("owner", [redis.Redis, redlet.Client, "the instance"])
def test_a_mock_answers_until_it_is_removed(client, owner, name):
    with mock.patch.object(client if owner == "the instance" else owner, name, return_value="mocked"):
        assert client.get("k") == "mocked"
    assert client.get("k") == b"v"


@pytest.mark.parametrize(
    ("owner", "name"),
    [
        (lambda client: redis.connection.Connection, "send_packed_command"),
        (lambda client: redlet.Connection, "read_response"),
        (lambda client: redis.ConnectionPool, "get_connection"),
        (lambda client: client.connection_pool, "get_connection"),
        (lambda client: client.connection_pool._available_connections[-1], "send_packed_command"),
    ],
)
def test_a_failure_mocked_into_the_pool_or_connection_is_raised(client, owner, name):
    with mock.patch.object(owner(client), name, side_effect=KeyError("mocked")):
        with pytest.raises(KeyError, match="mocked"):
            client.get("k")
        with pytest.raises(KeyError, match="mocked"):
            client.pipeline().get("k").execute()


def test_a_subclass_sees_every_command_with_redis_pys_options():
    def options_seen(base):
        class Recording(base):
            def execute_command(self, *args, **options):
                return args, options

        return Recording().get("k"), Recording().zrange("z", 0, 1, withscores=True)

    assert options_seen(redlet.Client) == options_seen(redis.Redis)


def test_a_subclass_of_redis_mixed_in_after_client_is_not_hidden():
    class Prefixing(redis.Redis):
        def get(self, name):
            return super().get("app:" + name)

    class Mixed(redlet.Client, Prefixing):
        pass

    client = Mixed()
    client.set("app:k", "v")
    assert client.get("k") == b"v"


def test_a_response_callback_applies_to_that_client_and_its_pipelines(client):
    client.set_response_callback("GET", lambda reply: reply * 2)
    assert client.get("k") == b"vv"
    assert client.pipeline().get("k").execute() == [b"vv"]
    assert redlet.Client(engine=client.engine).get("k") == b"v"


def test_removing_a_response_callback_gives_the_raw_reply(client):
    del client.response_callbacks["SET"]
    assert client.set("k", "w") == b"OK"


def test_an_instrumented_pipeline_shows_its_command_stack(client, monkeypatch):
    stacks, execute = [], redis.client.Pipeline.execute
    pipe = client.pipeline().get("k")
    monkeypatch.setattr(
        redis.client.Pipeline,
        "execute",
        lambda self, *args: stacks.append(self.command_stack) or execute(self),
    )
    assert pipe.strlen("k").execute() == [b"v", 1]
    assert [[args for args, _ in stack] for stack in stacks] == [[("GET", "k"), ("STRLEN", "k")]]


def test_an_instrumented_pipeline_shows_the_commands_sent_while_watching(client, monkeypatch):
    calls = spy(monkeypatch, redis.client.Pipeline, "immediate_execute_command")
    client.transaction(lambda pipe: pipe.get("k"), "k")
    assert calls == [("WATCH", "k"), ("GET", "k")]


def test_client_can_be_put_in_the_place_of_redis_itself():
    with mock.patch("redis.Redis", redlet.Client):
        assert redis.Redis(host="cache", password=None, max_connections=3).incr("n") == 1


def test_async_instrumentation_mocks_and_callbacks_see_every_command(monkeypatch):
    async def double(reply):
        return reply * 2

    async def main():
        client = redlet.AsyncClient()
        await client.set("k", "v")
        with mock.patch.object(client, "execute_command", return_value="mocked"):
            assert await client.get("k") == "mocked"
        client.set_response_callback("GET", double)
        assert await client.get("k") == b"vv"
        assert await client.pipeline().get("k").execute() == [b"vv"]
        calls = spy(monkeypatch, redis.asyncio.Redis, "execute_command")
        assert await client.strlen("k") == 1
        assert calls == [("STRLEN", "k")]

    asyncio.run(main())


@pytest.mark.parametrize("owner", [redis.commands.core.Script, redlet.client.Script])
def test_a_wrapped_call_of_a_script_is_made_once(client, monkeypatch, owner):
    script = client.register_script("return {KEYS[1], ARGV[1]}")
    script()
    with monkeypatch.context() as patched:
        calls = spy(patched, owner, "__call__")
        assert script(["k"], args=["v"]) == [b"k", b"v"]
    assert (script(**{"".join("keys"): ["k"]}), calls) == ([b"k"], [(["k"],)])


def test_a_subclass_of_script_may_have_its_own_call(client):
    class Loud(redlet.client.Script):
        def __call__(self, *args, **options):
            return super().__call__(*args, **options).upper()

    assert Loud(client, "return ARGV[1]")(args=["v"]) == b"V"


def test_a_property_of_a_script_is_asked(client, monkeypatch):
    script, other = client.register_script("return 1"), client.script_load("return 2")
    assert script() == 1
    monkeypatch.setattr(redis.commands.core.Script, "sha", property(lambda _: other), raising=False)
    assert script() == 2


@pytest.mark.parametrize(("args", "options"), [([[]] * 4, {}), ([[]], {"keys": []}), ([], {"key": []})])
def test_a_script_refuses_arguments_that_have_no_place(client, args, options):
    with pytest.raises(TypeError):
        client.register_script("return 1")(*args, **options)


def test_an_attribute_that_a_hot_loop_replaces_is_followed():
    """Python stores attributes in another way once a line has run often."""
    pools = [redlet.Client().connection_pool for _ in range(2)]
    r = redlet.Client(connection_pool=pools[0])
    for turn in range(200):
        r.connection_pool = pools[turn % 2]
        assert [r.incr("n"), r.incr("n")] == [turn // 2 * 2 + 1, turn // 2 * 2 + 2]
