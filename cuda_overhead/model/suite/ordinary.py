"""A benchmark that is no Operation, and that asv's own runner therefore runs."""

from typing import ClassVar

from cuda_overhead.worker.suite.operation import Operation


class Ordinary(Operation):
    """Discovery makes a subclass for each combination of a benchmark's parameters.

    So it is selected, paired, versioned and stored as an operation with one layer is.
    """

    calls = batches = 1
    identifier: ClassVar[str] = ""
    """What the runner finds it by."""
    unit: ClassVar[str | None] = None
    """None for a time."""
    cache_key: ClassVar[str | None] = None
    """Equal for those that share a `setup_cache`."""
    cache_timeout: ClassVar[float | None] = None
    code: ClassVar[str] = ""
    broken: ClassVar[str | None] = None
    """Why it cannot be loaded. A file that does not import is one such benchmark."""
