"""The order in which real workers meet their batches."""

import itertools

import pytest

from cuda_overhead.sampling.sampler import Options, Sampler

LOGGED = """
class Logged(Operation):
    calls, batches = 8, 3
    def setup(self):
        super().setup()
        self.note("setup")
    def teardown(self):
        super().teardown()
        self.note("teardown")
    def note(self, what):
        side = compat.version("cuda-bindings")[1]
        with open("log", "a") as log:
            print(what, side, os.getpid(), len(os.sched_getaffinity(0)), file=log)
    def time_bindings(self):
        pass
"""


@pytest.mark.parametrize(("exclusive", "order"), [(False, "121212212121"), (True, "111222222111")])
def test_sides_take_turns_and_each_starts_half_the_pairs(space, exclusive, order):
    space.add_family(LOGGED)
    with space.session() as (session, bench):
        targets = [bench.target(session.repo.get_hash_from_name(t)) for t in ("v13.1.1", "v13.2.0")]
        sampler = Sampler(targets, session.catalogue.operations, Options(), exclusive=exclusive)
        sampler.sample_until(2, ["extra.Logged"])
    steps, sides, processes, cores = zip(
        *map(str.split, (space.root / "log").read_text().splitlines()), strict=True
    )
    assert steps == tuple(itertools.islice(itertools.cycle(["setup", "teardown"]), 24))
    assert "".join(sides[::2]) == order
    assert (len(set(processes)), set(cores)) == (4, {"1"})
    assert [len(side.net_ns["extra.Logged", "bindings"]) for side in sampler.tallies] == [2, 2]
