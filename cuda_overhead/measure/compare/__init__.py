"""Measure two builds against each other.

In: two sides and a `Question`. Out: their two records, with the verdicts. paired_run.py has the
steps. survey.py chooses what is worth timing, with tripwires.py and spot_check.py. paired_times.py
chooses which series get more pairs.
"""
