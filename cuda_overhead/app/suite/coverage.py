"""Find how much of a build's API the generated families measure, and add the new names to them."""

from collections import defaultdict

from cuda_overhead.app.suite import new_names
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.model.suite.coverage import Coverage, Covered
from cuda_overhead.system import CannotMeasure, some_of
from cuda_overhead.system.files import write_atomically
from cuda_overhead.worker.suite.generated import Generated


def find(workspace: Workspace, revision: str, *, update: bool) -> Coverage:
    """Return what the generated families cover of a revision's API.

    With `update`, first add to a family's list each new name whose generated call runs.
    """
    if not (templates := workspace.catalogue.templates):
        raise CannotMeasure(
            "The suite has no generated family. Copy api.* and core_api.* into benchmarks/ from a "
            "workspace that `cuda-overhead init` has made."
        )
    commit, sorts, added = workspace.revisions.commit(revision), [], list[str]()
    with workspace.measuring():
        command = workspace.recorder().command(commit).on_null_driver()
        for family, obstacles in new_names.obstacles(workspace, command).items():
            template = templates[family]
            listed = set(template.listed())
            if update and (new := {n for n, why in obstacles.items() if not why} - listed):
                listed |= new
                write_atomically(template.list_file(), "".join(f"{n}\n" for n in sorted(listed)))
                added += sorted(f"{family}.{name}" for name in new)
            sorts += _by_sort(family, template, obstacles, listed)
    return Coverage(commit, command.packages, sorts, added)


def require_complete(found: Coverage) -> None:
    unlisted = {f"{c.family}.{name}": why for c in found.sorts for name, why in c.unlisted.items()}
    if runnable := [name for name, why in unlisted.items() if not why]:
        raise CannotMeasure(
            f"Not measured yet: {some_of(runnable)}. Run `cuda-overhead coverage --update`."
        )
    if unlisted:
        raise CannotMeasure(
            f"These do not run: {some_of(list(unlisted))}. In the family's module, give each its "
            "`arguments`, or a reason under `left_out`."
        )


def _by_sort(
    family: str, template: type[Generated], obstacles: dict[str, str | None], listed: set[str]
) -> list[Covered]:
    names = defaultdict(list)
    for name in obstacles:
        names[template.sort_of(name)].append(name)
    found = [Covered(family, sort, [], {}, {}) for sort in sorted(names)]
    for covered in found:
        for name in names[covered.sort]:
            if name not in listed and not template.why_left_out(name):
                covered.unlisted[name] = obstacles[name]
            elif why := obstacles[name]:
                covered.left_out[name] = why
            else:
                covered.measured.append(name)
    return found
