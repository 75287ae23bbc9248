"""Trace the driver calls that each layer makes."""

from cuda_overhead.app.workspace import Workspace
from cuda_overhead.model.series import REFERENCE
from cuda_overhead.model.timing.report import Report
from cuda_overhead.system import FINE, WORSE, CannotMeasure


def audit(
    workspace: Workspace, revision: str | None, patterns: list[str] | None, spec: str | None
) -> Report:
    """Trace a revision, or an existing environment. `spec` names an environment, as in asv."""
    catalogue = workspace.catalogue
    selected = catalogue.select_calls(patterns).operations
    if broken := [why for name, why in catalogue.broken.items() if name in selected]:
        raise CannotMeasure(f"The audit would be incomplete. {' '.join(broken)}")
    operations = {
        n: k for n, k in selected.items() if n != REFERENCE and n not in catalogue.ordinary
    }
    env = workspace.asv.environments([spec] if spec else None)[0]
    if revision and env.is_existing:
        raise CannotMeasure("An existing environment is audited as it is. Leave out the revision.")
    commit = None if env.is_existing else workspace.revisions.commit(revision or "HEAD")
    with workspace.measuring():
        return workspace.recorder(env).audit(commit, operations, workspace.timeout_s)


def status(found: Report) -> int:
    if found.count("failed"):
        raise CannotMeasure("Some series failed, so the audit is incomplete.")
    if not found.count("driver_calls"):
        raise CannotMeasure("Nothing was traced: every selected series was skipped.")
    return WORSE if found.count("unfair") or found.count("leaks") else FINE
