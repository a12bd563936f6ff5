"""Ordinary and odd calls of redis-py's methods, written as they follow `r.`, to be run in order."""

import datetime
import decimal
import enum
import math
import os
import sys
import warnings

import redis


class Colour(str, enum.Enum):
    RED = "red"


class Level(enum.IntEnum):
    LOW = 1


class Shouting(str):
    def encode(self, *args):
        return self.upper().encode(*args)


NAMES = {
    "Colour": Colour,
    "Decimal": decimal.Decimal,
    "Level": Level,
    "PAYLOAD": bytes.fromhex("0001760e00e35316cd4a0b9ebf"),
    "Shouting": Shouting,
    "far": datetime.datetime(2100, 1, 1, tzinfo=datetime.timezone.utc),
    "hour": datetime.timedelta(hours=1),
    "inf": math.inf,
    "nan": math.nan,
}

# At least one plain call for each shortcut. None of them fails.
ORDINARY = r"""
    ping(); dbsize(); set('s', 'text'); get('s'); scan(); scan(0, 'zz*')
    get('none'); get(name='s'); set(b'n', 10); set('f', 1.5)
    set('é', 'ü€'); get('é'); set('e', ''); get('e'); set('s', 'x', nx=True); set('s', 'y', xx=True)
    set('t', 'v', ex=3600); set('t', 'v', px=3600000, nx=True); set('t', 'v', xx=True, keepttl=True)
    set('t', 'v', None, None, False, False); set(value='v', name='t', ex=3600); ttl('none'); pttl('s')
    persist('t'); persist('t'); expire('t', 3600); pexpire('t', 3600000); expire('none', 1)
    expireat('t', 4102444800); pexpireat('t', 4102444800000); type('s'); rename('t', 'u'); touch('u', 'none')
    exists('s', 's', 'none'); delete('u', 'none')
    unlink('e'); setex('t', 3600, 'v'); psetex('t', 3600000, 'v')
    setnx('t', 'w'); getset('t', 'w'); getdel('t'); mset({'a': 1, b'b': 2.5}); mget('a', 'b', 'none')
    mget(['a', 'b']); mget(('a',), 'b'); mget(keys=['a']); incr('n'); incr('n', 5); incrby('n', amount=-2)
    decr('n'); decrby('n', 3); append('s', 'z'); strlen('s'); getrange('s', 0, 0); getbit('s', 1)
    hset('h', 'a', 1); hset('h', mapping={'b': 2, 'c': 'é'}); hset(name='h', key='a', value=3); hget('h', 'a')
    hsetnx('h', 'a', 1); hmget('h', ['a', 'none']); hmget('h', 'a', 'b'); hgetall('h'); hgetall('none')
    hexists('h', 'a'); hincrby('h', 'a'); hincrby('h', 'a', 4)
    hkeys('h'); hvals('h'); hlen('h'); hdel('h', 'c')
    rpush('l', 1, 2, 3, 4, 5, 6, 7, 8, 9, 10); lpush('l', 0); lpop('l'); lpop('l', 2); rpop('l', count=None)
    rpop('none', 2); lpop('l', 0); llen('l'); lrange('l', 0, -1); lindex('l', 1); lrem('l', 0, 4)
    lset('l', 0, 'x'); ltrim('l', 0, 3); rpoplpush('l', 'l2')
    sadd('set', 1, 2, 3); srem('set', 3); smembers('set'); smembers('none'); sismember('set', 1); scard('set')
    sinter('set', 'none'); sunion(['set', 'none']); sdiff('set')
    sadd('one', 'x'); spop('one'); spop('one', 1)
    zadd('z', {'a': 1, 'b': 2.5, 'c': inf, 'd': -inf, 'e': 1e300, 'f': 1e-7, 'g': 0.1})
    zadd('z', {'a': 2}, xx=True, ch=True); zadd('z', mapping={'a': 3}, nx=True); zscore('z', 'c')
    zscore('z', 'none'); zincrby('z', 0.2, 'g'); zcard('z'); zcount('z', '-inf', '(2.5'); zrange('z', 0, -1)
    zrange('z', 0, -1, withscores=True); zrange('none', 0, -1, False, True); zrevrange('z', 0, 1)
    zrevrange('z', 0, -1, withscores=True); zrangebyscore('z', -inf, inf, withscores=True)
    zrangebyscore('z', 0, 3, start=1, num=2); zrevrangebyscore('z', 3, 0, 0, 2, True)
    zremrangebyscore('z', 1e299, 1e301); zremrangebyrank('z', 0, 0); zrem('z', 'f', 'none')
    zrank('z', 'a'); zrank('z', 'none'); zrevrank('z', value='c')
    xadd('x', {'a': 1}, '1-1'); xadd('x', {'b': 2}, id='2-*'); xlen('x'); pfadd('p', 1, 2); pfcount('p')
    publish('nobody', 'hello'); eval('return {1, KEYS[1], {ARGV[1]}, false}', 1, 'k', 2.5)
    scan(match='set', count=999); sort('set')
    sort('l', by='no', desc=True, alpha=True); dump('a'); dump('none'); restore('r', 0, PAYLOAD)
    restore('r', 9999, PAYLOAD, replace=True); setbit('bits', 9, 1); setbit('bits', 9, True)
    setbit('bits', 3, 0); setbit('bits', 4, '0'); setrange('s', 1, 'é'); incrbyfloat('f', 0.25)
    incrbyfloat('f', amount=2); lcs('s', 'é'); hexpire('h', 999, 'a', 'none'); rpush('q', 1, 2, 3, 4, 5, 6, 7)
    lmove('q', 'q'); lmove('q', 'l2', dest='LEFT'); lmove('q', 'q', 'RIGHT', 'LEFT'); blmove('q', 'q', 1)
    blmove('q', 'l2', 0.5, src='RIGHT'); blpop('q'); blpop(['none', 'q'], 1); brpop('q', 2)
    brpop(('q',), timeout=None); smismember('set', [1, 9]); smove('set', 'one', 9)
    xadd('y', {'a': 1}, '1', 5); xadd('y', {'a': 2}, '2', maxlen=2, approximate=False); xrange('y')
    xadd('y', {'a': 3}, '3', 9, None); xrange('y', '3', count=1); xrevrange('y')
    xrevrange('y', min='3', count=2); xack('y', 'none', '1'); xdel('y', '2'); arset('array', 3, 'a', 'b')
    arget('array', 4); geosearch('none', 'm', radius=5)
    geosearch('none', None, 2.5, 0, 'km', 1.5, sort='DESC', count=2)
    eval('return 1', 0); evalsha('e0e1f9fabfc9d4800c877a703b823ac0578ff8db', 0)
"""

# The last makes a callback raise, after which some releases of redis-py misread a connection's replies.
ODD = r"""
    get(None); get(); get('s', 's'); get('s', name='s'); get(key='s'); get(['s']); get('h'); incr('s')
    set('o', None); set('o', True); set('o', [1]); set('o', Decimal(1)); set('o', '\ud800'); get('o')
    set('o', Colour.RED); get('o'); set(Colour.RED, Level.LOW)
    get('red'); set('o', Shouting('quiet')); get('o')
    set('o', bytearray(b'ab')); get('o'); set('o', memoryview(b'cd')); get('o'); set('o', 2**70); get('o')
    set('o', -0.0); get('o'); set('o', nan); get('o'); set('o', 1e16); get('o'); set('o', -2**63); get('o')
    set('o', 'v', ex=hour); set('o', 'v', px=hour); set('o', 'v', ex='3600'); set('o', 'v', ex=1.5)
    set('o', 'v', ex=0); set('o', 'v', ex=-1); set('o', 'v', ex=True, px=1); set('o', 'v', nx=1)
    set('o', 'v', nx=True, xx=True); set('o', 'v', ex=9, keepttl=True); set('o', 'w', get=True)
    set('o', 'v', exat=far); expireat('o', far); expiretime('o'); expire('o', hour); expire('o', 9, gt=True)
    expire('o', None); expire('o', 1.5); setex('o', hour, 'v')
    incr('n', None); incr('n', 1.5); incr('n', 2**63)
    mget([]); mget(['a'], None); mget({'a'}); mget(iter('ab')); mget(1); mset({}); mset({'a': None}); mset([])
    delete(); exists(); hset('h'); hset('h', mapping={}); hset('h', 'k'); hset('h', 'k', 1, {'m': 2})
    hset('h', items=['i', 1]); hset('h', None, 'v'); hset('h', 0, 0); hmget('h', []); hdel('h'); hgetall('s')
    lpush('l'); lpop('l', -1); lset('l', 99, 'x')
    lrange('l', None, 1); sadd('set'); sinter([]); spop('one', 0)
    zadd('z', {}); zadd('z', {'a': nan})
    zadd('z', {'a': 1}, nx=True, xx=True); zadd('z', {'a': 1}, incr=True)
    zadd('z', {'a': '7'}, gt=True); zadd('z', [('a', 1)])
    zincrby('z', -inf, 'c'); zrange('z', 0, 1, desc=True)
    zrange('z', 0, 1, withscores=1); zrange('z', 0, 1, withscores=None); zrange('z', 0, 3, byscore=True)
    zrange('z', 0, 1, withscores=True, score_cast_func=str); zrangebyscore('z', 0, 3, start=1)
    zrangebyscore('z', 0, 3, None, 1); zrank('z', 'a', withscore=True); zmscore('z', ['a', 'none'])
    zpopmin('z'); zpopmax('z', 2)
    xadd('x', {}); xadd('x', {'a': 1}, None); xadd('x', {'a': 1}, '3', maxlen=9)
    xrange('none'); xrevrange('x', count=1)
    xrange('x'); xread({'x': 0}); xread({'x': '$'}, block=1); blpop('l2', 1); blpop('none', 0.01)
    incrbyfloat('f', 0.5); incrbyfloat('f', 0.25); hincrbyfloat('h', 'f', 1e20); config_get('maxmemory')
    set('raw', b'\xff\xfe'); get('raw'); mget('raw', 'a'); strlen('raw'); dump('raw'); object('encoding', 'n')
    eval('return redis.error_reply("MY own")', 0); eval('return {1, {err = "ERR inner"}}', 0); evalsha('0', 0)
    eval('return {err = "NOSCRIPT x"}', 0); eval('return {ok = "FINE"}', 0); eval('return {double = 0.5}', 0)
    eval('redis.setresp(3) return true', 0)
    eval('return {map = {a = 1}}', 0); eval('return {set = {a = 1}}', 0)
    eval('return {big_number = "123456789012345678901234567890"}', 0); fcall('none', 0)
    eval('return {verbatim_string = {format = "txt", string = "hi"}}', 0)
    eval('local t = {} for i = 1, 50 do t = {t} end return t', 0)
    execute_command('get', 's'); execute_command('SeT', 'o', 1); execute_command(b'SET', 'o', 1)
    execute_command('SET o', 2); execute_command('object  encoding', 'o'); execute_command('NOPE', 1)
    execute_command('GET'); execute_command('PING', 'x')
    execute_command('ZRANGE', 'z', 0, 0, 'WITHSCORES'); scan(match='s', count=1000); sort('set', desc=True)
    scan(None); scan(0, 'o', 99, 'set'); scan(count=0); sort('set', 0, 1); sort('set', 0)
    sort('set', store='sorted'); sort('set', get=['#', '#'], groups=True); sort('set', desc=1)
    restore('r', 0, PAYLOAD); restore('r', 0, b'', 1); setbit('bits', 1, None); setbit('bits', 1, [])
    setbit('bits', 1, 0.0); incrbyfloat('f'); incrbyfloat('f', None); lcs('s', 's', len=True)
    lcs('s', 's', idx=True); hexpire('h', hour, 'a'); hexpire('h', 9); hexpire('h', 99, 'a', gt=True)
    lmove('l', 'l', None); lmove('l', 'l', 'UP'); blmove('none', 'l', 0.01); blpop([], 1)
    brpop(b'none', 0.01); xadd('y', {'a': 1}, '7', -1); xadd('y', {'a': 1}, '7', '1')
    xadd('y', {'a': 1}, '7', True); xrange('y', None); xadd('y', {'a': 1}, '8', 0, 0); xrange('y', count=0)
    geoadd('g', [2, 48, 'a', 2.01, 48, 'b', 2.02, 48, 0])
    geosearch('g', 'b', radius=9, unit='km', sort='ASC', count=1); geosearch('g', 0, radius=1)
    geosearch('g', 'a'); geosearch('g', 'a', radius=0); geosearch('g', 'a', radius=9, unit='KM', sort='asc')
    geosearch('g', radius=1); geosearch('g', 'a', 2, 48, radius=1); geosearch('g', longitude=2, radius=1)
    geosearch('g', 'a', radius=1, count=0); geosearch('g', None, 2, 48, 'mi', 1, sort='DESC', withdist=True)
    geosearch('g', 'a', unit=None, radius=1)
    execute_command('EXPIRE', 'o', 99, unknown=1)
"""


def split(calls):
    """Those that the installed redis-py has."""
    each = (call.strip() for line in calls.strip().splitlines() for call in line.split("; "))
    return [call for call in each if hasattr(redis.Redis, call.partition("(")[0])]


def make(receiver, call):
    return eval("r." + call, {**NAMES, "r": receiver})


def typed(value):
    """A form that is equal only for values of the same types throughout."""
    if isinstance(value, Exception):
        return type(value), str(value)
    if isinstance(value, dict):
        return type(value), [(typed(key), typed(item)) for key, item in value.items()]
    if isinstance(value, list | tuple):
        return type(value), [typed(item) for item in value]
    return type(value), sorted(value) if isinstance(value, set) else repr(value)


def outcome(action):
    """What `action` returns or raises, and the warnings that it gives."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        # The collector may come upon what another test left open.
        warnings.simplefilter("ignore", ResourceWarning)
        try:
            result = action()
        except Exception as error:
            result = error
    return typed(result), [str(warning.message) for warning in caught]


def redis_py_functions_called_by(action):
    called = []

    def note(frame, event, _):
        if event == "call" and frame.f_code.co_filename.startswith(os.path.dirname(redis.__file__) + os.sep):
            called.append(frame.f_code.co_name)

    action()
    sys.setprofile(note)
    try:
        action()
    finally:
        sys.setprofile(None)
    return called
