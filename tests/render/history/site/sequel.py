"""What a user could add to the recorded releases. Its numbers are made up."""

import dataclasses
import shutil

from cuda_overhead.measure import machine
from cuda_overhead.model.causes.explanation import Cause, Explained
from cuda_overhead.model.record import Count, Counts, Environment
from cuda_overhead.store.records import Store
from tests import made
from tests.render.history.site.tab import COUNTED, H200

COMMITS = [f"{n:x}" * 40 for n in range(1, 11)]
"""Of a checkout that is not here. They are a day apart, shortly before cuda-bindings 13.2.0."""
SLOWER, UNMEASURED = 5, 8
CAUSE = "<i>__new__</i> (_fast_enum.py:41)"
API = "api.cuEventQuery", "api.cuInit"
OWN = machine.identify(None, None)
_FIRST_MS, _DAY_MS = 1_770_500_000_000, 86_400_000


def publish(space):
    shutil.rmtree(space.root / "results/checkout", ignore_errors=True)
    for path in (space.root / "results/releases").glob("*/*.why.json"):
        path.unlink()  # so that a release has its cause from the commit alone
    for record in _commits():
        Store(space.root / "results/checkout").add(dataclasses.replace(record, subject="checkout"))
    releases = Store(space.root / "results/releases")
    with space.workspace() as (workspace, _):
        (full, *_) = releases.load(COUNTED, workspace.revisions.commit("HEAD"))
    query = made.result(c=[10] * 5, bindings=[200] * 5, cupy=[90] * 5)
    narrow = {"event.Query": query, "cold.EventQuery": made.result(bindings=[3000] * 5)}
    for environment in (full.environment, Environment("virtualenv-py3.99", "3.99")):
        releases.add(made.record(narrow, full.commit, full.machine, environment=environment))
    _add_whole_api(space, releases, full.machine)
    space.configure(site_url="https://example.invalid/bench")
    space.asv("publish")
    return space


def _add_whole_api(space, releases, counting):
    """Counts at two releases, with one old time beside a skip. The H200 has only the newest."""
    space.add_generated("api", *(name.removeprefix("api.") for name in API))
    with space.workspace() as (workspace, _):
        old, newest = map(workspace.revisions.commit, ("v13.1.0", "HEAD"))
    times = dict(zip(API, (made.result(bindings=x) for x in ([700] * 5, "no")), strict=True))
    counts = {name: Counts(1, {"bindings": Count(1000.0 + n)}) for n, name in enumerate(API)}
    releases.add(made.record(times, old, counting, counts=counts, generated=("api",)))
    (on_gpu, *_) = (r for r in releases.load(H200, newest) if "cupy" not in r.libraries)
    for like, operations in (
        *((r, {}) for r in releases.load(COUNTED, newest)[:1]),
        (on_gpu, times),
    ):
        own = {"id": like.id[::-1], "operations": operations, "counts": counts}
        releases.add(dataclasses.replace(like, **own, generated=("api",), paired_with=None))


def _commits():
    for n, commit in enumerate(COMMITS):
        place = {"position": 700 + n, "commit_date_ms": _FIRST_MS + n * _DAY_MS}
        query = made.result(c=[10] * 5, bindings=[90 + 120 * (n >= SLOWER)] * 5)
        if n != UNMEASURED:
            counts = {"event.Query": Counts(1, {"bindings": Count(114 + 1456 * (n >= SLOWER))})}
            yield made.record({"event.Query": query}, commit, OWN, counts=counts, **place)
    causes = (Cause(CAUSE, "python", 0, 1570), Cause("lookup", "cpython", 114, 0))
    found = (Explained("event.Query", "bindings", "instructions", 114, 1570, causes),)
    yield made.record({}, COMMITS[SLOWER], OWN, paired_with=COMMITS[SLOWER - 1], explanations=found)
