"""What a suite holds, and what a command selects of it.

In: the discovered operations, and the patterns of `-b`. Out: a `Selection` of series.
"""
