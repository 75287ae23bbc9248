"""Which versions a library's dependencies get, by real pip on an index of this machine."""

import os
import sys
import zipfile
from pathlib import Path

import pytest

from cuda_overhead.subject import requirements
from cuda_overhead.subject.dependencies import Needs, Resolver
from cuda_overhead.subject.lock_file import LockFile
from cuda_overhead.subject.wheel_contents import WheelContents
from cuda_overhead.subject.wheels import WheelStore, unzip
from cuda_overhead.system import CannotMeasure, interpreter
from tests.helpers import write_wheel
from tests.index import NO_OTHER_INDEX, package_index


@pytest.fixture
def resolver(tmp_path, monkeypatch):
    """The packages aa and bb each have the versions 1 to 3, from January to March."""
    with package_index() as index:
        for name in ("aa", "bb"):
            for version in "123":
                index.add(write_wheel(tmp_path, name, version), f"2026-0{version}-01")
        for name, value in (NO_OTHER_INDEX | {"PIP_INDEX_URL": index.url}).items():
            monkeypatch.setenv(name, value) if value else monkeypatch.delenv(name, raising=False)
        store = WheelStore(tmp_path / "cache", tmp_path / "wheelhouse")
        lock = LockFile(tmp_path / "dependencies.txt", may_grow=True)
        yield Resolver(store, interpreter.inspect(Path(sys.executable)), lock)


def chosen(resolver, *sides):
    return [{w.package: w.version for w in resolver.among(each, sides)} for each in sides]


@pytest.mark.slow
def test_two_sides_share_every_version_that_both_allow(resolver):
    assert chosen(resolver, Needs(("aa",)), Needs(("aa<3",))) == [{"aa": "2"}] * 2
    assert chosen(resolver, Needs(("aa<2", "bb<3")), Needs(("aa>=2", "bb"))) == [
        {"aa": "1", "bb": "2"},
        {"aa": "3", "bb": "2"},
    ]


@pytest.mark.slow
def test_releases_get_the_dependencies_of_the_oldest_ones_day(resolver):
    old, new = Needs(("aa", "bb"), "2026-01-15"), Needs(("aa", "bb>=2"), "2026-02-15")
    assert chosen(resolver, old, new) == [{"aa": "1", "bb": "2"}] * 2


@pytest.mark.slow
def test_a_history_keeps_to_its_file_of_versions_and_adds_to_it(resolver, tmp_path):
    (lock := tmp_path / "dependencies.txt").write_bytes(b"\xef\xbb\xbf# mine\r\nAA == 1")
    assert chosen(resolver, Needs(("aa", "bb"))) == [{"aa": "1", "bb": "3"}]
    assert chosen(resolver, Needs(("aa>1",))) == [{"aa": "3"}]
    assert requirements.pins_in(lock) == {"aa": "1", "bb": "3"}
    lock.write_text("aa>=1\n")
    with pytest.raises(CannotMeasure, match="line 1: write one version"):
        chosen(resolver, Needs(("aa",)))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Numba_CUDA==0.24.0..0.30.4", ("numba-cuda", "0.24.0", "0.30.4")),
        ("a[cu13] == 1.0 .. a==2.0", ("a[cu13]", "1.0", "2.0")),
        ("a==1.0..latest", ("a", "1.0", "")),
    ],
)
def test_a_range_of_releases_as_people_type_it(text, expected):
    package, first, last = requirements.range_of_releases(text)
    assert (str(package), first, last) == expected


def test_a_range_is_of_one_package():
    assert requirements.range_of_releases("v1..v2") is None
    with pytest.raises(CannotMeasure, match="A range is of one package"):
        requirements.range_of_releases("a==1..b==2")


def test_a_wheel_gives_its_modules_and_its_programs_stay_programs(tmp_path):
    file = write_wheel(tmp_path, "lib", "1", "", "Provides-Extra: cu12")
    with zipfile.ZipFile(file, "a") as wheel:
        names = "cuda/tile/__init__.py cuda/tile/a/b.py tests/__init__.py lib.libs/libz.so"
        for name in (*names.split(), "_c.abi3.so", "lib-1.data/purelib/more/__init__.py"):
            wheel.writestr(name, "")
        (program := zipfile.ZipInfo("cuda/tile/ptxas")).external_attr = 0o100755 << 16
        wheel.writestr(program, "")
    contents = WheelContents(file)
    assert contents.modules == ["_c", "cuda.tile", "lib", "more"]
    assert (contents.extra_for(12), contents.extra_for(13)) == (["cu12"], [])
    unzip(file, tmp_path / "site")
    assert (tmp_path / "site/more/__init__.py").is_file()
    assert os.access(tmp_path / "site/cuda/tile/ptxas", os.X_OK)
