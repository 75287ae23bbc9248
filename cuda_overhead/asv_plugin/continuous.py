"""`asv continuous`: asv's flags and table, around a paired measurement and a paired test."""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, cast

from asv.commands import compare as asv_compare
from asv.commands import make_argparser
from asv.console import log
from asv_runner.console import color_print
from asv_runner.statistics import compute_stats

from cuda_overhead.analysis.compare import comparison
from cuda_overhead.analysis.compare.comparison import Comparison
from cuda_overhead.app.causes import why
from cuda_overhead.app.compare import compare
from cuda_overhead.app.sides import on_dependencies, side_of
from cuda_overhead.app.suite import new_names
from cuda_overhead.app.workspace import Workspace
from cuda_overhead.asv_plugin import options, result_files
from cuda_overhead.asv_plugin.adapter import Adapter
from cuda_overhead.asv_plugin.replacements import Replaced
from cuda_overhead.measure.compare.paired_run import Paired
from cuda_overhead.measure.timing.sampler import Options
from cuda_overhead.model.compare.comparison import Verdict
from cuda_overhead.model.record import Layer
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Selection
from cuda_overhead.render import heading, terminal
from cuda_overhead.render.causes.why import print_command
from cuda_overhead.render.compare.comparison import (
    MOVED_HEADING,
    print_generated,
    print_skipped,
    print_uncounted,
    print_untouched,
)
from cuda_overhead.render.compare.reach import print_uncovered, reach_sentence
from cuda_overhead.render.work import remarks
from cuda_overhead.subject.side_kinds import Revision
from cuda_overhead.system import CannotMeasure

NOISE_CHECK = (
    "Both sides are the same commit, so this only checks this machine's noise. To compare two "
    "releases, name them: `asv continuous v13.1.1 v13.2.0`. To compare the commits of a checkout, "
    "set CUDA_OVERHEAD_REPO to its path."
)
_LISTED: tuple[tuple[Verdict, str, str], ...] = (
    ("moved", MOVED_HEADING, ""),
    ("uncertain", "Too noisy to decide", "yellow"),
)
"""The verdicts that asv's table has no mark for, each with its words and its style."""


def command(workspace: Workspace, args: Any, _stock: object) -> int:
    if not 1 <= args.factor < math.inf:
        raise CannotMeasure("--factor is a ratio of at least 1, such as 1.05 for 5%.")
    head = workspace.revisions.commit(args.branch or workspace.subject.branches[0])
    base = workspace.revisions.commit(args.base or f"{args.branch or head}^")
    select_in = new_names.selector(workspace, args.bench, lambda: _select(workspace, args))
    chosen, statuses = options.from_arguments(workspace, args), []
    with workspace.postponing_store_errors(), workspace.measuring(args.machine):
        if base == head:
            terminal.paragraph(NOISE_CHECK, "yellow")
        for env in workspace.asv.environments(args.env_spec):
            log.info(f"Sampling {base[:8]} and {head[:8]} in alternation, in {env.name}")
            log.flush()
            recorder = workspace.recorder(env)
            both = Revision(base), Revision(head)
            sides = [side_of(workspace, recorder, each, both) for each in both]
            how = _request(args, select_in(sides[0].command), chosen, is_noise_check=base == head)
            paired = compare.judge(workspace, recorder, sides, how)
            _print(workspace, args, paired)
            for caveat in on_dependencies(sides):
                terminal.paragraph(caveat, "yellow")
            records = zip(paired.records, (base, head), strict=True)
            names = [record.revision or commit[:12] for record, commit in records]
            print_command(why.command(workspace, names, paired.rows, args.config), terminal)
            _print_conclusion(paired.comparisons)
            statuses.append(paired.status)
        workspace.asv.refresh()
    return max(statuses)


def _select(workspace: Workspace, args: Any) -> Selection:
    """Without a factor, a written operation's count is judged only if it is asked for by itself."""
    selection = workspace.catalogue.select(args.bench, each=True)
    if _has_factor(args):
        return selection
    alone = set(selection.counted) - set(selection.timed) if args.bench else set()
    counted = [s for s in selection.counted if s in alone or selection.suite[s.operation].generated]
    return replace(selection, counted=counted)


def _request(
    args: Any, selection: Selection, chosen: Options, *, is_noise_check: bool
) -> compare.Request:
    """Turn asv's arguments into a request for a comparison.

    Without --factor it asks what `cuda-overhead compare` does. Ordinary benchmarks keep asv's
    factor.
    """
    has_factor = _has_factor(args)
    return compare.Request(
        selection,
        replace(chosen, recounts=is_noise_check),
        factor=args.factor if has_factor else 1.0,
        value_factor=None if has_factor else args.factor,
        only_touched=not (args.bench or is_noise_check),
        with_reach=True,
        by_size=not args.use_stats,
        stores=not args.quick,
    )


def _has_factor(args: Any) -> bool:
    """Return whether the user typed --factor, or --no-stats, which goes by the factor alone.

    asv has filled in its default before a plugin is loaded, so the command is parsed again.
    """
    parser, subparsers = make_argparser()
    subparsers.choices["continuous"].set_defaults(factor=None)
    return parser.parse_args().factor is not None or not args.use_stats


def _print(workspace: Workspace, args: Any, paired: Paired) -> None:
    if workspace.machine.driver == "null":
        heading.print_null_label(terminal)
    heading.print_loudness(paired.records[1].loudness, terminal)
    judged = [row for row in paired.rows if not row.control]
    for sentence in remarks.faults(judged):
        terminal.paragraph(sentence, "bold red")
    remarks.print_call_changes(judged, terminal)
    reach, is_selection = paired.surveyed.reach, paired.surveyed.is_selection
    if reach:
        is_pass = comparison.overall(paired.comparisons) == "pass"
        terminal.paragraph(
            reach_sentence(reach.running, is_pass=is_pass, is_selection=is_selection), "bold"
        )
    if any(_rows(paired, head=True)) and any(each.changes for each in paired.comparisons):
        _print_table(cast(Adapter, workspace.asv), args, paired)
    changed = [row for row in judged if row.verdict in ("slower", "faster") and not row.null_driver]
    for line in remarks.on_work_of_each(changed):
        terminal.paragraph(line, indent="  ")
    generated = [row for row in paired.rows if row.null_driver]
    print_generated(generated, terminal)
    for caveat in paired.account.caveats:
        terminal.paragraph(caveat, "yellow")
    for name, text in paired.details.items() if args.show_stderr else ():
        print(f"{name}:\n{text}")
    times = paired.comparisons[0]
    for verdict, words, style in _LISTED:
        if found := [s for s in times.having(verdict) if _is_written(paired, s)]:
            listed = ", ".join(f"{s.name()} ({times.changes[s].change:+.0%})" for s in found)
            terminal.paragraph(f"{words}: {listed}", style)
    print_untouched(paired.account.untouched, terminal)
    print_skipped(paired.account.skipped, terminal)
    uncounted = comparison.uncounted(times, paired.surveyed)
    print_uncounted(uncounted, terminal)
    print_uncovered(
        reach.uncovered if reach else [],
        terminal,
        has_uncounted=bool(uncounted),
        is_selection=is_selection,
    )


def _print_table(adapter: Adapter, args: Any, paired: Paired) -> None:
    Replaced.IS_BETTER.by(_is_better)
    # The rows are of single series, and asv finds their units by name.
    Replaced.LOAD_BENCHMARKS.by(lambda *_: adapter.discovered.unrolled)
    asv_compare.Compare.print_table(
        adapter.conf,
        *(record.commit for record in paired.records),
        resultset_1=_rows(paired, head=False),
        resultset_2=_rows(paired, head=True),
        factor=args.factor,
        split=args.split,
        only_changed=args.only_changed,
        sort=args.sort,
        commit_names={record.commit: record.revision for record in paired.records},
    )
    print()


def _print_conclusion(comparisons: list[Comparison]) -> None:
    """Print the run's verdict in asv's words, which scripts look for."""
    problems = comparison.reasons(comparisons)
    for problem in problems:
        terminal.paragraph(problem, "red")
    if any(each.having("slower") for each in comparisons):
        color_print("SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE DECREASED.", "red")
    elif any(each.having("faster") for each in comparisons) and not problems:
        color_print("SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE INCREASED.", "green")
    elif not problems:
        color_print("BENCHMARKS NOT SIGNIFICANTLY CHANGED.", "green")
    if problems:
        color_print("THE COMPARISON IS INCOMPLETE.", "red")


def _rows(paired: Paired, *, head: bool) -> Iterator[Any]:
    """Yield asv's rows from this run's own samples, since those on disk could be older ones."""
    selection = paired.measured
    of_kind = {"time": selection.timed, "track": selection.counted, "value": selection.tracked}
    for judged in paired.comparisons:
        for series in (s for s in of_kind[judged.kind] if _is_written(paired, s)):
            name, operation = series.name(judged.kind), selection.suite[series.operation]
            end, stats, is_better = paired.records[head].ends[name], None, False
            value = result_files.value_of(end)
            if change := judged.changes.get(series):
                value = change.head if head else change.base
                is_better = change.verdict == ("faster" if head else "slower")
                if isinstance(end, Layer):
                    value *= 1e-9
                    _, stats = compute_stats([ns * 1e-9 for ns in end.samples_ns], operation.calls)
            # asv hands a row's samples to its test alone, so the verdict travels in their place.
            wins = is_better and not series.is_control
            yield name, [], [value], [stats], [wins], str(operation.version), "", ""


def _is_written(paired: Paired, series: Series) -> bool:
    """The generated series would drown asv's table, so they are summed up below it."""
    return not paired.measured.suite[series.operation].generated


def _is_better(a: float, b: float, a_row: Any, _b_row: Any, factor: float, **_: Any) -> bool:
    """Stands in for asv's test. Without a row, asv only asks whether to mark a ratio with "~"."""
    return bool(a_row[1]) if a_row else a < b / factor
