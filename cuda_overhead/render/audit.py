"""The result of `cuda-overhead audit`."""

from cuda_overhead.model.report import Figures, Report
from cuda_overhead.render.heading import print_heading
from cuda_overhead.render.report_table import MAIN_LAYERS
from cuda_overhead.render.terminal import Output


def print_audit(report: Report, out: Output) -> None:
    print_heading(report, out)
    for operation in report.operations:
        out.show(operation.name, "bold")
        lines: dict[tuple[str, str], list[str]] = {}
        for name, layer in operation.layers.items():
            if layer.skipped is None or name in MAIN_LAYERS:
                lines.setdefault(_line(layer), []).append(name)
        for (text, style), names in lines.items():
            out.paragraph(f"{', '.join(names)}: {text}", style, indent="  ")
    out.show()
    counts = map(report.count, ("driver_calls", "unfair", "leaks", "failed"))
    out.paragraph("{} series traced: {} unfair, {} leaking, {} failed.".format(*counts))


def _line(layer: Figures) -> tuple[str, str]:
    if layer.skipped is not None:
        return f"skipped: {layer.skipped}", "dim"
    if layer.driver_calls is None:
        return f"FAILED: {layer.failed}", "red"
    text = ", ".join(layer.driver_calls) or "no driver call"
    if differs := layer.differs:
        is_addition = differs.kind in ("extra calls", "other arguments")
        text = f"{text} ({differs})" if is_addition else str(differs)
    if layer.leaks:
        text += "; LEAKS " + ", ".join(f"{kind} ×{n}" for kind, n in layer.leaks.items())
    return "UNFAIR: " * layer.unfair + text, "red" if layer.unfair or layer.leaks else ""
