"""Grow the ledger from a package index."""

import dataclasses
import os
import re
from collections import defaultdict
from datetime import UTC

import pypi_simple
import requests
from packaging.version import Version

from cuda_overhead.model.folders import Folders
from cuda_overhead.subject import ledger
from cuda_overhead.subject.ledger import Release
from cuda_overhead.system import CannotMeasure, locks

FIRST_VERSIONS = {"cuda-bindings": "12.8.0", "cuda-core": "0.1.1", "cuda-pathfinder": "1.0.0"}
_LINUX_WHEEL = re.compile(
    r"-(py3-none-any|(cp3(1[1-9]|[2-9]\d)|py3)-\w+-manylinux.*(x86_64|aarch64))\.whl$"
)


def update(folders: Folders, index_url: str | None) -> tuple[list[Release], list[Release]]:
    """Grow the workspace's ledger. Its releases before that, and after, are returned."""
    found = [release for package in FIRST_VERSIONS for release in published(package, index_url)]
    with locks.held(folders.generated / "ledger.lock"):
        before = ledger.read(folders.ledger)
        if (after := grow(before, found)) != before:
            ledger.write(folders.ledger, after)
    return before, after


def published(package: str, index_url: str | None = None) -> list[Release]:
    """Every final release that has a Linux wheel for Python 3.11 or later, and is not yanked."""
    url = index_url or os.environ.get("PIP_INDEX_URL") or pypi_simple.PYPI_SIMPLE_ENDPOINT
    try:
        with pypi_simple.PyPISimple(url, accept=pypi_simple.ACCEPT_JSON_PREFERRED) as client:
            files = client.get_project_page(package, timeout=60).packages
    except (requests.RequestException, pypi_simple.NoSuchProjectError, ValueError) as error:
        raise CannotMeasure(
            f"The package index did not list {package} ({type(error).__name__}). Check the "
            "network, or name another index with --index-url. The ledger is unchanged."
        ) from None
    by_version = defaultdict(list)
    for file in files:
        is_final = re.fullmatch(r"\d+(\.\d+)*(\.post\d+)?", file.version or "")
        if is_final and _LINUX_WHEEL.search(file.filename) and not file.is_yanked:
            by_version[is_final[0]].append(file)
    return [_release(package, version, found) for version, found in by_version.items()]


def _release(package: str, version: str, files: list[pypi_simple.DistributionPackage]) -> Release:
    times = [file.upload_time for file in files if file.upload_time]
    if not times or not all("sha256" in file.digests for file in files):
        raise CannotMeasure(
            f"This index gives no upload time or no SHA-256 for {package} {version}. Name one that "
            "serves the JSON simple API with --index-url. The ledger is unchanged."
        )
    date = min(times).astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    wheels = dict(sorted((file.filename, file.digests["sha256"]) for file in files))
    return Release(package, version, date, wheels)


def grow(listed: list[Release], found: list[Release]) -> list[Release]:
    """New releases go at the end, and known ones gain wheels. Nothing else changes."""
    unseen = {(release.package, release.version): release for release in found}
    grown = []
    for known in listed:
        now = unseen.pop((known.package, known.version), known)
        for filename, sha256 in known.wheels.items():
            if now.wheels.get(filename, sha256) != sha256:
                raise CannotMeasure(
                    f"The index now gives another hash for {filename}. A published wheel never "
                    "changes, so check which index this is. The ledger is unchanged."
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
