"""Runs inside asv's environment, with only the standard library, NumPy and cffi's backend.

Nothing here imports the host side, and nothing touches CUDA at import.
"""
