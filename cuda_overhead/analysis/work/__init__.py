"""Read counts and audits, and compare them.

In: Valgrind's dumps and logs, and audits. Out: whether two builds do the same work (same_work.py),
and whether a layer makes the calls of its twin (fairness.py).
"""
