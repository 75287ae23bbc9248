"""`python -m tools.check NAME [options]`. It exits 1 if a target is missed."""

import argparse
import importlib
import sys

from cuda_overhead.system.errors import exit_status

CHECKS = ["truth", "speed", "steady", "bias", "kills", "verdicts", "others", "commits", "publish"]
CHECKS += ["conditions", "why", "replay", "nights", "selection", "statement", "gates", "rare"]
CHECKS += ["driver_share", "profiles", "sampler", "launches"]

parser = argparse.ArgumentParser("python -m tools.check", description=__doc__)
commands = parser.add_subparsers(required=True, metavar="NAME")
for name in CHECKS:
    module = importlib.import_module(f"tools.check.{name}")
    command = commands.add_parser(name, help=module.__doc__, description=module.__doc__)
    module.add_arguments(command)
    command.set_defaults(main=module.main)
args = parser.parse_args()
sys.exit(exit_status(lambda: args.main(args)))
