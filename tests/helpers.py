"""A workspace in which tests type real commands."""

import contextlib
import http.server
import json
import os
import re
import shutil
import subprocess
import textwrap
import threading
import time
import zipfile
from dataclasses import dataclass, field
from pathlib import Path

import pytest

from cuda_overhead import cli
from cuda_overhead.store.records import Store
from cuda_overhead.subject import ledger
from cuda_overhead.subject.library_builds import LibraryBuilds
from cuda_overhead.subject.lock_file import LockFile
from cuda_overhead.system import git
from tools.check import common
from tools.check.workflows import NO_GIT_IDENTITY

ROOT = common.ROOT
DATA = ROOT / "tests/data"
QUERY = ("-b", "event.Query.time_", "-a", "repeat=1")
"""The smallest useful run."""

_CONDITIONS = {"cold", "after_kernel", "threads"}
_GENERATED = {"api", "core_api"}
_OPTIONAL = {path.stem for path in ROOT.glob("benchmarks/*.py")} - {
    "__init__",
    *_GENERATED,
    "event",
    "reference",
    "startup",
    "stream",
}
_IMPORTS = """\
import os, time
from cuda_overhead.suite import Operation, Skip, compat, core, driver, fixtures, gpu, twins
"""
PROGRAMS = f"{os.environ['PATH']}:/usr/sbin:{Path(common.program('asv')).parent}"


def needs(program):
    missing = not shutil.which(program, path=PROGRAMS) and not os.environ.get("CI")
    return pytest.mark.skipif(missing, reason=f"{program} is not installed")


def without_valgrind(folder):
    """Return the variables of a machine that has a compiler and git, and no Valgrind."""
    (folder / "bin").mkdir()
    for name in filter(shutil.which, ("git", "cc", "gcc", "as", "ld", "readelf", "nm", "c++filt")):
        (folder / "bin" / name).symlink_to(shutil.which(name))
    return {"PATH": folder / "bin"}


def wait_for(condition, timeout_s=90):
    deadline_s = time.monotonic() + timeout_s
    while not (found := condition()):
        assert time.monotonic() < deadline_s, "timed out"
        time.sleep(0.05)
    return found


def own_cache(folder):
    """It shares the downloads of the other tests, but nothing that is built from a checkout."""
    folder.mkdir()
    for name in ("wheels", "unpacked", "builds"):
        (ROOT / ".asv/cache" / name).mkdir(parents=True, exist_ok=True)
        (folder / name).symlink_to(ROOT / ".asv/cache" / name)
    return folder


def files_in(folder):
    return {p.relative_to(folder): p.read_bytes() for p in folder.rglob("*") if p.is_file()}


@contextlib.contextmanager
def serving(handler):
    """Yields the server's URL."""
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,)).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()


@dataclass
class Done:
    out: str
    err: str

    @property
    def said(self):
        """Both streams, with wrapped lines joined."""
        return " ".join((self.out + self.err).split())

    @property
    def json(self):
        return json.loads(self.out)


@dataclass
class Space:
    root: Path
    programs: Path = Path(common.program("asv")).parent
    keeps_speeds: bool = False
    """Otherwise the load of the other tests would decide which of two short runs is trusted."""
    variables: dict = field(default_factory=dict)
    """For every command."""

    @classmethod
    def create(cls, root):
        """With few families, since discovering the others is a quarter of a short command."""
        space = cls(common.scratch_workspace(root))
        for name in _OPTIONAL | _GENERATED:
            for file in root.glob(f"benchmarks/{name}.*"):
                file.unlink()
        return space

    def add_families(self, *names):
        """By default, all but the conditions and the generated ones."""
        for name in names or _OPTIONAL - _CONDITIONS:
            shutil.copy(ROOT / f"benchmarks/{name}.py", self.root / "benchmarks")

    def add_generated(self, family, *names):
        """With only these names, or else with all."""
        for file in ROOT.glob(f"benchmarks/{family}.*"):
            shutil.copy(file, self.root / "benchmarks")
        if names:
            (self.root / f"benchmarks/{family}.txt").write_text("\n".join(names))

    def add_conditions(self):
        """With the families that they draw on."""
        self.add_families(*_OPTIONAL)

    def forgo_counts(self):
        """Make Valgrind fail at once, for a test of a plain slowdown. Each start takes seconds."""
        failing = write_program(self.root.parent / "no-valgrind/valgrind", "exit 1")
        self.variables["PATH"] = f"{failing.parent}:{os.environ['PATH']}"

    def forgo_long_loops(self):
        """Seek no rare cost, which is three quarters of an audit of the whole suite."""
        with (self.root / "benchmarks/__init__.py").open("a") as file:
            file.write("from cuda_overhead.suite import Operation\nOperation.is_hot_loop = False\n")

    def seek_no_leads(self):
        """Spare a test of several commits the verdicts on what is only the noise of short runs."""
        self.configure(regressions_thresholds={".*": 100})

    def copy_to(self, root):
        shutil.copytree(self.root, root, symlinks=True, ignore=shutil.ignore_patterns("env"))
        return Space(root)

    def _options(self, env):
        merged = os.environ | {"CUDA_OVERHEAD_DRIVER": "null"} | self.variables | (env or {})
        env = {key: str(value) for key, value in merged.items() if value is not None}
        return {"cwd": self.root, "env": env, "text": True}

    def run(self, program, *arguments, status=0, env=None, stdin="", under=(), traceback=False):
        command = [*under, self.programs / program, *arguments]
        done = subprocess.run(
            command,
            input=stdin,
            capture_output=True,
            check=False,
            timeout=900,
            **self._options(env),
        )
        if not self.keeps_speeds:
            shutil.rmtree(self.root / ".asv/speeds", ignore_errors=True)
        assert done.returncode == status, done.stdout + done.stderr
        assert traceback or "Traceback" not in done.stdout + done.stderr, done.stdout + done.stderr
        return Done(done.stdout, done.stderr)

    def start(self, program, *arguments, env=None, **options):
        streams = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
        }
        return subprocess.Popen(
            [self.programs / program, *arguments], **streams | options, **self._options(env)
        )

    @contextlib.contextmanager
    def preview(self):
        """Yields the URL at which `asv preview` serves the site."""
        with self.start("asv", "preview", env={"PYTHONUNBUFFERED": "1"}) as server:
            try:
                yield next(m[0] for s in server.stdout if (m := re.search(r"http://127\S+/", s)))
            finally:
                server.kill()

    def gh_pages(self):
        """Make the workspace a repo, and commit the site to its branch gh-pages."""
        git.run(self.root, "init", "--quiet")
        git.run(self.root, "config", "user.name", "this repo")
        git.run(self.root, "config", "user.email", "repo@invalid")
        self.asv("gh-pages", "--no-push", env=NO_GIT_IDENTITY)
        assert git.ask(self.root, "log", "--format=%an %ce", "gh-pages") == "this repo repo@invalid"

    def asv(self, *arguments, **options):
        return self.run("asv", *arguments, **options)

    def cli(self, *arguments, **options):
        return self.run("cuda-overhead", *arguments, **options)

    def layers(self, command="report", *arguments, **options):
        """A report's or an audit's layers, by operation."""
        data = self.cli(command, *arguments, "--format", "json", **options).json
        return {operation["name"]: operation["layers"] for operation in data["operations"]}

    def records(self, subject="releases"):
        return sorted(Store(self.root / "results" / subject).load(), key=lambda r: r.started_at)

    def runs(self, subject="releases"):
        """The records without the verdicts, which noise between two commits can add to a run."""
        return [record for record in self.records(subject) if not record.paired_with]

    def ledger(self):
        return ledger.read(self.root / "releases.jsonl")

    @contextlib.contextmanager
    def workspace(self):
        """In this process, for a test that needs a build's files."""
        with contextlib.chdir(self.root):
            workspace = cli.open_workspace()
            workspace.gpu = None
            with workspace.measuring():
                yield workspace, workspace.recorder()

    def asv_results(self, folder="results"):
        """What asv's own files hold, by commit and series."""
        files = (json.loads(p.read_text()) for p in self.root.glob(f".asv/{folder}/*/*-*.json"))
        return {
            f["commit_hash"]: {k: v[0] and v[0][0] for k, v in f["results"].items()} for f in files
        }

    def published_commits(self):
        """Those that have a value in one of the site's graphs."""
        site = self.root / ".asv/html"
        hashes = json.loads((site / "index.json").read_text())["revision_to_hash"]
        graphs = (json.loads(p.read_text()) for p in site.glob("graphs/arch*/**/*.*.json"))
        return {hashes[str(revision)] for graph in graphs for revision, _ in graph}

    def add_family(self, python, c=None):
        """As the family `extra`."""
        (self.root / "benchmarks/extra.py").write_text(_IMPORTS + textwrap.dedent(python))
        if c:
            (self.root / "cbaseline/extra.c").write_text('#include "twins.h"\n' + c)

    def add_sample(self, name):
        """A family as a user wrote it, from tests/data/families/."""
        shutil.copy(DATA / f"families/{name}.py", self.root / "benchmarks")

    def edit(self, name, old, new):
        text = (self.root / name).read_text()
        assert old in text
        (self.root / name).write_text(text.replace(old, new))

    def configure(self, **values):
        path = self.root / "asv.conf.json"
        path.write_text(json.dumps(json.loads(path.read_text()) | values, indent=1))


def library_builds(store):
    return LibraryBuilds(store, lambda: None, LockFile(store.cache / "no lock", may_grow=False))


def write_wheel(folder, name, version, code="", *metadata):
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", code)
        lines = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}", *metadata]
        wheel.writestr(f"{info}/METADATA", "\n".join(lines))
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true")
        wheel.writestr(f"{info}/RECORD", f"{name}.py,,")
    return path


def write_mylib(folder):
    """The wheel of a library that is on no index."""
    code = "from cuda.bindings.driver import cuStreamQuery as is_idle"
    return write_wheel(folder, "mylib", "1.2", code)


def write_program(path, script):
    path.parent.mkdir(exist_ok=True)
    path.write_text(f"#!/bin/sh\n{script}\n")
    path.chmod(0o755)
    return path
