"""`cuda-overhead pack`: every wheel that a host with no network needs."""

import contextlib
import importlib.metadata
import re
import shutil
import sys
import tomllib
from argparse import Namespace
from pathlib import Path

from packaging.requirements import Requirement
from packaging.version import Version

from cuda_overhead import config
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.errors import FINE, CannotMeasure
from cuda_overhead.files import read_text, scratch_folder
from cuda_overhead.interpreter import WheelTarget
from cuda_overhead.subject import libraries, manifest
from cuda_overhead.subject.checkout.packed import pack_history
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.manifest import History, Manifest, PackedBuild
from cuda_overhead.subject.sides import Pin, Revision, Worktree
from cuda_overhead.subject.wheels import pip


def main(args: Namespace) -> int:
    python = args.python or "{}.{}".format(*sys.version_info)
    version = re.fullmatch(r"(3\.(?:1[1-9]|[2-9]\d))(?:\.\d+)?(t?)", python.strip())
    if not version:
        raise CannotMeasure(
            f"--python is the host's version, 3.11 or later, such as 3.12; not {python!r}."
        )
    target = WheelTarget(version[1] + version[2])
    session = Session.open(args.config)
    session.gpu = None  # the host's driver counts, and not this machine's
    folder = args.output or session.workspace.wheelhouse
    named = [side for name in args.revisions for side in _named(session, name)]
    replaced = _packed_before(folder)
    with scratch_folder(session.workspace.cache) as extra:
        wheels, history = _subject_wheels(session, named, target, extra)
        wheels += _libraries(wheels, target, without_nvidias=args.without_libraries)
        wanted = _tool_requirements(session.workspace.root, tests=args.tests)
        options = ("-q", *target.pip_options(), "-d", str(extra))
        pip("download", *options, *wanted, failure="pip could not gather the tools")
        found = [*extra.glob("*.whl"), *extra.glob("*.pack")]
        files = {file.name: file for file in found} | session.wheels.to_pack(wheels, target)
        with scratch_folder(folder) as staged:
            for name, file in files.items():
                (staged / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(file, staged / name)
            for name in files:
                (folder / name).parent.mkdir(exist_ok=True)
                (staged / name).replace(folder / name)
    about = target.python, args.revisions, args.without_libraries, sorted(files), history
    manifest.write(folder, Manifest(1, *about))
    for name in replaced - files.keys():
        (folder / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # it is not empty
            (folder / name).parent.rmdir()
    size_mb = sum((folder / name).stat().st_size for name in files) / 1e6
    count = sum(name.endswith(".whl") for name in files)
    print(
        f"Packed {count} wheels for Python {target.python}, {size_mb:.1f} MB, in {folder}\n"
        "Copy the workspace to the host with that folder as wheelhouse/, and run scripts/bench."
    )
    if history:
        print(f"For the commits of the checkout, set {config.REPO_VARIABLE}=wheelhouse there.")
    return FINE


def _named(session: Session, name: str) -> list[Revision | Worktree | Pin]:
    if re.search(r"[^/.]\.\.|^\.\.\w|\^!$", name):
        if not (commits := session.repo.get_hashes_from_range(name)):
            raise CannotMeasure(f"{name} holds no commits.")
        return list(map(Revision, reversed(commits)))
    side = session.sides.resolve(name, Path.cwd())
    if not isinstance(side, Revision | Worktree | Pin):
        raise CannotMeasure(f"{name} is a path, and needs no packing. Copy it to the host.")
    return [side]


def _subject_wheels(
    session: Session, named: list[Revision | Worktree | Pin], target: WheelTarget, folder: Path
) -> tuple[list[Wheel], History | None]:
    """A checkout's commits are built, and the file of its history is written into `folder`."""
    subject, releases = session.subject, session.sides.releases
    released = [side for side in named if isinstance(side, Pin) or subject is releases]
    wheels = [wheel for side in released for wheel in releases.wheels(side.commit, target)]
    if subject is releases:
        return wheels, None
    builds = {}
    with session.building():
        python = session.python(session.environments([f"virtualenv:{target.python}"])[0])
        for commit in (side.commit for side in named if side not in released):
            builds[commit] = PackedBuild(
                subject.identity(commit, python), subject.parts(commit, python)
            )
            wheels += builds[commit].wheels
    worktree = next((side.commit for side in named if isinstance(side, Worktree)), None)
    return wheels, pack_history(subject.repo, builds, session.cuda_major(), worktree, folder)


def _libraries(packed: list[Wheel], target: WheelTarget, *, without_nvidias: bool) -> list[Wheel]:
    needed = (*libraries.PYTHON_PACKAGES, *libraries.HEADER_PACKAGES)
    wheels = [libraries.pinned(package, target) for package in needed]
    if without_nvidias:
        return wheels
    majors = {Version(wheel.version).major for wheel in packed if wheel.package == "cuda-bindings"}
    wheels += [kind.wheel(major, target) for major in majors for kind in libraries.KINDS.values()]
    # CUPTI follows the host's driver, which may be newer than the commit.
    return [*wheels, libraries.KINDS["cupti"].wheel(libraries.MAJORS[-1], target)]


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
        earlier = manifest.read(folder)
    except CannotMeasure:
        return set()
    names = earlier.files if earlier else []
    return {name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())}
