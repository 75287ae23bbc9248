"""`cuda-overhead why`: the causes of a change, or of one side's overhead."""

from argparse import Namespace
from pathlib import Path

from cuda_overhead.app.causes import why
from cuda_overhead.app.workspace import Opener
from cuda_overhead.render import formats
from cuda_overhead.render.causes.why import print_why
from cuda_overhead.system import FINE, UNMEASURED, CannotMeasure, extras, say
from cuda_overhead.system.files import write_atomically


def main(args: Namespace, open_workspace: Opener) -> int:
    if args.output and args.head is None and not args.bench:
        raise CannotMeasure("A flame graph is of single series. Name some, as in -b event.Query.")
    if args.output and args.output.suffix.lower() != ".html":
        raise CannotMeasure(f"--output writes a web page, so end its name in .html: {args.output}")
    if args.output and (args.output.is_dir() or not args.output.parent.is_dir()):
        raise CannotMeasure(f"--output needs a file in a folder that exists: {args.output}")
    if args.output:
        extras.require("plotly", "--output")
    typed_in, workspace = Path.cwd(), open_workspace(args.config)
    names = [name for name in (args.base, args.head) if name is not None]
    with workspace.postponing_store_errors():
        found = why.of_names(
            workspace, names, args.bench, typed_in=typed_in, machine_name=args.machine
        )
        formats.emit(args.format, found, print_why)
        if args.output and found.waste and not found.flames:
            raise CannotMeasure("So many series are only ranked. For flame graphs, name fewer.")
        if args.output:
            from cuda_overhead.render.causes import flame_graph

            write_atomically(args.output, flame_graph.page(found))
            say(f"Wrote {args.output}")
    for problem in found.problems:
        say(f"error: {problem}")
    return UNMEASURED if found.problems else FINE
