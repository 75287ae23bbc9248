"""Print the result of `why`.

In: a `Why`. Out: the table of causes (why.py), the table of lines (line_costs.py), and flame
graphs.
"""
