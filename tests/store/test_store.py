"""Properties of the result store, and the promise that format 1 always opens."""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from cuda_overhead.analysis.timing import chosen_results
from cuda_overhead.model.record import Count, Counts, Layer, Result
from cuda_overhead.store.records import Store, decode, encode
from cuda_overhead.system.errors import CannotMeasure
from tests import made
from tests.helpers import DATA

VERSIONS = {"a.A": 2, "b.B": 1}
numbers = st.floats(-1e3, 1e12)
layers = st.one_of(
    st.builds(Layer, st.tuples(numbers, numbers)),
    st.builds(lambda text: Layer(skipped=text), st.text()),
    st.builds(lambda text: Layer(failed=text), st.text()),
)
counts = st.one_of(
    st.builds(Count, numbers), st.builds(lambda text: Count(skipped=text), st.text())
)


def by_layer(values):
    return st.dictionaries(st.sampled_from(["c", "bindings", "core"]), values, min_size=1)


def by_operation(values):
    return st.dictionaries(st.sampled_from(list(VERSIONS)), values)


records = st.builds(
    made.record,
    by_operation(st.builds(Result, st.integers(1, 3), st.just(1), by_layer(layers))),
    counts=by_operation(st.builds(Counts, st.integers(1, 3), by_layer(counts))),
)


@given(st.lists(records, max_size=4))
def test_what_is_added_is_read_back_exactly(added):
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder, "releases"))
        for record in added:
            store.add(record)
        assert store.load() == added


@given(st.lists(records, max_size=6), st.randoms())
def test_folders_merge_in_any_order_and_any_number_of_times(found, rng):
    merged = rng.sample(found * 2, 2 * len(found))
    for choose in (chosen_results.choose, chosen_results.choose_counts):
        assert choose(merged, VERSIONS) == choose(found, VERSIONS)


@given(st.lists(records, min_size=2, max_size=6))
def test_a_later_record_never_takes_a_number_away(found):
    after, counted = (
        chosen_results.choose(found, VERSIONS),
        chosen_results.choose_counts(found, VERSIONS),
    )
    for name, old in chosen_results.choose(found[:-1], VERSIONS).items():
        if old.result.version == VERSIONS[name]:
            assert after[name].result.version == VERSIONS[name]
            assert len(after[name].result.measured) >= len(old.result.measured)
    for name, old in chosen_results.choose_counts(found[:-1], VERSIONS).items():
        for layer, count in old.layers.items():
            if old.version == VERSIONS[name] and count.instructions is not None:
                assert counted[name].layers[layer].instructions is not None


@given(records, records, st.data())
def test_a_record_cut_anywhere_is_set_aside_and_spares_the_rest(good, bad, data):
    with tempfile.TemporaryDirectory() as folder:
        store = Store(Path(folder, "releases"))
        store.add(good)
        path = store.add(bad)
        cut = path.read_bytes()[: data.draw(st.integers(0, path.stat().st_size - 2))]
        path.write_bytes(cut)
        assert store.load() == [good]
        assert path.with_suffix(".json.damaged").read_bytes() == cut


def test_a_record_is_never_overwritten(tmp_path):
    store, record = Store(tmp_path / "releases"), made.record({})
    store.add(record)
    with pytest.raises(FileExistsError):
        store.add(record)


def test_a_newer_or_misfiled_record_is_left_alone(tmp_path, capsys):
    store = Store(tmp_path / "releases")
    newer, moved = store.add(made.record({})), store.add(made.record({}))
    newer.write_text(newer.read_text().replace('"format":1', '"format":2'))
    (store.folder / "made-gpu").mkdir()
    moved = moved.rename(store.folder / "made-gpu" / moved.name)
    assert store.load() == []
    assert store.paths() == [moved, newer]
    said = capsys.readouterr().err
    assert "Upgrade" in said
    assert "misfiled" in said


def test_one_name_is_one_kind_of_hardware(tmp_path):
    store = Store(tmp_path / "releases")
    store.add(made.record({}, machine=made.GPU))
    with pytest.raises(CannotMeasure, match="other hardware"):
        store.admit(made.Machine(made.GPU.name, "x86_64", "made up", "gpu", "another"))


def holds(whole, part):
    """A later release may add keys."""
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_format_1_opens_whole(space):
    """tests/data/format-1 is as the first release wrote it. Never edit it."""
    shutil.copytree(DATA / "format-1/results", space.root / "results")
    paths = list(space.root.glob("results/*/*/*.json"))
    assert len(paths) == len(space.records() + space.records("checkout")) > 2
    for path in paths:
        assert holds(json.loads(encode(decode(path.read_text()))), json.loads(path.read_text()))
    expected = json.loads((DATA / "format-1/report.json").read_text())
    assert holds(space.cli("report", "v13.2.0", "-m", "sample", "--format=json").json, expected)
    space.asv("publish")
    space.asv("show")
    commits = {record.commit for record in space.records()}
    assert space.published_commits() == space.asv_results().keys() == commits
