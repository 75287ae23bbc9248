"""`cuda-overhead audit`: the driver calls that each layer makes."""

from argparse import Namespace

from cuda_overhead.app.work import audit
from cuda_overhead.app.workspace import Opener
from cuda_overhead.render import formats
from cuda_overhead.render.work.audit import print_audit


def main(args: Namespace, open_workspace: Opener) -> int:
    found = audit.audit(open_workspace(args.config), args.revision, args.bench, args.environment)
    formats.emit(args.format, found, print_audit)
    return audit.status(found)
