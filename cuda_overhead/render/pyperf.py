"""One layer's times as a pyperf file, under the names that cuda-python's own suite uses."""

from collections.abc import Mapping

from cuda_overhead.errors import CannotMeasure, warn
from cuda_overhead.render.report_data import Data
from cuda_overhead.render.terminal import NULL_LABEL, printable
from cuda_overhead.store.record import Result


def build(report: Data, results: Mapping[str, Result], layer: str) -> Data:
    """Each of our processes is one of pyperf's runs, with one value."""
    benchmarks = []
    for name in (operation["name"] for operation in report["operations"]):
        if name not in results or layer not in results[name].measured:
            continue
        result = results[name]
        if min(samples_ns := result.layers[layer].samples_ns) <= 0:
            warn(f"{name} is left out: it is as fast as an empty call, and pyperf takes no zero.")
            continue
        metadata = {"name": result.upstream_id or name, "loops": result.calls, "operation": name}
        benchmarks.append(
            {"metadata": metadata, "runs": [{"values": [ns * 1e-9]} for ns in samples_ns]}
        )
    if not benchmarks:
        raise CannotMeasure(
            f"No stored time is of the layer {layer!r}. Try --layer c, bindings or core."
        )
    about = {
        "unit": "second",
        "layer": layer,
        "cpu_model_name": report["cpu"],
        "python_version": report["python"],
        "commit_id": report["commit"],
        "driver": report["driver"],
        "gpu": report["gpu"] or NULL_LABEL,
        **report["packages"],
    }
    metadata = {key: printable(text).strip() or "unknown" for key, text in about.items()}
    return {"version": "1.0", "metadata": metadata, "benchmarks": benchmarks}
