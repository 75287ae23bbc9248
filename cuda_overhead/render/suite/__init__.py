"""Print the result of `coverage`.

In: a `Coverage`. Out: a table.
"""
