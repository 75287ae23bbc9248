"""Find the changes in a history of many builds.

In: one machine's records. Out: a `Finding` for each lead and step. machine_history.py keeps the
numbers, and timeline.py pools them into levels along a branch. leads.py says which differences in
level or in work are leads, findings.py adds the verdicts, and persistence.py says what is left of a
change today.
"""
