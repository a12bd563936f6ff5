"""Sends the same seeded commands to real Redis and to redlet, and shrinks any difference.

    cd tests && python -m differential REAL_PORT REDLET_PORT --count 20000 --only hash,list

A module's commands are sent if the real server has that module; `--modules` insists that it has them all.
Both servers are on loopback, and both are wiped. `families` says how to teach it better arguments;
`unrepeatable` and `limits` list all that is compared loosely or never sent.
"""
