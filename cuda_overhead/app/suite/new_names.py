"""Find the names that a build has and the lists of the generated families lack.

A pull request may add a member to core, and the next may slow it down. The gate sees that in a
workspace that has never heard of the member.
"""

import contextlib
from collections.abc import Callable, Collection, Sequence

from cuda_overhead.app.workspace import Workspace
from cuda_overhead.measure import sessions
from cuda_overhead.measure.samples import Samples
from cuda_overhead.measure.work.auditor import Auditor
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.model.suite.catalogue import WHOLE_API, Catalogue, Selection, all_series
from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.system import say, some_of
from cuda_overhead.worker.suite.generated import Generated


def selector(
    workspace: Workspace, patterns: Sequence[str] | None, select: Callable[[], Selection]
) -> Callable[[WorkerCommand], Selection]:
    """Return a function that takes a build, and calls `select` with that build's new names known.

    Bad patterns are refused at once, unless one may still match a new name.
    """
    matches = workspace.catalogue.matching
    may_be_new = any(WHOLE_API in pattern and not matches(pattern) for pattern in patterns or ())
    listed = None if may_be_new else select()

    def select_in(command: WorkerCommand) -> Selection:
        if listed and not any(listed.suite[s.operation].generated for s, _ in listed.each()):
            return listed
        with contextlib.suppress(UnmeasurableCommit):  # measuring it will say what is wrong
            _add_to_catalogue(workspace, command.on_null_driver())
        return select()

    return select_in


def obstacles(
    workspace: Workspace, command: WorkerCommand, known: Collection[str] = ()
) -> dict[str, dict[str, str | None]]:
    """Return each family's members in a build, each with why it cannot be measured, or None.

    Those whose operations are `known` are left out.
    """
    templates, found, tried = workspace.catalogue.templates, {}, dict[str, type[Generated]]()
    with sessions.opened(command, samples := Samples(command), {}, workspace.timeout_s) as session:
        for family, template in templates.items():
            members = sorted(session.worker.start("names_in_build", family=family)["names"])
            own = {m: template.why_left_out(m) for m in members if f"{family}.{m}" not in known}
            tried |= {f"{family}.{m}": template.of(m) for m, why in own.items() if not why}
            found[family] = own
    Auditor(samples, tried, workspace.timeout_s).runnable(all_series(tried))
    for series, end in samples.ended.items():
        family, _, member = series.operation.rpartition(".")
        found[family][member] = end.skipped or end.failed
    return found


def _add_to_catalogue(workspace: Workspace, command: WorkerCommand) -> None:
    """Add the new names whose calls run, for this command alone. No list is changed."""
    catalogue = workspace.catalogue
    templates = catalogue.templates
    new = {
        f"{family}.{member}": templates[family].of(member)
        for family, own in obstacles(workspace, command, catalogue.operations).items()
        for member, obstacle in own.items()
        if not obstacle
    }
    if new:
        say(f"The suite's lists lack {some_of(list(new))}. This run takes them in too.")
        workspace.catalogue = Catalogue({**catalogue.operations, **new}, catalogue.twins)
