"""The entries of regressions.xml: one for each commit whose steps include a lasting slowdown."""

import html
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple
from urllib.parse import urlencode

from cuda_overhead.analysis import wheels
from cuda_overhead.analysis.history import findings
from cuda_overhead.analysis.history.timeline import Timeline
from cuda_overhead.model.history.finding import Finding, by_place, merged
from cuda_overhead.render.heading import NULL_LABEL
from cuda_overhead.render.timing.summary import causes
from cuda_overhead.render.units import day, fitting

_NOT_IN_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")
_SERIES_SHOWN = 5


class FeedEntry(NamedTuple):
    title: str
    updated: datetime
    link: str
    content: str
    id_context: tuple[str, ...]
    id_date: datetime


SlowdownsAtPlace = tuple[Timeline, list[Finding]]
"""The slowdowns of one kind that one timeline has at one place, in rank."""


def entries(
    subjects: Iterable[findings.FindingsByTimeline], site_url: str | None
) -> list[FeedEntry]:
    """Return the entries, newest first. Without `site_url`, links are relative to the feed."""
    slowdowns = defaultdict(list)
    for timeline, finding in (pair for found in subjects for pair in findings.of_code(found)):
        if finding.category == "step" and finding.is_slowdown:
            slowdowns[timeline].append(finding)
    by_commit: dict[tuple[str, str], list[SlowdownsAtPlace]] = defaultdict(list)
    for timeline, steps in slowdowns.items():
        for group in by_place(merged(steps)):
            by_commit[timeline.log.subject, group[0].place.end.hash].append((timeline, group))
    home = f"{site_url.removesuffix('index.html').rstrip('/')}/" if site_url else ""
    made = (_entry(key, sorted(seen, key=_rank), home) for key, seen in by_commit.items())
    return sorted(made, key=lambda entry: entry.id_date, reverse=True)


def _rank(seen: SlowdownsAtPlace) -> tuple[bool, int, bool]:
    timeline, (first, *_) = seen
    return (
        first.null_driver or not timeline.history.machine.gpu,
        first.place.commits,
        first.kind != "time",
    )


def _entry(key: tuple[str, str], seen: list[SlowdownsAtPlace], home: str) -> FeedEntry:
    timeline, (first, *others) = seen[0]
    is_null = first.null_driver or not timeline.history.machine.gpu
    place, label = first.place, " (null driver)" if is_null else ""
    rest = sum(step.series_count for step in (first, *others)) - 1
    more = f" and {rest} more" if rest else ""
    title = f"{_size(first)} in {first.name}{more}: {place.words}, on {timeline.branch}{label}"
    title += f", {day(place.end.date)}" + (f"; {first.sequel}" if first.sequel else "")
    lines = [_anchor(place.url, place.end.subject or place.end.name)]
    if source := next((step.source for step in (first, *others) if step.source), None):
        words = "in" if source.commits == 1 else f"in one of the {source.commits} commits up to"
        lines.append(f"It steps {words} {_anchor(source.commit.url, source.commit.name)}.")
    lines += [_text(f"Cause: {cause}") for cause in causes(first.explained)]
    lines += map(_text, wheels.on_dependencies(place.dependencies))
    lines += [text for pair in seen for text in _measured(*pair, home)]
    return FeedEntry(
        clean(title),
        max(datetime.fromisoformat(steps[0].place.measured_at) for _, steps in seen),
        _link(timeline, first, home),
        "<br>".join([*lines, f"<code>{_text(first.command)}</code>"]),
        key,
        datetime.fromtimestamp(place.end.date / 1000, UTC),
    )


def _measured(timeline: Timeline, steps: list[Finding], home: str) -> Iterator[str]:
    machine, first = timeline.history.machine, steps[0]
    assert first.as_of
    slower = sum(step.series_count for step in steps)
    heading = _anchor(_link(timeline, first, home), f"{slower} slower on {machine.name}")
    label = "" if machine.gpu else f" {NULL_LABEL}"
    yield heading + _text(f", as of {first.as_of.name} ({day(first.as_of.date)}).{label}")
    for step in steps[:_SERIES_SHOWN]:
        name = step.name + (f" and {len(step.alike)} alike" if step.alike else "")
        ends = " → ".join(fitting(value, step.unit) for value in (step.before, step.after))
        is_partly = step.standing == "partly undone"
        left = f", {fitting(step.remaining, step.unit, '+')} left" if is_partly else ""
        since = f"; {step.sequel}" if step.sequel else ""
        yield _text(f"{name}: {ends}, {_size(step)}{left}; {step.evidence_words}{since}")


def _size(step: Finding) -> str:
    ratio = f" ({step.size / step.before:+.0%})" if step.before > 0 else ""
    return fitting(step.size, step.unit, "+") + ratio


def _link(timeline: Timeline, step: Finding, home: str) -> str:
    query = {
        "subject": timeline.log.subject,
        "machine": timeline.history.machine.name,
        "environment": clean(step.environment),
        "branch": clean(step.branch),
        "metric": "instructions" if step.kind == "track" else step.kind,
        "commit": step.place.end.hash[:12],
    }
    return f"{home}index.html#/changes?{urlencode(query)}"


def _anchor(url: str | None, text: str) -> str:
    return f'<a href="{_text(url)}">{_text(text)}</a>' if url else _text(text)


def _text(text: str) -> str:
    return html.escape(clean(text))


def clean(text: str) -> str:
    return _NOT_IN_XML.sub(" ", text)
