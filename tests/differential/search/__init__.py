"""Compares search with the real module's, on generated schemas, documents and queries.

    python -m differential.search REAL_PORT REDLET_PORT --count 100000

Both servers are wiped. The real one needs the search and JSON modules.
"""
