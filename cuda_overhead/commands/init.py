"""`cuda-overhead init`: make a workspace."""

import shlex
from argparse import Namespace

from cuda_overhead import workspace
from cuda_overhead.errors import FINE


def main(args: Namespace) -> int:
    workspace.init(args.folder)
    print(
        f"Made a workspace. Next:\n  cd {shlex.quote(str(args.folder))}\n  asv run 'HEAD^!'\n "
        " asv publish"
    )
    return FINE
