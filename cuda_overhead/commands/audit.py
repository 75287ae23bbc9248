"""`cuda-overhead audit`: the driver calls that each layer makes."""

from argparse import Namespace

from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.errors import FINE, WORSE, CannotMeasure
from cuda_overhead.render import audit as render
from cuda_overhead.render import formats
from cuda_overhead.sampling import auditing
from cuda_overhead.worker.suite import REFERENCE


def main(args: Namespace) -> int:
    session = Session.open(args.config)
    operations = dict(session.catalogue.select_times(args.bench).operations)
    del operations[REFERENCE]
    env = session.environments([args.environment] if args.environment else None)[0]
    if args.revision and not env.can_install_project():
        raise CannotMeasure("An existing environment is audited as it is. Leave out the revision.")
    commit = (
        session.repo.get_hash_from_name(args.revision or "HEAD")
        if env.can_install_project()
        else None
    )
    with session.measuring():
        bench = session.bench(env)
        series, timeout_s = auditing.all_series(operations), session.conf.default_benchmark_timeout
        tally = auditing.audit(bench.target(commit), operations, series, timeout_s)
    data = render.build(bench, commit, tally, operations)
    formats.emit(args.format, data, render.print_audit)
    if render.count(data, "failed"):
        raise CannotMeasure("Some series failed, so the audit is incomplete.")
    if not render.count(data, "driver_calls"):
        raise CannotMeasure("Nothing was traced: every selected series was skipped.")
    return WORSE if render.count(data, "unfair") or render.count(data, "leaks") else FINE
