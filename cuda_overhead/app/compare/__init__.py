"""`compare` and `asv continuous`.

In: two sides and some patterns. Out: a `ComparisonReport`. The records of two commits are stored.
"""
