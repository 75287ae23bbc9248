"""Count or list the driver calls of any program, through cbaseline/calls/calls.c."""

import contextlib
import json
import os
import struct
import tempfile
from collections import Counter
from collections.abc import Iterator

from cbaseline import build as native
from cuda_overhead.analysis.work import gil
from cuda_overhead.measure.worker import WorkerCommand
from cuda_overhead.system import CannotMeasure
from cuda_overhead.worker.placement.sitecustomize import FIXTURES
from cuda_overhead.worker.work.call_arguments import SYMBOL_DECORATION, function_name

_SLOT, _SLOTS = struct.Struct("QQ112s"), 4096
"""As in calls.c: a hash, a count and a name."""
_UNCOUNTED = "uncounted"
_LOOK_UP = "cuGetProcAddress"
"""How every function is found. It is no call of the program's."""
_INJECTION = "CUDA_INJECTION64_PATH"


def for_fixtures(side: WorkerCommand) -> dict[str, str]:
    """Return the variables that give pytest the fixture `driver_calls`."""
    settings = {
        "library": str(native.call_counter(side.cache)),
        "suffix": SYMBOL_DECORATION,
        "left_out": [_LOOK_UP],
        "blocking": gil.CAN_BLOCK.pattern,
    }
    return {FIXTURES: json.dumps(settings), "_CUDA_OVERHEAD_CUPTI": _cupti(side)}


def _cupti(side: WorkerCommand) -> str:
    return next(reversed(side.spec.libraries.get("cupti", [])), "")


@contextlib.contextmanager
def counting(side: WorkerCommand) -> Iterator[tuple[dict[str, str], Counter[str]]]:
    """Yield the variables that have calls counted, and the counts, filled in at the end."""
    if not (side.spec.null or _cupti(side)):
        raise CannotMeasure("--calls needs CUPTI, which the pack left out and this host lacks.")
    if os.environ.get(_INJECTION):
        raise CannotMeasure(
            f"--calls needs {_INJECTION} for itself, and the driver takes only one such tool. "
            "Unset it, or leave --calls out."
        )
    counts = Counter[str]()
    with tempfile.NamedTemporaryFile(prefix="cuda-overhead-calls-") as file:
        os.posix_fallocate(file.fileno(), 0, _SLOT.size * _SLOTS)
        variables = {
            _INJECTION: str(native.call_counter(side.cache)),
            "_CUDA_OVERHEAD_CALLS": file.name,
        }
        yield variables, counts
        for _, calls, name in _SLOT.iter_unpack(file.read()):
            counts[function_name(name.partition(b"\0")[0].decode())] += calls
    del counts[""], counts[_LOOK_UP]  # the first is of the empty slots


def require_whole(counts: Counter[str]) -> None:
    """Raise if the counts may not be what the program did."""
    if counts[_UNCOUNTED]:
        raise CannotMeasure(
            "The driver calls were not counted, because CUPTI did not load or refused to "
            "subscribe. Another profiler may hold it, or it may not support this GPU."
        )
    if not counts:
        raise CannotMeasure(
            f"No driver call was seen. The command made none, or ran without {_INJECTION} and "
            "_CUDA_OVERHEAD_*, as it does under tox."
        )
