"""`cuda-overhead update-releases`: append new releases to the ledger."""

from argparse import Namespace
from pathlib import Path

from cuda_overhead import config, locks
from cuda_overhead.errors import FINE
from cuda_overhead.subject import index, ledger
from cuda_overhead.workspace import Workspace


def main(args: Namespace) -> int:
    root = (args.config or config.find(Path.cwd())).parent
    workspace = Workspace(root, root / "benchmarks")
    found = [
        r for package in index.FIRST_VERSIONS for r in index.published(package, args.index_url)
    ]
    with locks.held(workspace.generated / "ledger.lock"):
        before = ledger.read(workspace.ledger)
        after = index.grow(before, found)
        if after == before:
            print(f"The ledger is up to date: {len(before)} releases.")
            return FINE
        ledger.write(workspace.ledger, after)
    for old, new in zip(before, after, strict=False):
        if old != new:
            print(f"New wheels for {new.package} {new.version}")
    for release in after[len(before) :]:
        print(f"Added {release.package} {release.version} ({release.date[:10]})")
    return FINE
