"""`cuda-overhead`: parse the arguments, and give a module of `commands` a workspace with asv."""

import importlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from cuda_overhead.commands.arguments import parser
from cuda_overhead.system import startup
from cuda_overhead.system.errors import exit_status

if TYPE_CHECKING:
    from cuda_overhead.app.workspace import Workspace


def open_workspace(config_path: Path | None = None) -> "Workspace":
    """Open a workspace with asv behind it. The imports wait until here, for a quick --help."""
    from cuda_overhead.app import config
    from cuda_overhead.app.workspace import Workspace
    from cuda_overhead.asv_plugin.adapter import Adapter

    file = config.find(config_path)
    settings = config.load(file)
    config.anchor_repo_variable(Path.cwd())
    os.chdir(file.parent)
    return Workspace(settings, Adapter)


def main(arguments: Sequence[str] | None = None) -> int:
    args = parser().parse_args(arguments)
    startup.prepare()
    command = importlib.import_module(f"cuda_overhead.commands.{args.command.replace('-', '_')}")
    return exit_status(lambda: command.main(args, open_workspace))
