"""What a command sets up in its own process, before it imports the rest."""

import atexit
import gc

from cuda_overhead.system import processes
from cuda_overhead.system.text import tolerate_any_encoding


def prepare() -> None:
    tolerate_any_encoding()
    processes.share_interruptions()
    # Searching the imported modules for cycles would take a fifth of a short command's time.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
