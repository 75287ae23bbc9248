"""See where a call's cost lies.

In: a `Runner`. Out: the functions that it runs, its allocations, the log of its imports, a profile,
the marks at which Callgrind counts by function and by line, or a loop for the sampler of stacks.
"""
