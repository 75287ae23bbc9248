"""The data of the Waste view, and of where each operation's cost goes."""

from collections import Counter, defaultdict

from cuda_overhead.analysis.causes.waste.ranking import STORED_PLACES, STORED_SHARE
from cuda_overhead.model.causes.waste import EVERYDAY_WEIGHT, IN_WORDS, StoredRanking, Waste
from cuda_overhead.model.commits import CommitLog
from cuda_overhead.model.series import Series
from cuda_overhead.system import Json, plain


def about(ranking: StoredRanking, log: CommitLog) -> Json:
    facts = {"packages": ranking.packages, "cpu": ranking.cpu, "weight": EVERYDAY_WEIGHT}
    return plain(log.label(ranking.commit)) | facts


def view(ranking: StoredRanking) -> Json:
    """Return the entries that are stored whole, each numbered within its package."""
    seen, entries = Counter[str](), []
    for entry in ranking.waste:
        seen[entry.package] += 1
        if seen[entry.package] <= STORED_PLACES:
            series = [plain(each) | Series.named(each.name)._asdict() for each in entry.series]
            entries.append(_place(entry) | {"rank": seen[entry.package], "series": series})
    kinds = [plain(each) | {"what": IN_WORDS[each.kind]} for each in ranking.waste_by_kind]
    return {"entries": entries, "kinds": kinds}


def by_family(ranking: StoredRanking) -> dict[str, dict[str, list[Json]]]:
    """Return for each family and operation its dearest places, layer by layer."""
    found: dict[str, dict[str, list[Json]]] = defaultdict(lambda: defaultdict(list))
    for entry in ranking.waste:
        for saving in (each for each in entry.series if each.share >= STORED_SHARE):
            series = Series.named(saving.name)
            row = _place(entry) | plain(saving) | {"layer": series.layer}
            found[series.family][series.operation].append(row)
    for rows in (rows for family in found.values() for rows in family.values()):
        rows.sort(key=lambda row: (row["layer"], -row["instructions"]))
    return found


def _place(entry: Waste) -> Json:
    named = {"what": entry.in_words, "place": str(entry), "other_lines": entry.other_lines}
    keys = "kind", "package", "function", "score"
    return named | {key: getattr(entry, key) for key in keys}
