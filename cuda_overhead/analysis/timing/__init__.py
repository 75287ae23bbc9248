"""Work out one build's times and overheads.

In: batches, or the records of one commit. Out: each call's time on a quiet core, a `Report`, and
how that stands against the budget.
"""
