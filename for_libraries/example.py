"""An example to edit. Each class is one benchmark, and `time_python` is the call that is timed."""

import mylib

from cuda_overhead.suite import Operation


class Launch(Operation):
    """Launch one small kernel."""

    calls = 256  # in one batch, which should take about a millisecond

    def setup_python(self) -> None:
        """Make what the call needs. A context is current, and this is not timed."""
        self.argument = 1

    def time_python(self) -> None:
        mylib.launch(self.argument)
