"""The start of an asv session: its config is loaded and checked.

Every installed copy of early_hook.py imports this function, so its name and place must stay.
"""

import sys
from pathlib import Path
from typing import Any

from asv.config import Config

from cuda_overhead.app import config
from cuda_overhead.system import say
from cuda_overhead.system.errors import UNMEASURED, CannotMeasure, explain


def load_config_or_exit(path: Path, started_in: Path) -> Any:
    config.anchor_repo_variable(started_in)
    try:
        return Config.from_json(config.load(path).model_dump())
    except (CannotMeasure, OSError) as error:
        say(f"error: {explain(error)}")
        sys.exit(UNMEASURED)
