"""Over all recorded results, the site says what the terminal says, and blames no commit wrongly."""

import ast
import json
import re
from dataclasses import replace

from cuda_overhead.app.timing.report import Asked, Stored
from cuda_overhead.model.timing.budget import DEFAULT_NS, Budget
from tests.render.history.site.tab import COUNTED, H200


def data(space, name):
    text = (space.root / f".asv/html/data/{name}.js").read_text()
    return json.loads(ast.literal_eval(re.fullmatch(r"Data.receive\((.*)\);\n", text)[1]))


def entries(space):
    return data(space, "site")["machines"]


def groups(space, entry):
    """Those of code, each with its branch."""
    for branch in entry["branches"]:
        found = data(space, f"{entry['folder']}/{branch['folder']}/changes")
        yield from ((branch["name"], group) for group in found if group["category"] != "machine")


def standings(space, entry):
    """By commit, for each series that has one."""
    site, commits = data(space, "site"), data(space, f"{entry['folder']}/commits")
    found = {}
    for operation in (each for each in site["operations"] if each["file"] in entry["operations"]):
        layers = data(space, f"{entry['folder']}/operations/{operation['file']}")
        for layer, columns in layers.items():
            for row, number in enumerate(columns["note"]):
                if "budget" in (note := commits["notes"].get(str(number), {})):
                    cost = columns["overhead_ns"][row], note["budget"], note.get("exempt")
                    own = found.setdefault(commits["points"][row]["hash"], {})
                    own[operation["name"], layer] = cost
    return found


def test_the_site_and_report_agree_on_every_standing(recorded):
    checked = 0
    with recorded.workspace() as (workspace, _):
        for entry in entries(recorded):
            asked = Asked(budget=Budget(DEFAULT_NS, ()), environment=entry["environment"])
            stored = Stored.of(workspace, entry["name"], entry["subject"])
            for commit, shown in standings(recorded, entry).items():
                report = stored.report(commit, asked)
                own = replace(
                    report, operations=[o for o in report.operations if not o.shared_from]
                )
                figures = ((s, f) for s, f in own.figures() if f.budget)
                told = {s: (f.overhead_ns, f.budget, f.exempt) for s, f in figures}
                assert told == {
                    s: cost for s, cost in shown.items() if s[0] != "reference.Workload"
                }
                checked += len(told)
    assert checked > 3000


def test_a_verdict_on_a_commit_does_not_hide_the_results_that_it_inherits(recorded):
    with recorded.workspace() as (workspace, _):
        found = Stored.of(workspace, COUNTED, "checkout").report("3722ea4c8", Asked())
    assert (found.inherited_from[:9], len(found.operations) > 15) == ("f8dddb370", True)


def test_the_site_and_changes_agree_on_every_step(recorded):
    with recorded.workspace() as (workspace, _):
        on_main = set(workspace.revisions.in_range("main"))
    for subject, name in {(entry["subject"], entry["name"]) for entry in entries(recorded)}:
        flags = "--subject", subject, "-m", name, "--format=json"
        listed = recorded.cli("changes", *flags).json["changes"]
        keys = ("environment", "branch", "parent", "commit", "name", "before", "after")
        keys += ("standing", "remaining", "evidence", "command")
        shown = [
            [
                *(entry["environment"], branch, g["from"]["hash"], g["to"]["hash"]),
                *(s["series"], s["before"], s["after"], s["standing"], s.get("remaining", 0)),
                *(s["evidence"], s["command"]),
            ]
            for entry in entries(recorded)
            if (entry["subject"], entry["name"]) == (subject, name)
            for branch, g in groups(recorded, entry)
            if branch == "main" or g["to"]["hash"] not in on_main
            for s in g["steps"]
        ]
        assert sorted([step[key] for key in keys] for step in listed) == sorted(shown)
    assert sum(1 for entry in entries(recorded) for _ in groups(recorded, entry)) > 40


def test_no_step_in_c_or_on_unchanged_wheels_is_put_down_to_a_commit(recorded):
    found = [(each["name"], g) for each in entries(recorded) for _, g in groups(recorded, each)]
    assert len(found) > 40
    built = {(r.machine.name, r.commit): r.wheels for r in recorded.records("checkout") if r.wheels}
    for machine, group in found:
        changed = {name for name, _, _ in group["packages"]}
        if (machine, group["to"]["hash"]) in built:
            old, new = (built[machine, group[end]["hash"]] for end in ("from", "to"))
            assert changed == {name for name in new if old[name] != new[name]}
        for step in group["steps"]:
            assert step["layer"] in ("bindings", "bindings_v2", "core")
            runs = {"cuda-bindings", "cuda-core"} if step["layer"] == "core" else {"cuda-bindings"}
            if step["operation"].startswith("startup."):
                runs.add("cuda-pathfinder")
            assert changed & runs, step


def test_each_view_has_the_figures_of_report_and_changes_on_a_history_with_gaps(tab, added):
    """The pathfinder release has results of its own for only a few operations."""
    head, gap = "cuda-pathfinder-v1.10.2", "cuda-pathfinder-v1.8.1"

    def told(revision):
        flags = "-m", H200, "-E", "virtualenv-py3.12", "--format=json"
        operations = added.cli("report", revision, *flags).json["operations"]
        times = {(o["name"], k): f.get("ns") for o in operations for k, f in o["layers"].items()}
        return times, {each["name"] for each in operations if each.get("shared_from")}

    def agrees(view, times, column="ns", **wanted):
        rows = [row for row in tab.open(added, view).csv() if wanted.items() <= row.items()]
        timed = (row for row in rows if row[column] and row["layer"] != "cupy")
        shown = {(row["operation"], row["layer"]): float(row[column]) for row in timed}
        shown = {key: ns for key, ns in shown.items() if key[0] != "reference.Workload"}
        return shown and shown.items() <= times.items()

    (newest, _), (at_gap, shared) = told(head), told(gap)
    assert "launch.Empty" in shared
    assert agrees("overview", newest)
    assert agrees("api", newest)
    assert agrees("operation/event.Query", newest, revision=head)
    assert agrees(f"launch?at={gap}", at_gap)
    assert agrees(f"compare?base={gap}&head={head}", at_gap, "base_measured")
    assert agrees(f"compare?base={gap}&head={head}", newest, "head_measured")

    listed = added.cli("changes", "-m", H200, "--format=json").json["changes"]
    times = [each for each in listed if each["unit"] == "ns" and each["branch"] == "main"]
    rows = [row for row in tab.open(added, "changes").csv() if row["cause"] == "code"]
    assert sorted((r["operation"], float(r["before"]), float(r["after"])) for r in rows) == sorted(
        (each["operation"], each["before"], each["after"]) for each in times
    )
