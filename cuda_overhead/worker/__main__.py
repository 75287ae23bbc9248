"""Started by path: `python __main__.py SPEC`, or `python __main__.py --probe`."""

import importlib.util
import os
import sys
from pathlib import Path


def import_own_package() -> None:
    """Make `cuda_overhead` importable, and nothing else of the host's site-packages."""
    init = Path(__file__).parents[1] / "__init__.py"
    spec = importlib.util.spec_from_file_location("cuda_overhead", init)
    assert spec is not None
    sys.modules["cuda_overhead"] = importlib.util.module_from_spec(spec)


if __name__ == "__main__":
    import_own_package()
    if sys.argv[1] == "--probe":
        from cuda_overhead.worker import driver_probe

        driver_probe.main()
    else:
        from cuda_overhead.worker import heap_layout, server

        padding = heap_layout.arrange()
        server.main(sys.argv[1])
    # Every result is delivered. Finalisers would only call into a context that is going away.
    sys.stdout.flush()
    os._exit(0)
