"""`asv profile`: cProfile over one batch, in a worker."""

import contextlib
from types import SimpleNamespace
from typing import Any

from asv.commands import asv_profiling

from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.errors import FINE, CannotMeasure
from cuda_overhead.sampling.sampler import Restart, request
from cuda_overhead.sampling.tally import Tally
from cuda_overhead.sampling.worker import Worker


def command(session: Session, args: Any, stock: Any) -> int:
    def run_benchmarks(benchmarks: Any, env: Any, **_: Any) -> Any:
        selection = session.catalogue.only(next(iter(benchmarks)))
        (series,) = selection.timed + selection.counted
        bench = session.bench(env)
        tally = Tally(bench.target(None if bench.installed else env.commit))
        operations, timeout_s = session.catalogue.operations, session.conf.default_benchmark_timeout
        with contextlib.suppress(Restart), Worker(tally.target) as worker:
            worker.hello()
            worker.open(None)
            if reply := request(worker, tally, "profile", series, operations, timeout_s):
                return SimpleNamespace(get_profile=lambda _name: bytes.fromhex(reply["profile"]))
        ended = tally.ended[series]
        raise CannotMeasure(f"{args.benchmark} did not run: {ended.failed or ended.skipped}")

    asv_profiling.run_benchmarks = run_benchmarks
    args.force = True  # no profile is stored
    with session.measuring():
        stock(session.conf, args)
    return FINE
