"""Find the stored verdicts on a time that a count of instructions does not bear out."""

from collections.abc import Iterable

from cuda_overhead.analysis.compare import comparison
from cuda_overhead.model.compare.comparison import Verdict
from cuda_overhead.model.record import Record
from cuda_overhead.model.series import Series


def disagreements(
    pairs: Iterable[tuple[Record, Record]], series: Series, version: int, counted: Verdict
) -> list[str]:
    """Return a note for each machine whose newest verdict on the time disagrees with the count."""
    newest = {
        head.machine.name: change.verdict
        for base, head in pairs
        if (change := comparison.conclusive(base, head, [series]).get((series, "time")))
        and not change.fault
        and head.operations[series.operation].version == version
    }
    count = "is the same" if counted == "same" else "went the other way"
    return [
        f"{series.name()} is {timed} by a paired run on {machine}, but its count {count}. The "
        "cause is not in the instructions, but in the driver, in waiting, in the caches, or in "
        "where the compiler has placed the code."
        for machine, timed in newest.items()
        if timed in ("slower", "faster") and timed != counted
    ]
