"""The modules that benchmarks call.

A worker fills these in before it imports the suite, so a body holds the real module with nothing
in between. During discovery they stay None, and no CUDA package is needed.
"""

from typing import Any

driver: Any = None
runtime: Any = None
nvrtc: Any = None
nvjitlink: Any = None
v2: Any = None
"""cuda.bindings._v2.driver"""
core: Any = None
"""cuda.core, or cuda.core.experimental before 0.5.0"""
cupy: Any = None
numpy: Any = None
twins: Any = None
"""`twins.name(calls, ...)` runs TWIN(name, ...), and raises if a call in it failed."""
