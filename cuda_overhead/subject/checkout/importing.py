"""Whether a package that was just built can be imported. It needs no GPU."""

import os
import signal
from pathlib import Path

from cbaseline import build as native
from cuda_overhead.subject.libraries import Libraries
from cuda_overhead.subject.wheels import WheelStore
from cuda_overhead.system import Interpreter, processes
from cuda_overhead.worker.packages import BINDINGS, CORE, LOADER

_TIMEOUT_S = 180
_START = "import site, sys; site.addsitedir(sys.argv[1]); sys.path.append(sys.argv[2])\n"
CHECKS = {
    LOADER: "import cuda.pathfinder",
    BINDINGS: "import cuda.bindings.driver",
    CORE: "import cuda.core\nif not hasattr(cuda.core, 'Device'): import cuda.core.experimental",
}


def problem(check: str, folder: Path, python: Interpreter, store: WheelStore) -> str | None:
    """Return why the code of a check fails, or None. A fault of the machine is raised."""
    libraries = Libraries(store, python)
    env = native.on_null_driver(os.environ, store.cache, libraries.runtime()[0])
    command: list[str | Path] = [python.executable, "-I", "-c", _START + check]
    folders = [folder, libraries.python_packages()]
    failure = "A package could not be imported"
    try:
        processes.output([*command, *folders], failure, env=env, timeout_s=_TIMEOUT_S)
    except processes.Failed as error:
        if error.returncode == -signal.SIGKILL:  # for memory, most likely
            raise
        return str(error).splitlines()[-1].strip().replace(f"{folder}/", "")
    return None
