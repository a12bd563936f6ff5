"""The command line."""

import argparse
import sys
from collections import Counter

from differential.compare import spelled
from differential.wire import show

from . import __doc__ as description
from .queries import KINDS
from .tester import QUERIES_PER_CASE, differences


def main():
    parser = argparse.ArgumentParser(
        "differential.search", description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("ports", type=int, nargs=2, help="the real server's, then redlet's")
    parser.add_argument("--seed", type=int, default=1, help="of the first case")
    parser.add_argument("--count", type=int, default=10_000, help="queries to compare")
    parser.add_argument("--only", nargs="+", choices=KINDS, default=list(KINDS))
    parser.add_argument(
        "--differences", type=int, default=5, help="show this many of each kind, the shortest"
    )
    parser.add_argument("--setup", action="store_true", help="show the writes before each difference too")
    options = parser.parse_args()
    seeds, tally = range(options.seed, options.seed + options.count // QUERIES_PER_CASE), Counter()
    found, kinds = list(differences(options.ports, seeds, options.only, tally)), Counter()
    for difference in sorted(found, key=lambda difference: len(str(difference[3:6]))):
        kinds[difference.kind] += 1
        if kinds[difference.kind] <= options.differences:
            print(f"== case {difference.seed}" + ": Redis gives both replies" * difference.is_chance)
            for command in [*difference.setup * options.setup, difference.command]:
                print(">", *map(spelled, command))
            print(show(difference.want), "# got " + show(difference.got), "", sep="\n")
    by_chance = sum(difference.is_chance for difference in found)
    print(f"# compared {dict(tally)}\n# {len(found)} differences {dict(kinds)}")
    print(f"# in {by_chance} of them Redis gave redlet's reply too when it was asked again")
    return 1 if len(found) > by_chance else 0


if __name__ == "__main__":
    sys.exit(main())
