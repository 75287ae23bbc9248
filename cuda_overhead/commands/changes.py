"""`cuda-overhead changes`: the steps in the stored history."""

import functools
from argparse import Namespace

from cuda_overhead.app.history import changes
from cuda_overhead.app.timing.report import Stored
from cuda_overhead.app.workspace import Opener
from cuda_overhead.render import formats
from cuda_overhead.render.history.changes import print_changes
from cuda_overhead.system import say


def main(args: Namespace, open_workspace: Opener) -> int:
    stored = Stored.of(open_workspace(args.config), args.machine, args.subject)
    found = changes.find(stored, args.since, args.bench, confirm=args.confirm)
    formats.emit(args.format, found, functools.partial(print_changes, unfolds=args.all))
    for problem in found.problems:
        say(f"error: {problem}")
    return changes.status(found)
