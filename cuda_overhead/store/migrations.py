"""Convert what earlier releases stored, as a record is read. Its file is never changed."""

import re
from dataclasses import replace
from typing import TypeVar

from cuda_overhead.model.record import Count, Layer, Record, Value

_PIPS_OUTPUT = "pip says"
"""Began the rest of a failure's text, which can hold the token of an index in any form."""
_NO_KERNELS = "cannot compile for this device"
"""Was in the reason for a skip that only our own NVRTC was to blame for."""

_End = TypeVar("_End", Layer, Count, Value)


def applied(record: Record, text: str) -> Record:
    """Return the record as this release would have stored it. `text` is its JSON."""
    # `loudness` came with the method of the quiet core, so times without it used the older one.
    if record.operations and not record.loudness:
        record = replace(record, timing_method="fastest batch")
    has_old_words = _PIPS_OUTPUT in text or _NO_KERNELS in text
    return _with_mended_reasons(record) if has_old_words else record


def _with_mended_reasons(record: Record) -> Record:
    return replace(
        record,
        operations={n: replace(r, layers=_each(r.layers)) for n, r in record.operations.items()},
        counts={n: replace(c, layers=_each(c.layers)) for n, c in record.counts.items()},
        values=_each(record.values),
    )


def _each(ends: dict[str, _End]) -> dict[str, _End]:
    return {name: _mended(end) for name, end in ends.items()}


def _mended(end: _End) -> _End:
    if end.failed and _PIPS_OUTPUT in end.failed:
        return replace(end, failed=re.sub(rf"(?s){_PIPS_OUTPUT}.*", "pip failed.", end.failed))
    if end.skipped and _NO_KERNELS in end.skipped:
        return replace(end, skipped=None, failed=f"{end.skipped}. Measure it again: it now runs.")
    return end
