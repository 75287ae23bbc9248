from pathlib import Path

from cuda_overhead.measure.work import count_cache


def test_the_code_that_decides_a_count_is_where_the_cache_looks_for_it():
    """A file that has moved would no longer make stored counts stale."""
    lost = [
        pattern
        for package, pattern in count_cache._METHOD
        if not any(Path(package.__path__[0]).glob(pattern))
    ]
    assert lost == []
