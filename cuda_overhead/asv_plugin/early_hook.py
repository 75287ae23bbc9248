"""Installed as asv/plugins/cuda_overhead_config.py, which asv imports before it reads any config.

A plugin named in a config comes too late to explain that config's errors. Configs of other
projects are left to asv.
"""

import contextlib
from pathlib import Path
from typing import Any

from asv import config

_stock_load = config.Config.load
_started_in = Path.cwd()  # asv changes to the config's folder before it loads it


def _is_ours(path: Path) -> bool:
    with contextlib.suppress(OSError), path.open("rb") as file:
        # Without the zero bytes, UTF-16 reads as ASCII. The ledger vouches for a garbled config.
        named = b"cuda_overhead" in file.read(2**20).replace(b"\0", b"")
        return named or path.with_name("releases.jsonl").is_file()
    return False


def _load(path: str | None = None) -> Any:
    file = Path(path or config._get_config_path())
    if not _is_ours(file):
        return _stock_load(path)
    from cuda_overhead.asv_plugin.session import load_config_or_exit

    return load_config_or_exit(file, _started_in)


config.Config.load = _load
