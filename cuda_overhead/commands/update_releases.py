"""`cuda-overhead update-releases`: append new releases to the ledger."""

from argparse import Namespace

from cuda_overhead.app import config
from cuda_overhead.model.folders import Folders
from cuda_overhead.subject.releases import index
from cuda_overhead.system import FINE
from cuda_overhead.worker.packages import only_loads_libraries


def main(args: Namespace, _open_workspace: object) -> int:
    before, after = index.update(Folders(config.find(args.config).parent), args.index_url)
    if after == before:
        print(f"The ledger is up to date: {len(before)} releases.")
    for old, new in zip(before, after, strict=False):
        if old != new:
            print(f"New wheels for {new.package} {new.version}")
    for release in after[len(before) :]:
        print(f"Added {release.package} {release.version} ({release.date[:10]})")
    has_new_api = not all(only_loads_libraries(release.package) for release in after[len(before) :])
    if has_new_api:
        print("To measure any new functions too, run `cuda-overhead coverage --update`.")
    return FINE
