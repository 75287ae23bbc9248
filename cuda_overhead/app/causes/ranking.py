"""`why` on one side: rank the places at which the selected series spend their instructions."""

from collections.abc import Mapping
from dataclasses import replace

from cuda_overhead.analysis.causes.waste import ranking
from cuda_overhead.measure.causes import surveyor
from cuda_overhead.measure.causes.surveyor import DividedWork
from cuda_overhead.model.causes.waste import WastePlace
from cuda_overhead.model.causes.why import Why
from cuda_overhead.model.series import Series
from cuda_overhead.model.suite.catalogue import Suite
from cuda_overhead.subject.line_tables import LineTables


def added_to(
    found: Why, work: Mapping[Series, DividedWork], suite: Suite, tables: LineTables
) -> Why:
    def text_of(place: WastePlace) -> str:
        file, line = tables.files.get(place.file or ""), place.line or 0
        return "".join(file.lines[line - 1 : line]).strip() if file else ""

    counted = {series: each for series, each in work.items() if each.instructions is not None}
    entries = ranking.ranked([surveyor.spending(*pair) for pair in counted.items()], suite, text_of)
    texts = {(str(entry), False): text_of(entry) for entry in entries}
    return replace(
        found,
        waste=entries,
        waste_by_kind=ranking.by_kind(entries),
        ranked_series=len(counted),
        texts=found.texts | texts,
    )
