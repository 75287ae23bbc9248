"""Installed as asv/plugins/cuda_overhead_config.py, which asv imports before it reads any config.

A plugin named in a config comes too late to explain that config's errors. Configs that do not
name ours are left to asv.
"""

import contextlib
import re
import sys
from pathlib import Path
from typing import Any

from asv import config as asv_config

from cuda_overhead.asv_plugin.replacements import Replaced

_stock_load = asv_config.Config.load
_started_in = Path.cwd()  # asv changes to the config's folder before it loads it


def _is_ours(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        # The text may not parse. Without the zero bytes, UTF-16 reads as ASCII.
        text = re.sub(rb"(?<![:/\w])//[^\r\n]*", b"", file.read(2**20).replace(b"\0", b""))
        return bool(re.search(rb"""["']\.?cuda_overhead\.asv_plugin["']""", text))
    return False


def _load(path: str | None = None) -> Any:
    if not _is_ours(file := Path(path or asv_config._get_config_path())):
        return _stock_load(path)
    # Imported only now, so that asv starts no slower for other projects.
    from cuda_overhead.app import config
    from cuda_overhead.system import say
    from cuda_overhead.system.errors import UNMEASURED, CannotMeasure, explain

    config.anchor_repo_variable(_started_in)
    try:
        return asv_config.Config.from_json(config.load(file).model_dump())
    except (CannotMeasure, OSError) as error:
        say(f"error: {explain(error)}")
        sys.exit(UNMEASURED)


Replaced.LOAD_CONFIG.by(_load)
