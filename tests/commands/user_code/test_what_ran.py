"""`timeit` and `exec` run the side that was named, in the user's environment, and prove it."""

import os
import re
import sys
from pathlib import Path

import pytest

from cbaseline import build as native
from cuda_overhead.subject.libraries import Libraries
from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.revisions import Revisions
from cuda_overhead.subject.wheels import WheelStore, link_into
from cuda_overhead.system import git, interpreter
from tests.helpers import ROOT, files_in, needs, wait_for, write_program

pytestmark = pytest.mark.slow

STORE = WheelStore(ROOT / ".asv/cache", ROOT / "wheelhouse")
VERSION = "import cuda.bindings.driver; print(cuda.bindings.__version__)"
LINGERING = f"{VERSION}; import time; time.sleep(0.3)"
QUICKLY = ("--no-counts", "--format=json")


def environment(folder, release=None, python=sys.executable):
    """Make an environment that has a release installed, and return its site-packages."""
    interpreter.make_virtualenv(os.path.realpath(python), folder)
    (site,) = folder.glob("lib/*/site-packages")
    if release:
        releases = Releases(ROOT / "releases.jsonl", STORE)
        own = interpreter.inspect(folder / "bin/python")
        link_into(site, [releases.build(Revisions(releases).commit(release), own).folder])
    return site


def install(site, name, version, code="", requires=""):
    (site / f"{name}.py").write_text(code)
    (info := site / f"{name}-{version}.dist-info").mkdir()
    (info / "METADATA").write_text(f"Name: {name}\nVersion: {version}\n{requires}")


def test_a_python_that_the_side_does_not_reach_gives_status_2(anywhere):
    environment(anywhere.root / ".venv", "v13.1.1")
    python, words = ".venv/bin/python", ("exec", "--on", "v13.2.0", "--")
    said = anywhere.cli(*words, python, "-I", "-c", "import cuda.bindings", status=2).said
    assert "Nothing was seen to import cuda-bindings" in said
    both = f"{python} -c '{VERSION}'; PYTHONPATH=src {python} -c '{LINGERING}'"
    done = anywhere.cli(*words, "sh", "-c", both, status=2)
    assert done.out.split() == ["13.2.0", "13.1.1"]
    assert re.search(
        r"not take effect: a process imported cuda-bindings 13\.1\.1 from /", done.said
    )


def test_a_statements_child_has_the_side_or_the_status_is_2(anywhere):
    environment(anywhere.root / ".venv", "v13.1.1")
    command = f"[sys.executable, *FLAGS, '-c', {LINGERING!r}]"
    setup = f"import subprocess, sys; said = subprocess.check_output({command})"
    words = ("timeit", "--python", ".venv", "--on", "v13.2.0", "assert b'13.2.0' in said or FLAGS")
    anywhere.cli(*words, "-s", "FLAGS = []", "-s", setup, *QUICKLY)
    said = anywhere.cli(*words, "-s", "FLAGS = ['-I']", "-s", setup, status=2).said
    assert "did not take effect: a process imported cuda-bindings 13.1.1" in said


@pytest.mark.parametrize(
    ("statement", "sides", "message"),
    [
        ("1 + 1", ["latest"], "Nothing was seen to import"),
        ("import cuda.bindings", ["cuda-core==0.6.0"], "Nothing was seen to import cuda-core"),
        ("import cuda.bindings", ["cuda-core-v0.5.1^", "cuda-core-v0.5.1"], "only in cuda-core"),
    ],
)
def test_a_side_that_the_statement_does_not_import_gets_no_time(
    anywhere, statement, sides, message
):
    done = anywhere.cli("timeit", statement, *(f"--on={side}" for side in sides), status=2)
    assert (message in done.said, done.out) == (True, "")


def test_each_environment_runs_its_own_library_even_in_the_librarys_folder(anywhere):
    for version, size in (("1.0", 100), ("2.0", 400)):
        site = environment(anywhere.root / f"env{version}")
        install(site, "mylib", version, f"def work(): sum(range({size}))")
    (anywhere.root / "mylib.py").write_text("def work(): pass")
    words = ("timeit", "-s", "import mylib", "mylib.work()", "--on", "env1.0", "--on", "env2.0")
    found = anywhere.cli(*words, *QUICKLY, status=1).json
    assert found["comparison"]["change"] > 1
    assert "The sides also differ in mylib 1.0 → 2.0." in found["notes"]

    for info in anywhere.root.glob("env*/lib/*/site-packages/mylib-*"):
        (info / "direct_url.json").write_text(
            '{"url": "file:///a", "dir_info": {"editable": true}}'
        )
    assert "the same files under two versions" in anywhere.cli(*words, status=2).said


@pytest.mark.parametrize("sides", [("HEAD~1", "HEAD"), ("HEAD~3..HEAD",), ("v13.1.1", "main")])
def test_a_name_of_the_users_own_repo_is_ambiguous(anywhere, sides):
    git.run(anywhere.root, "init", "--quiet", "--initial-branch=main")
    identity = ("-c", "user.name=a test", "-c", "user.email=test@invalid")
    git.run(anywhere.root, *identity, "commit", "--allow-empty", "--message=First")
    said = anywhere.cli("timeit", "pass", *(f"--on={side}" for side in sides), status=2).said
    assert re.search("(HEAD~.|main) is ambiguous.* write `latest`", said)


def test_whatever_python_a_wrapper_starts_gets_its_own_wheels(anywhere):
    """With a second version of Python at hand, the wheels of ours would not even load."""
    others = Path(sys.base_prefix).parent.glob("3.1[1-3]*/bin/python3")
    other = max(others, key=lambda path: interpreter.OWN_VERSION not in str(path), default=None)
    environment(env := anywhere.root / ".venv", python=other or sys.executable)
    script = f"'''exec' \"{env}/bin/python\" \"$0\" \"$@\"\n' '''\n{VERSION}"
    write_program(env / "bin/pytest", script)  # as pip writes it in a path with a blank
    for command in ([".venv/bin/pytest"], ["env", "X=1", ".venv/bin/python", "-c", VERSION]):
        done = anywhere.cli("exec", "--on", "v13.2.0", "--", *command)
        assert done.out == "13.2.0\n"
        assert re.search(r"the command imported cuda-bindings 13\.2\.0 from /", done.said)


@pytest.mark.parametrize("installed", ["v12.8.0", "v12.9.0"])
def test_a_side_loads_beside_the_releases_that_take_over_the_name_cuda(anywhere, installed):
    site = environment(anywhere.root / ".venv", installed)
    (site / "cuda/tile.py").write_text("NAME = 'tile'")
    (site / "sitecustomize.py").write_text("print('own')")
    code = f"{VERSION}; import cuda.core, cuda.tile; print(cuda.tile.NAME)"
    done = anywhere.cli("exec", "--on", "v13.2.0", "--", ".venv/bin/python", "-c", code)
    assert done.out.split() == ["own", "13.2.0", "tile"]


def test_the_users_libraries_come_first_and_a_broken_requirement_is_named_first(anywhere):
    site = environment(anywhere.root / ".venv", "v13.1.1")
    install(site, "mylib", "1.0", requires="Requires-Dist: cuda-core<1\n")
    python = interpreter.inspect(anywhere.root / ".venv/bin/python")
    ours = Libraries(STORE, python).find("nvjitlink", 13).files[-1]
    link_into(site / "nvidia", [ours.parents[2]])
    check = (
        "from cuda.bindings import nvjitlink; nvjitlink.version()\n"
        "own = {line.split(None, 5)[-1] for line in open('/proc/self/maps') if 'JitLink' in line}\n"
        "assert own and all('.venv' in path or '/gil-' in path for path in own), own"
    )
    (anywhere.root / "pins.txt").write_text("numpy==2.3.5\ncuda-core==1.0.1\ncuda-bindings==13.3.1")
    side = ("--on", "pins.txt")
    for words in (
        ("timeit", "--python", ".venv", *side, "-s", check, "pass", "--no-counts"),
        ("exec", *side, "--", ".venv/bin/python", "-c", check),
    ):
        done = anywhere.cli(*words)
        said = [line for line in done.err.splitlines() if not line.startswith("Downloading")]
        assert said[0] == "warning: mylib 1.0 requires cuda-core<1, and the side has 1.0.1."
        assert done.said.count("Only cuda-python's packages are taken from pins.txt.") == 1


@needs("ld.gold")
def test_constraints_another_linker_and_a_relative_cache_that_moves_do_no_harm(anywhere, tmp_path):
    (tmp_path / "pins.txt").write_text("cuda-pathfinder==1.0.0\nnumpy==1.26.4")
    store = WheelStore(tmp_path / "downloads", tmp_path / "none")
    python = interpreter.inspect(Path(sys.executable))
    releases = Releases(ROOT / "releases.jsonl", STORE)
    wheel = releases.parts(releases.commit_of("cuda-pathfinder", "1.1.0"), python)[-1]
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PIP_CONSTRAINT", str(tmp_path / "pins.txt"))
        assert store.files([wheel], python.wheels)[0].name.startswith("cuda_pathfinder-1.1.0")
        patch.setenv("CC", "gcc -fuse-ld=gold")
        library = Libraries(STORE, python).find("nvjitlink", 13).files[-1]
        assert library.name in native.with_gil_watch({}, tmp_path, [library])["LD_PRELOAD"]

    for old, new in ((tmp_path / "cache", "first"), (anywhere.root / "first", "second")):
        old.rename(anywhere.root / new)
        anywhere.cli("exec", "--", sys.executable, "-c", VERSION, env={"XDG_CACHE_HOME": new})


def test_a_secret_in_a_statement_or_a_url_is_kept_nowhere(anywhere, tmp_path):
    statement = "token = 'hunter2'; open('runs', 'w').close(); import time; time.sleep(999)"
    with anywhere.start("cuda-overhead", "timeit", statement) as first:
        wait_for((anywhere.root / "runs").exists)
        with anywhere.start("cuda-overhead", "timeit", "pass") as second:
            assert "Waiting for `cuda-overhead timeit` (process" in second.stderr.readline()
            second.kill()
        first.kill()
    left = [tmp_path / "cache", *(ROOT / ".asv/cache").glob(".partial-*/_cuda_overhead_timeit")]
    assert left[1:]
    assert not any(b"hunter2" in text for folder in left for text in files_in(folder).values())
    for url in (
        "https://user:hunter2@host.invalid/a.whl",
        "https://user:hunter2@host.invalid/a..b",
    ):
        said = anywhere.cli("timeit", "pass", "--on", url, status=2).said
        assert ("cannot be a URL" in said, "hunter2" in said) == (True, False)
