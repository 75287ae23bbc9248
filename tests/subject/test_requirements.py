"""A side as pip takes it: typed requirements, a requirements file, or a lock file."""

import sys
from pathlib import Path

import pytest

from cuda_overhead.subject.releases.subject import Releases
from cuda_overhead.subject.sides import Sides
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import CannotMeasure, interpreter
from tests.helpers import ROOT, library_builds

BOTH = {"cuda-bindings": "13.1.1", "cuda-core": "0.5.0"}
FREEZE = "cuda-bindings==13.1.1\ncuda-core==0.5.0\n"
FILES = {
    "requirements.txt": """\
        --extra-index-url https://user:secret@index.invalid/cuda-python/
        -e ./cuda-python-examples
        cuda-python==13.1.1 ; sys_platform == "linux"
        cuda-core==1.3.1 ; sys_platform == "win32"
        Cuda_Core[cu13] == 0.5.0 \\
            --hash=sha256:00  # pinned
            # via mylib
        cuda-bindings==13.1.1
        numba-cuda[cu13]>=0.20
        cuda-core-extras==9
        mylib @ git+https://host.invalid/mylib@main
    """,
    "pylock.toml": """
        lock-version = "1.0"
        [[packages]]
        name = "cuda-bindings"
        version = "13.1.1"
        marker = "python_version >= '3.11'"
        [[packages]]
        name = "cuda-bindings"
        version = "12.9.4"
        marker = "python_version < '3.11'"
        [[packages]]
        name = "cuda-core"
        version = "0.5.0"
        marker = "'gpu' in extras"
    """,
    "uv.lock": """
        version = 1
        [[package]]
        name = "cuda-bindings"
        version = "13.1.1"
        source = { registry = "https://pypi.org/simple" }
        resolution-markers = ["python_full_version >= '3.12'", "python_full_version == '3.11.*'"]
        [[package]]
        name = "cuda-bindings"
        version = "13.0.3"
        source = { registry = "https://pypi.org/simple" }
        resolution-markers = ["python_full_version < '3.11'"]
        [[package]]
        name = "cuda-core"
        version = "0.5.0"
        source = { registry = "https://pypi.org/simple" }
        [[package]]
        name = "mylib"
        source = { editable = "." }
    """,
    "poetry.lock": """
        [[package]]
        name = "cuda-bindings"
        version = "13.1.1"
        markers = { main = "sys_platform == 'linux'", dev = "sys_platform == 'darwin'" }
        [[package]]
        name = "cuda-bindings"
        version = "13.2.0"
        markers = "sys_platform == 'win32'"
        [[package]]
        name = "cuda-core"
        version = "0.5.0"
    """,
}


@pytest.fixture(scope="module")
def pins_of():
    store, ledger = WheelStore(ROOT / ".asv/cache", ROOT / "wheelhouse"), ROOT / "releases.jsonl"
    sides = Sides(Releases(ledger, store), ledger, library_builds(store))
    python = interpreter.inspect(Path(sys.executable))

    def pins_of(name, folder=ROOT):
        side = sides.settle(sides.resolve(name, folder), python)
        return {package: sides.releases.pins(commit)[package] for package, commit in side.releases}

    return pins_of


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        (" Cuda.Bindings == v13.2 ", {"cuda-bindings": "13.2.0"}),
        ("cuda_bindings[all]~=13.0.1  # as in CI", {"cuda-bindings": "13.0.3"}),
        ("cuda-core==0.4.*", {"cuda-core": "0.4.2"}),
        ("cuda-core>=0.5,<1,!=0.7.0", {"cuda-core": "0.6.0"}),
        ("cuda_core == 0.5, cuda_bindings == 13.1.1,", BOTH),
        ("cuda-bindings==13.1.1 cuda-core==0.5.0", BOTH),
        ("numpy==2.3.5\r\ncuda-bindings==13.1.1\r\ncuda-core==0.5.0\r\n", BOTH),
        ("cuda-core==0.5.0; os_name == 'posix', cuda-bindings>13.1.0, <13.2", BOTH),
    ],
)
def test_a_requirement_may_be_typed_as_pip_takes_it(pins_of, typed, expected):
    assert pins_of(typed) == expected


@pytest.mark.slow
def test_the_meta_package_brings_what_it_requires(pins_of):
    found = pins_of("cuda-python==13.3.1")
    assert (found["cuda-bindings"], found["cuda-core"]) == ("13.3.1", "1.0.1")


@pytest.mark.slow
def test_a_range_is_its_newest_release_that_runs_with_the_other_pins(pins_of):
    """Core 1.0.0 does not import beside these bindings, though its metadata allows them."""
    assert pins_of("cuda-bindings==13.0.3,cuda-core<=1.0.0")["cuda-core"] == "0.7.0"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("name", FILES)
def test_a_file_gives_its_versions_of_our_packages(pins_of, tmp_path, name, encoding):
    (tmp_path / name).write_text(FILES[name], encoding, newline="\r\n")
    (tmp_path / name).chmod(0o755)  # as on a disk that Windows shares
    assert pins_of(name, tmp_path) == BOTH


def test_included_files_and_constraints_are_followed(pins_of, tmp_path):
    (tmp_path / "deps").mkdir()
    (tmp_path / "deps/base.txt").write_text("cuda-core\n-c 'my pins.txt'")
    (tmp_path / "deps/my pins.txt").write_text(FREEZE)
    (tmp_path / "dev.txt").write_text("pytest\n--requirement=deps/base.txt")
    assert pins_of("dev.txt", tmp_path) == {"cuda-core": "0.5.0"}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("numpy==2.0", "names none of cuda-bindings"),
        ("numpy\ncuda-core   0.5.0", "line 2: 'cuda-core   0.5.0' is no requirement"),
        ("cuda-core @ https://u:TOKEN@host.invalid/a.whl", "line 1: cuda-core comes from a path"),
        (f"{FREEZE}-e git+https://u:TOKEN@host.invalid/r#egg=cuda_pathfinder", "line 3: .* a path"),
        (f"{FREEZE}./wheels/cuda_pathfinder-1.0-py3-none-any.whl", "line 3: .* comes from a path"),
        (f"{FREEZE}- cuda-pathfinder==1.1.0", "line 3: .* is no requirement"),
        (f"{FREEZE}\x1b[32mcuda-pathfinder==1.1.0", "line 3: .* is no requirement"),
        ("[[packages]]\nname='cuda-core'\nversion='1'\nmarker='os_name==\"nt\"'", "leave none"),
        ("-r pins.txt", "pins.txt includes itself"),
        ("-r gone.txt", "gone.txt is no file here"),
        ("cuda-core==0.5.0\ncuda-core==0.6.0", "as ==0.5.0 and as ==0.6.0 in pins.txt"),
        ("cuda-core; os_name == 'nt'", "markers in pins.txt leave none"),
        ("[project]\nname = 'mylib'", "is TOML, but no pylock.toml"),
        ("[[package]]\nname = ", "is damaged"),
        ("[[package]]\nname = 'cuda-core'\nsource = { git = 'x' }", "cuda-core comes from a path"),
    ],
)
def test_a_file_that_gives_no_one_answer_is_refused_with_the_cause(
    pins_of, tmp_path, text, message
):
    (tmp_path / "pins.txt").write_text(text)
    with pytest.raises(CannotMeasure, match=message) as raised:
        pins_of("pins.txt", tmp_path)
    assert "TOKEN" not in str(raised.value)


@pytest.mark.parametrize(
    ("typed", "message"),
    [
        ("cuda-bindings==13.0.99", "no cuda-bindings==13.0.99. It has 12.8.0 to"),
        ("cuda-bindings==latest", "is no requirement"),
        ("cuda-core=0.5.0", "is no requirement"),
        ("cuda-core[cu12]==0.5.0,cuda-bindings==13.1.1", "as ==13.1.1 and as ==12"),
    ],
)
def test_a_typed_requirement_that_gives_no_release_is_refused(pins_of, typed, message):
    with pytest.raises(CannotMeasure, match=message):
        pins_of(typed)
