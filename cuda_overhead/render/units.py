"""Write a value in the unit that suits its size."""

from datetime import UTC, datetime

_TIMES = ((1e9, "s"), (1e6, "ms"), (1e3, "µs"))
_SIZES = ((1e9, "GB"), (1e6, "MB"), (1e3, "kB"))


def fitting(value: float, unit: str, sign: str = "") -> str:
    """A value in the unit that suits its size, with the digits that the site gives it."""
    scales = {"ns": _TIMES, "bytes": _SIZES}.get(unit, ())
    scale, name = next((each for each in scales if abs(value) >= each[0] * 0.9995), (1.0, unit))
    size = abs(value := value / scale)
    if unit == "ns":
        digits = (size < 9.95) if scale == 1 else (size < 9.995) + (size < 99.95)
        text = f"{value:{sign}z.{digits:d}f}"
    else:
        text = f"{value:{sign}{',.0f' if size >= 1000 or unit == 'instructions' else '.4g'}}"
    return f"{text.replace('-', '−', text.startswith('-'))} {name}"


def day(date_ms: int) -> str:
    return f"{datetime.fromtimestamp(date_ms / 1000, UTC):%Y-%m-%d}"
