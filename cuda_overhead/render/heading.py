"""Which packages and machine a report, an audit or a comparison is about."""

from cuda_overhead.model.origin import Measured, Origin
from cuda_overhead.model.timing.loudness import Loudness
from cuda_overhead.model.timing.report import Report
from cuda_overhead.render.terminal import Output
from cuda_overhead.system import some_of

NULL_LABEL = (
    "NULL DRIVER: no GPU did any work. Overheads are lower bounds, and C times are not CUDA's."
)
NEVER_QUIET = (
    "LOUD HOST: the core was never quiet. Times may be off by a factor of two, and their "
    "intervals allow for that."
)


def print_heading(report: Report, out: Output) -> None:
    print_packages("", report, out)
    if report.inherited_from:
        out.paragraph(f"Inherited from {report.inherited_from[:8]}, which has identical wheels.")
    if lenders := [each.shared_from[:8] for each in report.operations if each.shared_from]:
        out.paragraph(
            f"Operations measured at another commit with the wheels that they run: {len(lenders)}, "
            f"at {some_of(list(dict.fromkeys(lenders)))}."
        )
    print_origin(report, out)


def print_packages(label: str, side: Measured, out: Output) -> None:
    packages = ", ".join(f"{name} {version}" for name, version in sorted(side.packages.items()))
    source = f"commit {side.commit[:8]}" if side.commit else side.revision or "as installed"
    out.paragraph(f"{label}{packages or side.revision or 'Not built'} ({source})", "bold")


def print_origin(origin: Origin, out: Output) -> None:
    print_setting(origin, out)
    if origin.driver == "null":
        print_null_label(out)
    out.show()


def print_setting(origin: Origin, out: Output) -> None:
    gpu = f"{origin.gpu}, driver {origin.host.get('driver_version')}; " if origin.gpu else ""
    gil = {True: ", but with the GIL on", False: " with the GIL off", None: ""}[origin.gil]
    python = origin.python + gil if origin.python.endswith("t") else origin.python
    out.paragraph(f"{gpu}{origin.cpu}; Python {python}; environment {origin.environment}")
    if origin.variables:
        out.paragraph(f"With {', '.join(f'{k}={v}' for k, v in origin.variables.items())}", "bold")
    print_loudness(origin.loudness, out)


def print_loudness(loudness: Loudness | None, out: Output) -> None:
    if loudness and loudness.never_quiet:
        out.paragraph(NEVER_QUIET, "bold yellow")
    elif loudness:
        out.paragraph(
            f"The core was quiet {loudness.quiet:.0%} of the time, and {loudness.slowdown:.2f} "
            "times slower on average. Times are for a quiet core."
        )


def print_null_label(out: Output) -> None:
    out.paragraph(NULL_LABEL, "bold yellow")
