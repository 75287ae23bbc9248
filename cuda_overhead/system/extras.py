"""The packages that only one feature needs, which are extras of ours."""

import importlib.util

from cuda_overhead.system.errors import CannotMeasure

EXTRAS = {"plotly": "flame-graph", "submitit": "slurm"}


def require(package: str, feature: str) -> None:
    """Raise unless the package is installed. Call this before any long work."""
    if not importlib.util.find_spec(package):
        raise CannotMeasure(
            f"{feature} needs the extra {EXTRAS[package]}, which is not installed. "
            f"Run `pip install {package}` in the environment of cuda-overhead."
        )
