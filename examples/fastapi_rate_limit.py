"""A FastAPI rate limit in a Lua script. Run it with `pytest examples/fastapi_rate_limit.py`."""

import redis.asyncio
from fastapi import Depends, FastAPI, HTTPException
from fastapi.testclient import TestClient

store = redis.asyncio.from_url("rediss://limits.invalid")
count_request = store.register_script("""
    local requests = redis.call('incr', KEYS[1])
    redis.call('expire', KEYS[1], 60, 'nx')
    return requests
""")
app = FastAPI()


async def three_a_minute(user: str) -> None:
    if await count_request(keys=[f"requests:{user}"]) > 3:
        raise HTTPException(429)


@app.get("/search", dependencies=[Depends(three_a_minute)])
async def search() -> list[str]:
    return []


def test_the_fourth_request_in_a_minute_is_refused(redlet_patch):
    def status(user):
        return TestClient(app).get("/search", params={"user": user}).status_code

    assert [status("ann") for _ in range(4)] == [200, 200, 200, 429]
    assert status("bob") == 200
    redlet_patch.clock.advance(61)
    assert status("ann") == 200
