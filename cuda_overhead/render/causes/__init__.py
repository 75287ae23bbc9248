"""Print the results of `why` and `profile`.

In: a `Why`. Out: the table of causes (why.py), the table of lines (line_costs.py), and flame
graphs. In: a `TimeProfile`. Out: its report (time_profile.py), a page, or a file for speedscope.
"""
