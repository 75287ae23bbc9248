"""Schedule the batches that workers time.

In: one build or two, and some series. Out: each side's `Samples`, from fresh workers on a quiet
core.
"""
