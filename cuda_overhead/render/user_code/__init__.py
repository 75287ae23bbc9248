"""Print the result of `timeit`.

In: a `Timing`. Out: each side's time and count, with the verdict or the steps.
"""
