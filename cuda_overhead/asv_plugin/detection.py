"""asv's step detection, for one series."""

import itertools
import math
import statistics
from collections.abc import Sequence

from asv import step_detect

from cuda_overhead.analysis import steps
from cuda_overhead.analysis.steps import Level

_STEP_COST = 2.0
"""At 1.5, the 73 controls of the H100's release history show 11 steps. At this, they show one."""
_USUAL_MOVES = (0.03, 0.03)
"""Added to a curve's own, so that the noise of a very short one is not its only step."""
_LEAST_NOISE = 0.002


def levels_of(values: Sequence[float]) -> list[Level]:
    """Cut a curve into levels. It works on logarithms, because noise grows with the value.

    The solver is asv's, but not its choice of a step's cost. That allows for correlated noise,
    and so takes a short history with several steps for a random walk with none.
    """
    logs = [math.log(max(value, 1.0)) for value in values]
    moves = (abs(after - before) for before, after in itertools.pairwise(logs))
    noise = max(statistics.median([*moves, *_USUAL_MOVES]), _LEAST_NOISE)
    cost = _STEP_COST * noise * math.log(max(len(logs), 10))
    return steps.levels(values, step_detect.solve_potts_approx(logs, [1] * len(logs), cost)[0])
