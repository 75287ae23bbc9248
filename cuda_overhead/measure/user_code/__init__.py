"""Run a user's own code, and watch it.

In: a statement or a running command. Out: whether it may be timed, which packages its processes
really imported, and its driver calls.
"""
