"""Redlet beside its peers, in one run. `python -m bench --help` lists the sections."""

import os

# numpy is measured on one thread, which must be said before it is imported.
os.environ["OPENBLAS_NUM_THREADS"] = os.environ["VECLIB_MAXIMUM_THREADS"] = "1"
