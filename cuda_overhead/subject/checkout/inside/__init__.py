"""Runs inside a build's environment, beside setuptools and Cython, and imports nothing of ours.

It caches Cython's and the compiler's output, limits the jobs, and reports progress. The project
is built by its own backend, from source that nothing here changes.
"""

SETTINGS_VARIABLE = "_CUDA_OVERHEAD_BUILD"
