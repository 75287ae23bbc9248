"""Exit statuses, and the one error that a user sees without a traceback."""

import errno
import os
import sys
from collections.abc import Callable

from cuda_overhead.system.text import say

FINE, WORSE, UNMEASURED = 0, 1, 2
INTERRUPTED = 130


class CannotMeasure(Exception):
    """An error that is no bug. Its message names the cause and the next step."""


def warn(message: str) -> None:
    say(f"warning: {message}")


def exit_status(command: Callable[[], int]) -> int:
    """Run a command, and turn the errors that are not bugs into a message and a status."""
    try:
        return command()
    except BrokenPipeError:
        # The reader has gone, as `head` does. Python would fail again on flushing at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return UNMEASURED
    except (CannotMeasure, OSError) as error:
        message = explain(error)
    except KeyboardInterrupt:
        say("\nInterrupted. Results stored so far are kept.")
        return INTERRUPTED
    sys.stdout.flush()
    say(f"error: {message}")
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
    return f"{error.strerror or error}{place}."
