"""Runs beside the packages under test, with only the standard library, NumPy and cffi's backend.

Nothing here imports the host side, and nothing touches CUDA at import. The modules at this level
start a worker and answer the host's requests. Each folder does that for one topic.
"""
