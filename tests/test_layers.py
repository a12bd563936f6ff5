"""A folder uses only those below it, as docs/architecture.md lays them out, and nothing goes in a circle."""

import ast
import re
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
SOURCE = ROOT / "src"
PACKAGE = ROOT / "python" / "redlet"

# From the top. The package's other files lie below all of these; a folder has to be listed.
PYTHON_LAYERS = [
    "__main__",
    "_startup",
    "pytest_plugin",
    "fakeredis",
    "__init__",
    "notebook",
    "cli",
    "races",
    "patching",
    "client",
]


def module_of(file, root):
    return tuple(part for part in file.relative_to(root).with_suffix("").parts if part != "mod")


def rust_uses(code, module):
    """The paths from the crate's root that `code` names, `use` groups opened up."""
    code = re.sub(r"//.*|#\[cfg\(test\)\]\nmod tests \{[\s\S]*", "", code)
    for start in re.finditer(r"\b(crate::|(?:super::)+)", code):
        base = () if start[1] == "crate::" else module[: -start[1].count("super")]
        groups, path = [], base
        for token in re.finditer(r"\w+|::|\S", code[start.end() :].partition(";")[0] + ";"):
            if token[0] == "{" and (groups or code[start.end() + token.start() - 1] == ":"):
                groups.append(path)
            elif token[0].isidentifier():
                path += (token[0],)
            elif token[0] != "::":
                yield path
                if token[0] == "}" and groups:
                    groups.pop()
                if not groups:
                    break
                path = groups[-1]


def rust_graph(*folder):
    """For each file or folder directly in `folder`, the others there that it uses."""
    place, depth = SOURCE.joinpath(*folder), len(folder)
    graph = {child.stem: set() for child in place.iterdir() if child.stem not in ("mod", "lib")}
    for file in place.rglob("*.rs"):
        module = module_of(file, SOURCE)
        if len(module) > depth and module[depth] in graph:
            inside = [
                path[depth:] for path in rust_uses(file.read_text("utf-8"), module) if path[:depth] == folder
            ]
            graph[module[depth]] |= {path[0] for path in inside if path} & graph.keys() - {module[depth]}
    return graph


def python_imports(node, package, *, for_types):
    """The modules that are imported anywhere in `node`, inside functions too."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        parent = package[: len(package) - node.level + 1] if node.level else ()
        yield from (".".join(filter(None, [*parent, node.module, alias.name])) for alias in node.names)
    elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
        yield from (name.value for name in node.args if isinstance(name, ast.Constant))
    elif for_types or not (isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING"):
        for child in ast.iter_child_nodes(node):
            yield from python_imports(child, package, for_types=for_types)


def python_graph(*, for_types):
    """For each of the package's modules, those that it imports."""
    files = {module_of(file, PACKAGE): file for file in [*PACKAGE.rglob("*.py"), *PACKAGE.rglob("*.pyi")]}

    def resolve(name):
        path = tuple(name.split(".")[1:])
        return next(
            found
            for found in (path, (*path, "__init__"), path[:-1], (*path[:-1], "__init__"))
            if found in files
        )

    return {
        module: {
            resolve(name)
            for name in python_imports(
                ast.parse(file.read_bytes()), ("redlet", *module[:-1]), for_types=for_types
            )
            if name.split(".")[0] == "redlet" and file.suffix == ".py"
        }
        - {module}
        for module, file in files.items()
    }


def upward(graph, layers):
    place = {name: depth for depth, name in enumerate(layers)}
    bottom = len(layers)
    uses = [(user, used) for user in graph for used in sorted(graph[user])]
    return [f"{user} uses {used}" for user, used in uses if place.get(used, bottom) < place.get(user, bottom)]


def circle(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1]
    return None


@pytest.mark.parametrize("listing", ["lib.rs", "dispatch/mod.rs"])
def test_rust_uses_only_what_is_listed_below_it(listing):
    layers = re.findall(r"^(?:pub )?mod (\w+);", (SOURCE / listing).read_text("utf-8"), re.MULTILINE)
    graph = rust_graph(*Path(listing).parent.parts)
    assert sorted(graph) == sorted(layers)
    assert upward(graph, layers) == []


@pytest.mark.parametrize("folder", ["commands", "modules"])
def test_families_and_modules_make_no_circle(folder):
    assert circle(rust_graph(folder)) is None


def test_python_uses_only_the_folders_below_it():
    graph = {}
    for module, imported in python_graph(for_types=True).items():
        assert len(module) == 1 or module[0] in PYTHON_LAYERS
        graph.setdefault(module[0], set()).update({other[0] for other in imported} - {module[0]})
    assert upward(graph, PYTHON_LAYERS) == []
    assert circle(graph) is None


def test_python_imports_make_no_circle():
    assert circle(python_graph(for_types=False)) is None


def test_every_way_of_naming_a_layer_is_seen():
    rust = "use crate::{a::{B, c::D}, e};\nfn f() { if super::super::g::h { crate::i::j(); } } // crate::k"
    assert {path[0] for path in rust_uses(rust, ("x", "y")) if path} == {"a", "e", "g", "i"}
    python = "import redlet.a\ndef f():\n from .. import b\n import_module('redlet.c')"
    found = python_imports(ast.parse(python), ("redlet", "x"), for_types=False)
    assert list(found) == ["redlet.a", "redlet.b", "redlet.c"]
    assert upward({"low": {"high"}, "high": {"low"}}, ["high"]) == ["low uses high"]
    assert circle({"one": {"other"}, "other": {"one"}})
