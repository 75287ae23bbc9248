"""A profile in the file format of speedscope, with the steady part as the first of its phases."""

import json
from collections import defaultdict

from cuda_overhead.model.causes.time_profile import Box, TimeProfile
from cuda_overhead.system import Json


def file(found: TimeProfile) -> str:
    label = found.gpu or "NULL DRIVER"
    numbers: dict[Box, int] = {}
    phases: dict[str, dict[tuple[int, ...], float]] = defaultdict(dict)
    for (phase, *boxes), seconds in found.flame.items():
        phases[phase.name][tuple(numbers.setdefault(box, len(numbers)) for box in boxes)] = seconds
    profiles = [
        {
            "type": "sampled",
            "name": f"{phase} ({label})",
            "unit": "seconds",
            "startValue": 0,
            "endValue": sum(stacks.values()),
            "samples": list(stacks),
            "weights": list(stacks.values()),
        }
        for phase, stacks in (phases or {"steady": {}}).items()
    ]
    return json.dumps(
        {
            "$schema": "https://www.speedscope.app/file-format-schema.json",
            "exporter": "cuda-overhead",
            "name": f"cuda-overhead profile ({label})",
            "shared": {"frames": list(map(_frame, numbers))},
            "profiles": profiles,
        }
    )


def _frame(box: Box) -> Json:
    if box.line:
        return {"name": f"{box.name}:{box.line}", "file": box.file, "line": box.line}
    return {"name": box.name, "file": box.file}
