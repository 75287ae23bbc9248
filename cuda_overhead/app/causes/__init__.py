"""`why`.

In: one side or two, and some patterns. Out: a `Why`, which is stored if it is of two commits.
"""
