"""What a series is called."""

from typing import Literal

Series = tuple[str, str]
"""An operation's name and a layer."""
Kind = Literal["time", "track"]
"""asv's prefixes for a time, and for an instruction count."""


def series_name(series: Series, kind: Kind = "time") -> str:
    return f"{series[0]}.{kind}_{series[1]}"
