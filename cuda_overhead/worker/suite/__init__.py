"""What operations are written with, and how one is found and run.

In: a suite's folder and a series' name. Out: a `Runner`, which sets that series up and calls it.
`cuda_overhead.suite` exports the public names. A new condition goes into conditions.py.
"""
