"""Add the names that a build has, and the suite's lists lack, to the generated families."""

import contextlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor

from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure.worker import Worker, WorkerCommand
from cuda_overhead.model.catalogue import WHOLE_API, Catalogue
from cuda_overhead.subject.base import BrokenCommit


def in_build(command: WorkerCommand, families: Sequence[str]) -> dict[str, list[str]]:
    """Return each generated family's names in a build. Only a worker can tell them."""
    with Worker(command.on_null_driver()) as worker:
        worker.hello()
        worker.open(None)
        return {each: worker.start("names_in_build", family=each)["names"] for each in families}


def add(workspace: Workspace, commands: Sequence[WorkerCommand]) -> None:
    """Extend the workspace's catalogue for this command. No list is changed."""
    catalogue, new = workspace.catalogue, {}
    if not (templates := catalogue.templates):
        return

    def names(command: WorkerCommand) -> dict[str, list[str]]:
        with contextlib.suppress(BrokenCommit):  # measuring it will say what is wrong
            return in_build(command, list(templates))
        return {}

    with ThreadPoolExecutor() as pool:
        for found in pool.map(names, commands):
            for family, own in found.items():
                template = templates[family]
                unlisted = (n for n in sorted(own) if f"{family}.{n}" not in catalogue.operations)
                new |= {f"{family}.{n}": template.of(n) for n in unlisted if not template.why_left_out(n)}
    workspace.catalogue = Catalogue({**catalogue.operations, **new}, catalogue.twins)


def may_select(pattern: str) -> bool:
    """Return whether a pattern that matches no listed series may still match a new name."""
    return WHOLE_API in pattern
