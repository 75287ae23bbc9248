"""See what a call does: its driver calls, leaks, releases of the GIL, rare costs and instructions.

In: a `Runner`. Out: the fields of an audit or of a long loop, or the marks at which Callgrind
counts.
"""
