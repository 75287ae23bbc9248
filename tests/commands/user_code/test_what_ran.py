"""`timeit` and `exec` run the side that was named, in the user's environment, and prove it."""

import contextlib
import os
import re
import sys
from pathlib import Path

import psutil
import pytest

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


@needs("tox")
def test_tox_keeps_the_side_out_until_it_is_told_to_pass_it_on(anywhere):
    tox = ("exec", "--on", "v13.2.0", "--", anywhere.programs / "tox", "-q")
    script = "import contextlib\nwith contextlib.suppress(ImportError): " + VERSION
    (anywhere.root / "check.py").write_text(script)
    config = "[testenv]\nskip_install = true\ncommands = python check.py\n"
    (anywhere.root / "tox.ini").write_text(config)
    assert "Nothing was seen to import" in anywhere.cli(*tox, status=2).said
    (anywhere.root / "tox.ini").write_text(f"{config}pass_env = PYTHONPATH, _CUDA_OVERHEAD_*")
    assert "13.2.0" in anywhere.cli(*tox).out.split()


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


@needs("uv")
def test_whatever_python_a_wrapper_starts_gets_its_own_wheels(anywhere):
    """With a second version of Python at hand, the wheels of ours would not even load."""
    others = Path(sys.base_prefix).parent.glob("3.1[1-3]*/bin/python3")
    other = max(others, key=lambda path: interpreter.OWN_VERSION not in str(path), default=None)
    environment(env := anywhere.root / ".venv", python=other or sys.executable)
    script = f"'''exec' \"{env}/bin/python\" \"$0\" \"$@\"\n' '''\n{VERSION}"
    write_program(env / "bin/pytest", script)  # as pip writes it in a path with a blank
    commands = [[".venv/bin/pytest"], ["env", "X=1", ".venv/bin/python", "-c", VERSION]]
    commands.append([anywhere.programs / "uv", "run", "--offline", "python", "-c", VERSION])
    for command in commands:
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
    check = f"{code}; assert cuda.bindings.__version__ == '13.2.0'"
    anywhere.cli("timeit", "--python", ".venv", "--on", "v13.2.0", "-s", check, "pass", *QUICKLY)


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
    for old, new in ((tmp_path / "cache", "first"), (anywhere.root / "first", "second")):
        old.rename(anywhere.root / new)
        anywhere.cli("exec", "--", sys.executable, "-c", VERSION, env={"XDG_CACHE_HOME": new})

    # This cache has all that the shared one has unpacked, except for the loader.
    (unpacked := tmp_path / "own/cuda-overhead/generated/cache/unpacked").mkdir(parents=True)
    for folder in (ROOT / ".asv/cache/unpacked").glob("[!.]*"):
        if not (folder / "cuda/pathfinder").exists():
            (unpacked / folder.name).symlink_to(folder)
    (pins := tmp_path / "pins.txt").write_text("cuda-pathfinder==1.0.0\nnumpy==1.26.4")
    env = {"XDG_CACHE_HOME": tmp_path / "own", "PIP_CONSTRAINT": pins, "CC": "gcc -fuse-ld=gold"}
    done = anywhere.cli("timeit", "-s", VERSION, "pass", "--on", "latest", *QUICKLY, env=env)
    loader = done.json["sides"][0]["packages"]["cuda-pathfinder"]
    assert (loader == "1.0.0", f"cuda-pathfinder {loader}" in done.err) == (False, True)


def test_a_secret_in_a_statement_or_a_url_is_kept_nowhere(anywhere, tmp_path):
    statement = "token = 'hunter2'; open('runs', 'w').close(); import time; time.sleep(999)"
    with anywhere.start("cuda-overhead", "timeit", statement) as first:
        wait_for((anywhere.root / "runs").exists)
        (worker,) = psutil.Process(first.pid).children()
        assert "hunter2" not in repr((worker.cmdline(), worker.environ()))
        with anywhere.start("cuda-overhead", "timeit", "pass") as second:
            assert "Waiting for `cuda-overhead timeit` (process" in second.stderr.readline()
            second.kill()
        first.kill()
    files = [*files_in(tmp_path / "cache").values()]
    for path in (ROOT / ".asv/cache").glob(".partial-*/**/*.py"):
        with contextlib.suppress(FileNotFoundError):  # another test's download has ended
            files.append(path.read_bytes())
    assert any(b"cuda-overhead timeit" in text for text in files)  # the lock names its holder
    assert not any(b"hunter2" in text for text in files)
    for url in (
        "https://user:hunter2@host.invalid/a.whl",
        "https://user:hunter2@host.invalid/a..b",
    ):
        said = anywhere.cli("timeit", "pass", "--on", url, status=2).said
        assert ("cannot be a URL" in said, "hunter2" in said) == (True, False)
