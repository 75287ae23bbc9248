"""Only what changed is compiled again, and no build holds another commit's code.

Real Cython, setuptools and ccache, but no worker.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import psutil
import pytest

from cuda_overhead.subject.base import BrokenCommit
from cuda_overhead.subject.checkout import compiling
from cuda_overhead.subject.checkout.inside.cython_inputs import SearchPath
from cuda_overhead.subject.checkout.subject import Checkout, LibrarySettings
from cuda_overhead.subject.libraries import Libraries
from cuda_overhead.subject.line_tables import LineTables
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import git, interpreter
from tests.helpers import ROOT, library_builds, needs, own_cache, wait_for
from tools.check import toy

pytestmark = needs("ccache")

SOURCES = "bindings/cuda/bindings"
FIRST = dict.fromkeys(("python", "header", "flag", "pxd", "pxi", "directive", "template"), 1)


class Project:
    def __init__(self, folder):
        self.repo, self.python = folder / "repo", interpreter.inspect(Path(sys.executable))
        self.store = WheelStore(own_cache(folder / "cache"), folder / "wheelhouse")
        toy.start(self.repo, "cython_toy")
        self.first = toy.commit(self.repo, "First")

    def change(self, *edits):
        """A child of the first commit."""
        git.run(self.repo, "checkout", "--quiet", "--detach", self.first)
        for edit in edits:
            toy.edit(self.repo, *edit)
        return toy.commit(self.repo, "Change")

    def build(self, commit):
        return self.subject().build(commit, self.python).folder

    def subject(self):
        builds = library_builds(self.store)
        return Checkout(str(self.repo), ROOT / "releases.jsonl", builds, LibrarySettings())

    def log(self, commit):
        logs = (path.read_text() for path in self.store.cache.glob("logs/*.log"))
        return next(text for text in logs if commit in text)

    def values(self, commit):
        code = "import json, cuda.bindings.driver as d; print(json.dumps(d.VALUES))"
        env = {"PYTHONPATH": self.build(commit)}
        return json.loads(subprocess.check_output([sys.executable, "-Sc", code], env=env))


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    made = Project(tmp_path_factory.mktemp("incremental"))
    headers = Libraries(made.store, made.python).runtime()[0][0]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CUDA_PATH", str(headers.parent))
        assert made.values(made.first) == FIRST
        yield made


def work_done(capfd):
    """The modules that Cython translated, and the files that were compiled."""
    said = capfd.readouterr().err
    assert "for the log" not in said
    return tuple(map(int, re.search(r"Cython: (\d+), files compiled: (\d+)", said).groups()))


@pytest.mark.parametrize(
    ("value", "edit", "work"),
    [
        ("python", (f"{SOURCES}/driver.py", "1}", "2}"), (0, 0)),
        ("header", ("bindings/include/value.h", "= 1", "= 2"), (0, 1)),
        ("flag", ("bindings/setup.py", "FLAG=1", "FLAG=2"), (0, 1)),
        ("pxd", (f"{SOURCES}/shared.pxd", "1", "2"), (1, 1)),
        ("pxi", (f"{SOURCES}/part.pxi", "1", "2"), (1, 1)),
        ("template", (f"{SOURCES}/generated.pyx.in", "1", "2"), (1, 1)),
        ("directive", ("bindings/setup.py", "False", "True"), (3, 1)),
    ],
)
def test_a_change_compiles_only_the_modules_that_it_reaches(project, capfd, value, edit, work):
    assert project.values(commit := project.change(edit)) == FIRST | {value: 2}
    assert work_done(capfd) == work
    assert ("parsing the headers" in project.log(commit)) == edit[0].endswith("setup.py")


def test_a_header_that_hides_another_and_a_deleted_module(project):
    project.change()
    (project.repo / SOURCES / "value.h").write_text("enum { HEADER = 3 };\n")
    (project.repo / SOURCES / "generated.pyx.in").unlink()
    expected = {name: value for name, value in FIRST.items() if name != "template"}
    assert project.values(toy.commit(project.repo, "Hide")) == expected | {"header": 3}


def test_a_deleted_input_fails_though_its_module_is_cached(project):
    project.change()
    (project.repo / SOURCES / "part.pxi").unlink()
    with pytest.raises(BrokenCommit, match=r"'part\.pxi' not found"):
        project.build(toy.commit(project.repo, "Delete"))


def test_a_killed_build_leaves_no_compiler_and_nothing_stale(project, space, capfd):
    """The compiler waits on a pipe that stands in for a header, so the kill is half way."""
    os.mkfifo(pipe := space.root / "gate.h")
    commit = project.change(
        ("bindings/include/value.h", "enum { HEADER = 1", f'#include "{pipe}"\nenum {{ HEADER = 4'),
        (f"{SOURCES}/part.pxi", "1", "4"),
    )
    (space.root / ".asv/cache").unlink()
    (space.root / ".asv/cache").symlink_to(project.store.cache)
    env = {"CUDA_OVERHEAD_REPO": project.repo, "CUDA_PYTHON_PARALLEL_LEVEL": 1}

    def compilers():
        children = psutil.Process(run.pid).children(recursive=True)
        ours = (p for p in psutil.process_iter(["cmdline"]) if p in children)
        return [p for p in ours if re.search(r"cc1 .*native\.c", " ".join(p.info["cmdline"] or ()))]

    with space.start("asv", "run", f"{commit}^!", "-b", toy.SERIES, env=env) as run:
        waiting = wait_for(lambda: run.poll() is None and compilers())
        (events,) = project.store.cache.glob(f"checkout/.*/{compiling.EVENTS}")
        run.kill()
    wait_for(lambda: not alive(waiting))
    steps = [json.loads(line)[0] for line in events.read_text().splitlines()]
    assert steps.count("compiling") - steps.count("compiled") == 1  # setup.py asks for 8 at once

    pipe.unlink()
    pipe.write_text("")
    assert project.values(commit) == FIRST | {"header": 4, "pxi": 4}
    assert work_done(capfd)[0] == 0


def alive(processes):
    found = psutil.process_iter(["status"])
    return [p for p in found if p in processes and p.info["status"] != psutil.STATUS_ZOMBIE]


def test_modules_have_no_debug_information_and_warnings_stay_in_the_log(project):
    (module,) = project.build(project.first).glob("cuda/bindings/native.*.so")
    assert b".debug_info" not in module.read_bytes()
    log = project.log(project.first)
    assert "for the log" in log
    assert re.search(
        r" -O3 .* -g0 .*native\.c .*-O0", log
    )  # Python's flags, and then the project's


def test_addresses_lead_to_the_lines_of_cython_its_includes_and_its_templates(project):
    tables = LineTables(project.subject().build(project.first, project.python))

    def lines(module):
        chains = tables.chains(f"cuda.bindings.{module}", range(0x1000, 0x8000, 2))
        return {str(chain[0]) for chain in chains.values()}

    assert "cuda/bindings/native.pyx:4" in lines("native")
    assert "cuda/bindings/part.pxi:1" in lines("declared")
    assert "cuda/bindings/generated.pyx:1" in lines("generated")
    generated = tables.files["cuda/bindings/generated.pyx"]
    assert (generated.in_repo, generated.text) == (f"{SOURCES}/generated.pyx", "template = 1\n")
    assert generated.template.text == "template = @1\n"


def test_line_tables_change_no_machine_code(project, monkeypatch, tmp_path):
    def machine_code():
        (module,) = project.build(project.first).glob("cuda/bindings/native.*.so")
        subprocess.run(["objcopy", "-Obinary", "-j.text", module, tmp_path / "text"], check=True)
        return module, (tmp_path / "text").read_bytes()

    with_tables = machine_code()
    monkeypatch.setattr(compiling, "_LINE_TABLES", ())
    monkeypatch.setattr(compiling, "OWN_FLAGS", "without line tables")
    without = machine_code()
    assert with_tables[0] != without[0]
    assert with_tables[1] == without[1] != b""


@pytest.mark.parametrize(
    "line",
    [
        "cimport pkg.far",
        "cimport pkg.far as other",
        "from pkg cimport far",
        "from pkg cimport (\n    near,  # )\n    far,\n)",
        "from pkg cimport near, \\\n    far",
        "from .far cimport x",
        "from . cimport middle",
        "include 'sub/part.pxi'",
    ],
)
def test_every_way_to_name_a_declaration_is_followed(tmp_path, line):
    files = {
        "pkg/module.pyx": line,
        "pkg/middle.pxd": "from pkg.far cimport x",
        "pkg/sub/part.pxi": "cimport pkg.far",
        "pkg/far.pxd": "",
        "pkg/unrelated.pxd": "",
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    found = {path.name for path in SearchPath([tmp_path]).inputs(tmp_path / "pkg/module.pyx")}
    assert "far.pxd" in found
    assert "unrelated.pxd" not in found
