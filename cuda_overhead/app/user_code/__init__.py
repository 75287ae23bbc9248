"""`timeit`, `exec` and `profile`, which run in any folder and store nothing.

In: a statement or a command, and the sides to run it on. Out: a `Timing`, or the command's status
and perhaps its `TimeProfile`.
"""
