"""Print a report.

In: a `Report`. Out: its opening sentences, its tables, the check of the budget, or a pyperf file.
"""
