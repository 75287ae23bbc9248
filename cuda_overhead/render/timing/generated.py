"""The generated operations of a report: a line for each sort, and their list."""

from collections.abc import Sequence

from cuda_overhead.analysis.timing import generated
from cuda_overhead.model.history.answer import Answer
from cuda_overhead.model.timing.generated import GeneratedCall
from cuda_overhead.model.timing.report import Report
from cuda_overhead.render.terminal import Output, duration
from cuda_overhead.render.timing.summary import about_sort

HEADING = "The whole API, on the NULL DRIVER. It has no twins, and shows no call under the budget."
_SHORT_LIST = 40


def print_generated(report: Report, answer: Answer | None, out: Output) -> None:
    """Print the list if it is short, or if nothing else was asked for."""
    if not (calls := generated.calls(report.operations)):
        return
    out.show()
    out.paragraph(HEADING, "bold")
    for sort in answer.generated if answer else ():
        out.paragraph("".join(map(str, about_sort(sort))), indent="  ")
    if len(calls) <= _SHORT_LIST or not report.written.operations:
        _print_list(calls, out)
    else:
        out.paragraph(
            f"`cuda-overhead report -b api` lists the {len(calls)} calls, and `asv run -b api` "
            "times them.",
            "dim",
        )


def _print_list(calls: Sequence[GeneratedCall], out: Output) -> None:
    rows = (
        [
            call.operation,
            "" if call.instructions is None else f"{call.instructions:,.0f}",
            "" if call.ns is None else duration(call.ns),
            "over the budget" if call.standing == "over" else "",
        ]
        for call in calls
    )
    out.table(["per call", "instructions", "ns", ""], rows)
