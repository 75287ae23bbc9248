"""Who spent a time, in words. `profile`, `timeit` and `why` name them alike."""

from collections.abc import Mapping, Sequence

from cuda_overhead.model.causes.stacks import DRIVER, OWN_CODE, RUNTIME, WAITING

_NAMES = {
    DRIVER: "the driver",
    WAITING: "waiting for the GPU",
    RUNTIME: "the CUDA runtime",
    OWN_CODE: "your own code",
}
LEAST_NAMED_SHARE = 0.02


def name(package: str) -> str:
    return _NAMES.get(package, package)


def spent_in(package: str) -> str:
    return f"in {name(package)}"


def worth_naming(amounts: Mapping[str, float]) -> list[str]:
    """Return the packages that have a share of some size, largest first."""
    least = LEAST_NAMED_SHARE * sum(amounts.values())
    return sorted((p for p, amount in amounts.items() if amount > least), key=lambda p: -amounts[p])


def in_prose(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
