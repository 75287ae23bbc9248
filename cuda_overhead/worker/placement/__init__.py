"""Give a Python process one build's packages, and have it say what it imported.

sitecustomize.py does that inside the process. This module makes the environment that starts it.
"""

import marshal
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from cuda_overhead.worker.placement import sitecustomize
from cuda_overhead.worker.placement.sitecustomize import PLACEMENT, WITNESS, Placement

__all__ = ["PLACEMENT", "SCRIPT", "WITNESS", "Placement", "variables"]

SCRIPT = Path(sitecustomize.__file__)


def variables(
    env: Mapping[str, str], placement: Placement | None, witness: str | None = None
) -> dict[str, str]:
    """Return the variables to add to `env`, so that every Python started with it is placed.

    With a `witness` folder, each also reports there. With no placement, each asks there for one.
    """
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(SCRIPT.parent), env.get("PYTHONPATH")])),
        PLACEMENT: marshal.dumps(dict[str, Any](placement)).hex() if placement else "",
        WITNESS: witness or "",
    }
