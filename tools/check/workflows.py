"""Run the steps of docs/examples/*.yml as GitHub would, with nothing that a runner lacks."""

import os
import re
import subprocess
from collections.abc import Mapping, Sequence
from pathlib import Path

import yaml

from cuda_overhead.system import Json
from tools.check import common

NO_GIT_IDENTITY = {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "EMAIL": None} | {
    f"GIT_{who}_{key}": None for who in ("AUTHOR", "COMMITTER") for key in ("NAME", "EMAIL")
}


def load(name: str, folder: Path = common.ROOT / "docs/examples") -> Json:
    found: Json = yaml.safe_load((folder / f"{name}.yml").read_text())
    return found


def run_steps(
    folder: Path,
    job: Json,
    names: Sequence[str],
    variables: Mapping[str, str],
    matrix: Mapping[str, str] | None = None,
) -> list[int]:
    """Return the status of each of the job's steps whose name starts with one of these words.

    Beside the folder, the file `log` gets what they print, and `summary` the job's summary.
    """
    (shared := folder.parent / "github-env").write_text("")
    env = {**os.environ, **NO_GIT_IDENTITY, **variables}
    env |= {
        "PATH": f"{Path(common.program('asv')).parent}:{os.environ['PATH']}",
        "CUDA_OVERHEAD_DRIVER": "null",
        "GITHUB_ENV": str(shared),
        "GITHUB_STEP_SUMMARY": str(folder.parent / "summary"),
    }
    statuses = []
    for name in names:
        (step,) = (step for step in job["steps"] if step.get("name", "").startswith(name))
        script = re.sub(r"\$\{\{ matrix.(\w+) }}", lambda at: (matrix or {})[at[1]], step["run"])
        env |= dict(line.split("=") for line in shared.read_text().split())
        with (folder.parent / "log").open("a") as log:
            done = subprocess.run(
                ["bash", "-eo", "pipefail", "-c", script],
                cwd=folder / step.get("working-directory", ""),
                env={key: value for key, value in env.items() if value is not None},
                stdout=log,
                stderr=log,
                check=False,
            )
        statuses.append(done.returncode)
    return statuses
