"""scripts/system-packages, on a machine that has none of the programs."""

import shutil
import subprocess

import pytest

from tests.helpers import ROOT


@pytest.mark.parametrize(
    ("user", "flags", "ci", "calls", "status"),
    [
        (1000, [], "", [], 0),
        (1000, ["--sudo"], "", ["sudo"], 0),
        (0, [], "", ["apt-get"], 0),
        (1000, [], "1", [], 2),
    ],
)
def test_it_names_what_is_missing_and_uses_sudo_only_if_asked(
    tmp_path, user, flags, ci, calls, status
):
    (programs := tmp_path / "bin").mkdir()
    for name in ("bash", "dirname", "env"):
        (programs / name).symlink_to(shutil.which(name))
    for name in ("id", "sudo", "apt-get"):
        body = f"echo {user}" if name == "id" else f"echo {name} >>calls; exit 1"
        (programs / name).write_text(f"#!/bin/sh\n{body}\n")
        (programs / name).chmod(0o755)
    (tmp_path / "calls").touch()
    script = shutil.copy(ROOT / "scripts/system-packages", programs)
    env = {"PATH": programs, "CI": ci}
    done = subprocess.run([script, *flags], env=env, capture_output=True, text=True, check=False)
    assert (done.returncode, (tmp_path / "calls").read_text().split()) == (status, calls)
    assert done.stderr.startswith("The tests need: chromium")
    assert "Still missing: chromium" in done.stderr
