"""Check what would stop or disturb a measurement here. It changes no setting."""

import os
import shutil
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cbaseline import build as native
from cuda_overhead.app import config
from cuda_overhead.measure import machine
from cuda_overhead.measure.work import valgrind
from cuda_overhead.model.folders import Folders
from cuda_overhead.subject import libraries
from cuda_overhead.subject.checkout import compiling
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, interpreter, processes

_CPU = Path("/sys/devices/system/cpu")


@dataclass(frozen=True)
class Check:
    level: Literal["ok", "note", "noise", "problem"]
    topic: str
    text: str


def examine(config_path: Path | None) -> Iterator[Check]:
    python = interpreter.inspect(Path(sys.executable))
    gpu = None
    try:
        gpu = machine.find_gpu()
    except CannotMeasure as error:
        yield Check("problem", "driver", str(error))
    else:
        yield from _driver(gpu)
    yield _needed("compiler", native.compiler_version)
    yield _needed("Python", lambda: _python(python))
    yield _needed("git", lambda: processes.output(["git", "--version"], "git does not run").strip())
    yield _needed("Valgrind", valgrind.try_out, or_else="note")
    yield _needed("ccache", compiling.find_ccache, or_else="note")
    yield _needed("objcopy", compiling.find_objcopy, or_else="note")
    yield from _libraries(config_path, python, gpu)
    yield from cpu_noise(_CPU, os.getloadavg()[0])
    if gpu:
        yield _gpu_noise()


def _needed(
    topic: str, describe: Callable[[], str], or_else: Literal["problem", "note"] = "problem"
) -> Check:
    try:
        return Check("ok", topic, describe())
    except CannotMeasure as error:
        return Check(or_else, topic, str(error))


def _python(python: interpreter.Interpreter) -> str:
    native.require_python_headers(python)
    return f"{python.full_version}, with its headers"


def _driver(gpu: machine.GpuInfo | None) -> Iterator[Check]:
    if gpu is None:
        text = "the null driver. It finds changes, and shows a lower bound of the overhead."
        yield Check("note", "driver", text)
        text = "none in use. For real times, use a machine with NVIDIA's driver."
        yield Check("note", "GPU", text)
    else:
        version = machine.describe_host(gpu)["driver_version"]
        if gpu.cuda_version < libraries.MAJORS[-1] * 1000:
            remedy = "Update it to measure main, or measure the branch 12.9.x."
            yield Check("problem", "driver", f"{version} supports only CUDA {gpu.cuda}. {remedy}")
        else:
            yield Check("ok", "driver", f"{version}, for CUDA {gpu.cuda}")
        device = "{}, compute capability {}.{}".format(gpu.name, *gpu.capability)
        yield Check("ok", "GPU", device)
        if gpu.exclusive:
            text = "one context, so whole processes alternate. The default mode is more precise."
            yield Check("noise", "compute mode", text)
    yield Check("ok", "machine", machine.identify(gpu).name)


def _libraries(
    path: Path | None, python: interpreter.Interpreter, gpu: machine.GpuInfo | None
) -> Iterator[Check]:
    try:
        path = config.find(path)
    except CannotMeasure as error:
        yield Check("note", "NVRTC", f"not checked. {error}")
        return
    yield _needed("config", lambda: str(path) if config.load(path) else "")
    folders = Folders(path.parent)
    store = WheelStore(folders.cache, folders.wheelhouse)
    major = (
        libraries.newest_major(gpu.cuda_version, gpu.capability) if gpu else libraries.MAJORS[-1]
    )
    finder = libraries.Libraries(store, python)
    for label in ("NVRTC", "nvJitLink", "CUPTI") if gpu else ("NVRTC", "nvJitLink"):
        wheel = libraries.SOURCES[name := label.lower()].wheel(major, python.wheels)
        if store.has(wheel):
            yield Check("ok", label, f"{wheel.version}, from NVIDIA's wheel")
        elif not finder.left_out():
            yield Check("ok", label, f"{wheel.version} will be downloaded by the first run")
        elif found := finder.find(name, major):
            yield Check("ok", label, str(found.files[-1]))
        else:
            remedy = "Set CUDA_HOME, or pack again without --without-libraries."
            level: Literal["problem", "note"] = "problem" if name == "nvrtc" else "note"
            yield Check(level, label, f"neither packed nor on this host. {remedy}")


def cpu_noise(cpu: Path, load: float) -> Iterator[Check]:
    def setting(name: str) -> str | None:
        return (cpu / name).read_text().strip() if (cpu / name).is_file() else None

    governors = {path.read_text().strip() for path in cpu.glob("cpu*/cpufreq/scaling_governor")}
    if governors - {"performance"}:
        text = "varies the clock. Run `sudo cpupower frequency-set -g performance`."
        yield Check("noise", "CPU governor", f"{', '.join(sorted(governors))} {text}")
    elif governors:
        yield Check("ok", "CPU governor", "performance")
    else:
        text = "not visible, as in most virtual machines. `asv continuous` cancels drift."
        yield Check("note", "CPU governor", text)
    for name, enabled, off in (("intel_pstate/no_turbo", "0", 1), ("cpufreq/boost", "1", 0)):
        if setting(name) == enabled:
            yield Check(
                "noise", "turbo", f"the clock varies with heat. Write {off} to {cpu / name}."
            )
    if setting("smt/active") == "1":
        text = "on, so work on a sibling thread slows the timed core. Keep the machine idle."
        yield Check("note", "SMT", text)
    if load > max(1.0, len(os.sched_getaffinity(0)) / 2):
        remedy = "Stop other work, or pick an idle core with --cpu-affinity."
        yield Check("noise", "load", f"{load:.1f}. {remedy}")
    else:
        yield Check("ok", "load", f"{load:.1f}")


def _gpu_noise() -> Check:
    topic = "GPU processes"
    if not shutil.which("nvidia-smi"):
        return Check("note", topic, "unknown. Install nvidia-smi to have them listed.")
    query = ["nvidia-smi", "--query-compute-apps=pid,process_name", "--format=csv,noheader"]
    try:
        others = processes.output(query, "nvidia-smi failed", timeout_s=30).strip().splitlines()
    except CannotMeasure as error:
        return Check("note", topic, f"unknown. {error}")
    if others:
        remedy = "Stop them, or pick an idle GPU with CUDA_VISIBLE_DEVICES."
        return Check("noise", topic, f"{'; '.join(others)}. {remedy}")
    return Check("ok", topic, "none")
