"""Times loading and saving beside real Redis: python tests/rdb/timing.py PATH/TO/redis-server"""

import sys
import tempfile
import time
from pathlib import Path

from real_server import started_on

import redlet

DATA = {
    "A million small strings": "redis.call('set', 'key:' .. i, 'value:' .. i)",
    "A million small keys of five types": """local key, kind = 'key:' .. i, i % 5
        if kind == 0 then redis.call('set', key, 'a value of more than twenty-two bytes ' .. i, 'ex', 99999)
        elseif kind == 1 then redis.call('hset', key, 'name', 'user' .. i, 'age', i % 90, 'city', 'Paris')
        elseif kind == 2 then redis.call('rpush', key, 'a', 'b', i, 'd')
        elseif kind == 3 then redis.call('sadd', key, 'x', 'y', i)
        else redis.call('zadd', key, 1, 'a', 2.5, 'b', i, 'c') end""",
    "Four collections of 250,000 elements": """local kind = i % 4
        if kind == 0 then redis.call('hset', 'hash', i, 'v' .. i)
        elseif kind == 1 then redis.call('zadd', 'zset', i * 7 % 1001, 'm' .. i)
        elseif kind == 2 then redis.call('sadd', 'set', 'm' .. i)
        else redis.call('rpush', 'list', 'e' .. i) end""",
}


def cpu_seconds(server):
    used = server.info("cpu")
    return used["used_cpu_sys"] + used["used_cpu_user"]


def one_run(program, path):
    with started_on(program, path) as server:
        real_load = cpu_seconds(server)
        server.save()
        real_save = cpu_seconds(server) - real_load
    start = time.process_time()
    engine = redlet.Engine.load(path)
    loaded = time.process_time()
    engine.save(path.with_name("redlet.rdb"))
    return real_load, loaded - start, real_save, time.process_time() - loaded


if __name__ == "__main__":
    for name, script in DATA.items():
        with tempfile.TemporaryDirectory() as folder:
            dump = Path(folder, "dump.rdb")
            with started_on(sys.argv[1], dump) as filler:
                filler.eval(f"for i = 1, 1000000 do {script} end", 0)
                filler.save()
            runs = [one_run(sys.argv[1], dump) for _ in range(3)]
        print("|", name, *(f"| {min(times):.2f}" for times in zip(*runs, strict=True)), "|")
