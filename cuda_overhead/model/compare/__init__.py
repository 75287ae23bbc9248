"""The result of comparing two builds: a row for each series, and what the change reaches.

`analysis.compare` makes these values, and `render.compare` prints them.
"""
