"""The result of `cuda-overhead audit`."""

import dataclasses

from cuda_overhead import machine
from cuda_overhead.bench import Bench
from cuda_overhead.render.report_data import FORMAT, Data, audit_fields
from cuda_overhead.render.terminal import Output
from cuda_overhead.sampling.tally import Suite, Tally
from cuda_overhead.worker import suite


def context(bench: Bench) -> Data:
    """The keys that say where a result comes from, as in a report."""
    return {
        "format": FORMAT,
        "subject": bench.subject.name,
        "driver": bench.machine.driver,
        "machine": bench.machine.name,
        "cpu": bench.machine.cpu,
        "gpu": bench.machine.gpu,
        "host": machine.describe_host(bench.host.gpu),
        "python": bench.host.python.full_version,
    }


def build(bench: Bench, commit: str | None, tally: Tally, operations: Suite) -> Data:
    entries = []
    for name, kind in operations.items():
        names = suite.layers(kind)
        audits = {
            layer: tally.audits[name, layer] for layer in names if (name, layer) in tally.audits
        }
        fields = audit_fields(audits)
        layers: Data = {}
        for layer in names:
            if layer in audits:
                layers[layer] = fields[layer] | {
                    "calls": dataclasses.asdict(audits[layer])["calls"]
                }
            else:
                ended = tally.ended[name, layer]
                layers[layer] = (
                    {"skipped": ended.skipped} if ended.failed is None else {"failed": ended.failed}
                )
        entries.append({"name": name, "upstream_id": kind.upstream_id, "layers": layers})
    return context(bench) | {"commit": commit, "packages": tally.packages, "operations": entries}


def count(data: Data, key: str) -> int:
    return sum(key in layer for o in data["operations"] for layer in o["layers"].values())


def print_audit(data: Data, out: Output) -> None:
    out.heading(data)
    for operation in data["operations"]:
        out.show(operation["name"], "bold")
        lines: dict[tuple[str, str], list[str]] = {}
        for name, layer in operation["layers"].items():
            if "skipped" not in layer or name in ("c", "bindings", "core"):
                lines.setdefault(_line(layer), []).append(name)
        for (text, style), names in lines.items():
            out.paragraph(f"{', '.join(names)}: {text}", style, indent="  ")
    out.show()
    out.paragraph(
        f"{count(data, 'driver_calls')} series traced: {count(data, 'unfair')} unfair, "
        f"{count(data, 'leaks')} leaking, {count(data, 'failed')} failed."
    )


def _line(layer: Data) -> tuple[str, str]:
    if "skipped" in layer:
        return f"skipped: {layer['skipped']}", "dim"
    if "failed" in layer:
        return f"FAILED: {layer['failed']}", "red"
    text = ", ".join(layer["driver_calls"]) or "no driver call"
    if differs := layer.get("differs"):
        named = "{kind}: {detail}".format(**differs)
        text = (
            f"{text} ({named})" if differs["kind"] in ("extra calls", "other arguments") else named
        )
    if "leaks" in layer:
        text += "; LEAKS " + ", ".join(f"{kind} ×{n}" for kind, n in layer["leaks"].items())
    if "unfair" in layer:
        text = f"UNFAIR: {text}"
    return text, "red" if "unfair" in layer or "leaks" in layer else ""
