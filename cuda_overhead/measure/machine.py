"""Which driver to use, and what this machine is called in the results."""

import json
import os
import platform
import re
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from cuda_overhead.measure.worker import WORKER_SCRIPT
from cuda_overhead.model.record import MACHINE_NAME, Machine
from cuda_overhead.system import CannotMeasure, processes
from cuda_overhead.system.files import HOST_ID

OLDEST_CUDA = 12080
_KERNEL_MODULE = Path("/proc/driver/nvidia/version")
_USE_NULL = "To measure without a GPU, set CUDA_OVERHEAD_DRIVER=null."


@dataclass(frozen=True)
class GpuInfo:
    name: str
    cuda_version: int
    capability: list[int]
    exclusive: bool
    """The compute mode allows one context at a time."""

    @property
    def cuda(self) -> str:
        return f"{self.cuda_version // 1000}.{self.cuda_version % 1000 // 10}"


def find_gpu() -> GpuInfo | None:
    """Return the GPU, or None for the null driver. A driver that fails raises an error instead."""
    given = os.environ.get("CUDA_OVERHEAD_DRIVER", "")
    choice = given.strip().lower() or "auto"
    if choice not in ("auto", "gpu", "null"):
        raise CannotMeasure(f"CUDA_OVERHEAD_DRIVER is {given!r}. Use auto, gpu or null.")
    if choice == "null":
        return None
    found = _probe()
    if found.get("absent"):
        if _KERNEL_MODULE.exists():
            raise CannotMeasure(
                "NVIDIA's kernel module is loaded, but libcuda.so.1 was not found. Install the "
                f"driver's libraries, or add their folder to LD_LIBRARY_PATH. {_USE_NULL}"
            )
        if choice == "gpu":
            raise CannotMeasure(
                "CUDA_OVERHEAD_DRIVER is gpu, but no NVIDIA driver is installed (no libcuda.so.1). "
                f"Install one. {_USE_NULL}"
            )
        return None
    if found.get("null"):
        raise CannotMeasure(
            f"The libcuda.so.1 on LD_LIBRARY_PATH is the null driver. Remove it there. {_USE_NULL}"
        )
    if "error" in found:
        visible = os.environ.get("CUDA_VISIBLE_DEVICES")
        also = "" if visible is None else f" and CUDA_VISIBLE_DEVICES, which is {visible!r}"
        raise CannotMeasure(
            f"NVIDIA's driver is installed but fails: {found['error']}\n"
            f"Check `nvidia-smi`{also}. {_USE_NULL}"
        )
    gpu = GpuInfo(**found)
    if gpu.cuda_version < OLDEST_CUDA:
        raise CannotMeasure(
            f"This driver supports CUDA {gpu.cuda}. Update it to one for CUDA 12.8 or "
            f"later. {_USE_NULL}"
        )
    return gpu


def _probe() -> dict[str, Any]:
    try:
        command = [sys.executable, "-I", str(WORKER_SCRIPT), "--probe"]
        answer = processes.output(command, "loading it", timeout_s=120)
    except CannotMeasure as error:
        return {"error": str(error)}
    found: dict[str, Any] = json.loads(answer.splitlines()[-1])
    return found


def identify(gpu: GpuInfo | None, name: str | None = None) -> Machine:
    """Name this machine by its models alone, so that a new kernel or driver keeps the history."""
    cpu = cpu_model()
    if name is None:
        name = f"{_slug(cpu)}-{_slug(gpu.name) if gpu else 'null'}"
    elif not re.fullmatch(MACHINE_NAME, name):
        raise CannotMeasure(f"{name!r} cannot name a machine. Use letters, digits and . _ -")
    elif gpu and name.endswith("-null"):
        raise CannotMeasure(f"{name!r} cannot name a GPU machine: '-null' marks the null driver.")
    elif not gpu and not name.endswith("-null"):
        name += "-null"
    arch = platform.machine()
    return Machine(name, arch, cpu, "gpu" if gpu else "null", gpu.name if gpu else None)


def describe_host(gpu: GpuInfo | None) -> dict[str, str]:
    """Return the facts about this host that are stored with each result."""
    host = {"id": HOST_ID, "kernel": platform.release(), "driver_version": "null"}
    if gpu:
        text = _KERNEL_MODULE.read_text() if _KERNEL_MODULE.exists() else ""
        version = re.search(r"\s(\d{3}\.\d+(\.\d+)?)\s", text)
        host.update(driver_version=version[1] if version else "unknown", cuda_version=gpu.cuda)
    return host


def cpu_model() -> str:
    fields: dict[str, str] = {}
    for line in Path("/proc/cpuinfo").read_text(errors="replace").splitlines():
        key, _, value = line.partition(":")
        fields.setdefault(key.strip(), " ".join(value.split()))
    if "CPU part" in fields:  # Arm gives numbers, not a name
        return f"Arm {fields.get('CPU implementer')} {fields['CPU part']}"
    name = fields.get("model name", platform.machine())
    # A hypervisor often hides the product number, and then generations share a name.
    if not re.search(r"\d{3}", name) and "model" in fields:
        name += f" (family {fields.get('cpu family')} model {fields['model']})"
    return name


def _slug(text: str) -> str:
    plain = re.sub(r"\((r|tm)\)|\b(cpu|processor|nvidia|family|model)\b", " ", text.lower())
    return re.sub(r"[^a-z0-9.]+", "-", plain).strip("-.")[:60] or "unknown"
