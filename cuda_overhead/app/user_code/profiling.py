"""`profile`: sample a user's command from its start to its end."""

import linecache

from cuda_overhead.analysis.causes import time_profile
from cuda_overhead.analysis.causes.users_source import UsersSource
from cuda_overhead.app.user_code.execution import Execution
from cuda_overhead.measure.causes import stack_sampler
from cuda_overhead.measure.causes.code_owners import CodeOwners
from cuda_overhead.measure.causes.frame_names import FrameNames
from cuda_overhead.model.causes.time_profile import TimeProfile
from cuda_overhead.system import CannotMeasure

_NO_PYTHON = (
    "No Python was sampled, so there are only native frames. If the command did start one, it kept "
    "LD_PRELOAD or _CUDA_OVERHEAD_* from it, as tox and sudo do."
)
_NOTHING = "Nothing was sampled. The command ended at once, or is linked statically or setuid."


def run(execution: Execution) -> tuple[int, TimeProfile]:
    """Return the command's exit status, and its profile."""
    workspace, side = execution.workspace, execution.first.command
    with stack_sampler.sampling(
        side.interpreter, side.cache, stack_sampler.FOR_A_PROGRAM
    ) as sampler:
        status, witness = execution.run(sampler.variables(execution.environment))
        sampled, notes = sampler.take(), list(sampler.gaps())
    execution.require_in_effect(status, witness)
    if sampler.refusals and not sampler.has_read_python:
        raise CannotMeasure(f"There is no profile. {sampler.refusals[0]}")
    notes += [f"{refusal} Its lines are missing." for refusal in sampler.refusals]
    if not sampler.has_read_python:
        notes.append(_NO_PYTHON if sampled.counted else _NOTHING)
    owners = CodeOwners(workspace.typed_in, workspace.python.editable)
    named = FrameNames(owners, [sampled]).named(sampled)
    gpu = workspace.gpu.name if workspace.gpu else None
    return status, time_profile.of_program(named, UsersSource(linecache.getlines), gpu, notes)
