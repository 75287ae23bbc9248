"""Record a GPU's answers: `python -m tests.conformance.record`, in a checkout on its host.

It rewrites answers.json here, and the null driver's device.json.
"""

import json
import re
import sys
import tempfile
from pathlib import Path

from cbaseline import null_header
from cuda_overhead.measure import machine
from cuda_overhead.subject.libraries import Libraries
from cuda_overhead.system import processes
from tests.helpers import ROOT, Space

ANSWERS = Path(__file__).parent / "answers.json"


def ask(space, driver):
    """Return the lines of each case, and the functions that the driver's library exports."""
    with space.workspace() as (workspace, recorder):
        (include, *_), _ = Libraries(workspace.wheels, recorder.platform.python).runtime()
    command = sys.executable, "-m", "tests.conformance.asking", include
    env = {"CUDA_OVERHEAD_DRIVER": driver, "PYTHONPATH": str(ROOT)}
    found = space.cli("exec", "--", *command, env=env, traceback=True).json
    listed = processes.output(["readelf", "--wide", "--dyn-syms", found["library"]], "No symbols")
    symbols = sorted(set(re.findall(r" FUNC .* \d+ (cu[A-Z]\w+)", listed)))
    return {"cases": found["cases"], "symbols": symbols}


def device_in(cases):
    """Return what device.json holds."""
    text = "\n".join(cases["devices.facts"])
    attributes = re.findall(r"DEVICE_ATTRIBUTE_(\w+), 0\) -> SUCCESS (\S+)", text)
    limits = re.findall(r"LIMIT_(\w+)\) -> \w+ ?(\d*)", text)
    return {
        "gpu": re.search(r"cuDeviceGetName.* SUCCESS '(.*)'", text)[1],
        "memory_bytes": int(re.search(r"cuDeviceTotalMem.* (\d+)", text)[1]),
        "greatest_priority": int(re.search(r"PriorityRange.* (\S+)", text)[1]),
        "attributes": {name: int(value) for name, value in attributes},
        "limits": {name: int(value) if value else None for name, value in limits},
    }


def main():
    gpu = machine.find_gpu() or sys.exit("Only a GPU's answers can be recorded.")
    with tempfile.TemporaryDirectory() as folder:
        found = ask(Space.create(Path(folder, "workspace")), "gpu")
    record = {"gpu": gpu.name, "driver": machine.describe_host(gpu)["driver_version"], **found}
    ANSWERS.write_text(json.dumps(record, indent=1) + "\n")
    null_header.DEVICE.write_text(json.dumps(device_in(found["cases"]), indent=1) + "\n")


if __name__ == "__main__":
    main()
