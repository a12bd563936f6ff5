"""Redlet beside its peers, in one run. `python -m bench --help` lists the sections."""
