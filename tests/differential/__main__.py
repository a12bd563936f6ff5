"""The command line."""

import argparse
import sys
from itertools import islice

from . import __doc__ as description
from .cluster import ClusterTester
from .compare import spelled
from .tester import Tester
from .wire import show


def names(text):
    return text.lower().split(",")


def main():
    parser = argparse.ArgumentParser(
        "differential", description=description, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("real_port", type=int)
    parser.add_argument("redlet_port", type=int)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--count", type=int, default=20_000, help="commands to compare")
    parser.add_argument(
        "--only", type=names, default=[], help="groups or commands, as in hash,sorted-set,sort"
    )
    parser.add_argument("--skip", type=names, default=[], help="groups or commands to leave out")
    parser.add_argument(
        "--modules", action="store_true", help="insist that both servers list the same modules"
    )
    parser.add_argument("--cluster", action="store_true", help="each port is that of a cluster's node")
    parser.add_argument("--differences", type=int, default=10, help="stop after this many")
    parser.add_argument("--counts", action="store_true", help="show each command's successes and errors")
    options = parser.parse_args()
    try:
        kind = ClusterTester if options.cluster else Tester
        tester = kind(options.real_port, options.redlet_port, options.only, options.skip)
    except (ValueError, OSError) as error:
        parser.error(str(error))

    if options.modules and (unshared := tester.module_differences()):
        print("# only one of the servers has:", *unshared, sep="\n#   ")
        return 1
    found = 0
    try:
        for text in islice(tester.run(options.seed, options.count), options.differences):
            found += 1
            print(text, end="\n\n", flush=True)
        tester.close()
    except ConnectionError as error:
        steps = (f"{step.connection}> {' '.join(map(spelled, step.words))}" for step in tester.case.steps)
        print(*steps, f"# {error}, in or just before {tester.case_name} (above)", sep="\n")
        return 1
    drawn = sorted({name for group in tester.focus for name in tester.names_by_group[group]})
    for name in drawn if options.counts else []:
        print(f"# {name:28}{tester.successes[name]:8} succeeded{tester.errors[name]:8} refused")
    for case_name, (_, name, want, got) in tester.unrepeated[: options.differences]:
        print(f"# did not repeat ({case_name}): {name} want {show(want)[:150]} got {show(got)[:150]}")
    for label, listed in [
        ("missing", tester.missing),
        ("never succeeded", [name for name in drawn if not tester.successes[name]]),
    ]:
        if listed:
            print(f"# {label}: {' '.join(listed)}")
    print(
        f"# {tester.sent} commands of {len(drawn)} kinds, {tester.errors.total()} refused; "
        f"{tester.seen.total()} differences ({found} shown), {len(tester.unrepeated)} that did not repeat"
    )
    return 1 if found or tester.missing else 0


if __name__ == "__main__":
    sys.exit(main())
