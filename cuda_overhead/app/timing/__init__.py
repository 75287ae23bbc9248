"""`asv run` and `report`.

In: commits to measure, or a revision whose results are stored. Out: stored records, and a `Report`.
"""
