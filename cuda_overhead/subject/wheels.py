"""Fetch wheels by hash, and unpack them into folders that never change."""

import os
import re
import shutil
import zipfile
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from packaging.utils import parse_wheel_filename
from packaging.version import Version

from cuda_overhead.subject.base import BrokenCommit, Build, LibraryFacts
from cuda_overhead.subject.ledger import Wheel
from cuda_overhead.subject.pip import Pip
from cuda_overhead.system import CannotMeasure, Interpreter, WheelTags, processes, say
from cuda_overhead.system.cached import CONTENTS, cached_folder, is_intact
from cuda_overhead.system.files import digest, scratch_folder, sha256_of
from cuda_overhead.worker.packages import BINDINGS, PACKAGES


class WheelStore:
    def __init__(self, cache: Path, wheelhouse: Path) -> None:
        self.cache, self.wheelhouse = cache, wheelhouse
        self._downloads = cache / "wheels"
        self.pip = Pip(cache / "logs")

    def has(self, wheel: Wheel) -> bool:
        return self._local(wheel) is not None

    def files(self, wheels: Sequence[Wheel], target: WheelTags) -> list[Path]:
        """The wheels' files, checked: from the wheelhouse, an earlier download or the index."""
        for wheel in wheels:
            download = self._downloads / wheel.sha256 / wheel.filename
            if download.is_file() and sha256_of(download) != wheel.sha256:
                download.unlink()  # our own copy has decayed
        # pip takes one version of a package at a time.
        while batch := {wheel.package: wheel for wheel in wheels if not self.has(wheel)}:
            self._download(list(batch.values()), target)
        return [self._checked(wheel) for wheel in wheels]

    def to_pack(self, wheels: Sequence[Wheel], target: WheelTags) -> dict[str, Path]:
        """The files by their places in a wheelhouse. Builds of two commits can share a name."""
        wheels, places = list(dict.fromkeys(wheels)), {}
        for wheel, file in zip(wheels, self.files(wheels, target), strict=True):
            is_alone = sum(other.filename == wheel.filename for other in wheels) == 1
            places[wheel.filename if is_alone else f"{wheel.sha256}/{wheel.filename}"] = file
        return places

    def unpacked(self, wheels: Sequence[Wheel], target: WheelTags) -> list[Path]:
        folders = {wheel: self.cache / "unpacked" / wheel.sha256[:24] for wheel in wheels}
        missing = [wheel for wheel, folder in folders.items() if not is_intact(folder)]
        for wheel, file in zip(missing, self.files(missing, target), strict=True):
            cached_folder(folders[wheel], lambda folder, file=file: unzip(file, folder))  # type: ignore[misc]
        return list(folders.values())

    def merged(self, wheels: Sequence[Wheel], python: Interpreter, bytecode: bool = True) -> Path:
        """One importable folder of all these wheels."""
        key = digest((sorted(wheel.sha256 for wheel in wheels), python.abi))

        def fill(folder: Path) -> None:
            link_into(folder, self.unpacked(wheels, python.wheels))
            if bytecode:
                compile_bytecode(folder, python)

        return cached_folder(self.cache / "builds" / key, fill)

    def build(
        self,
        wheels: Sequence[Wheel],
        python: Interpreter,
        released: bool = True,
        library: LibraryFacts | None = None,
    ) -> Build:
        hashes = {wheel.package: wheel.sha256 for wheel in wheels}
        versions = {wheel.package: wheel.version for wheel in wheels}
        found = described(versions, hashes, library)
        return replace(found, folder=self.merged(wheels, python), released=released)

    def adopt(self, file: Path) -> Wheel:
        """Keep a copy of a wheel that no index has."""
        package, version, _, _ = parse_wheel_filename(file.name)
        wheel = Wheel(package, str(version), file.name, sha256_of(file))
        copy = self._downloads / wheel.sha256 / file.name
        if not copy.is_file() or sha256_of(copy) != wheel.sha256:
            with scratch_folder(copy.parent) as scratch:
                Path(shutil.copyfile(file, scratch / file.name)).replace(copy)
        return wheel

    def _local(self, wheel: Wheel) -> Path | None:
        places = (self._downloads / wheel.sha256, self.wheelhouse / wheel.sha256, self.wheelhouse)
        return next((p / wheel.filename for p in places if (p / wheel.filename).is_file()), None)

    def _checked(self, wheel: Wheel) -> Path:
        path = self._local(wheel)
        assert path is not None
        if (found := sha256_of(path)) != wheel.sha256:
            raise CannotMeasure(
                f"{path} has the wrong hash: {found[:16]}…, not {wheel.sha256[:16]}…. "
                "It was not used. Delete it, or pack it again."
            )
        return path

    def _download(self, wheels: list[Wheel], target: WheelTags) -> None:
        names = ", ".join(f"{wheel.package} {wheel.version}" for wheel in wheels)
        say(f"Downloading {names}")
        with scratch_folder(self._downloads) as scratch:
            wanted = scratch / "requirements.txt"
            lines = (f"{w.package}=={w.version} --hash=sha256:{w.sha256}\n" for w in wheels)
            wanted.write_text("".join(lines))
            systems = {t.platform for w in wheels for t in parse_wheel_filename(w.filename)[3]}
            options = ["--no-deps", "--require-hashes", *target.pip_options()]
            options += [
                f"--platform={name}" for name in sorted(systems - {*target.platforms, "any"})
            ]
            failure = f"Could not download {names}"
            self.pip.run(failure, "download", *options, "-r", wanted, "-d", scratch)
            for wheel in wheels:
                file = next(f for f in scratch.glob("*.whl") if sha256_of(f) == wheel.sha256)
                (self._downloads / wheel.sha256).mkdir(exist_ok=True)
                file.replace(self._downloads / wheel.sha256 / wheel.filename)


def described(
    versions: Mapping[str, str], wheels: dict[str, str], library: LibraryFacts | None = None
) -> Build:
    """Return the build that has these versions, as yet with no folder."""
    packages = {name: version for name, version in versions.items() if name in PACKAGES}
    packages |= library.versions if library else {}
    if not (bindings := packages.get(BINDINGS) or (library and library.dependencies[BINDINGS])):
        raise BrokenCommit(f"This commit has no {BINDINGS}.")
    return Build(None, packages, Version(bindings).major, False, wheels, library=library)


def name_in_site_packages(member: str) -> str:
    return re.sub(r"^[^/]+\.data/(pure|plat)lib/", "", member)


def unzip(wheel: Path, folder: Path) -> None:
    """Put a wheel's files where pip would put them in site-packages. Its programs stay programs."""
    try:
        with zipfile.ZipFile(wheel) as archive:
            for member in archive.infolist():
                member.filename = name_in_site_packages(member.filename)
                if not member.is_dir() and member.filename:
                    path = Path(archive.extract(member, folder))
                    path.chmod(path.stat().st_mode | (member.external_attr >> 16 & 0o111))
    except (zipfile.BadZipFile, zlib.error) as error:
        raise CannotMeasure(f"{wheel.name} is damaged: {error}.") from None


def install_over(
    folder: Path, earlier: Path | None, wheels: Sequence[Path], python: Interpreter
) -> None:
    """Fill a folder with the files of an earlier one, and these wheels on top."""
    link_into(folder, [earlier] if earlier else [])
    for wheel in wheels:
        with scratch_folder(folder.parent) as unpacked:
            unzip(wheel, unpacked)
            link_into(folder, [unpacked])
    compile_bytecode(folder, python)


def link_into(folder: Path, sources: Sequence[Path]) -> None:
    """Fill a folder with hard links to the sources' files. Most wheels serve many commits."""

    def link(source: str, target: str) -> None:
        Path(target).unlink(missing_ok=True)
        try:
            os.link(source, target)
        except OSError:
            shutil.copy2(source, target)

    ignore = shutil.ignore_patterns(CONTENTS)
    for source in sources:
        shutil.copytree(source, folder, ignore=ignore, copy_function=link, dirs_exist_ok=True)


def compile_bytecode(folder: Path, python: Interpreter) -> None:
    """Compile a folder's modules, so that no import is timed with the compiler in it."""
    code = "import compileall, sys; compileall.compile_dir(sys.argv[1], quiet=2)"
    processes.output([python.executable, "-I", "-c", code, folder], "Compiling bytecode failed")
