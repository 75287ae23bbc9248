"""`cuda-overhead report`: stored results."""

import functools
from argparse import Namespace

from cuda_overhead.app.history import histories
from cuda_overhead.app.timing import report
from cuda_overhead.app.workspace import Opener
from cuda_overhead.model.timing.budget import (
    DEFAULT_NS,
    Allowance,
    Budget,
    parse_allowances,
    parse_ns,
)
from cuda_overhead.render import formats
from cuda_overhead.render.timing import pyperf
from cuda_overhead.render.timing.budget import print_budget
from cuda_overhead.render.timing.report_table import print_report
from cuda_overhead.system import CannotMeasure, read_text


def main(args: Namespace, open_workspace: Opener) -> int:
    if args.accept and args.budget is None:
        raise CannotMeasure("--accept lists exceptions to a budget. Add one: --budget 1us.")
    budget_ns = None if args.budget is None else parse_ns(args.budget)
    workspace, allowances = open_workspace(args.config), tuple[Allowance, ...]()
    if args.accept:
        names = [*workspace.catalogue.names, *workspace.catalogue.operations]
        allowances = parse_allowances(read_text(args.accept), args.accept, names)
    budget = None if budget_ns is None else Budget(budget_ns, allowances)
    stored = report.Stored.of(workspace, args.machine, args.subject)
    found = stored.report(
        args.revision, report.Asked(args.bench, args.python, args.since, budget, args.environment)
    )
    if args.format == "pyperf":
        formats.print_json(pyperf.build(found, args.layer))
    else:
        # The answer is of the whole suite, against the default budget.
        is_whole = (
            args.format != "json" and not args.bench and not (budget and budget.ns != DEFAULT_NS)
        )
        answer = histories.answer(stored.workspace, stored.results, found) if is_whole else None
        printer = functools.partial(print_budget if budget else print_report, answer=answer)
        formats.emit(args.format, found, printer)
    return report.status(found)
