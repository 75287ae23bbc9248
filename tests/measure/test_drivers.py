"""Which driver is used, and what the machine is called."""

import platform

import pytest

from cbaseline import build as native
from cuda_overhead.app import doctor
from cuda_overhead.measure import machine
from cuda_overhead.system import processes
from cuda_overhead.worker.probe import NULL_MARKER
from tests.helpers import QUERY

H100 = machine.Gpu("NVIDIA H100 80GB HBM3", 13000, [9, 0], exclusive=False)
BROKEN = {
    "int cuInit(int flags) { return 999; }": "cuInit returned 999",
    "int cuInit(int f) { return 0; } int cuDeviceGetCount(int *n) { return *n = 0; }": "no device",
    "int cuInit(int flags) { __builtin_trap(); }": "killed by signal",
    "void gone(void); void *needed = gone;": "does not load",
}


def using(folder):
    return {"CUDA_OVERHEAD_DRIVER": None, "LD_LIBRARY_PATH": folder}


@pytest.mark.parametrize(("source", "message"), BROKEN.items())
def test_a_broken_driver_is_an_error_and_never_null(space, tmp_path, source, message):
    command = [*native.compiler(), "-shared", "-fPIC", "-xc", "-", "-o", tmp_path / "libcuda.so.1"]
    processes.output(command, "", stdin=source)
    said = space.asv("run", "HEAD^!", env=using(tmp_path), status=2).err
    assert message in said
    assert "nvidia-smi" in said
    assert space.records() == []
    assert message in space.cli("doctor", env=using(tmp_path), status=2).said


def test_gpu_never_falls_back(space):
    env = {"CUDA_OVERHEAD_DRIVER": " GPU", "CUDA_VISIBLE_DEVICES": ""}
    assert "CUDA_OVERHEAD_DRIVER=null" in space.asv("run", "HEAD^!", env=env, status=2).err


def test_null_and_gpu_results_cannot_mix(measured, tmp_path):
    with measured.workspace() as (workspace, recorder):
        target = recorder.command(workspace.revisions.commit("HEAD"))
    null = target.env["LD_LIBRARY_PATH"].partition(":")[0]
    assert "is the null driver" in measured.asv("run", env=using(null), status=2).err
    # Without its marker, it passes for a GPU's driver.
    with open(f"{null}/libcuda.so.1", "rb") as library:  # noqa: PTH123
        disguised = library.read().replace(NULL_MARKER.encode(), NULL_MARKER.upper().encode())
    (tmp_path / "libcuda.so.1").write_bytes(disguised)
    taken = measured.records()[0].machine.name
    said = measured.asv("run", "--machine", taken, env=using(tmp_path), status=2).err
    assert "'-null' marks the null driver" in said
    done = measured.asv(
        "run", "-b", "event.Query", "-a", "repeat=1", "-m", "lab", env=using(tmp_path)
    )
    assert "Instructions are not counted on a GPU" in done.err
    measured.asv("run", *QUERY, "-m", "lab")
    assert [(r.machine.name, r.machine.driver) for r in measured.records()[2:]] == [
        ("lab", "gpu"),
        ("lab-null", "null"),
    ]


def test_a_new_kernel_or_hostname_keeps_the_history(measured, tmp_path):
    (tmp_path / "sitecustomize.py").write_text(
        "import platform\nplatform.node = lambda: 'other'\nplatform.release = lambda: '99.0'"
    )
    (tmp_path / ".asv-machine.json").touch()
    measured.asv("run", "HEAD~2^!", *QUERY, env={"PYTHONPATH": tmp_path, "HOME": tmp_path})
    first, _, last = measured.records()
    assert (last.host["kernel"], last.machine) == ("99.0", first.machine)
    measured.asv("publish")
    assert len(list(measured.root.glob(".asv/html/graphs/arch*/**/event.Query.time_c.json"))) == 1


def test_the_gpu_model_names_the_machine():
    found = machine.identify(H100)
    assert found.name.endswith("-h100-80gb-hbm3")
    assert (found.gpu, found.arch) == (H100.name, platform.machine())
    assert machine.identify(None).name.endswith("-null")


def test_doctor_reports_this_machine(space):
    said = space.cli("doctor").out
    for topic in ("driver", "GPU", "compiler", "NVRTC", "CPU governor", "load"):
        assert f"] {topic}: " in said
    assert "apt install gcc" in space.cli("doctor", env={"CC": "missing"}, status=2).said


def test_doctor_names_noise_with_its_remedy(tmp_path):
    settings = {"cpu0/cpufreq/scaling_governor": "powersave", "intel_pstate/no_turbo": "0"}
    for name, value in settings.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(value)
    noise = {f.topic: f.text for f in doctor.cpu_noise(tmp_path, load=1000) if f.level == "noise"}
    assert noise.keys() == {"CPU governor", "turbo", "load"}
    assert "cpupower" in noise["CPU governor"]
    assert {name: (tmp_path / name).read_text() for name in settings} == settings
