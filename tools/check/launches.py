"""The Launch view's first choice against plain loops, for ten signatures that the suite lacks."""

import json
import sys
from argparse import ArgumentParser, Namespace
from pathlib import Path
from urllib.parse import urlencode

from cuda_overhead import cli
from cuda_overhead.measure import machine
from cuda_overhead.system import processes, read_text
from tools.check import browser, common, launch_loops

WITHIN = 0.05


def add_arguments(parser: ArgumentParser) -> None:
    parser.add_argument("--machine", help="whose stored results to ask; default: this one's")
    about = "what launch_loops.py printed on that machine; default: run it here"
    parser.add_argument("--loops", type=Path, metavar="FILE", help=about)


def main(args: Namespace) -> int:
    workspace, targets = cli.open_workspace(), common.Targets()
    loops = json.loads(read_text(args.loops) if args.loops else _run_loops())
    place = {"subject": "releases", "machine": args.machine or machine.identify(workspace.gpu).name}
    processes.output([common.program("asv"), "publish"], "The site was not published")
    home = (workspace.folders.generated / "html/index.html").as_uri()
    print(f"The loops ran on: {loops['device']}")
    with browser.chromium() as chromium:
        for each in loops["signatures"]:
            signature, times = each["signature"], each["ns"]
            query = {
                "kind": ",".join(signature),
                "arguments": ",".join(map(str, signature.values())),
            }
            with chromium.new_page() as page:
                page.goto(f"{home}#/launch?{urlencode(place | query)}")
                rows = page.locator("#plain tbody tr").filter(has_not_text="CuPy")
                first = rows.first.locator("th b").inner_text()
                estimate = rows.first.locator(".value").inner_text()
            over = times[first] / min(times.values()) - 1
            words = ", ".join(f"{count} {kind}" for kind, count in signature.items())
            said = f"{words}: {first}. It says {estimate}, and takes {times[first]:,} ns"
            targets.report(over <= WITHIN, f"{said}, {over:.1%} over the fastest")
    return targets.status


def _run_loops() -> str:
    command = [common.program("cuda-overhead"), "exec", "--on=HEAD", "--", sys.executable]
    return processes.output([*command, launch_loops.__file__], "The loops failed")
