import functools

import pytest
import redis
import redis.asyncio
from support import programs

import redlet

WAYS = ["Client", "patched", "real Redis"]


def real_port(request):
    return redis.connection.parse_url(request.getfixturevalue("real_redis_url"))["port"]


@pytest.fixture(params=WAYS)
def clients(request):
    """Makers of sync and asyncio clients of one empty server, in each way that there is to reach one."""
    if request.param == "Client":
        kinds, where = (redlet.Client, redlet.AsyncClient), {"engine": redlet.Engine()}
        yield [functools.partial(kind, **where) for kind in kinds]
        return
    is_patched = request.param == "patched"
    where = {"host": "127.0.0.1", "port": 0 if is_patched else real_port(request)}
    patch = redlet.patch()
    if is_patched:
        patch.start()
    yield [functools.partial(kind, **where) for kind in (redis.Redis, redis.asyncio.Redis)]
    patch.stop()


@pytest.fixture
def sync(clients):
    return clients[0]


@pytest.fixture
def awaited(clients):
    return clients[1]


@pytest.fixture(params=WAYS)
def with_clients(request, tmp_path):
    """Runs a program in which `Sync(...)` and `Async(...)` are those makers."""
    given = {"Client": programs.OWN_CLIENTS, "patched": "redlet.patch().start()" + programs.stock_clients(0)}
    made = given.get(request.param) or programs.stock_clients(real_port(request))
    return functools.partial(programs.run, tmp_path, given=made)


@pytest.fixture
def program(tmp_path):
    return functools.partial(programs.run, tmp_path)
