"""How much of a change a comparison could judge."""

from collections.abc import Sequence

from cuda_overhead.model.compare.reach import Uncovered
from cuda_overhead.render.terminal import Output

MANY, FEW = 20, 5
"""Functions that are never entered get the longer list. The JSON has everything."""


def reach_sentence(running: Sequence[str], *, is_pass: bool, is_selection: bool = False) -> str:
    """Return the sentence that says how many series run the change.

    `is_selection` says that only the series which `-b` names were asked.
    """
    series = _series(is_selection)
    if not running:
        return f"No {series} runs this change."
    count, run = len(running), "runs" if len(running) == 1 else "run"
    if is_pass:
        return f"No slowdown in the {count} {series} that {run} this change."
    return f"{count} {series} {run} this change."


def print_uncovered(
    found: Sequence[Uncovered], out: Output, *, has_uncounted: bool, is_selection: bool = False
) -> None:
    """Print the changed code that no series runs.

    `has_uncounted` says that some series were timed without anything known of their code.
    """
    if not found:
        return
    never, partly = [u for u in found if not u.entered], [u for u in found if u.entered]
    what = ("function" if found[0].function else "file") + ("" if len(never) == 1 else "s")
    counts = [f"{len(never)} changed {what} that no {_series(is_selection)} runs"] if never else []
    counts += [f"{len(partly)} where only the changed lines do not run"] if partly else []
    with out.folded(f"Not measured: {', and '.join(counts)}"):
        for some, most in ((never, MANY if found[0].function else FEW), (partly, FEW)):
            for each in some[:most]:
                out.paragraph(_described(each), indent="  ")
            if some[most:]:
                out.paragraph(f"And {len(some) - most} more.", indent="  ")
        unseen = "The series that cannot be counted may run some of it. " if has_uncounted else ""
        add = "To measure it, add an operation: see docs/guides/operation.md."
        out.paragraph(unseen + ("Without -b, every series is asked." if is_selection else add))
        out.show()


def _series(is_selection: bool) -> str:
    return "selected series" if is_selection else "series"


def _described(found: Uncovered) -> str:
    if not found.function:
        return found.file
    lines = ",".join(str(a) if a == b else f"{a}-{b}" for a, b in found.lines)
    notes = {
        "on BASE, and removed": found.removed,
        "the function runs, but not these lines": found.entered,
        f"from {found.template}": found.template,
    }
    remark = "; ".join(words for words, applies in notes.items() if applies)
    return f"{found.function} at {found.file}:{lines}" + (f" ({remark})" if remark else "")
