"""The result of `cuda-overhead audit`."""

from cuda_overhead.model.timing.report import Figures, Report
from cuda_overhead.model.work.driver_calls import how_often
from cuda_overhead.render.heading import print_heading
from cuda_overhead.render.terminal import Output
from cuda_overhead.render.timing.report_table import MAIN_LAYERS
from cuda_overhead.render.work import remarks
from cuda_overhead.system import some_of


def print_audit(report: Report, out: Output) -> None:
    print_heading(report, out)
    for operation in report.operations:
        out.show(operation.name + (" (null driver)" if operation.is_generated else ""), "bold")
        lines: dict[tuple[str, str], list[str]] = {}
        for name, layer in operation.layers.items():
            if layer.skipped is None or name in MAIN_LAYERS:
                lines.setdefault(_line(layer), []).append(name)
        for (text, style), names in lines.items():
            out.paragraph(f"{', '.join(names)}: {text}", style, indent="  ")
    out.show()
    counts = map(report.count, ("driver_calls", "unfair", "leaks", "failed"))
    if blocking := [s.name() for s, layer in report.figures() if layer.blocks_with_gil]:
        warning = "Warning: a call that can block holds the GIL, and so stops every other thread"
        out.paragraph(f"{warning}, in {some_of(blocking)}.", "yellow")
    if in_cycles := [series.name() for series, layer in report.figures() if layer.cycles]:
        warning = "Warning: only the garbage collector frees what a call makes, and later calls pay"
        out.paragraph(f"{warning} for that, in {some_of(in_cycles)}.", "yellow")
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
    if layer.library_calls:
        text += "; calls " + ", ".join(call.name for call in layer.library_calls)
    for name, rate in (layer.rare_calls or {}).items():
        text += f"; also {name} {how_often(rate)}"
    text += _gil(layer)
    if layer.cycles:
        text += f"; {remarks.cycles(layer.cycles)}"
    if layer.leaks:
        text += "; LEAKS " + ", ".join(f"{kind} ×{n}" for kind, n in layer.leaks.items())
    has_warning = layer.blocks_with_gil or layer.cycles
    style = "red" if layer.unfair or layer.leaks else "yellow" if has_warning else ""
    return "UNFAIR: " * layer.unfair + text, style


def _gil(layer: Figures) -> str:
    if layer.gil_releases is None:
        return ""
    calls = (*(layer.calls or ()), *(layer.library_calls or ()))
    held = list(dict.fromkeys(call.name for call in calls if call.gil_held))
    text = f"; releases the GIL ×{layer.gil_releases}" if layer.gil_releases else "; keeps the GIL"
    if layer.gil_releases and held:
        text += f", but holds it in {', '.join(held)}"
    if layer.blocks_with_gil:
        text += f"; BLOCKS with it in {', '.join(layer.blocks_with_gil)}"
    return text
