"""Find what the calls of a series do on a build.

In: a build and some series. Out: an audit of each (auditor.py), and its `Work` (counter.py).
count_plan.py says how a series is counted, recounts.py when to count again, and count_cache.py when
a stored count will do.
"""
