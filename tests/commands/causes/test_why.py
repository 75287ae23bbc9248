"""`cuda-overhead why`. tools/check/why.py plants each fault alone, and tries real releases."""

import os
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest

from cuda_overhead import cli
from cuda_overhead.app.causes import why
from cuda_overhead.model.record import RATIO_UNIT, Layer, Rule
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Catalogue
from cuda_overhead.store.records import Store
from cuda_overhead.suite import Operation
from tests import made
from tests.helpers import ROOT, needs, without_valgrind
from tools.check import toy
from tools.check.why import EXPECTED, IMPORT


@needs("valgrind")
def test_planted_faults_are_named_and_stored(space, tmp_path):
    toy.start(repo := tmp_path / "cuda python")
    shutil.rmtree(repo / "cuda_core")
    base = toy.commit(repo, "Base")
    for fault in EXPECTED:
        toy.edit(repo, *toy.FAULTS[fault])
    head, env = toy.commit(repo, "Faults"), {"CUDA_OVERHEAD_REPO": repo}
    patterns = "-b", f"^{toy.SERIES}$", "-b", IMPORT
    data = space.cli("why", base, head, *patterns, "--format=json", "-o", "g.html", env=env).json
    assert "_validate (cuda" in (space.root / "g.html").read_text("utf-8")

    found = {c["name"]: c for series in data["series"] for c in series["causes"]}
    for kind, name in EXPECTED.values():
        assert [c["kind"] for c in found.values() if re.fullmatch(name, c["name"])][:1] == [kind]
    assert found["cuEventQuery in the driver"]["calls"] == [1, 2]
    assert 300 <= (loop := found["event_query in cuda.bindings._fast"])["head"] - loop["base"] < 400
    (seen,) = data["observed"]
    assert seen["driver_call_changes"]["added"] == ["cuEventQuery"]
    assert 4096 <= seen["head"]["allocated_bytes"] - seen["base"]["allocated_bytes"] < 4400
    assert not any("no symbols" in note for note in data["notes"])

    def at(file, text):
        lines = (repo / "cuda_bindings" / file).read_text().splitlines()
        return file, 1 + next(number for number, line in enumerate(lines) if text in line)

    c, python = "cuda/bindings/fast.c", "cuda/bindings/driver.py"
    (counted,) = (series for series in data["series"] if series["unit"] == "instructions")
    grew = {(x["file"], x["line"]): x["head"] - x["base"] for x in counted["lines"]}
    assert next(iter(grew)) == at(python, "return min(max(")
    assert 300 <= sum(grew[at(c, text)] for text in ("step < WORK", "value * 3")) < 350
    assert grew[at(c, "malloc(512)")] > 200
    assert sum(grew.values()) == pytest.approx(counted["head"] - counted["base"], rel=0.05)
    assert counted["lines"][0]["caller"] == "{}:{}".format(*at(python, "_query(_validate("))
    assert "return min(max(event" in (space.root / "g.html").read_text("utf-8")

    store = Store(space.root / "results/checkout")
    (record,) = store.read_all(store.paths(annotations=True)).values()
    assert (record.commit, record.paired_with) == (head, base)
    assert [each.head for each in record.explanations] == [s["head"] for s in data["series"]]
    (text,) = (path.read_text() for path in store.paths(annotations=True))
    assert str(tmp_path) not in text
    assert str(ROOT) not in text
    assert (python in text, "min(max(" in text) == (True, False)

    flags = "--instructions", "--format=markdown"
    said = space.cli("compare", base, head, *patterns[:2], *flags, env=env, status=1).said
    assert re.search(r"<summary>event.Query.track_bindings is slower by \d+%: _validate \(", said)
    assert "The top line is {}:{}".format(*next(iter(grew))) in said.replace("&#8288;", "")


def test_without_valgrind_it_gives_what_it_can(space, tmp_path):
    arguments = "v13.2.0", "-b", f"^{toy.SERIES}$"
    said = space.cli("why", *arguments, env=without_valgrind(tmp_path), status=2).said
    for part in ("Calls of FastEnum.__new__ (cuda/", "Allocations: ", "apt install valgrind"):
        assert part in said
    assert re.search(r"samples of the stack on the NULL DRIVER.* FastEnum.__new__ \(cuda/", said)


@needs("valgrind")
def test_a_verdict_that_the_counts_belie_is_explained_by_samples_and_not_stored(space):
    """The stored verdict is made up, so the samples find only what the counts do."""
    with space.workspace() as (workspace, _):
        commits = [workspace.revisions.commit(tag) for tag in ("v13.2.0", "v13.1.1")]

    def record(commit, layer, **changes):
        operations = {"event.Query": made.result(bindings=layer)}
        return made.record(
            operations, commit=commit, machine=made.GPU, empty_ns=(20.0,) * 8, **changes
        )

    base = record(commits[0], [400] * 8)
    slower = Layer((600.0,) * 8, ratios=tuple(round(0.4 / RATIO_UNIT) + n for n in range(8)))
    head = record(commits[1], slower, paired_with=base.commit, base_id=base.id, rule=Rule())
    store = Store(space.root / "results/releases")
    store.add(replace(base, paired_with=head.commit))
    store.add(head)
    found = space.cli("why", *commits, "-b", f"^{toy.SERIES}$", "--format=json").json
    assert any("not in the instructions" in note for note in found["notes"])
    counted, sampled = found["series"]
    assert ("sampled_on" in counted, sampled["sampled_on"], sampled["unit"]) == (
        False,
        "null",
        "ns",
    )
    (enum,) = (cause for cause in sampled["causes"] if "FastEnum.__new__" in cause["name"])
    assert enum["base"] > enum["head"] == 0
    stored = store.read_all(store.paths(annotations=True)).values()
    assert [each.unit for record in stored for each in record.explanations] == ["instructions"]


@pytest.mark.no_worker
@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("HEAD -o graph.html", "A flame graph is of single series"),
        ("HEAD^ HEAD --output graph.svg", "end its name in .html"),
        ("HEAD^ HEAD --output absent/graph.html", "a folder that exists"),
        ("HEAD^ HEAD -b event.Query.time_c$", "it runs none of the code under test"),
        ("HEAD^ HEAD -b module.Link", "the compiler's"),
    ],
)
def test_bad_input_is_named_before_anything_is_built(
    space, monkeypatch, capsys, arguments, message
):
    space.add_families()
    monkeypatch.chdir(space.root)
    monkeypatch.setattr(os, "environ", os.environ.copy())
    assert cli.main(["why", *arguments.split()]) == 2
    assert message in capsys.readouterr().err


def test_the_printed_command_selects_the_slower_series():
    kind = type("Plain", (Operation,), {"time_c": print, "time_bindings": print})
    names = ["a.A(1, 'x y')", "a.A(2, 'x y')", *(f"b.B{n}" for n in range(5)), "ab.C"]
    catalogue = Catalogue(dict.fromkeys(names, kind))

    def selected(*slower):
        workspace = SimpleNamespace(catalogue=catalogue)
        rows = [SimpleNamespace(series=s, verdict="slower", null_driver=False) for s in slower]
        command = why.command(workspace, ["HEAD^", "my; wheels"], rows, Path("a b.json"))
        args = cli.parser().parse_args(shlex.split(command)[1:])
        assert (args.head, args.config.name) == ("my; wheels", "a b.json")
        return catalogue.select_times(args.bench).timed

    assert selected(one := Series(names[0], "bindings"), Series("ab.C", "c")) == [one]
    many = [Series(name, "bindings") for name in names[2:7]]
    assert {series.operation for series in selected(*many)} == set(names[2:7])
