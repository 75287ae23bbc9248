"""Measure two builds against each other.

In: two sides and a `Question`. Out: their two records, with the verdicts. paired_run.py has the
steps. survey.py chooses what is worth timing, and paired_times.py which series get more pairs.
"""
