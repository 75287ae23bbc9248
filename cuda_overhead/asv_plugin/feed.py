"""regressions.xml: an Atom entry for each slowdown that has not been undone."""

import html
import re
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from urllib.parse import quote, urlencode

from asv import feed

from cuda_overhead.render.report_data import Data
from cuda_overhead.render.site.line import Line
from cuda_overhead.render.terminal import NULL_LABEL

_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


def write(folder: Path, project: str, changes: Mapping[Line, list[Data]]) -> None:
    entries: dict[tuple[str, ...], feed.FeedEntry] = {}
    for line, groups in changes.items():
        for entry in (entry for group in groups for entry in _entries(line, group)):
            entries.setdefault(tuple(entry.id_context), entry)  # branches share their early commits
    feed.write_atom(
        str(folder / "regressions.xml"),
        sorted(entries.values(), key=lambda entry: (entry.updated, entry.id_date), reverse=True),
        title=f"{_clean(project)} performance regressions",
        author="cuda-overhead",
        address=f"{quote(_clean(project), safe='')}.asv",
    )


def _entries(line: Line, group: Data) -> Iterator[feed.FeedEntry]:
    machine, environment = line.history.machine, _clean(line.history.environment.name)
    start, end, unit = group["from"], group["to"], group["unit"]
    place = f"in {end['name']}" if group["commits"] == 1 else f"in {start['name']}..{end['name']}"
    labels = {
        "null driver": machine.driver == "null",
        "machine or driver, not code": group["cause"] == "machine",
    }
    suffix = "".join(f" ({label})" for label, applies in labels.items() if applies)
    for step in group["steps"]:
        if step["after"] < step["before"] or step.get("fate") == "undone":
            continue
        query = {"machine": machine.name, "environment": environment, "branch": _clean(line.branch)}
        query |= {"metric": "time" if unit == "ns" else unit, "at": end["hash"][:12]}
        sentences = [
            f"{step['before']:,.0f} → {step['after']:,.0f} {unit} {place}: {end['subject']}",
            f"Measured on {machine.name}. {NULL_LABEL * (machine.driver == 'null')}".strip(),
            step["command"],
        ]
        growth = (step["after"] - step["before"]) / max(step["before"], 1)
        yield feed.FeedEntry(
            f"{growth:.2%} {step['series']}{suffix}",
            datetime.fromisoformat(group["measured_at"]),
            f"index.html#/operation/{quote(step['operation'])}?{urlencode(query)}",
            "<br>".join(html.escape(_clean(sentence)) for sentence in sentences),
            [step["series"], start["hash"], end["hash"], machine.name, environment],
            datetime.fromtimestamp(end["date"] / 1000, UTC),
        )


def _clean(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)
