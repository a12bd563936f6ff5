"""The notebooks in examples/, run in a real kernel."""

from pathlib import Path

import nbformat
import pytest
from nbclient import NotebookClient

EXAMPLES = Path(__file__).parents[2] / "examples"


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Runs a notebook, and returns a way to find the output of the cell that holds some text."""
    for folder in "IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR":
        monkeypatch.setenv(folder, str(tmp_path))

    def run(name):
        notebook = nbformat.read(EXAMPLES / name, as_version=4)
        NotebookClient(notebook, timeout=100, resources={"metadata": {"path": tmp_path}}).execute()
        cells = [cell for cell in notebook.cells if cell.cell_type == "code"]
        assert [output for cell in cells for output in cell.outputs if output.get("name") == "stderr"] == []

        def output_of(source, form="text/plain"):
            cell = [cell for cell in cells if source in cell.source][-1]
            return "\n".join(output.get("text") or output.data[form] for output in cell.outputs)

        return output_of

    return run


@pytest.mark.parametrize("path", sorted(EXAMPLES.glob("*.ipynb")), ids=lambda path: path.name)
def test_notebooks_are_valid_and_stored_without_outputs(path):
    notebook = nbformat.read(path, as_version=4)
    nbformat.validate(notebook)
    assert not any(cell.get("outputs") for cell in notebook.cells)


def test_the_tour_shows_what_its_text_says(run):
    output_of = run("tour.ipynb")
    assert output_of("INCRBY bob 30").endswith("1) (integer) 70\n2) (integer) 30")
    assert "1) (integer) 60\n2) (error) WRONGTYPE" in output_of("LPUSH bob")
    assert "EXECABORT" in output_of("GET alice")
    assert output_of("EXEC\nGET stock").endswith('(nil)\nredis> GET stock\n"0"')
    assert output_of("def buy") == "[True, True, False]"
    assert output_of("SOLDOUT").startswith("(integer) 3")
    assert "Write KEYS, not keys" in output_of("keys[2]")
    assert "(integer) 1\nredis> SCRIPT FLUSH" in output_of("SCRIPT FLUSH")
    assert output_of("visits").count("SCRIPT LOAD") == 1
    assert output_of("%%lua lock").endswith("It changed no key")
    assert output_of("LPOS").endswith("ada, grace")
    assert output_of("cjson").startswith("(integer) 42")
    assert output_of("allowed") == "[1, 1, 1, 0, 0, 1, 1]"
    assert "↳ INCRBY alice 90" in output_of("with_script")
    assert '<td class="key">rate:ada</td>' in output_of("r.engine", "text/html")


def test_the_race_is_found_and_then_fixed(run):
    output_of = run("race.ipynb")
    assert output_of("race = error", "text/html").count("GET stock → &quot;1&quot;") == 2
    assert "sold 2 of 1" in output_of("race = error")
    assert "line 6: r.decr(&quot;stock&quot;)" in output_of("race = error", "text/html")
    assert output_of("as again").startswith("It fails again")
    assert output_of("def buy_in_a_transaction").count("EXEC") == 2
    for fix in "def buy_with_watch", "def buy_with_script":
        assert output_of(fix).startswith("no race in")
        assert output_of(fix).endswith("cover every order")
    assert "one after another" in output_of("unserializable = error")
    assert "(crashes)" in output_of("crash = error")
    assert output_of("report.assumptions").startswith("(True,")
