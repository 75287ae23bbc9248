"""Generate the null driver's models.h: each model's signature, and the facts of its device."""

import json
from pathlib import Path

from cbaseline.prototypes import Prototype

DEVICE = Path(__file__).parent / "null" / "device.json"
"""What a GPU said of itself. tests/conformance/ records it."""

# tests/conformance/differences.py has the reasons.
_OWN_ATTRIBUTES = {
    "COMPUTE_CAPABILITY_MAJOR": 10,
    "COMPUTE_CAPABILITY_MINOR": 0,
    "PCI_DOMAIN_ID": 0,
    "PCI_BUS_ID": 0,
    "PCI_DEVICE_ID": 0,
}
_LAUNCH_LIMITS = ("MAX_GRID_DIM_X", "MAX_GRID_DIM_Y", "MAX_GRID_DIM_Z", "MAX_BLOCK_DIM_Z")
"""They are constants too, so that checking a launch reads no memory for them."""


def text(functions: list[Prototype]) -> str:
    device = json.loads(DEVICE.read_text())
    attributes = device["attributes"] | _OWN_ATTRIBUTES
    macros = {
        "TOTAL_MEMORY": f"{device['memory_bytes']}ull",
        "GREATEST_PRIORITY": f"({device['greatest_priority']})",
        "DEVICE_ATTRIBUTES": ", ".join(
            f"[CU_DEVICE_ATTRIBUTE_{name}] = {value}" for name, value in attributes.items()
        ),
        "NO_LIMIT": "SIZE_MAX",
        "CONTEXT_LIMITS": ", ".join(
            f"[CU_LIMIT_{name}] = {'NO_LIMIT' if value is None else value}"
            for name, value in device["limits"].items()
        ),
        **{f"LIMIT_{name}": f"{attributes[name]}u" for name in _LAUNCH_LIMITS},
    }
    lines = [f"#define {name} {value}" for name, value in macros.items()]
    lines += [f"CUresult model_{each.symbol}({each.declared});" for each in functions]
    return "\n".join(lines) + "\n"
