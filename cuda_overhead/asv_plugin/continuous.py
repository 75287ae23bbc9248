"""`asv continuous`: asv's flags and table, around a paired measurement and a paired test."""

import math
from collections.abc import Iterator
from typing import Any

from asv.commands import compare as asv_compare
from asv.console import log
from asv_runner.console import color_print
from asv_runner.statistics import compute_stats

from cuda_overhead import comparing
from cuda_overhead.asv_plugin import options, pairing
from cuda_overhead.asv_plugin.pairing import Paired
from cuda_overhead.asv_plugin.session import Session
from cuda_overhead.comparing import Comparison, series_name
from cuda_overhead.errors import CannotMeasure
from cuda_overhead.render import terminal
from cuda_overhead.sampling.tally import Series


def command(session: Session, args: Any, _stock: Any) -> int:
    if not 1 <= args.factor < math.inf:
        raise CannotMeasure("--factor is a ratio of at least 1, such as 1.05 for 5%.")
    head = session.repo.get_hash_from_name(args.branch)
    base = session.repo.get_hash_from_name(args.base or f"{args.branch}^")
    selected = session.catalogue.select(args.bench)
    chosen = options.from_arguments(session.conf, args)
    statuses = []
    with session.measuring(args.machine):
        if base == head:
            terminal.paragraph(pairing.NOISE_CHECK, "yellow")
        for env in session.environments(args.env_spec):
            log.info(f"Sampling {base[:8]} and {head[:8]} in alternation, in {env.name}")
            log.flush()
            bench = session.bench(env)
            paired = pairing.measure(
                session, bench, (base, head), selected, chosen, factor=args.factor
            )
            session.view.refresh()
            statuses.append(_report(session, args, paired, selected))
    return max(statuses)


def _report(session: Session, args: Any, paired: Paired, selected: list[Series]) -> int:
    comparison = (
        paired.comparison if args.use_stats else comparing.by_size(paired.comparison, args.factor)
    )
    if paired.head.machine.driver == "null":
        terminal.paragraph(terminal.NULL_LABEL, "bold yellow")
    asv_compare._is_result_better = _is_better
    asv_compare.Compare.print_table(
        session.conf,
        paired.base.commit,
        paired.head.commit,
        resultset_1=_rows(paired, comparison, selected, head=False),
        resultset_2=_rows(paired, comparison, selected, head=True),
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
    if uncertain := comparison.having("uncertain"):
        listed = ", ".join(
            f"{series_name(s)} ({comparison.changes[s].change:+.0%})" for s in uncertain
        )
        terminal.paragraph(f"Too noisy to decide: {listed}", "yellow")
    for problem in comparison.problems:
        terminal.paragraph(problem, "red")
    _print_conclusion(comparison)
    return comparison.status


def _print_conclusion(comparison: Comparison) -> None:
    """In asv's words, which scripts look for."""
    if comparison.having("slower"):
        color_print("SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE DECREASED.", "red")
    elif comparison.having("faster") and not comparison.problems:
        color_print("SOME BENCHMARKS HAVE CHANGED SIGNIFICANTLY.\nPERFORMANCE INCREASED.", "green")
    elif not comparison.problems:
        color_print("BENCHMARKS NOT SIGNIFICANTLY CHANGED.", "green")
    if comparison.problems:
        color_print("THE COMPARISON IS INCOMPLETE.", "red")


def _rows(
    paired: Paired, comparison: Comparison, selected: list[Series], *, head: bool
) -> Iterator[Any]:
    """This run's own samples. asv would read them back from disk, and could find older ones."""
    record = paired.head if head else paired.base
    for series in selected:
        result = record.operations[series[0]]
        layer = result.layers[series[1]]
        value, stats = (math.nan if layer.failed is None else None), None
        if layer.samples_ns:
            value, stats = compute_stats([ns * 1e-9 for ns in layer.samples_ns], result.calls)
        if stats and (change := comparison.changes.get(series)):
            value = (change.head_ns if head else change.base_ns) * 1e-9
            stats["wins"] = change.verdict == (
                "faster" if head else "slower"
            ) and not comparing.is_control(series)
        yield series_name(series), [], [value], [stats], [None], str(result.version), "", ""


def _is_better(a: float, b: float, a_stats: Any, _b_stats: Any, factor: float, **_: Any) -> bool:
    """Stands in for asv's test. Without statistics, asv is asking whether to print a "~"."""
    return bool(a_stats[0].get("wins")) if a_stats else a < b / factor
