"""`asv continuous`: asv's flags and table, around a paired measurement and a paired test."""

import math
from collections.abc import Iterator
from typing import Any

from asv.commands import compare as asv_compare
from asv.console import log
from asv_runner.console import color_print
from asv_runner.statistics import compute_stats

from cuda_overhead.asv_plugin import options, view
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.comparing import pairing
from cuda_overhead.comparing.outcome import STATUS, Comparison, is_control
from cuda_overhead.comparing.pairing import Paired, Side
from cuda_overhead.errors import CannotMeasure
from cuda_overhead.render import terminal
from cuda_overhead.sampling.tally import Selection
from cuda_overhead.series import series_name
from cuda_overhead.store.record import Layer, Record

NOISE_CHECK = (
    "Both sides are the same commit, so this only checks this machine's noise. To compare two "
    "releases, name them: `asv continuous v13.1.1 v13.2.0`. To compare the commits of a checkout, "
    "set CUDA_OVERHEAD_REPO to its path."
)


def command(session: Session, args: Any, _stock: Any) -> int:
    if not 1 <= args.factor < math.inf:
        raise CannotMeasure("--factor is a ratio of at least 1, such as 1.05 for 5%.")
    head = session.repo.get_hash_from_name(args.branch)
    base = session.repo.get_hash_from_name(args.base or f"{args.branch}^")
    selection = session.measurable(session.catalogue.select(args.bench), quick=args.quick)
    chosen = options.from_arguments(session.conf, args)
    statuses = []
    with session.measuring(args.machine):
        if base == head:
            terminal.paragraph(NOISE_CHECK, "yellow")
        for env in session.environments(args.env_spec):
            log.info(f"Sampling {base[:8]} and {head[:8]} in alternation, in {env.name}")
            log.flush()
            bench = session.bench(env)
            sides = Side.at(bench, base), Side.at(bench, head)
            paired = pairing.measure(bench, *sides, selection, chosen, factor=args.factor)
            if not args.quick:
                paired.store_in(session.store)
            session.view.refresh()
            statuses.append(_report(session, args, paired, selection))
    return max(statuses)


def _report(session: Session, args: Any, paired: Paired, selection: Selection) -> int:
    comparisons = [c if args.use_stats else c.by_size(args.factor) for c in paired.comparisons]
    if paired.head.machine.driver == "null":
        terminal.paragraph(terminal.NULL_LABEL, "bold yellow")
    asv_compare._is_result_better = _is_better
    asv_compare.Compare.print_table(
        session.conf,
        paired.base.commit,
        paired.head.commit,
        resultset_1=_rows(paired.base, comparisons, selection, head=False),
        resultset_2=_rows(paired.head, comparisons, selection, head=True),
        factor=args.factor,
        split=args.split,
        only_changed=args.only_changed,
        sort=args.sort,
        commit_names={record.commit: record.revision for record in (paired.base, paired.head)},
    )
    print()
    if args.show_stderr:
        for name, text in paired.details.items():
            print(f"{name}:\n{text}")
    times = comparisons[0]
    if uncertain := times.having("uncertain"):
        listed = ", ".join(f"{series_name(s)} ({times.changes[s].change:+.0%})" for s in uncertain)
        terminal.paragraph(f"Too noisy to decide: {listed}", "yellow")
    _print_conclusion(comparisons)
    return max(STATUS[comparison.verdict] for comparison in comparisons)


def _print_conclusion(comparisons: list[Comparison]) -> None:
    """In asv's words, which scripts look for."""
    problems = [problem for comparison in comparisons for problem in comparison.problems]
    for problem in problems:
        terminal.paragraph(problem, "red")
    if any(comparison.having("slower") for comparison in comparisons):
        color_print("SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE DECREASED.", "red")
    elif any(comparison.having("faster") for comparison in comparisons) and not problems:
        color_print("SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE INCREASED.", "green")
    elif not problems:
        color_print("BENCHMARKS NOT SIGNIFICANTLY CHANGED.", "green")
    if problems:
        color_print("THE COMPARISON IS INCOMPLETE.", "red")


def _rows(
    record: Record, comparisons: list[Comparison], selection: Selection, *, head: bool
) -> Iterator[Any]:
    """This run's own samples. asv would read them back from disk, and could find older ones."""
    for comparison in comparisons:
        for series in selection.timed if comparison.kind == "time" else selection.counted:
            name, operation = series_name(series, comparison.kind), selection.suite[series[0]]
            end, stats = record.ends[name], None
            value = view.value_of(end)
            if change := comparison.changes.get(series):
                value = change.head if head else change.base
                if isinstance(end, Layer):
                    value *= 1e-9
                    _, stats = compute_stats([ns * 1e-9 for ns in end.samples_ns], operation.calls)
                    stats["wins"] = change.verdict == (
                        "faster" if head else "slower"
                    ) and not is_control(series)
            yield name, [], [value], [stats], [None], str(operation.version), "", ""


def _is_better(a: float, b: float, a_stats: Any, _b_stats: Any, factor: float, **_: Any) -> bool:
    """Stands in for asv's test. Without statistics it is a count, or asv's question of a "~"."""
    return bool(a_stats[0].get("wins")) if a_stats and a_stats[0] else a < b / factor
