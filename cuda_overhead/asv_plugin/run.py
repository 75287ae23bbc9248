"""`asv run`: asv picks the commits and what is missing, and our sampler measures it."""

import dataclasses
import re
from typing import Any

from asv.commands import run as asv_run
from asv.console import log
from asv.machine import Machine
from asv.results import Results, iter_results_for_machine

from cuda_overhead.asv_plugin import options, view
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.errors import FINE, UNMEASURED, CannotMeasure, warn
from cuda_overhead.render import report_data, report_table, terminal
from cuda_overhead.sampling.tally import Selection
from cuda_overhead.store.record import Record


class _UnsavedResults(Results):  # type: ignore[misc]
    """asv's files come only from the records."""

    def load_data(self, _folder: str) -> None:
        pass

    def save(self, _folder: str) -> None:
        pass


class _Run:
    def __init__(self, session: Session, args: Any) -> None:
        self.session, self.args = session, args
        self.options = options.from_arguments(session.conf, args)
        self.records: list[Record] = []
        self.measured = 0

    def run_benchmarks(self, benchmarks: Any, env: Any, results: Any, **_: Any) -> None:
        """Stands in for asv.runner.run_benchmarks."""
        log.flush()
        selection = self.session.catalogue.named(benchmarks)
        record, details = self.session.bench(env).run(results.commit_hash, selection, self.options)
        record = dataclasses.replace(record, appended=bool(self.args.append_samples))
        if record.commit and not (self.args.quick or self.args.dry_run):
            self.session.store.add(record)
        self.records.append(record)
        self._log(record, selection, details)

    def _log(self, record: Record, selection: Selection, details: dict[str, str]) -> None:
        ends = [record.ends[name] for name in selection.names]
        skipped = sum(end.skipped is not None for end in ends)
        failed = sum(end.failed is not None for end in ends)
        self.measured += (measured := len(ends) - skipped - failed)
        for _ in ends:
            log.step()
        log.info(
            f"{measured} series measured, {skipped} skipped, {failed} failed, in "
            f"{record.duration_s:g} s"
        )
        for reason, name in record.failures.items():
            log.error(terminal.printable(f"{name} failed: {reason}"))
        if self.args.show_stderr:
            for name, text in details.items():
                log.error(f"{name}:\n{text}")

    def finish(self) -> int:
        log.flush()
        if not self.records:
            print(
                "Nothing is missing: every selected series has a result. See "
                "`cuda-overhead report`."
            )
            return FINE
        shown = max(self.records, key=lambda record: record.commit_date_ms)
        versions = self.session.catalogue.versions
        if len(self.records) > 1:
            print("The newest commit follows. `cuda-overhead report REV` shows any other.")
        if self.args.quick or self.args.dry_run or not shown.commit:
            print("These results are not stored.")
        print()
        report_table.print_report(report_data.build([shown], versions))
        if failed := [record for record in self.records if record.failures]:
            names = ", ".join(
                r.revision or (r.commit or "the installed packages")[:22] for r in failed
            )
            raise CannotMeasure(
                f"Some series failed, in {names}. --show-stderr prints their tracebacks."
            )
        if not self.measured:
            raise CannotMeasure("Nothing was measured: every selected series was skipped.")
        return FINE


def command(session: Session, args: Any, stock: Any) -> int:
    if args.profile:
        raise CannotMeasure("Profiles are not stored with results. Use `asv profile SERIES [REV]`.")
    if args.durations:
        warn(
            "--durations has no effect: series are interleaved, so none has a duration of its own."
        )
    if args.bench != ["just-discover"]:
        selection = session.measurable(session.catalogue.select(args.bench), quick=args.quick)
        args.bench = [f"^(?:{'|'.join(map(re.escape, selection.names))})$"]
    installed = [not env.can_install_project() for env in session.environments(args.env_spec)]
    if args.set_commit_hash and not all(installed):
        raise CannotMeasure(
            "--set-commit-hash would store one commit's results under another's hash. It goes "
            "with --python=same."
        )
    if any(installed) and not all(installed):
        raise CannotMeasure("Measure an existing environment in a run of its own.")
    run = _Run(session, args)
    args.attribute, args.interleave_rounds, args.parallel, args.durations = None, False, 1, 0
    with session.measuring(args.machine):
        session.view.refresh()
        _take_over(session, run, args)
        try:
            if stock(session.conf, args) and not run.records:  # asv has said why
                return UNMEASURED
        finally:
            log.flush()
        session.view.refresh()
    return FINE if args.bench == ["just-discover"] else run.finish()


def _take_over(session: Session, run: _Run, args: Any) -> None:
    machine = Machine()
    vars(machine).update(view.machine_fields(session.machine))
    Machine.load, Machine.save = lambda **_: machine, lambda *_: None
    asv_run.run_benchmarks, asv_run.Results = run.run_benchmarks, _UnsavedResults
    if args.range == "NEW":  # new to this machine, whatever other machines have measured
        asv_run.get_existing_hashes = lambda folder: [
            result.commit_hash for result in iter_results_for_machine(folder, session.machine.name)
        ]
