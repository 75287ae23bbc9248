"""`timeit`: a statement of the user's goes in, and its time on each side comes out.

snippets.py writes the statement as a suite, and bench.py tries, times and counts that. sides.py
does so on one or two sides, and ranges.py on each build of a range.
"""
