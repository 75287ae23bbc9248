"""A profile as one page that needs no network. The folder page/ has its template and its script."""

import json
import string
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from cuda_overhead.model.causes.time_profile import Box, TimeProfile
from cuda_overhead.render.causes import spenders, time_profile
from cuda_overhead.render.heading import NULL_LABEL
from cuda_overhead.system import Json, plain

_PARTS = Path(__file__).with_name("page")
_CONTEXT_LINES = 3
_LEAST_DRAWN_SHARE = 0.0005
"""Of a phase. The file for speedscope has the narrower boxes too."""


def page(found: TimeProfile, site: Path) -> str:
    """`site` is the folder of the dashboard's own styles and scripts."""
    data = plain(found) | {
        "headline": time_profile.headline(found),
        "context": list(time_profile.context(found)),
        "null_label": NULL_LABEL if found.driver == "null" else None,
        "recommendations": [time_profile.recommendation(each, found) for each in found.advice],
        "no_advice": time_profile.NO_ADVICE,
        "package_names": [[package, spenders.name(package)] for package in found.packages],
        "excerpts": list(_excerpts(found)),
        "flames": list(_flames(found)),
    }
    styles = (site / "styles/page.css", _PARTS / "profile.css")
    scripts = (site / "scripts/dom.js", site / "scripts/format.js", _PARTS / "profile.js")
    return string.Template((_PARTS / "profile.html").read_text("utf-8")).substitute(
        styles="\n".join(file.read_text("utf-8") for file in styles),
        scripts="\n".join(file.read_text("utf-8") for file in scripts),
        data=json.dumps(data).replace("<", "\\u003c"),  # so that no text can end the element
    )


def _excerpts(found: TimeProfile) -> Iterator[Json]:
    """Yield each file's sampled lines, with a few lines around them."""
    sampled: dict[str, set[int]] = defaultdict(set)
    for site in found.sites:
        sampled[site.file].update(range(site.line - _CONTEXT_LINES, site.line + _CONTEXT_LINES + 1))
    for file, numbers in sampled.items():
        source = found.sources[file]
        if lines := [[n, source[n - 1].rstrip()] for n in sorted(numbers) if 0 < n <= len(source)]:
            yield {"file": file, "lines": lines}


def _flames(found: TimeProfile) -> Iterator[Json]:
    """Yield each phase's boxes as a flat list, since a deep stack would overflow a nested one."""
    phases: dict[Box, list[tuple[tuple[Box, ...], float]]] = defaultdict(list)
    for stack, seconds in found.flame.items():
        phases[stack[0]].append((stack, seconds))
    for phase, stacks in phases.items():
        whole_s, boxes = sum(seconds for _, seconds in stacks), []
        waiting = [(0, 0.0, stacks)]
        while waiting:
            depth, start_s, below = waiting.pop()
            callees = defaultdict(list)
            for stack, seconds in (each for each in below if len(each[0]) > depth):
                callees[stack[depth]].append((stack, seconds))
            widths = {box: sum(seconds for _, seconds in own) for box, own in callees.items()}
            for box in sorted(widths, key=lambda box: -widths[box]):
                if widths[box] >= _LEAST_DRAWN_SHARE * whole_s:
                    place = {"depth": depth, "start": start_s, "seconds": widths[box]}
                    boxes.append(box._asdict() | place)
                    waiting.append((depth + 1, start_s, callees[box]))
                    start_s += widths[box]
        yield {"phase": phase.name, "boxes": boxes}
