"""`asv run`: asv picks the commits and what is missing, and our sampler measures it."""

import functools
import re
from collections.abc import Callable
from typing import Any

from asv.console import log
from asv.machine import Machine
from asv.results import Results

from cuda_overhead.app.history import histories, nights, subject_results
from cuda_overhead.app.timing.report import Asked, Stored
from cuda_overhead.app.timing.run import NotStored, Run
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.asv_plugin import discovery, environments, options, result_files
from cuda_overhead.asv_plugin.new_commits import NewCommits
from cuda_overhead.asv_plugin.replacements import Replaced
from cuda_overhead.render import terminal
from cuda_overhead.render.timing import report_table, summary
from cuda_overhead.subject.base import UnmeasurableCommit
from cuda_overhead.system import FINE, UNMEASURED, CannotMeasure, printable, warn


class _UnsavedResults(Results):  # type: ignore[misc]
    def load_data(self, _folder: str) -> None:
        """Neither reads nor writes."""

    save = load_data


def command(workspace: Workspace, args: Any, stock: Callable[[], int | None]) -> int:
    if args.profile:
        raise CannotMeasure("Profiles are not stored with results. Use `asv profile SERIES [REV]`.")
    if args.durations:
        warn("--durations has no effect: series are interleaved, so none has its own duration.")
    is_narrow = bool(args.bench)
    if args.bench != ["just-discover"]:
        selection = workspace.measurable(workspace.catalogue.select(args.bench), quick=args.quick)
        args.bench = [f"^(?:{'|'.join(map(re.escape, selection.names))})$"]
    envs = workspace.asv.environments(args.env_spec)
    existing = [env.is_existing for env in envs]
    if args.set_commit_hash and not all(existing):
        raise CannotMeasure(
            "--set-commit-hash would store one commit's results under another's hash. It goes "
            "with --python=same."
        )
    if any(existing) and not all(existing):
        raise CannotMeasure("Measure an existing environment in a run of its own.")
    chosen, stores = options.from_arguments(workspace, args), not (args.quick or args.dry_run)
    run = Run(workspace, chosen, stores, appends=bool(args.append_samples))
    args.attribute, args.interleave_rounds, args.parallel, args.durations = None, False, 1, 0
    with workspace.measuring(args.machine):
        workspace.asv.refresh()
        new = NewCommits(workspace, [env.name for env in envs]) if args.range == "NEW" else None
        if new and stores:
            nights.open_night(workspace)
        if new and not new.tell_asv():
            print("Nothing is new: this machine has measured the newest commit of every branch.")
            return FINE
        _take_over(run, args, new if stores else None)
        try:
            status = stock()
        except NotStored:
            log.flush()
            for report in run.newest():
                report_table.print_report(report, terminal)
            raise
        log.flush()
        if status and not run.done:  # asv has said why
            return UNMEASURED
        run.judge_leads(envs)
        workspace.asv.refresh()
        if new and stores:
            new.forget_measured()
    if args.bench != ["just-discover"]:
        _finish(run, args.machine, is_narrow=is_narrow)
    return FINE


def _take_over(run: Run, args: Any, new: NewCommits | None) -> None:
    machine = Machine()
    vars(machine).update(result_files.machine_fields(run.workspace.machine))
    Replaced.LOAD_MACHINE.by(lambda **_: machine)
    Replaced.SAVE_MACHINE.by(lambda *_: None)
    Replaced.RUN.by(functools.partial(_measure, run, args, new))
    Replaced.RESULTS.by(_UnsavedResults)


def _measure(
    run: Run, args: Any, new: NewCommits | None, benchmarks: Any, env: Any, results: Any, **_: Any
) -> None:
    log.flush()
    selection = run.workspace.catalogue.named(discovery.selected(benchmarks))
    for _name in benchmarks:
        log.step()
    try:
        done = run.measure(environments.described(env), results.commit_hash, selection)
    except UnmeasurableCommit as error:
        log.error(printable(str(error)))
        if new:
            log.info(new.leave_out(results.commit_hash))
        return
    counts = f"{done.measured} series measured, {done.skipped} skipped, {done.failed} failed"
    log.info(f"{counts}, in {done.record.duration_s:g} s")
    for reason, name in done.record.failures.items():
        log.error(printable(f"{name} failed: {reason}"))
    for name, text in done.details.items() if args.show_stderr else ():
        log.error(f"{name}:\n{text}")


def _finish(run: Run, machine: str | None, *, is_narrow: bool) -> None:
    if not (run.done or run.left_out):
        print("Nothing is missing: every selected series has a result. See `cuda-overhead report`.")
        return
    reports = run.newest()
    if len(run.done) > len(reports):
        print("The newest commit follows. `cuda-overhead report REV` shows any other.")
    is_stored = run.stores and all(report.commit for report in reports)
    if reports and not is_stored:
        print("These results are not stored.")
    results = subject_results.of(run.workspace)
    answer = functools.partial(histories.answer, run.workspace, results)
    for report in reports:
        print()
        if is_narrow:
            report_table.print_report(report, terminal)
        elif not is_stored:
            report_table.print_report(report, terminal, answer(report))
        else:  # with what was stored before, if this run did only what was missing
            asked = Asked(environment=report.environment)
            whole = Stored(run.workspace, results, report.machine).report(
                report.commit or "", asked
            )
            options = ["--machine", report.machine] * bool(machine)
            options += ["--environment", report.environment] * (len(reports) > 1)
            summary.print_summary(whole, answer(whole), options, terminal)
    run.require_complete()
