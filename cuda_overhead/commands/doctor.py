"""`cuda-overhead doctor`: what would stop or disturb a measurement here."""

from argparse import Namespace

from cuda_overhead.app import doctor
from cuda_overhead.render.terminal import paragraph
from cuda_overhead.system import FINE, UNMEASURED

_STYLES = {"ok": "green", "note": "", "noise": "yellow", "problem": "red"}


def main(args: Namespace, _open_workspace: object) -> int:
    checks = list(doctor.examine(args.config))
    for check in checks:
        paragraph(f"[{check.level}] {check.topic}: {check.text}", _STYLES[check.level], indent="  ")
    return UNMEASURED if any(check.level == "problem" for check in checks) else FINE
