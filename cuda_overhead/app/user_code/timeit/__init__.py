"""`timeit`: a statement of the user's goes in, and its time on each side comes out.

snippets.py makes an operation of the statement, and timer.py tries, times and counts that. sides.py
does so on one or two sides, and ranges.py on each build of a range. splits.py divides a time among
the packages, and causes.py answers `--why`.
"""
