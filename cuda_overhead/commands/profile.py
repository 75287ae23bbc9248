"""`cuda-overhead profile`: run a command, and say where its time on the host goes."""

import contextlib
import functools
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from cuda_overhead.app import config, init
from cuda_overhead.app.user_code import profiling
from cuda_overhead.app.user_code.execution import Execution
from cuda_overhead.model.causes.time_profile import TimeProfile
from cuda_overhead.render import formats, terminal
from cuda_overhead.render.causes import profile_page, speedscope
from cuda_overhead.render.causes.time_profile import print_profile
from cuda_overhead.system import CannotMeasure, say
from cuda_overhead.system.files import write_atomically

_WRITERS: dict[str, Callable[[TimeProfile], str]] = {
    ".speedscope.json": speedscope.file,
    ".json": formats.as_json,
    ".html": functools.partial(profile_page.page, site=init.TEMPLATE / "html"),
}


def main(args: Namespace, _open_workspace: object) -> int:
    config.choose_repo(args.repo)
    writers = {file: _writer_for(file) for file in args.output}
    status, found = profiling.run(Execution(args.config, args.words, args.on))
    with contextlib.redirect_stdout(sys.stderr):  # standard output is the command's
        print_profile(found, terminal)
    for file, write in writers.items():
        write_atomically(file, write(found))
        say(f"Wrote {file}")
    return status


def _writer_for(file: Path) -> Callable[[TimeProfile], str]:
    """Refuse a bad name now, and not after a long run."""
    if file.is_dir() or not (file.parent.is_dir() and os.access(file.parent, os.W_OK)):
        raise CannotMeasure(f"--output needs a file in a folder that can be written to: {file}")
    for ending, writer in _WRITERS.items():
        if file.name.lower().endswith(ending):
            return writer
    raise CannotMeasure(f"--output must end in .json, .speedscope.json or .html: {file}")
