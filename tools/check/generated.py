"""A long history with made-up times, which is only ever written to a scratch folder."""

import contextlib
import dataclasses
import json
import math
import random
from collections.abc import Iterator, Sequence
from pathlib import Path

from cuda_overhead import cli
from cuda_overhead.asv_plugin.adapter import results_folder
from cuda_overhead.measure.timing.sampler import PROCESSES
from cuda_overhead.model.record import Layer, Machine, Record
from cuda_overhead.store.records import Store
from cuda_overhead.system import git
from tools.check import common

MACHINE = Machine("generated", "x86_64", "made up", "gpu", "made up")
FIRST_DATE_S, APART_S = 1_700_000_000, 6 * 3600
TAG_EVERY = 50
STEP_CHANCE = 1 / 500
"""For one Python series at one commit."""


def workspace(folder: Path, subjects: Sequence[str]) -> tuple[Path, list[str]]:
    """Make a workspace whose subject is a repo that declares the bindings and has no code.

    Return the workspace's root, and the commits, oldest first.
    """
    root, repo = common.scratch_workspace(folder / "workspace"), folder / "repo"
    repo.mkdir()
    git.run(repo, "init", "--quiet", "--initial-branch=main")
    stream = "".join(
        f"commit refs/heads/main\ncommitter generated <generated@invalid> "
        f"{FIRST_DATE_S + index * APART_S} +0000\ndata <<END\n{subject}\nEND\n"
        + 'M 644 inline pyproject.toml\ndata <<END\n[project]\nname = "cuda-bindings"\nEND\n'
        + f"reset refs/tags/v{index}\nfrom refs/heads/main\n" * (index % TAG_EVERY == 0)
        for index, subject in enumerate(subjects)
    )
    git.run(repo, "fast-import", "--quiet", stdin=stream)
    config = root / "asv.conf.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"repo": str(repo)}))
    return root, git.run(repo, "rev-list", "--reverse", "main").split()


def date_ms(index: int) -> int:
    return (FIRST_DATE_S + index * APART_S) * 1000


def records(commits: Sequence[str]) -> Iterator[Record]:
    """The whole suite at every commit: the fullest recorded GPU run, with seeded noise and steps.

    Every commit has wheels of its own, so that a step is sought at each.
    """
    recorded = Store(common.ROOT / "results/releases").load()
    on_gpu = (record for record in recorded if record.machine.gpu)
    model, rng = max(on_gpu, key=_fullness), random.Random(0)
    sizes = {
        (name, key): layer.samples_ns[0]
        for name, result in model.operations.items()
        for key, layer in result.measured.items()
    }
    for index, commit in enumerate(commits):
        for series in sizes:
            if series[1] not in ("c", "python") and rng.random() < STEP_CHANCE:
                sizes[series] *= math.exp(rng.choice((-1, 1)) * rng.uniform(0.1, 0.5))
        yield dataclasses.replace(
            _resampled(model, sizes, rng),
            commit=commit,
            commit_date_ms=date_ms(index),
            position=index,
            build=commit,
        )


def _fullness(record: Record) -> tuple[int, int]:
    return sum(not record.is_generated(name) for name in record.operations), record.commit_date_ms


def _resampled(model: Record, sizes: dict[tuple[str, str], float], rng: random.Random) -> Record:
    speed = rng.gauss(1, 0.02)

    def layer_of(series: tuple[str, str], layer: Layer) -> Layer:
        if series not in sizes:
            return layer
        samples = (round(sizes[series] * rng.gauss(speed, 0.02), 2) for _ in range(PROCESSES))
        return dataclasses.replace(layer, samples_ns=tuple(samples))

    operations = {
        name: dataclasses.replace(
            result, layers={k: layer_of((name, k), layer) for k, layer in result.layers.items()}
        )
        for name, result in model.operations.items()
    }
    return dataclasses.replace(
        model, subject="checkout", machine=MACHINE, revision=None, operations=operations
    )


def stock_config(root: Path) -> Path:
    """Write a config with which asv alone publishes the same results, to html/ beside it."""
    with contextlib.chdir(root):
        workspace = cli.open_workspace()
        workspace.asv.refresh()
    config = json.loads((root / "asv.conf.json").read_text())
    config |= {"plugins": [], "results_dir": str(results_folder(workspace)), "html_dir": "html"}
    path = root.with_name("stock") / "asv.conf.json"
    path.parent.mkdir()
    path.write_text(json.dumps(config))
    return path
