"""Which verdicts a history asks for."""

from types import SimpleNamespace

import pytest

from cuda_overhead.analysis.history.findings import ChangeFinder, Limits
from cuda_overhead.app.history.verdicts import Judge
from cuda_overhead.model.record import Layer
from tests.analysis.history.test_findings import HASHES, pair, read, run


@pytest.mark.parametrize(
    ("skipping", "middle"), [((), 2), ((2,), 1), ((1, 2), 3), ((1, 2, 3), None)]
)
def test_a_step_is_halved_at_the_nearest_commit_that_does_not_skip_its_series(skipping, middle):
    skips = [run(n, bindings=Layer(skipped="it lacks the call")) for n in skipping]
    timeline, evidence = read([*pair(0, 4, 1.0), *skips])
    (step,) = ChangeFinder(timeline, lambda _: Limits(None), evidence).findings
    judge, found = Judge(None, "any", None), SimpleNamespace(stored_evidence=evidence)
    asked = [tuple(map(HASHES.index, q.sides)) for q in judge.halves(found, timeline, step)]
    assert asked == ([(0, middle), (middle, 4)] if middle else [])
