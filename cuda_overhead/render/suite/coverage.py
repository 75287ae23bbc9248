"""The result of `cuda-overhead coverage`."""

from collections import defaultdict
from collections.abc import Mapping

from cuda_overhead.model.origin import Measured
from cuda_overhead.model.suite.coverage import Coverage
from cuda_overhead.render.heading import print_packages
from cuda_overhead.render.terminal import Output
from cuda_overhead.system import some_of


def print_coverage(found: Coverage, out: Output) -> None:
    print_packages("", Measured(found.commit, None, found.packages), out)
    rows = (
        [
            each.sort,
            *map(str, (each.total, *map(len, (each.measured, each.left_out, each.unlisted)))),
        ]
        for each in found.sorts
    )
    out.table(["", "in this build", "measured", "left out", "in neither list"], rows)
    for each in found.sorts:
        _print_by_reason(f"The {each.sort} that are left out", each.left_out, out)
        _print_by_reason(f"The {each.sort} that are in neither list", each.unlisted, out)
    if found.added:
        out.show()
        out.paragraph(f"Added {len(found.added)} operations: {some_of(found.added)}.")


def _print_by_reason(heading: str, reasons: Mapping[str, str | None], out: Output) -> None:
    names = defaultdict(list)
    for name, reason in reasons.items():
        names[reason or "these run"].append(name)
    if names:
        out.show()
        with out.folded(heading):
            for reason, alike in names.items():
                out.paragraph(f"{reason}: {', '.join(alike)}", indent="  ")
