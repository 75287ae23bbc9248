"""Grow the ledger from a package index."""

import dataclasses
import re
from collections import defaultdict
from datetime import UTC

import pypi_simple
from packaging.version import Version

from cuda_overhead.model.folders import Folders
from cuda_overhead.subject import ledger
from cuda_overhead.subject.ledger import Release
from cuda_overhead.subject.releases.listing import UNCHANGED, Indexes
from cuda_overhead.system import CannotMeasure, locks

FIRST_VERSIONS = {"cuda-bindings": "12.8.0", "cuda-core": "0.1.1", "cuda-pathfinder": "1.0.0"}
_LINUX_WHEEL = re.compile(
    r"-(py3-none-any|(cp3(1[1-9]|[2-9]\d)|py3)-\w+-manylinux.*(x86_64|aarch64))\.whl$"
)


def update(folders: Folders, index_url: str | None) -> tuple[list[Release], list[Release]]:
    """Grow the workspace's ledger. Return its releases before that, and after."""
    indexes = Indexes.from_pips_settings(index_url)
    listed = {package: indexes.files_of(package) for package in FIRST_VERSIONS}
    if not any(listed.values()):
        raise CannotMeasure(f"The package index lists no file of cuda-python. {UNCHANGED}")
    found = [release for package in listed for release in releases_in(package, listed[package])]
    with locks.held(folders.generated / "ledger.lock"):
        before = ledger.read(folders.ledger)
        if (after := grow(before, found)) != before:
            ledger.write(folders.ledger, after)
    return before, after


def releases_in(package: str, files: list[pypi_simple.DistributionPackage]) -> list[Release]:
    """Return each final release that has a Linux wheel for Python 3.11 or later, unless yanked."""
    by_version = defaultdict(list)
    for file in files:
        is_final = re.fullmatch(r"\d+(\.\d+)*(\.post\d+)?", file.version or "")
        if is_final and _LINUX_WHEEL.search(file.filename) and not file.is_yanked:
            by_version[is_final[0]].append(file)
    return [_release(package, version, found) for version, found in by_version.items()]


def _release(package: str, version: str, files: list[pypi_simple.DistributionPackage]) -> Release:
    """Where two indexes list a file, one that gives its time and hash is enough."""
    times = [file.upload_time for file in files if file.upload_time]
    hashes = {f.filename: f.digests["sha256"] for f in reversed(files) if "sha256" in f.digests}
    if not times or any(file.filename not in hashes for file in files):
        raise CannotMeasure(
            f"This index gives no upload time or no SHA-256 for {package} {version}. Name one that "
            f"serves the JSON simple API with --index-url. {UNCHANGED}"
        )
    date = min(times).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    wheels = dict(sorted(hashes.items()))
    return Release(package, version, date, wheels)


def grow(listed: list[Release], found: list[Release]) -> list[Release]:
    """Add new releases at the end and new wheels to known releases. Nothing else changes."""
    unseen = {(release.package, release.version): release for release in found}
    grown = []
    for known in listed:
        now = unseen.pop((known.package, known.version), known)
        for filename, sha256 in known.wheels.items():
            if now.wheels.get(filename, sha256) != sha256:
                raise CannotMeasure(
                    f"The index now gives another hash for {filename}. A published wheel never "
                    f"changes, so check which index this is. {UNCHANGED}"
                )
        grown.append(dataclasses.replace(known, wheels=known.wheels | now.wheels))
    new = sorted(
        (r for r in unseen.values() if Version(r.version) >= Version(FIRST_VERSIONS[r.package])),
        key=lambda release: (release.date, release.package, Version(release.version)),
    )
    if not listed:  # nothing can be measured before the first bindings
        first = next((r for r in new if r.package == "cuda-bindings"), None)
        new.sort(key=lambda release: release is not first)
    return grown + new
