from cuda_overhead.model.record import Value
from cuda_overhead.store.records import Store
from tests import made

FAMILY = """
def mem_held(label):
    return label
mem_held.params, mem_held.version = ["<b>a.b</b>"], 1

def time_plain():
    pass
time_plain.version = 1
"""
NAME = "extra.mem_held('<b>a.b</b>')"


def test_an_ordinary_benchmark_is_in_every_view_with_its_unit(space, tab):
    space.add_family(FAMILY)
    with space.workspace() as (workspace, _):
        commits = workspace.revisions.in_range("main")[-4:]
    for commit, size in zip(commits, (2e6, 2e6, 2e6, 3.5e6), strict=True):
        timed = {"extra.time_plain": made.result(**{"asv-runner": [400, 410]})}
        record = made.record(timed, commit, values={NAME: Value(1, "bytes", size)})
        Store(space.root / "results/releases").add(record)
    space.asv("publish")
    assert tab.open(space).texts("#others .value") == ["3.5 MB", "405 ns"]
    assert tab.click("#others a.name").text("h1") == NAME
    assert "3 MB" in tab.page.locator(".chart .y").all_text_contents()[3].replace("\u00a0", " ")
    assert "2 MB → 3.5 MB" in tab.text("#steps")
    assert tab.open(space, "changes?metric=value").names() == [NAME]
    assert "+1.5 MB" in tab.open(space, "compare?metric=value").text("tbody")
    assert [(row["head"], row["unit"]) for row in tab.csv()] == [("3500000", "bytes")]
