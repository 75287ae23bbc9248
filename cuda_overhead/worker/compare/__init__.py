"""Find the series that a change cannot reach.

In: the addresses and lines of the changed code, and some series. Out: which of those ran to their
end without meeting that code.
"""
