"""Exit statuses, and the one error that a user sees without a traceback."""

import atexit
import errno
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import TextIO

from cuda_overhead.system import urls
from cuda_overhead.system.text import say

FINE, WORSE, UNMEASURED = 0, 1, 2
INTERRUPTED = 130


class CannotMeasure(Exception):
    """An error that is no bug. Its message names the cause and the next step."""


def warn(message: str) -> None:
    say(f"warning: {urls.hidden(message)}")


def exit_status(command: Callable[[], int]) -> int:
    """Run a command and return its status. No error gives 1, which a gate reads as "slower"."""
    try:
        return _reporting_errors(command)
    except BrokenPipeError:
        return _end_by_sigpipe()
    except OSError:  # the error itself could not be written
        _discard(sys.stderr)
        return UNMEASURED


def _reporting_errors(command: Callable[[], int]) -> int:
    try:
        if sys.stdout is None:
            raise CannotMeasure("Standard output is closed.")
        try:
            return command()
        finally:
            _flush_output()
    except BrokenPipeError:
        raise
    except (CannotMeasure, OSError) as error:
        say(f"error: {explain(error)}")
    except KeyboardInterrupt:
        say("\nInterrupted. Results stored so far are kept.")
        return INTERRUPTED
    except Exception:
        say(urls.hidden(traceback.format_exc()))
        say("error: This is a bug in cuda-overhead. Please report it, with the lines above.")
    return UNMEASURED


def explain(error: CannotMeasure | OSError) -> str:
    if isinstance(error, CannotMeasure):
        return str(error)
    place = f" ({error.filename})" if error.filename else ""
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return (
            f"The disk is full{place}. Stored results are intact. Free some space and run again; "
            "everything under .asv/ can be deleted."
        )
    return urls.hidden(f"{error.strerror or error}{place}.")


def _flush_output() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        _discard(sys.stdout)
        raise


def _discard(stream: TextIO) -> None:
    """Send a stream to /dev/null, or Python would fail on it at exit and replace our status."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _end_by_sigpipe() -> int:
    """End as a Unix tool does when its reader, such as `head`, has gone: by the signal."""
    atexit._run_exitfuncs()
    signal.signal(signal.SIGPIPE, signal.SIG_DFL)
    signal.raise_signal(signal.SIGPIPE)
    return 128 + signal.SIGPIPE  # the parent has blocked the signal
