"""One series at one commit, as a list whose places KEYS names."""

from cuda_overhead.analysis.history import NUMBERS, History
from cuda_overhead.model.series import Series
from cuda_overhead.system import Json, plain

KEYS = ("note", *NUMBERS, "host_factor", "corrected")


def cell(history: History, series: Series, row: int) -> list[object] | None:
    """Places that are empty at its end are left off."""
    if not (found := list[object](history.cell(series, row))):
        return None
    factor, corrected = round(history.factor(series, row), 4), history.corrected_times(series, row)
    found += [None if factor == 1 or found[1] is None else factor, corrected and plain(corrected)]
    while found[-1] is None:
        found.pop()
    return found


def by_layer(history: History, name: str, row: int) -> Json:
    cells = {layer: cell(history, Series(name, layer), row) for layer in history.layers[name]}
    return {layer: found for layer, found in cells.items() if found}
