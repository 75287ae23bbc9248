"""`cuda-overhead pack`: every wheel that a host with no network needs."""

import importlib.metadata
import json
import re
import shutil
import sys
import tomllib
from argparse import Namespace
from pathlib import Path

from packaging.requirements import Requirement

from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.errors import FINE, CannotMeasure
from cuda_overhead.files import read_text, scratch_folder, write_atomically
from cuda_overhead.interpreter import WheelTarget
from cuda_overhead.subject import libraries
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.releases import Releases
from cuda_overhead.subject.wheels import pip

FORMAT = 1


def main(args: Namespace) -> int:
    python = args.python or "{}.{}".format(*sys.version_info)
    version = re.fullmatch(r"(3\.(?:1[1-9]|[2-9]\d))(?:\.\d+)?(t?)", python.strip())
    if not version:
        raise CannotMeasure(
            f"--python is the host's version, 3.11 or later, such as 3.12; not {python!r}."
        )
    target = WheelTarget(version[1] + version[2])
    session = Session.open(args.config)
    folder = args.output or session.workspace.wheelhouse
    wheels = _wheels(session, args.revisions, target, without_libraries=args.without_libraries)
    replaced = _packed_before(folder)
    with scratch_folder(session.workspace.cache) as tools:
        wanted = _tool_requirements(session.workspace.root, tests=args.tests)
        pip(
            "download",
            "-q",
            *target.pip_options(),
            "-d",
            tools,
            *wanted,
            failure="pip could not gather the tools",
        )
        files = {f.name: f for f in (*tools.glob("*.whl"), *session.wheels.files(wheels, target))}
        manifest = {
            "format": FORMAT,
            "python": target.python,
            "revisions": args.revisions,
            "without_libraries": args.without_libraries,
            "files": sorted(files),
        }
        with scratch_folder(folder) as staged:
            for name, file in files.items():
                shutil.copyfile(file, staged / name)
            for name in files:
                (staged / name).replace(folder / name)
    write_atomically(folder / libraries.PACK_MANIFEST, json.dumps(manifest, indent=1) + "\n")
    for name in replaced - files.keys():
        (folder / name).unlink(missing_ok=True)
    size_mb = sum((folder / name).stat().st_size for name in files) / 1e6
    print(
        f"Packed {len(files)} wheels for Python {target.python}, {size_mb:.1f} MB, in {folder}\n"
        "Copy the workspace to the host with that folder as wheelhouse/, and run scripts/bench."
    )
    return FINE


def _wheels(
    session: Session, revisions: list[str], target: WheelTarget, *, without_libraries: bool
) -> list[Wheel]:
    subject, repo = session.subject, session.repo
    if not isinstance(subject, Releases):
        raise CannotMeasure("Only the release history can be packed. Unset CUDA_OVERHEAD_REPO.")
    wheels = [
        libraries.pinned(p, target)
        for p in (*libraries.PYTHON_PACKAGES, *libraries.HEADER_PACKAGES)
    ]
    for revision in revisions:
        is_range = ".." in revision or revision.endswith("^!")
        commits = (
            repo.get_hashes_from_range(revision)
            if is_range
            else [repo.get_hash_from_name(revision)]
        )
        if not commits:
            raise CannotMeasure(f"{revision} holds no commits.")
        for commit in commits:
            wheels += subject.wheels(commit, target)
            if not without_libraries:
                wheels += [
                    kind.wheel(subject.cuda_major(commit), target)
                    for kind in libraries.KINDS.values()
                ]
                # CUPTI follows the host's driver, which may be newer than the commit.
                wheels.append(libraries.KINDS["cupti"].wheel(libraries.MAJORS[-1], target))
    return list(dict.fromkeys(wheels))


def _tool_requirements(root: Path, *, tests: bool) -> list[str]:
    """What scripts/bench installs on the host, and what it builds this project with."""
    wanted = []
    for requirement in map(Requirement, importlib.metadata.requires("cuda-overhead") or []):
        if not requirement.marker or requirement.marker.evaluate(
            {"extra": "test" if tests else ""}
        ):
            wanted.append(f"{requirement.name}{requirement.specifier}")
    if (root / "pyproject.toml").is_file():
        wanted += (
            tomllib.loads(read_text(root / "pyproject.toml"))
            .get("build-system", {})
            .get("requires", [])
        )
    return wanted


def _packed_before(folder: Path) -> set[str]:
    """The files of the previous pack. Nothing else in the folder is ever removed."""
    try:
        return {
            Path(name).name
            for name in json.loads(read_text(folder / libraries.PACK_MANIFEST))["files"]
        }
    except (OSError, ValueError, KeyError, TypeError):
        return set()
