"""Commands that are awaited together each need a connection, as on a real server."""

import asyncio

import pytest
import redis
import redis.asyncio

import redlet


@pytest.fixture(params=["AsyncClient", "patched", "real Redis"])
def client_with(request):
    if request.param == "AsyncClient":
        return redlet.AsyncClient
    if request.param == "patched":
        request.getfixturevalue("redlet_patch")
        return lambda **options: redis.asyncio.Redis(host="cache.invalid", **options)
    if redis.VERSION < (8,):
        pytest.skip("older pools wait for the server under a lock, so how many they refuse depends on timing")
    url = request.getfixturevalue("real_redis_url")
    return lambda **options: redis.asyncio.Redis.from_url(url, **options)


def count(client):
    return client.incr("n")


def count_in_transaction(client):
    return client.pipeline().incr("n").execute()


def refusals(client, send, at_once):
    """How many fail in each of two rounds. In the second the pool's connections are ready."""

    async def main():
        async with client:
            await client.ping()
            rounds = [
                await asyncio.gather(*(send(client) for _ in range(at_once)), return_exceptions=True)
                for _ in range(2)
            ]
            refused = [sum(isinstance(result, redis.ConnectionError) for result in each) for each in rounds]
            assert int(await client.get("n")) == 2 * at_once - sum(refused)
            return refused

    return asyncio.run(main())


@pytest.mark.parametrize("send", [count, count_in_transaction])
@pytest.mark.parametrize(("at_once", "refused"), [(3, 0), (5, 2)])
def test_more_commands_than_max_connections_are_refused(client_with, send, at_once, refused):
    # Older pools connect under a lock, so on Redis too the first commands may be done before the last begin.
    least = refused if redis.VERSION >= (7,) else 0
    assert all(least <= each <= refused for each in refusals(client_with(max_connections=3), send, at_once))


@pytest.mark.parametrize("send", [count, count_in_transaction])
def test_the_default_size_of_the_pool_counts_too(client_with, send):
    refused = max(120 - redis.asyncio.ConnectionPool().max_connections, 0)
    assert refusals(client_with(), send, 120) == [refused] * 2


def test_a_single_connection_is_shared():
    assert refusals(redlet.AsyncClient(single_connection_client=True, max_connections=1), count, 5) == [0, 0]


def test_a_blocking_pool_waits():
    pool = redis.asyncio.BlockingConnectionPool(
        connection_class=redlet.AsyncConnection, engine=redlet.Engine(), max_connections=2
    )
    assert refusals(redlet.AsyncClient(connection_pool=pool), count, 5) == [0, 0]
