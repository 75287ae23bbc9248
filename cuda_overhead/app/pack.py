"""Gather every wheel that a host with no network needs."""

import contextlib
import importlib.metadata
import shutil
import sys
import tomllib
from dataclasses import replace
from pathlib import Path

from packaging.requirements import Requirement

from cuda_overhead.app.asv import for_pip
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.model import variables
from cuda_overhead.subject import libraries, manifest
from cuda_overhead.subject.checkout.packed import pack_history
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.manifest import Manifest, PackedBuild, PackedHistory
from cuda_overhead.subject.revisions import is_range
from cuda_overhead.subject.side_kinds import LibraryReleases, Pins, Revision, Worktree
from cuda_overhead.system import (
    CannotMeasure,
    WheelTags,
    interpreter,
    read_text,
    scratch_folder,
    warn,
)

_Packable = Revision | Worktree | Pins | LibraryReleases


def pack(
    workspace: Workspace,
    names: list[str],
    target: WheelTags,
    folder: Path,
    *,
    without_libraries: bool,
    tests: bool,
) -> Manifest:
    workspace.gpu = None  # the host's driver counts, and not this machine's
    sides = [side for name in names for side in _named(workspace, name, target)]
    named = [side for side in sides if not isinstance(side, LibraryReleases)]
    replaced = _packed_before(folder)
    with scratch_folder(workspace.folders.cache) as extra:
        wheels, history = _subject_wheels(workspace, named, target, extra)
        wheels += libraries.for_a_pack(wheels, target, without_nvidias=without_libraries)
        wanted = _tool_requirements(workspace.folders.root, tests=tests)
        options = (*target.pip_options(), "-d", str(extra))
        workspace.wheels.pip.run("Could not gather the tools", "download", *options, *wanted)
        _download_libraries(workspace, sides, options)
        matrix = _download_matrix(workspace, options)
        found = [*extra.glob("*.whl"), *extra.glob("*.pack")]
        files = {file.name: file for file in found} | workspace.wheels.to_pack(wheels, target)
        with scratch_folder(folder) as staged:
            for name, file in files.items():
                (staged / name).parent.mkdir(exist_ok=True)
                shutil.copyfile(file, staged / name)
            for name in files:
                (folder / name).parent.mkdir(exist_ok=True)
                (staged / name).replace(folder / name)
    packed = Manifest(1, target.python, names, without_libraries, sorted(files), history, matrix)
    manifest.write(folder, packed)
    for name in replaced - files.keys():
        (folder / name).unlink(missing_ok=True)
        with contextlib.suppress(OSError):  # it is not empty
            (folder / name).parent.rmdir()
    return packed


def _named(workspace: Workspace, name: str, target: WheelTags) -> list[_Packable]:
    if is_range(name):
        if not (commits := workspace.revisions.in_range(name)):
            raise CannotMeasure(f"{name} holds no commits.")
        return list(map(Revision, commits))
    own_python = interpreter.inspect(Path(sys.executable))
    side = workspace.sides.settle(workspace.sides.resolve(name, Path.cwd()), own_python, target)
    if not isinstance(side, _Packable):
        raise CannotMeasure(f"{name} is a path, and needs no packing. Copy it to the host.")
    return [side]


def _subject_wheels(
    workspace: Workspace, named: list[Revision | Worktree | Pins], target: WheelTags, folder: Path
) -> tuple[list[Wheel], PackedHistory | None]:
    """The wheels of these sides. For a checkout also its history, written into `folder`."""
    subject, releases = workspace.subject, workspace.sides.releases
    released = [commit for side in named if isinstance(side, Pins) for commit in side.commits]
    own = [side.commit for side in named if not isinstance(side, Pins)]
    released += own if subject is releases else []
    wheels = [wheel for commit in released for wheel in releases.wheels(commit, target)]
    if subject is releases:
        return wheels, None
    builds = {}
    with workspace.building():
        python = workspace.asv.environments([f"virtualenv:{target.python}"])[0].python
        for commit in own:
            parts, identity = subject.parts(commit, python), subject.identity(commit, python)
            library = subject.build(commit, python).library
            builds[commit] = PackedBuild(
                identity, parts, subject.built_with(commit, python), library
            )
            wheels += parts
    worktree = next((side.commit for side in named if isinstance(side, Worktree)), None)
    history = pack_history(subject.repo, builds, workspace.cuda_major(), worktree, folder)
    return wheels, replace(history, compile_variables=variables.for_compiling(python.variables))


def _tool_requirements(root: Path, *, tests: bool) -> list[str]:
    """What scripts/bench installs on the host, and what it builds this project with."""
    wanted = [
        f"{need.name}{need.specifier}"
        for need in map(Requirement, importlib.metadata.requires("cuda-overhead") or [])
        if not need.marker or need.marker.evaluate({"extra": "test" if tests else ""})
    ]
    if (project := root / "pyproject.toml").is_file():
        wanted += tomllib.loads(read_text(project)).get("build-system", {}).get("requires", [])
    return wanted


def _download_libraries(
    workspace: Workspace, sides: list[_Packable], options: tuple[str, ...]
) -> None:
    """Gather the releases of other packages, with the dependencies that they would get here."""
    own_python = interpreter.inspect(Path(sys.executable))
    for side in sides:
        if isinstance(side, LibraryReleases) and (
            library := workspace.sides.build(side, sides, own_python).library
        ):
            versions = {**library.dependencies, **library.versions}
            pins = [f"{name}=={version}" for name, version in versions.items()]
            failure = f"Could not gather {', '.join(library.versions)}"
            workspace.wheels.pip.run(failure, "download", *options, *pins)


def _download_matrix(workspace: Workspace, options: tuple[str, ...]) -> list[list[str]]:
    """The requirements of each environment that could be gathered. Their pins may conflict."""
    environments = workspace.asv.environments([f"virtualenv:{interpreter.OWN_VERSION}"])
    gathered = []
    for wanted in (for_pip(env.requirements) for env in environments if env.requirements):
        failure = f'The pack lacks {", ".join(wanted)}, which "matrix" names'
        try:
            workspace.wheels.pip.run(failure, "download", *options, *wanted)
            gathered.append(wanted)
        except CannotMeasure as error:
            warn(str(error))
    return gathered


def _packed_before(folder: Path) -> set[str]:
    """The files of the previous pack. Nothing else in the folder is ever removed."""
    try:
        earlier = manifest.read(folder)
    except CannotMeasure:
        return set()
    names = earlier.files if earlier else []
    return {name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())}
