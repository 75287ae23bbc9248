"""The data of the Launch view: the ways to launch a kernel, and their prices at each commit."""

import re
from collections.abc import Sequence

from cuda_overhead.analysis.history.machine_history import History
from cuda_overhead.analysis.history.shared_results import SharedResults
from cuda_overhead.analysis.timing import launch_prices
from cuda_overhead.model.series import Series
from cuda_overhead.model.timing.launch_ways import BARE, BARE_WAYS, KINDS, POINTERS, WAYS
from cuda_overhead.system import Json, plain

FAMILIES = ("launch", "launch_values")


def arguments_on_curve(operation: str) -> int | None:
    """Return its number of arguments, if it is one of the launches that the chart joins."""
    found = re.fullmatch(rf"{re.escape(BARE)}|{re.escape(POINTERS)}(\d+)", operation)
    return int(found[1] or 0) if found else None


def describe() -> Json:
    kinds = [{"name": name, **plain(kind)} for name, kind in KINDS.items()]
    return {"families": FAMILIES, "kinds": kinds, "ways": list(map(plain, (*BARE_WAYS, *WAYS)))}


class Prices:
    def __init__(self, sources: Sequence[tuple[History, SharedResults]]) -> None:
        """The first is the history itself. The others lend the layers that it has never timed."""
        own = sources[0][0]
        self._commits = [point.commit for point in own.points]
        self._stems = launch_prices.by_stem(own.layers)
        self._by_layer = {
            layer: source
            for source in reversed(sources)
            for layer, columns in source[0].layers.get(BARE, {}).items()
            if "ns" in columns
        }

    def at(self, row: int) -> Json | None:
        def figure(series: Series, key: str) -> float | None:
            if not (source := self._by_layer.get(series.layer)):
                return None
            history, shared = source
            if (own := history.rows.get(self._commits[row])) is None:
                return None
            return history.number(series, key, shared.row_for(series.operation, own))

        found = launch_prices.price_list(self._stems, figure)
        return plain(found) if found else None
