"""What import-linter cannot hold: folders, names of classes, asv's names, and dependencies."""

import ast
import importlib.metadata
import inspect
import pkgutil
import re
import sys
from collections import Counter

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from cuda_overhead.asv_plugin.replacements import PRIVATE_NAMES, Replaced
from cuda_overhead.system.extras import EXTRAS
from tests.helpers import ROOT

PACKAGE = ROOT / "cuda_overhead"
LAYERS = ("worker", "model", "analysis", "measure", "app", "render")
TOPICS = {"suite", "work", "timing", "causes", "compare", "history", "user_code"}
NOT_ASVS = {"_exit"}


def nodes(path):
    return list(ast.walk(ast.parse(path.read_text())))


def test_the_only_loose_modules_are_the_entry_points_and_suite():
    assert {path.stem for path in PACKAGE.glob("*.py")} == {"__init__", "__main__", "cli", "suite"}


def test_a_layer_has_folders_only_for_topics_and_each_says_what_it_is_for():
    folders = [path.parent for layer in LAYERS for path in PACKAGE.glob(f"{layer}/*/__init__.py")]
    topics = [folder for folder in folders if folder != PACKAGE / "worker/placement"]
    assert {folder.name for folder in topics} == TOPICS
    assert all(ast.get_docstring(nodes(folder / "__init__.py")[0]) for folder in folders)


def test_no_public_class_name_is_defined_twice():
    files = [*PACKAGE.rglob("*.py"), *ROOT.glob("cbaseline/*.py")]
    classes = (node for file in files for node in nodes(file) if isinstance(node, ast.ClassDef))
    names = Counter(node.name for node in classes if not node.name.startswith("_"))
    assert len(names) > 100
    assert [name for name, times in names.items() if times > 1] == []


def test_asv_has_every_name_that_we_replace():
    assert [name for name in Replaced if not callable(pkgutil.resolve_name(name.value))] == []


def test_nothing_of_asv_is_replaced_but_through_that_list():
    for path in PACKAGE.glob("asv_plugin/*.py"):
        imports = (node for node in nodes(path) if isinstance(node, ast.ImportFrom))
        asvs = {a.asname or a.name for n in imports if n.module.startswith("asv") for a in n.names}
        stored = (n for n in nodes(path) if isinstance(getattr(n, "ctx", None), ast.Store))
        names = (ast.unparse(node) for node in stored if isinstance(node, ast.Attribute))
        assert [name for name in names if name.partition(".")[0] in asvs] == []


def test_every_import_is_declared():
    """The worker and the hooks inside a build run in other environments."""
    imported = set()
    for path in (*PACKAGE.rglob("*.py"), *ROOT.glob("cbaseline/*.py")):
        for node in nodes(path) if {"worker", "inside"}.isdisjoint(path.parent.parts) else ():
            if isinstance(node, ast.Import):
                imported |= {alias.name.partition(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom):
                imported.add(node.module.partition(".")[0])
    needs = map(Requirement, importlib.metadata.requires("cuda-overhead"))
    needs = [
        n for n in needs if not n.marker or n.marker.evaluate({"extra": EXTRAS.get(n.name, "")})
    ]
    declared = {canonicalize_name(need.name) for need in needs}
    others = imported - sys.stdlib_module_names - {"cuda_overhead", "cbaseline"}
    assert set(map(canonicalize_name, others)) == declared - {"pip"}


def _foreign_names(tree):
    """Yield what a module takes from other code: imports, attributes, and methods it overrides."""
    everything = list(ast.walk(tree))
    imports = [n for n in everything if isinstance(n, ast.ImportFrom) and n.module[:3] == "asv"]
    imported = {a.asname or a.name: f"{n.module}.{a.name}" for n in imports for a in n.names}
    yield from (path.rpartition(".")[2] for path in imported.values())
    attributes = [node for node in everything if isinstance(node, ast.Attribute)]
    defined = {node.name for node in everything if isinstance(node, ast.FunctionDef)}
    defined |= {node.attr for node in attributes if isinstance(node.ctx, ast.Store)}
    yield from {node.attr for node in attributes} - defined
    for kind in (node for node in everything if isinstance(node, ast.ClassDef)):
        for base in filter(imported.__contains__, map(ast.unparse, kind.bases)):
            owners = pkgutil.resolve_name(imported[base]).__mro__
            source = "".join(inspect.getsource(x) for x in owners if x.__module__ != "builtins")
            own = {node.name for node in ast.walk(kind) if isinstance(node, ast.FunctionDef)}
            own |= {node.attr for node in ast.walk(kind) if isinstance(node, ast.Attribute)}
            yield from (name for name in own if re.search(rf"(def |self\.){name}\b", source))


def test_every_private_name_of_asv_that_we_rely_on_is_listed_and_exists():
    files = [*PACKAGE.glob("asv_plugin/*.py"), PACKAGE / "worker/suite/asv_runner_step.py"]
    used = {name for file in files for name in _foreign_names(ast.parse(file.read_text()))}
    used = {name for name in used if re.fullmatch(r"_[a-z]\w*", name)} - NOT_ASVS
    private = [path for paths in PRIVATE_NAMES.values() for path in paths]
    listed = [*private, *(name.value for name in Replaced)]
    assert {path.rpartition(".")[2] for path in listed if "._" in path} >= used
    assert {path.rpartition(".")[2] for path in private} <= used
    for path in private:
        owner, _, name = path.rpartition(".")
        found = pkgutil.resolve_name(owner)
        assert hasattr(found, name) or f"self.{name} = " in inspect.getsource(found), path


@pytest.mark.no_worker
@pytest.mark.parametrize(
    ("package", "words"),
    [
        ("plotly", ["why", "HEAD", "-b.", "-o", "a.html"]),
        ("submitit", ["backfill", "ALL", "--slurm"]),
    ],
)
def test_a_missing_extra_is_named_with_the_way_to_install_it(space, tmp_path, package, words):
    (tmp_path / "sitecustomize.py").write_text(f"import sys; sys.modules[{package!r}] = None")
    said = space.cli(*words, env={"PYTHONPATH": tmp_path}, status=2).said
    assert f"needs the extra {EXTRAS[package]}" in said
    assert f"`pip install {package}`" in said


def test_a_command_that_asks_no_index_does_not_wait_for_the_libraries_that_would(measured):
    imported = measured.cli("report", env={"PYTHONPROFILEIMPORTTIME": "1"}).err.split()
    assert {"pydantic", "pypi_simple", "requests"} & set(imported) == {"pydantic"}


def test_no_layer_above_subject_knows_the_packages_of_cuda_python():
    above = ("analysis", "app", "asv_plugin", "commands", "measure", "model", "render", "store")
    files = [file for layer in above for file in PACKAGE.glob(f"{layer}/**/*.py")]
    constants = {"BINDINGS", "CORE", "LOADER", "PACKAGES", "FROM_THE_BOTTOM"}
    package = re.compile(r"cuda[-./](bindings|core|pathfinder)?")

    def names_one(node):
        if isinstance(node, ast.alias):
            return node.name in constants
        return isinstance(node, ast.Constant) and bool(package.fullmatch(str(node.value)))

    assert len(files) > 100
    assert [file.name for file in files if any(map(names_one, nodes(file)))] == []
