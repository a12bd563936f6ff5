"""Prints LICENSE-THIRD-PARTY: the notices of everything that is compiled into the wheel."""

import json
import re
import subprocess
from collections import defaultdict
from pathlib import Path


def cargo(*words: str) -> str:
    return subprocess.check_output(["cargo", *words, "--locked", "--features=python"], text=True)


def notices(package: dict[str, str]) -> list[str]:
    """A crate's licence texts; where it offers a choice that includes MIT, only that."""
    folder = Path(package["manifest_path"]).parent
    files = sorted(path for path in folder.iterdir() if re.match("(?i)licen[cs]e|copying", path.name))
    if " AND " not in package["license"]:
        files = [path for path in files if "MIT" in path.name.upper()] or files
    files += sorted(folder.glob("c_src/mimalloc/v3/LICENSE"))
    texts = [path.read_text(encoding="utf-8").strip() for path in files if path.is_file()]
    return texts or [f"Licensed under {package['license']}; see {package['repository']}"]


def main() -> None:
    packages = json.loads(cargo("metadata", "--format-version=1"))["packages"]
    linked = set()
    for target in "x86_64-unknown-linux-gnu", "aarch64-apple-darwin", "x86_64-pc-windows-msvc":
        tree = cargo("tree", "--edges=normal,no-proc-macro", "--prefix=none", f"--target={target}")
        linked |= {line.split()[0] for line in tree.splitlines()} - {"redlet"}
    holders = defaultdict(set)
    for package in packages:
        if package["name"] == "lua-src":
            header = next(Path(package["manifest_path"]).parent.glob("lua-5.1*/lua.h")).read_text()
            notice = header[header.rindex("* Copyright") : header.rindex("\n****")]
            holders[re.sub(r"(?m)^\* ?", "", notice)].add("Lua 5.1")
        for text in notices(package) if package["name"] in linked else []:
            holders[text].add(package["name"])
    print("The redlet wheel contains the following, each under the terms shown.")
    for text, names in sorted(holders.items(), key=lambda item: (sorted(item[1]), item[0])):
        print(f"\n{'=' * 79}\n{', '.join(sorted(names))}\n{'=' * 79}\n\n{text}")


if __name__ == "__main__":
    main()
