"""`cuda-overhead doctor`: what would stop or disturb a measurement here. It changes no setting."""

import os
import shutil
import sys
from argparse import Namespace
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from cbaseline import build as native
from cuda_overhead import config, interpreter, machine, processes
from cuda_overhead.errors import FINE, UNMEASURED, CannotMeasure
from cuda_overhead.render.terminal import paragraph
from cuda_overhead.sampling import counting
from cuda_overhead.subject import libraries
from cuda_overhead.subject.checkout import compiling
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.workspace import Workspace

_STYLES = {"ok": "green", "note": "", "noise": "yellow", "problem": "red"}
_CPU = Path("/sys/devices/system/cpu")


@dataclass(frozen=True)
class Finding:
    level: Literal["ok", "note", "noise", "problem"]
    topic: str
    text: str


def main(args: Namespace) -> int:
    findings = list(_examine(args.config))
    for finding in findings:
        paragraph(
            f"[{finding.level}] {finding.topic}: {finding.text}",
            _STYLES[finding.level],
            indent="  ",
        )
    return UNMEASURED if any(finding.level == "problem" for finding in findings) else FINE


def _examine(config_path: Path | None) -> Iterator[Finding]:
    python = interpreter.inspect(Path(sys.executable))
    gpu = None
    try:
        gpu = machine.find_gpu()
    except CannotMeasure as error:
        yield Finding("problem", "driver", str(error))
    else:
        yield from _driver(gpu)
    yield _needed("compiler", native.compiler_version)
    yield _needed("Python", lambda: _python(python))
    yield _needed("git", lambda: processes.output(["git", "--version"], "git does not run").strip())
    yield _needed("Valgrind", lambda: counting.find_valgrind()[0], or_else="note")
    yield _needed("ccache", compiling.find_ccache, or_else="note")
    yield from _libraries(config_path, python, gpu)
    yield from cpu_noise(_CPU, os.getloadavg()[0])
    if gpu:
        yield _gpu_noise()


def _needed(
    topic: str, describe: Callable[[], str], or_else: Literal["problem", "note"] = "problem"
) -> Finding:
    try:
        return Finding("ok", topic, describe())
    except CannotMeasure as error:
        return Finding(or_else, topic, str(error))


def _python(python: interpreter.Interpreter) -> str:
    native.require_python_headers(python)
    return f"{python.full_version}, with its headers"


def _driver(gpu: machine.Gpu | None) -> Iterator[Finding]:
    if gpu is None:
        yield Finding(
            "note",
            "driver",
            "the null driver. It finds changes, and shows a lower bound of the overhead.",
        )
        yield Finding(
            "note", "GPU", "none in use. For real times, use a machine with NVIDIA's driver."
        )
    else:
        version = machine.describe_host(gpu)["driver_version"]
        if gpu.cuda_version < libraries.MAJORS[-1] * 1000:
            remedy = "Update it to measure main, or measure the branch 12.9.x."
            yield Finding("problem", "driver", f"{version} supports only CUDA {gpu.cuda}. {remedy}")
        else:
            yield Finding("ok", "driver", f"{version}, for CUDA {gpu.cuda}")
        yield Finding("ok", "GPU", "{}, compute capability {}.{}".format(gpu.name, *gpu.capability))
        if gpu.exclusive:
            text = (
                "one context at a time, so comparisons alternate whole processes. The default "
                "mode is more precise."
            )
            yield Finding("noise", "compute mode", text)
    yield Finding("ok", "machine", machine.identify(gpu).name)


def _libraries(
    path: Path | None, python: interpreter.Interpreter, gpu: machine.Gpu | None
) -> Iterator[Finding]:
    try:
        path = path or config.find(Path.cwd())
    except CannotMeasure as error:
        yield Finding("note", "NVRTC", f"not checked. {error}")
        return
    yield _needed("config", lambda: str(path) if config.load(path) else "")
    workspace = Workspace(path.parent, path.parent / "benchmarks")
    store, major = WheelStore(workspace.cache, workspace.wheelhouse), libraries.MAJORS[-1]
    finder = libraries.Libraries(store, python)
    for name, label in (("nvrtc", "NVRTC"), ("nvjitlink", "nvJitLink"), ("cupti", "CUPTI"))[
        : 3 if gpu else 2
    ]:
        wheel = libraries.KINDS[name].wheel(major, python.wheels)
        if store.has(wheel):
            yield Finding("ok", label, f"{wheel.version}, from NVIDIA's wheel")
        elif not finder.left_out():
            yield Finding("ok", label, f"{wheel.version} will be downloaded by the first run")
        elif found := finder.find(name, major):
            yield Finding("ok", label, str(found.files[-1]))
        else:
            remedy = "Set CUDA_HOME, or pack again without --without-libraries."
            level: Literal["problem", "note"] = "problem" if name == "nvrtc" else "note"
            yield Finding(level, label, f"neither packed nor on this host. {remedy}")


def cpu_noise(cpu: Path, load: float) -> Iterator[Finding]:
    def setting(name: str) -> str | None:
        return (cpu / name).read_text().strip() if (cpu / name).is_file() else None

    governors = {path.read_text().strip() for path in cpu.glob("cpu*/cpufreq/scaling_governor")}
    if governors - {"performance"}:
        remedy = "Run `sudo cpupower frequency-set -g performance`."
        yield Finding(
            "noise", "CPU governor", f"{', '.join(sorted(governors))} varies the clock. {remedy}"
        )
    elif governors:
        yield Finding("ok", "CPU governor", "performance")
    else:
        text = (
            "not visible, as in most virtual machines. Compare with `asv continuous`, which "
            "cancels drift."
        )
        yield Finding("note", "CPU governor", text)
    for name, enabled, off in (("intel_pstate/no_turbo", "0", 1), ("cpufreq/boost", "1", 0)):
        if setting(name) == enabled:
            yield Finding(
                "noise", "turbo", f"the clock follows the temperature. Write {off} to {cpu / name}."
            )
    if setting("smt/active") == "1":
        yield Finding(
            "note",
            "SMT",
            "on, so work on a sibling thread slows the timed core. Keep the machine idle.",
        )
    if load > max(1.0, len(os.sched_getaffinity(0)) / 2):
        yield Finding(
            "noise",
            "load",
            f"{load:.1f}. Stop other work, or pick an idle core with --cpu-affinity.",
        )
    else:
        yield Finding("ok", "load", f"{load:.1f}")


def _gpu_noise() -> Finding:
    topic = "GPU processes"
    if not shutil.which("nvidia-smi"):
        return Finding("note", topic, "unknown. Install nvidia-smi to have them listed.")
    query = ["nvidia-smi", "--query-compute-apps=pid,process_name", "--format=csv,noheader"]
    try:
        others = processes.output(query, "nvidia-smi failed", timeout_s=30).strip().splitlines()
    except CannotMeasure as error:
        return Finding("note", topic, f"unknown. {error}")
    if others:
        return Finding(
            "noise",
            topic,
            f"{'; '.join(others)}. Stop them, or pick an idle GPU with CUDA_VISIBLE_DEVICES.",
        )
    return Finding("ok", topic, "none")
