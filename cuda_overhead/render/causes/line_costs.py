"""The costly lines of one series, each with its text."""

from collections.abc import Iterator, Mapping, Sequence

from cuda_overhead.model.causes.explanation import Explained, LineCost
from cuda_overhead.render.terminal import Output, shortened
from cuda_overhead.worker.suite.snippet import STATEMENT_FILE

MOST_CHANGED, MOST_LISTED = 8, 20
"""Lines with two sides, and with one. The JSON and the flame graph have the others."""

Texts = Mapping[tuple[str, bool], str]


def print_lines(found: Explained, texts: Texts, out: Output, *, paired: bool) -> None:
    if not found.lines:
        return
    with_callees = found.sampled_on or any(line.file == STATEMENT_FILE for line in found.lines)
    whose = "each" if found.sampled_on else "each of the statement's"
    inclusive = f", {whose} with all that it calls" if with_callees else ""
    if paired:
        out.paragraph(f"The lines that changed most, in {found.unit}{inclusive}:")
        listing = _changes(found.lines[:MOST_CHANGED], texts)
    else:
        shown = found.lines[:MOST_LISTED]
        share = sum(line.head for line in shown) / (found.head or 1)
        size = (
            f"in {found.unit}{inclusive}"
            if with_callees
            else f"with {share:.0%} of the instructions"
        )
        out.paragraph(f"The costly lines, {size}:")
        listing = _listing(shown, found.head or 1, texts)
    out.listing(list(listing))


def _changes(lines: Sequence[LineCost], texts: Texts) -> Iterator[str]:
    """Yield the lines, largest first. The first of a function also has the line that calls it."""
    told = set()
    for line in lines:
        yield f"{line.change:+8,.0f}  {_place(line)}  ({line.base:z,.0f} → {line.head:z,.0f})"
        yield _indented(texts[line.place, line.removed])
        if line.caller and line.caller not in told:
            told.add(line.caller)
            text = texts.get((line.caller, False)) or texts.get((line.caller, True), "")
            yield _indented(f"called from {line.caller}: {text}")


def _listing(lines: Sequence[LineCost], total: float, texts: Texts) -> Iterator[str]:
    """Yield the costliest function first, and the lines of each in the order of the file."""
    functions: dict[tuple[str, str], list[LineCost]] = {}
    for line in lines:
        functions.setdefault((line.function, line.file), []).append(line)
    for own in sorted(functions.values(), key=lambda own: -sum(line.head for line in own)):
        first = min(own, key=lambda line: line.line)
        yield f"{_place(first)}, in {first.function.partition(' (')[0].partition(' in ')[0]}"
        for line in sorted(own, key=lambda line: line.line):
            numbers = f"{line.head / total:5.0%} {line.head:8,.0f} {line.line:6}"
            yield shortened(f"{numbers}  {texts[line.place, False]}")


def _place(line: LineCost) -> str:
    template = f", from {line.template.rpartition('/')[2]}" if line.template else ""
    return line.place + template + (", on BASE" if line.removed else "")


def _indented(text: str) -> str:
    return shortened(f"{'':12}{text}")
