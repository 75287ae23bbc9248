"""The comment that a reviewer reads."""

import re

import pytest

from cuda_overhead.analysis.timing import report
from cuda_overhead.model.causes.explanation import Cause, Explained
from cuda_overhead.model.compare.comparison import ComparisonReport, Row
from cuda_overhead.model.origin import Measured
from cuda_overhead.render import formats
from cuda_overhead.render.compare.comparison import print_comparison
from tests import made

CAUSE = "<b>f</b> @someone"


def row(name, change, verdict, cause=None):
    times = 100, 100 * (1 + change), "ns", change, change - 0.01, change + 0.01
    overheads = {"base_overhead_ns": 60, "head_overhead_ns": 60 + 100 * change}
    series = f"{name}.time_core", name, None, "core"
    return Row(*series, *times, verdict, 8, control=False, cause=cause, **overheads)


@pytest.fixture
def comment(capsys):
    rows = [
        row("a.Slow", 0.5, "slower", CAUSE),
        row("b.Slow", 0.2, "slower", CAUSE),
        *(row(f"c.Fast{n}", -0.4, "faster", "g") for n in range(57)),
        row("d.Moved", 0.04, "moved"),
        row("e.Same", 0, "same"),
    ]
    causes = (Cause(CAUSE, "python", 0, 450, (0, 1)), Cause("other", "other", 1000, 1050))
    found = ComparisonReport(
        **vars(report.origin(made.record({}))),
        verdict="slower",
        problems=[],
        caveats=[],
        series=rows,
        base=Measured(None, "old", {}),
        head=Measured(None, "new", {}),
        skipped={},
        gaps={},
        running=None,
        uncovered=[],
        untouched=["f.Far.time_core"],
        uncounted={"e.Same.time_core": "no Valgrind"},
        explanations=[Explained("a.Slow", "core", "instructions", 1000, 1500, causes)],
    )
    formats.emit("markdown", found, print_comparison)
    return capsys.readouterr().out


def test_one_sentence_opens_it_and_each_cause_has_one_line(comment):
    assert comment.splitlines()[0] == (
        "**SLOWER: 2 slower, 57 faster, 1 only moved, of 61 series compared, with 1 more "
        "untouched.**"
    )
    assert re.findall("<summary>(.*)</summary>", comment)[:3] == [
        "2 series are slower, a.Slow.time_core by 50.0%: &lt;b&gt;f&lt;/b&gt; @&#8288;someone, "
        "+450 of +500 instructions",
        "57 series are faster, c.Fast0.time_core by 40.0%: g",
        "Moved by up to 10% or 50 ns with the same work, which fails nothing: 1 series",
    ]


def test_every_row_is_folded_under_full_heads_and_has_its_overheads(comment):
    assert "|" not in re.sub("<details>.*?</details>", "", comment, flags=re.DOTALL)
    heads = "| ns per call | base | head | change | 95% interval | base over C | head over C |"
    assert comment.count(heads) == comment.count("| :-- |") == 4
    assert "| a.Slow.time_core | 100 | 150 | +50.0% | +49.0% to +51.0% | +60 | +110 |" in comment


def test_it_says_what_was_not_timed_and_what_was_not_counted(comment):
    assert "1 untouched, and so not timed" in comment
    assert "e.Same.time_core: no Valgrind" in comment
