"""Installed outside the checkout, and carried to a host with no network."""

import json
import shutil
import subprocess
import sys
import venv

import pytest

from cuda_overhead.system import git
from tests.helpers import QUERY, ROOT, Space, write_mylib
from tools.check import common

pytestmark = pytest.mark.slow
OFFLINE = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": None, "PYTHON": sys.executable}


def fresh_clone(folder):
    """Of the working tree as it stands, without its results."""
    names = git.run(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard").split(
        "\0"
    )
    for name in names:
        if (ROOT / name).is_file() and not name.startswith("results/"):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, folder / name)
    git.run(folder, "init", "--quiet")
    git.run(folder, "add", ".")
    git.run(folder, "-c", "user.name=test", "-c", "user.email=test@invalid", "commit", "-qm", "All")
    return folder


def pip(*arguments):
    subprocess.run([sys.executable, "-m", "pip", "-q", *arguments], check=True)


def test_an_installed_copy_makes_a_working_workspace(tmp_path):
    """From a git URL, pip builds the wheel and then installs that."""
    clone = fresh_clone(tmp_path / "clone")
    wanted = f"git+{clone.as_uri()}"
    venv.create(tmp_path / "venv")
    pip("--python", tmp_path / "venv/bin/python", "install", "--no-compile", wanted)
    shutil.rmtree(clone)
    programs = tmp_path / "venv/bin"
    Space(tmp_path, programs).cli("init", "~/my work", env={"HOME": tmp_path})
    space = Space(tmp_path / "my work", programs)
    common.share_cache(space.root)
    assert "event.Query" in space.asv("run", "HEAD^!", *QUERY).out
    space.asv("publish")
    assert list(space.root.glob(".asv/html/graphs/**/event.Query.time_c.json"))
    assert "already has" in space.cli("init", ".", status=2).err


def test_a_pack_runs_scripts_bench_with_no_index_and_after_a_move(space, tmp_path):
    host = fresh_clone(tmp_path / "host")
    shutil.copy(ROOT / "pyproject.toml", space.root)
    write_mylib(tmp_path)
    space.configure(matrix={"req": {"mylib": ["1.2", "not a version"]}})
    Space(host).configure(matrix={"req": {"mylib": ["1.2"]}})
    words = ("HEAD", "--without-libraries", "--tests", "-o", host / "wheelhouse")
    said = space.cli("pack", *words, env={"PIP_FIND_LINKS": tmp_path}).err
    assert said.count("The pack lacks mylib") == 1
    space.configure(matrix={})
    packed = json.loads((host / "wheelhouse/pack.json").read_text())["files"]
    assert not [name for name in packed if "nvrtc" in name]
    assert sum((host / "wheelhouse" / name).stat().st_size for name in packed) < 55e6
    with space.workspace() as (workspace, recorder):
        nvrtc = recorder.command(workspace.revisions.commit("HEAD")).spec.libraries["nvrtc"][-1]
    toolkit = {"CUDA_HOME": nvrtc.rpartition("/lib/")[0]}
    done = Space(host, host / "scripts").run("bench", *QUERY, env=OFFLINE | toolkit)
    assert "event.Query" in done.out
    assert "-mylib1.2" in done.out
    assert (host / ".asv/html/index.html").is_file()
    listed = Space(host, host / "scripts").run("test", "-m", "gpu", "--co", "-q", env=OFFLINE)
    assert "test_gpu.py::" in listed.out
    host = host.rename(tmp_path / "moved host")
    Space(host, host / "scripts").run("setup", env=OFFLINE)
    assert "No problems found" in Space(host, host / ".venv/bin").asv("check").out
    assert "moved host" in (host / ".venv/bin/activate").read_text()
