"""Run the benchmarks of a suite that are no operations.

In: an ordinary asv benchmark and a build. Out: the value that asv's own runner gives.
"""
