"""A record that holds only explanations is kept, and is no measurement."""

import pytest

from cuda_overhead.app.history import history_cache
from cuda_overhead.model.causes.explanation import Cause, Explained
from cuda_overhead.model.suite.catalogue import Catalogue
from cuda_overhead.store import removal
from cuda_overhead.store.records import Store
from tests import made

BASE, HEAD = "a" * 40, "b" * 40
CAUSES = (Cause("f (f.py:1)", "python", 0, 5, (0, 1)), Cause("other", "other", 10, 10))
TOLD = tuple(Explained(name, "bindings", "instructions", 10, 15, CAUSES) for name in ("a.A", "b.B"))


@pytest.fixture
def store(tmp_path):
    store = Store(tmp_path / "releases")
    store.add(made.record({"a.A": made.result(bindings=[1, 2])}, BASE))
    store.add(made.record({}, HEAD, paired_with=BASE, explanations=TOLD))
    return store


def explanations(store):
    records = store.read_all(store.paths(annotations=True)).values()
    return [each for record in records for each in record.explanations]


def test_it_is_read_with_the_history_but_measures_no_commit(store, tmp_path):
    assert explanations(store) == list(TOLD)
    assert store.load(made.NULL.name, HEAD) == []
    assert store.nearest(made.NULL.name, [HEAD, BASE]) == BASE
    assert [key for key, _ in store.by_commit()] == [(made.NULL.name, BASE[:12])]
    (found,) = history_cache.read(store, Catalogue({}), tmp_path / "histories")
    assert [point.commit for point in found.points] == [BASE]
    assert {(c.base, c.head) for each in found.comparisons.values() for c in each} == {(BASE, HEAD)}


def test_asv_rm_removes_explanations_by_series(store):
    for glob, left in (("b.B.*", TOLD[:1]), ("*", ())):
        (entry,) = removal.plan(store, [f"benchmark={glob}", "commit_hash=bbbb"])
        entry.carry_out(store)
        assert (entry.series, explanations(store)) == (1, list(left))
    assert len(store.paths(annotations=True)) == 1
