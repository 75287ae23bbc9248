"""Judge two builds against each other.

In: the two records of a paired run, and the difference of their source. Out: a verdict for each
series (verdict.py) and for the run (comparison.py), with every selected series accounted for.
"""
