"""Make the sides that a user named ready to measure, for every command that takes sides."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, replace

from cuda_overhead.analysis import wheels
from cuda_overhead.app.base_workspace import BaseWorkspace
from cuda_overhead.measure import machine
from cuda_overhead.measure.compare.paired_run import Side
from cuda_overhead.measure.platform import Platform
from cuda_overhead.measure.recorder import Recorder
from cuda_overhead.model.record import Environment
from cuda_overhead.subject import dependents, local
from cuda_overhead.subject.requirements import Requirements
from cuda_overhead.subject.side_kinds import Installed, Named, Revision, Settled
from cuda_overhead.system import CannotMeasure, Interpreter, interpreter, warn


@dataclass(frozen=True)
class Ready:
    """The head comes last."""

    sides: list[Side]
    recorders: list[Recorder]
    caveats: list[str]
    settled: list[Settled]


def prepare(workspace: BaseWorkspace, named: Sequence[Named]) -> Ready:
    """Call it inside `measuring`."""
    configured = workspace.recorder()
    recorders = [_recorder(configured, side, named) for side in named]
    pythons = [recorder.platform.python for recorder in recorders]
    settled = list(map(workspace.sides.settle, named, pythons))
    sides = [side_of(workspace, *pair, settled) for pair in zip(recorders, settled, strict=True)]
    broken = (dependents.broken_requirements(s.command.build, s.command.interpreter) for s in sides)
    for sentence in dict.fromkeys(itertools.chain(*broken)):
        warn(sentence)  # now, since it may be why the user's code is about to fail
    return Ready(sides, recorders, _caveats(named, pythons) + on_dependencies(sides), settled)


def on_dependencies(sides: Sequence[Side]) -> list[str]:
    """Return a sentence if the first and the last side run a library on other dependencies."""
    commands = sides[0].command, sides[-1].command
    chosen = {name for command in commands for name in command.build.dependencies}
    every = (c.interpreter.installed | c.build.dependencies | c.build.packages for c in commands)
    old, new = ({name: own[name] for name in chosen if name in own} for own in every)
    return wheels.on_dependencies(wheels.changed_versions(old, new))


def without(ready: Ready, unused: Sequence[str]) -> Ready:
    """Return the same sides for workers that are spared the import of those packages."""
    return _on_platforms(ready, [replace(each.platform, unused=unused) for each in ready.recorders])


def on_null_driver(ready: Ready) -> Ready:
    """Return the same sides on the null driver, where causes are found."""
    return on_gpu(ready, None) if ready.recorders[0].platform.gpu else ready


def on_gpu(ready: Ready, gpu: machine.GpuInfo | None) -> Ready:
    """Return the same builds on this GPU, or with None on the null driver."""
    moved = _on_platforms(ready, [replace(each.platform, gpu=gpu) for each in ready.recorders])
    recorders = [replace(each, machine=machine.identify(gpu)) for each in moved.recorders]
    return replace(moved, recorders=recorders)


def _on_platforms(ready: Ready, platforms: Sequence[Platform]) -> Ready:
    recorders = [replace(r, platform=p) for r, p in zip(ready.recorders, platforms, strict=True)]
    pairs = zip(ready.sides, platforms, strict=True)
    sides = [
        replace(side, command=platform.command(side.command.build)) for side, platform in pairs
    ]
    return replace(ready, sides=sides, recorders=recorders)


def _recorder(configured: Recorder, side: Named, both: Sequence[Named]) -> Recorder:
    """Return a side's recorder.

    A side that is compared with an installed environment runs on that environment's Python,
    without the packages that are installed there.
    """
    environments = [each for each in (side, *both) if isinstance(each, Installed)]
    if not environments:
        return configured
    platform, executable = configured.platform, environments[0].python
    python = platform.python
    if executable != python.executable:
        python = interpreter.inspect(executable, python.variables)
    if side not in environments:
        if executable.samefile(platform.python.executable) and not configured.installed:
            return configured
        python = interpreter.bare(python, platform.folders.cache)
    named = Environment(str(executable), python.version, variables=configured.environment.variables)
    platform = replace(platform, python=python)
    return replace(configured, platform=platform, environment=named, installed=False)


def side_of(
    workspace: BaseWorkspace, recorder: Recorder, side: Settled, both: Sequence[Settled]
) -> Side:
    """Build one of `both`. Its results are a commit's only if it is built as that is alone."""
    python, sides = recorder.platform.python, workspace.sides
    if isinstance(side, Revision) and (
        recorder.installed or sides.is_built_as_in_its_history(side, both, python)
    ):
        return Side.at(recorder, side.commit)
    return Side(None, recorder.platform.command(sides.build(side, both, python)))


def _caveats(named: Sequence[Named], pythons: list[Interpreter]) -> list[str]:
    pairs = zip(named, pythons, strict=True)
    found = [local.editable_caveat(p) for side, p in pairs if isinstance(side, Installed)]
    if not pythons[0].executable.samefile(pythons[-1].executable):
        found.append(
            f"The sides run in two Pythons, {pythons[0].full_version} and "
            f"{pythons[-1].full_version}, so a change may be the interpreter's. Only the C layers "
            "are controls."
        )
    found += [
        f"Only cuda-python's packages are taken from {side.file}."
        for side in named
        if isinstance(side, Requirements) and side.file
    ]
    if differing := dependents.differences(pythons[0], pythons[-1]):
        found.append(f"The sides also differ in {', '.join(differing)}.")
    for name in dependents.shared_sources(pythons[0], pythons[-1]):
        same = f"Both environments have {name} as an editable install of one folder"
        if pythons[0].installed[name] != pythons[-1].installed[name]:
            raise CannotMeasure(
                f"{same}, so they run the same files under two versions. Install each without -e."
            )
        found.append(f"{same}, so it is the same code on both sides.")
    return list(dict.fromkeys(filter(None, found)))
