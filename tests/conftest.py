import compileall
import os
import signal
from types import SimpleNamespace

import pytest
from hypothesis import HealthCheck, settings

from cuda_overhead.measure import machine
from cuda_overhead.system.errors import CannotMeasure
from tests.helpers import ROOT, Space
from tools.check import toy

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=40,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")
os.environ.pop("CUDA_OVERHEAD_REPO", None)
# Hundreds of commands start. Each would compile the source where writing bytecode is turned off,
# and start a thread for every core where asv finds NumPy.
os.environ["OPENBLAS_NUM_THREADS"] = "1"
for package in ("cuda_overhead", "cbaseline"):
    compileall.compile_dir(ROOT / package, quiet=1)
# A background job and nohup pass these on as ignored, and tests send them to the commands.
for number, usual in {
    signal.SIGINT: signal.default_int_handler,
    signal.SIGHUP: signal.SIG_DFL,
}.items():
    if signal.getsignal(number) == signal.SIG_IGN:
        signal.signal(number, usual)

SLOW_FIXTURES = {"space", "measured", "chromium", "recorded", "added", "told", "project"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test with one of those fixtures is slow, unless it is marked as starting no worker."""
    for item in items:
        if SLOW_FIXTURES & set(item.fixturenames) and not item.get_closest_marker("no_worker"):
            item.add_marker("slow")


def pytest_runtest_setup(item):
    if item.get_closest_marker("gpu"):
        try:
            found = machine.find_gpu()
        except CannotMeasure as error:
            pytest.skip(str(error))
        if found is None:
            pytest.skip("no GPU")


@pytest.fixture
def space(tmp_path):
    return Space.create(tmp_path / "workspace")


@pytest.fixture
def anywhere(tmp_path, monkeypatch):
    """A folder that is no workspace. The user's cache starts with the other tests' downloads."""
    generated = tmp_path / "cache/cuda-overhead/generated"
    generated.mkdir(parents=True)
    (ROOT / ".asv/cache").mkdir(parents=True, exist_ok=True)
    (generated / "cache").symlink_to(ROOT / ".asv/cache")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    (tmp_path / "my project").mkdir()
    return Space(tmp_path / "my project")


@pytest.fixture
def repo(tmp_path, monkeypatch):
    """A toy checkout, as the subject."""
    path = tmp_path / "cuda python"
    monkeypatch.setenv("CUDA_OVERHEAD_REPO", str(path))
    for name in ("CUDA_HOME", "CUDA_PATH"):
        monkeypatch.delenv(name, raising=False)
    return SimpleNamespace(path=path, commits=toy.create(path))


@pytest.fixture(scope="session")
def _measured(tmp_path_factory):
    space = Space.create(tmp_path_factory.mktemp("measured") / "workspace")
    space.asv("run", "HEAD~2..HEAD", "-b", r"event\.(Query|Record)\.time_", "-a", "repeat=2")
    return space


@pytest.fixture
def measured(_measured, tmp_path):
    """A workspace with event.Query and event.Record stored for HEAD and its parent."""
    return _measured.copy_to(tmp_path / "workspace")
