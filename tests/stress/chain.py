"""The bank's kind of work in the modules' types: each branch of a chain keeps its books in all of them.

A branch's keys share a slot, and a transfer takes effect once however often it is sent, so a cluster will do.
"""

import json

from stress import bank

BRANCHES = [f"{{branch{number}}}" for number in range(6)]
ACCOUNTS, BALANCE = 3, 1000
BOOKS = ["done", "bloom", "cuckoo", "sketch", "digest", "series", "vectors"]

NAMES = "local done, bloom, cuckoo, sketch, digest, series, vectors = unpack(KEYS)"
TRANSFER = f"""{NAMES}
    local name, source, target, amount = ARGV[1], KEYS[8 + ARGV[2]], KEYS[8 + ARGV[3]], ARGV[4]
    if redis.call('sadd', done, name) == 0 then return end
    local number = redis.call('scard', done)
    redis.call('json.numincrby', source, '$.balance', -amount)
    redis.call('bf.add', bloom, name)
    redis.call('cf.add', cuckoo, name)
    redis.call('cms.incrby', sketch, 'transfers', 1)
    for _ = 1, ARGV[5] do end
    redis.call('tdigest.add', digest, amount)
    redis.call('ts.add', series, number, amount)
    redis.call('vadd', vectors, 'values', 2, amount, number, name)
    redis.call('json.numincrby', target, '$.balance', amount)
    redis.call('json.set', target, '$.last', cjson.encode(name))
"""
AUDIT = f"""{NAMES}
    local function field(reply, name)
        for at = 1, #reply, 2 do
            if reply[at].ok == name then return reply[at + 1] end
        end
    end
    local total = 0
    for at = 8, #KEYS do total = total + redis.call('json.get', KEYS[at], '.balance') end
    return {{
        total,
        redis.call('scard', done),
        field(redis.call('cf.info', cuckoo), 'Number of items inserted'),
        redis.call('cms.query', sketch, 'transfers')[1],
        field(redis.call('tdigest.info', digest), 'Observations'),
        field(redis.call('ts.info', series), 'totalSamples'),
        redis.call('vcard', vectors),
    }}
"""


def accounts(branch):
    return [f"account:{branch}:{number}" for number in range(ACCOUNTS)]


def keys(branch):
    return [f"{book}:{branch}" for book in BOOKS] + accounts(branch)


def on_branch(r, script, branch, *arguments):
    return r.eval(script, len(keys(branch)), *keys(branch), *arguments)


def count_of_transfers(audit):
    total, count, *other_counts = audit
    assert (total, other_counts) == (ACCOUNTS * BALANCE, [count] * 5)
    return count


def search(r, query):
    options = ["RETURN", 1, "balance", "LIMIT", 0, 100, "TIMEOUT", 0]
    return r.execute_command("FT.SEARCH", "accounts", query, *options)


def balances(found):
    if isinstance(found, dict):
        return [int(result[b"extra_attributes"][b"balance"]) for result in found[b"results"]]
    return [int(balance) for _, balance in found[2::2]]


class Worker(bank.Worker):
    def jobs(self):
        return [self.transfer, self.transfer, self.look_up, self.audit, self.audit_by_index]

    def transfer(self, r, pipe):
        branch, name = self.rng.choice(BRANCHES), next(self.items)
        source, target = self.rng.sample(range(ACCOUNTS), 2)
        delay = 200_000 if self.rng.random() < 0.03 else 0
        yield on_branch(r, TRANSFER, branch, name, source, target, self.rng.randrange(100), delay)
        self.ledger.transfers.append((branch, name))

    def look_up(self, r, pipe):
        for branch, name in self.ledger.transfers[-1:]:
            assert (yield r.execute_command("BF.EXISTS", f"bloom:{branch}", name))
            assert (yield r.execute_command("CF.EXISTS", f"cuckoo:{branch}", name))

    def audit(self, r, pipe):
        count_of_transfers((yield on_branch(r, AUDIT, self.rng.choice(BRANCHES))))

    def audit_by_index(self, r, pipe):
        found = balances((yield search(r, self.some_branch())))
        assert (len(found), sum(found)) == (ACCOUNTS, ACCOUNTS * BALANCE)

    def some_branch(self):
        return f"@branch:{{{self.rng.randrange(len(BRANCHES))}}}"


class ClusterWorker(Worker):
    def audit_by_index(self, r, pipe):
        """Shards are read in turn, so a document that is on its way can be missed."""
        assert len(balances((yield search(r, self.some_branch())))) <= ACCOUNTS


def open_accounts(r):
    schema = "$.branch AS branch TAG $.balance AS balance NUMERIC SORTABLE"
    r.execute_command("FT.CREATE", *f"accounts ON JSON PREFIX 1 account: SCHEMA {schema}".split())
    for number, branch in enumerate(BRANCHES):
        for account in accounts(branch):
            r.execute_command(
                "JSON.SET", account, "$", json.dumps({"branch": str(number), "balance": BALANCE})
            )
        r.execute_command("CMS.INITBYDIM", f"sketch:{branch}", 10, 2)
        r.execute_command("TDIGEST.CREATE", f"digest:{branch}")
        # It makes the other keys. A slot that is moving refuses a script whose keys are not all there.
        on_branch(r, TRANSFER, branch, "opening", 0, 1, 0, 0)


def check(r, ledgers, replies_were_lost):
    told = {entry for ledger in ledgers for entry in ledger.transfers}
    happened, stored = set(), []
    for branch in BRANCHES:
        names = r.smembers(f"done:{branch}")
        assert count_of_transfers(on_branch(r, AUDIT, branch)) == len(names)
        assert all(r.execute_command("BF.MEXISTS", f"bloom:{branch}", *names))
        happened |= {(branch, name) for name in names - {b"opening"}}
        stored += [int(r.execute_command("JSON.GET", key, ".balance")) for key in accounts(branch)]
    assert told and told <= happened, "none, or told of one that did not happen"
    assert replies_were_lost or told == happened, "one was lost"
    assert sorted(balances(search(r, "@balance:[-inf +inf]"))) == sorted(stored)
