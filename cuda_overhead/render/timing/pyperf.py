"""One layer's times as a pyperf file, under the names that cuda-python's own suite uses."""

from cuda_overhead.model.timing.report import Figures, Report
from cuda_overhead.render.heading import NULL_LABEL
from cuda_overhead.system import CannotMeasure, Json, printable, warn


def build(report: Report, layer: str) -> Json:
    """Return the file's content. Each of our processes is one of pyperf's runs, with one value.

    A file names one driver, so a GPU's has no generated operations.
    """
    benchmarks = []
    for o in (report if report.driver == "null" else report.written).operations:
        if not (samples_ns := o.layers.get(layer, Figures()).samples_ns):
            continue
        if min(samples_ns) <= 0:
            warn(f"{o.name} is left out: it is as fast as an empty call, and pyperf takes no zero.")
            continue
        names = {"name": o.upstream_id or o.name, "loops": o.calls_per_batch, "operation": o.name}
        runs = [{"values": [ns * 1e-9]} for ns in samples_ns]
        benchmarks.append({"metadata": names, "runs": runs})
    if not benchmarks:
        raise CannotMeasure(
            f"No stored time is of the layer {layer!r}. Try --layer c, bindings or core."
        )
    about = {
        "unit": "second",
        "layer": layer,
        "cpu_model_name": report.cpu,
        "python_version": report.python,
        "commit_id": report.commit or "",
        "driver": report.driver,
        "gpu": report.gpu or NULL_LABEL,
        **report.packages,
    }
    metadata = {key: printable(text).strip() or "unknown" for key, text in about.items()}
    return {"version": "1.0", "metadata": metadata, "benchmarks": benchmarks}
