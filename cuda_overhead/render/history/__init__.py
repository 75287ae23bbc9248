"""Show a history's findings.

In: the findings, and the timelines that they are in. Out: the result of `changes`, and the site's
data.
"""
