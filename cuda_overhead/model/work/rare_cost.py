"""A cost that only some calls of a series pay, such as a garbage collection."""

from dataclasses import dataclass
from typing import Annotated

from pydantic import Field, FiniteFloat


@dataclass(frozen=True)
class RareCost:
    """The series' time includes its mean."""

    every: Annotated[int, Field(gt=0)]
    """The mean number of calls from one that pays it to the next."""
    ns: FiniteFloat
    """What such a call pays."""
