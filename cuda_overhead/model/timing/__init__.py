"""The report on one build's times and overheads, and the budget for them.

`analysis.timing` makes these values from records, and `render.timing` prints them.
"""
