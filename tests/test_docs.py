"""Runs the Python in the README and the manual, and follows their links."""

import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def python_blocks(page):
    return re.findall(r"(?ms)^```python\n(.*?)^```", page.read_text(encoding="utf-8"))


@pytest.mark.parametrize("page", list(filter(python_blocks, PAGES)), ids=lambda page: page.name)
def test_the_code_on_a_page_runs(page, tmp_path):
    """A block that starts with a file's name is saved as that file. The rest run as one program."""
    program = []
    for block in python_blocks(page):
        if named := re.match(r"# (\w+\.py)\n", block):
            with (tmp_path / named[1]).open("a", encoding="utf-8") as file:
                file.write(block)
        else:
            program.append(block)
    (tmp_path / "page.py").write_text("\n".join(program), encoding="utf-8")
    commands = [["page.py"], *[["-m", "pytest", "-q"]] * any(tmp_path.glob("test_*.py"))]
    for command in commands:
        run = subprocess.run([sys.executable, *command], cwd=tmp_path, capture_output=True, text=True)
        assert run.returncode == 0, run.stdout + run.stderr


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_on_a_page_lead_somewhere(page):
    prose = re.sub(r"(?ms)^```.*?^```|`[^`\n]*`", "", page.read_text(encoding="utf-8"))
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []
