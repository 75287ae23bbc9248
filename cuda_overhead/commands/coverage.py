"""`cuda-overhead coverage`: how much of the API the generated families measure."""

import os
from argparse import Namespace

from cuda_overhead.app.suite import coverage
from cuda_overhead.app.workspace import Opener
from cuda_overhead.render import formats
from cuda_overhead.render.suite.coverage import print_coverage
from cuda_overhead.system import FINE


def main(args: Namespace, open_workspace: Opener) -> int:
    os.environ["CUDA_OVERHEAD_DRIVER"] = "null"
    found = coverage.find(open_workspace(args.config), args.revision, update=args.update)
    formats.emit(args.format, found, print_coverage)
    coverage.require_complete(found)
    return FINE
